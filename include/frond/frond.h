/* Frond's C API, for C99 and any language that can call it. docs/c.md is its guide.
 *
 * - A call that can fail returns a frond_status, and frond_last_error() then says why.
 * - Results come last. After an error a new handle is null, and other results mean nothing.
 * - Frond keeps no pointer to an array or a string. Handles may be destroyed in any order, and
 *   destroying null does nothing.
 * - Calls that take a const handle may run in several threads at once.
 * - The numbers of the constants never change. Later versions add constants, names and functions.
 */
#ifndef FROND_FROND_H
#define FROND_FROND_H

#include <stdint.h>

#define FROND_VERSION_MAJOR 1
#define FROND_VERSION_MINOR 0
#define FROND_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

typedef struct frond_options frond_options;
typedef struct frond_context frond_context;
typedef struct frond_analysis frond_analysis;
typedef struct frond_factorization frond_factorization;
typedef struct frond_workspace frond_workspace;
typedef struct frond_report frond_report;
typedef struct frond_batch frond_batch;
typedef struct frond_explicit_factors frond_explicit_factors;
typedef struct frond_krylov frond_krylov;

/* ---- Outcomes ---- */

/* Positive for a numerical outcome, and negative for an error. */
typedef int frond_status;
enum {
  FROND_SUCCESS = 0,
  FROND_NOT_POSITIVE_DEFINITE = 1, /* under the kind "cholesky"; there are no factors */
  FROND_SINGULAR = 2,              /* there are null pivots; solves still work */
  FROND_INCONSISTENT = 3,          /* the matrix is singular and b is outside its range */
  FROND_INACCURATE = 4,            /* x, the best that was found, failed its check */
  FROND_NOT_FINITE = 5,            /* a NaN or an infinity, given or computed */
  FROND_NOT_CONVERGED = 6,         /* an iteration reached its limit, or its monitor ended it */
  FROND_STAGNATED = 7,             /* an iteration no longer lowers the true residual */
  FROND_BREAKDOWN = 8,             /* an iteration cannot go on, or diverges */
  FROND_INVALID_ARGUMENT = -1,
  FROND_OUT_OF_MEMORY = -2,
  FROND_DEVICE_FAULT = -3, /* no usable GPU, or a CUDA call failed */
  FROND_CANCELLED = -4,    /* by the progress callback, or by an operator's */
  FROND_INTERNAL_ERROR = -5,
  FROND_BAD_FILE = -6 /* missing, damaged or newer, or it cannot be written */
};

/* Such as "singular"; "unknown" for a number that is no status. */
const char* frond_status_name(frond_status status);

/* Of this thread's last call that did not succeed: the reason, good until the next such call, and
 * the row or column concerned, in the matrix's base, or -1. */
const char* frond_last_error(void);
int64_t frond_last_error_index(void);

/* The library's version, such as "1.0.0". */
const char* frond_version(void);

/* ---- How arrays are described: by sums of these flags ---- */

/* A `type` describes values: one scalar, and where the array lies. A complex number is its real
 * part and then its imaginary part. */
enum {
  FROND_FLOAT = 0x1,
  FROND_DOUBLE = 0x2,
  FROND_COMPLEX_FLOAT = 0x3,
  FROND_COMPLEX_DOUBLE = 0x4
};
enum { FROND_ON_HOST = 0x0, FROND_ON_DEVICE = 0x100 };

/* A `layout` describes indices: one format, one width, and any of the rest or FROND_ON_DEVICE. */
enum { FROND_CSR = 0x1000, FROND_CSC = 0x2000, FROND_COO = 0x4000 };
enum { FROND_INT32 = 0x10000, FROND_INT64 = 0x20000 };
enum { FROND_ONE_BASED = 0x100000 };
/* Each off-diagonal entry, in either triangle, also stands for its mirror image, or for the
 * conjugate of that. */
enum { FROND_SYMMETRIC_HALF = 0x1000000, FROND_HERMITIAN_HALF = 0x2000000 };

/* ---- Options: see docs/options.md ---- */

frond_status frond_options_create(frond_options** options);
void frond_options_destroy(frond_options* options);

/* Unknown names and values out of range are refused. Every option can be set as text. */
frond_status frond_options_set(frond_options* options, const char* name, const char* value);
frond_status frond_options_set_integer(frond_options* options, const char* name, int64_t value);
frond_status frond_options_set_real(frond_options* options, const char* name, double value);
/* Writes the value as text, with its final zero, if that fits in `size` bytes. */
frond_status frond_options_get(const frond_options* options, const char* name, int64_t size,
                               char* value);

/* Eliminates row and column order[k] in step k. `layout` is a width, and maybe FROND_ONE_BASED. */
frond_status frond_options_set_permutation(frond_options* options, int layout, int64_t n,
                                           const void* order);

/* Leaves these rows and columns uneliminated, for frond_schur. `layout` is as above. */
frond_status frond_options_set_schur(frond_options* options, int layout, int64_t m,
                                     const void* indices);

/* Called now and then with the part of the phase that is done, one call at a time but from any
 * thread. It returns nonzero to go on, and zero to cancel. A null callback removes it. */
enum { FROND_PHASE_ANALYSE = 0, FROND_PHASE_FACTOR = 1 };
typedef int (*frond_progress_callback)(int phase, double fraction, void* data);
frond_status frond_options_set_progress(frond_options* options, frond_progress_callback callback,
                                        void* data);

/* ---- Contexts: where work runs ---- */

enum { FROND_DEVICE_AUTO = 0, FROND_DEVICE_CPU = 1, FROND_DEVICE_GPU = 2, FROND_DEVICE_HYBRID = 3 };

/* Nonzero if this build has CUDA and the machine has a GPU. */
int frond_gpu_available(void);

frond_status frond_context_create(int device, frond_context** context);
void frond_context_destroy(frond_context* context);
/* `stream` is a cudaStream_t. The defaults are GPU 0 and its default stream. */
frond_status frond_context_set_gpu(frond_context* context, int index, void* stream);
/* Zero, the default, follows the affinity mask and OMP_NUM_THREADS. */
frond_status frond_context_set_threads(frond_context* context, int threads);

/* ---- Analysis: once for a pattern ---- */

/* `outer` and `inner` are the n + 1 row offsets and the columns in CSR, the n + 1 column offsets
 * and the rows in CSC, and the rows and the columns in COO. Entries may be unsorted or repeated.
 *
 * Values show the symmetry and allow a weighted matching, but may be null. `type` names a scalar
 * even then: the one that the report predicts for. Null options or a null context are the
 * defaults, and both are copied. */
frond_status frond_analyse(int64_t n, int64_t nnz, int layout, const void* outer, const void* inner,
                           int type, const void* values, const frond_options* options,
                           const frond_context* context, frond_analysis** analysis);
/* The same for a pattern that differs a little from that of `earlier`, but quicker: see
 * docs/revising.md. `earlier_index` has each row's earlier index, or a negative number for a new
 * row, in the width and base of `layout` but always on the host. It may be null if no index has
 * changed. Null options or a null context are those of `earlier`, which stays as it is. */
frond_status frond_revise(const frond_analysis* earlier, int64_t n, int64_t nnz, int layout,
                          const void* outer, const void* inner, int type, const void* values,
                          const void* earlier_index, const frond_options* options,
                          const frond_context* context, frond_analysis** analysis);
void frond_analysis_destroy(frond_analysis* analysis);
/* Column order[k] is planned for step k. `layout` is a width, and maybe FROND_ONE_BASED. */
frond_status frond_analysis_permutation(const frond_analysis* analysis, int layout, int64_t n,
                                        void* order);

/* ---- Factorization ---- */

/* Exact, or incomplete if the analysis had the option "fill_level". Any scalar may be named. It
 * starts with the analysis's options, and with its context if `context` is null. */
frond_status frond_factorization_create(const frond_analysis* analysis, int scalar,
                                        const frond_context* context,
                                        frond_factorization** factors);
void frond_factorization_destroy(frond_factorization* factors);
/* Changes an option that frond_factor or frond_solve reads, and refuses to change any other. */
frond_status frond_factorization_set_option(frond_factorization* factors, const char* name,
                                            const char* value);

/* Factors, or refactors in place, from values in the order of the analysed pattern. Blocks. */
frond_status frond_factor(frond_factorization* factors, int type, int64_t nnz, const void* values);
/* Makes later factorizations stricter. `increased` is zero once they are as strict as can be. */
frond_status frond_increase_quality(frond_factorization* factors, int* increased);

/* Which of A, A^T and A^H a solve is with. */
enum { FROND_PLAIN = 0, FROND_TRANSPOSE = 1, FROND_ADJOINT = 2 };

/* Solves, checks the residual and refines as far as needed. b and x are n by `columns`, with
 * columns a stride apart, in either memory. x may be b. Blocks. */
frond_status frond_solve(const frond_factorization* factors, int operation, int type, int64_t n,
                         int64_t columns, const void* b, int64_t b_stride, void* x,
                         int64_t x_stride);

/* Of this thread's last frond_solve: see docs/accuracy.md. After an error they are NaN, with 0
 * steps. The forward error is also NaN where the solve had no need to estimate it. */
double frond_last_backward_error(void);
double frond_last_scaled_residual(void);
double frond_last_forward_error(void);
int frond_last_refinement_steps(void);

/* ---- The inner loop ---- */

/* Scratch memory for one thread at a time, on the context's stream or on another. It needs
 * factors, and is good until their layout version changes. */
frond_status frond_workspace_create(const frond_factorization* factors, int64_t max_rhs,
                                    frond_workspace** workspace);
frond_status frond_workspace_create_on_stream(const frond_factorization* factors, int64_t max_rhs,
                                              void* stream, frond_workspace** workspace);
void frond_workspace_destroy(frond_workspace* workspace);

/* Applies the factors with no check. It never allocates or synchronizes: on a GPU it only
 * enqueues. b and x must lie where the factors do. */
frond_status frond_apply(const frond_factorization* factors, int operation, int type, int64_t n,
                         int64_t columns, const void* b, int64_t b_stride, void* x,
                         int64_t x_stride, frond_workspace* workspace);
/* FROND_ON_HOST or FROND_ON_DEVICE. */
frond_status frond_factorization_memory(const frond_factorization* factors, int* memory);
/* Rises when frond_factor has moved the factors. */
frond_status frond_factorization_layout_version(const frond_factorization* factors,
                                                int64_t* version);

/* ---- Krylov methods: see docs/iterative.md ---- */

/* Sets y to the image of x. Each is one column, and they do not overlap. On a GPU it enqueues its
 * work on `stream`, a cudaStream_t, and need not wait. It is called on the thread that solves, and
 * must not use the solver that calls it. It returns zero, as frond_apply does on success; anything
 * else ends the solve with FROND_CANCELLED. */
typedef int (*frond_operator_callback)(const void* x, void* y, void* stream, void* data);
/* Gets each step's estimate of |b - A x| / |b|. It returns nonzero to go on, and zero to end the
 * solve with FROND_NOT_CONVERGED. */
typedef int (*frond_monitor_callback)(int64_t iteration, double relative_residual, void* data);

/* A solver for one thread at a time, over a copy of a matrix that is given as to frond_analyse,
 * with values. `preconditioner` is as in frond_krylov_set_preconditioner. Under FROND_DEVICE_AUTO
 * the solver lies where that does, or else where the values do. Null options or a null context are
 * the defaults. */
frond_status frond_krylov_create(int64_t n, int64_t nnz, int layout, const void* outer,
                                 const void* inner, int type, const void* values,
                                 const frond_factorization* preconditioner,
                                 const frond_options* options, const frond_context* context,
                                 frond_krylov** krylov);
/* The same over a callback for y = A x, whose vectors `type` describes. */
frond_status frond_krylov_create_from_callback(int64_t n, int type,
                                               frond_operator_callback callback, void* data,
                                               const frond_factorization* preconditioner,
                                               const frond_options* options,
                                               const frond_context* context, frond_krylov** krylov);
void frond_krylov_destroy(frond_krylov* krylov);

/* Replaces the operator by a copy of another matrix, of the same order and scalar. */
frond_status frond_krylov_set_matrix(frond_krylov* krylov, int64_t n, int64_t nnz, int layout,
                                     const void* outer, const void* inner, int type,
                                     const void* values);
/* Exact or incomplete factors, or null for none. The solver shares them: it sees each later
 * frond_factor, which must not run during a solve, and keeps them if their handle is destroyed.
 * They have the solver's scalar, or that scalar in single precision. */
frond_status frond_krylov_set_preconditioner(frond_krylov* krylov,
                                             const frond_factorization* preconditioner);
/* A callback for y = M x, where M is near the inverse of A, or null for none. `type` describes its
 * vectors, whose scalar may be in single precision as above. */
frond_status frond_krylov_set_preconditioner_callback(frond_krylov* krylov, int type,
                                                      frond_operator_callback callback, void* data);
/* A null callback removes it. */
frond_status frond_krylov_set_monitor(frond_krylov* krylov, frond_monitor_callback callback,
                                      void* data);
frond_status frond_krylov_set_option(frond_krylov* krylov, const char* name, const char* value);

/* Iterates from zero, or from x under the option "initial_guess", until the true residual of each
 * column meets the tolerance. b and x are as in frond_solve. After a positive status x holds the
 * last iterate. Blocks. */
frond_status frond_krylov_solve(frond_krylov* krylov, int type, int64_t n, int64_t columns,
                                const void* b, int64_t b_stride, void* x, int64_t x_stride);

/* Of this thread's last frond_krylov_solve: the most steps for a column, the worst true
 * |b - A x| / |b|, and the method that ended it, such as "gmres". After an error they are 0, NaN
 * and "auto". The text is good until the thread's next such solve. */
int64_t frond_last_iterations(void);
double frond_last_relative_residual(void);
const char* frond_last_krylov_method(void);

/* ---- What exact factors show. Results go to host memory. ---- */

/* For a Hermitian matrix that was not factored by LU, with no pivot perturbed. */
frond_status frond_inertia(const frond_factorization* factors, int64_t* positive, int64_t* negative,
                           int64_t* zero);
frond_status frond_rank(const frond_factorization* factors, int64_t* rank);
/* `nullity` must be n - rank. Rows are in the matrix's base. */
frond_status frond_null_rows(const frond_factorization* factors, int64_t nullity, int64_t* rows);
frond_status frond_null_space(const frond_factorization* factors, int type, int64_t n,
                              int64_t nullity, void* basis, int64_t stride);
/* det A = (sign[0] + i sign[1]) exp(log_magnitude). The sign is 0 if A is singular. */
frond_status frond_determinant(const frond_factorization* factors, double* log_magnitude,
                               double sign[2]);
/* A lower bound of the condition number in the 1-norm. */
frond_status frond_condition_estimate(const frond_factorization* factors, double* estimate);
/* The estimate of max |x - exact| / max |x| for a solution x, the worst over its columns. b and x
 * are as in frond_solve, in either memory. It costs a few solves. */
frond_status frond_forward_error(const frond_factorization* factors, int operation, int type,
                                 int64_t n, int64_t columns, const void* b, int64_t b_stride,
                                 const void* x, int64_t x_stride, double* estimate);

/* ---- Saving and loading: see docs/saving.md ---- */

/* The file is written beside `path` and then renamed. That of a factorization also holds its
 * analysis, and its values unless the option "apply_only" is set. */
frond_status frond_analysis_save(const frond_analysis* analysis, const char* path);
frond_status frond_factorization_save(const frond_factorization* factors, const char* path);
/* From either kind of file. `scalar` is the one that the report predicts for. A null context is the
 * default. */
frond_status frond_analysis_load(const char* path, int scalar, const frond_context* context,
                                 frond_analysis** analysis);
/* `scalar` must be the one that was saved. The report tells "n" and the "null_pivots". */
frond_status frond_factorization_load(const char* path, int scalar, const frond_context* context,
                                      frond_factorization** factors);

/* ---- Inside exact factors: see docs/open.md. All block, and none tests a residual. ---- */

/* For a definite A = G G^H: x = op(G)^-1 b. The arguments are those of frond_solve. */
frond_status frond_half_solve(const frond_factorization* factors, int operation, int type,
                              int64_t n, int64_t columns, const void* b, int64_t b_stride, void* x,
                              int64_t x_stride);
/* As frond_determinant, without the eigenvalues that are zero. */
frond_status frond_pseudo_determinant(const frond_factorization* factors, double* log_magnitude,
                                      double sign[2]);
frond_status frond_inverse_diagonal(const frond_factorization* factors, int type, int64_t n,
                                    void* diagonal);
/* The inverse at each entry of a pattern, which is given as to frond_analyse. */
frond_status frond_selected_inverse(const frond_factorization* factors, int64_t n, int64_t nnz,
                                    int layout, const void* outer, const void* inner, int type,
                                    void* values);
/* x = op(A)^-1 b in `count` wanted rows, or in all n if `wanted` is null. b is in CSC, with
 * columns + 1 offsets. `width` is FROND_INT32 or FROND_INT64, and indices count from the matrix's
 * base. Only x may lie on a device. */
frond_status frond_solve_sparse(const frond_factorization* factors, int operation, int width,
                                int64_t columns, int64_t nnz, const void* offsets, const void* rows,
                                int type, const void* values, int64_t count, const void* wanted,
                                void* x, int64_t x_stride);

/* A copy of the factors on the host: A(rows[i], columns[j]) = (L D U)(i, j). */
enum { FROND_FACTOR_L = 0, FROND_FACTOR_D = 1, FROND_FACTOR_U = 2 };
frond_status frond_explicit_factors_create(const frond_factorization* factors,
                                           frond_explicit_factors** copy);
void frond_explicit_factors_destroy(frond_explicit_factors* copy);
frond_status frond_explicit_factors_nnz(const frond_explicit_factors* copy, int which,
                                        int64_t* nnz);
/* Writes one factor in CSR, or the two orders. `layout` is a width, and maybe FROND_ONE_BASED. */
frond_status frond_explicit_factors_get(const frond_explicit_factors* copy, int which, int layout,
                                        int64_t n, int64_t nnz, void* offsets, void* columns,
                                        int type, void* values);
frond_status frond_explicit_factors_orders(const frond_explicit_factors* copy, int layout,
                                           int64_t n, void* rows, void* columns);

/* ---- Schur complements, after frond_options_set_schur: see docs/schur.md ---- */

/* s = A22 - A21 A11^-1 A12, where 2 is the m indices in their order, and 1 the rest. */
frond_status frond_schur(const frond_factorization* factors, int type, int64_t m, void* s,
                         int64_t stride);
/* g = b2 - A21 A11^-1 b1, for op(A). The solution on those indices has op(s) x2 = g. */
frond_status frond_condense(const frond_factorization* factors, int operation, int type, int64_t n,
                            int64_t m, int64_t columns, const void* b, int64_t b_stride, void* g,
                            int64_t g_stride);
/* The whole solution, from that on those indices. x may be b. */
frond_status frond_expand(const frond_factorization* factors, int operation, int type, int64_t n,
                          int64_t m, int64_t columns, const void* b, int64_t b_stride,
                          const void* on_interface, int64_t interface_stride, void* x,
                          int64_t x_stride);

/* ---- Batches: many systems in one call, each with its own status. See docs/batches.md. ---- */

/* Arrays hold one system after another, and systems count from 0 in any base. */

/* `count` systems with the pattern and the options of an exact analysis, and with its context if
 * `context` is null. */
frond_status frond_batch_create(const frond_analysis* analysis, int scalar, int64_t count,
                                const frond_context* context, frond_batch** batch);
/* Analyses `count` matrices, of which the k-th has the order n[k] and nnz[k] entries. `outer`,
 * `inner` and `values` hold what frond_analyse would take for each, and none may be null. */
frond_status frond_batch_create_list(int64_t count, const int64_t* n, const int64_t* nnz,
                                     int layout, const void* outer, const void* inner, int type,
                                     const void* values, const frond_options* options,
                                     const frond_context* context, frond_batch** batch);
void frond_batch_destroy(frond_batch* batch);
/* As frond_factorization_set_option. */
frond_status frond_batch_set_option(frond_batch* batch, const char* name, const char* value);

/* As frond_factor and frond_solve, with `nnz` and `n` summed over the systems. They write a status
 * for each system to host memory, and return the first that is no success, or else an error. A
 * system without factors gets NaN for its x, and the status that its values got. */
frond_status frond_batch_factor(frond_batch* batch, int type, int64_t nnz, const void* values,
                                frond_status* statuses);
frond_status frond_batch_solve(const frond_batch* batch, int operation, int type, int64_t n,
                               int64_t columns, const void* b, int64_t b_stride, void* x,
                               int64_t x_stride, frond_status* statuses);
/* The status of system k in this thread's last of those two calls. frond_last_error and the other
 * frond_last functions then tell of that system. */
frond_status frond_last_batch_status(int64_t k);

/* Of system k, as frond_inertia, frond_rank and frond_determinant. */
frond_status frond_batch_inertia(const frond_batch* batch, int64_t k, int64_t* positive,
                                 int64_t* negative, int64_t* zero);
frond_status frond_batch_rank(const frond_batch* batch, int64_t k, int64_t* rank);
frond_status frond_batch_determinant(const frond_batch* batch, int64_t k, double* log_magnitude,
                                     double sign[2]);
/* FROND_DEVICE_CPU or FROND_DEVICE_GPU, and how many systems have been factored one by one since
 * the last frond_batch_factor began. */
frond_status frond_batch_placement(const frond_batch* batch, int* device, int64_t* alone);

/* ---- Reports: what an analysis predicts, or what a factorization has done so far ---- */

frond_status frond_analysis_report(const frond_analysis* analysis, frond_report** report);
frond_status frond_factorization_report(const frond_factorization* factors, frond_report** report);
void frond_report_destroy(frond_report* report);

/* docs/c.md lists the names. Text is good for as long as the report. */
frond_status frond_report_integer(const frond_report* report, const char* name, int64_t* value);
frond_status frond_report_real(const frond_report* report, const char* name, double* value);
frond_status frond_report_text(const frond_report* report, const char* name, const char** value);
/* One sentence for each change of course. `index` counts from 0, below "note_count". */
frond_status frond_report_note(const frond_report* report, int64_t index, const char** note);

#ifdef __cplusplus
}
#endif

#endif
