/* The C API's answers, for every scalar and every way to describe a matrix. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

static Problem p;

static void refactors_and_solves(int scalar) {
  make_problem(&p, scalar, 5, FROND_PLAIN);
  frond_factorization* factors = factors_of(&p, NULL);
  for (int operation = FROND_PLAIN; operation <= FROND_ADJOINT; ++operation) {
    make_problem(&p, scalar, 6 + operation, operation);
    OK(frond_factor(factors, scalar, nnz, p.values));
    OK(solve(factors, &p, operation));
    EXPECT(error_in_roundings(&p) < 50);
    EXPECT(frond_last_backward_error() > 0 && frond_last_backward_error() < 1e-6);
    EXPECT(frond_last_scaled_residual() > 0 && frond_last_scaled_residual() < 1e-5);
  }
  memcpy(p.x, p.b, sizeof p.x);
  OK(frond_solve(factors, FROND_ADJOINT, scalar, n, width, p.x, stride, p.x, stride));
  EXPECT(error_in_roundings(&p) < 50);
  frond_factorization_destroy(factors);
}

/* The solution for the transpose is far from that for the matrix. */
static void estimates_the_forward_error(int scalar) {
  make_problem(&p, scalar, 5, FROND_TRANSPOSE);
  frond_factorization* factors = factors_of(&p, NULL);
  EXPECT(reported_integer(factors, "attempts") == 1);
  OK(solve(factors, &p, FROND_TRANSPOSE));
  EXPECT(isnan(frond_last_forward_error()) || frond_last_forward_error() < 1e-4);
  double estimate = -1;
  OK(frond_forward_error(factors, FROND_TRANSPOSE, scalar, n, width, p.b, stride, p.x, stride,
                         &estimate));
  EXPECT(estimate >= 0 && estimate < 1e-4);
  OK(frond_forward_error(factors, FROND_PLAIN, scalar, n, width, p.b, stride, p.x, stride,
                         &estimate));
  EXPECT(estimate > 1e-2);
  REFUSED(
      frond_forward_error(factors, FROND_PLAIN, scalar, n, width, p.b, stride, p.x, stride, NULL),
      "estimate");
  frond_factorization_destroy(factors);
}

static double error_of_apply(const frond_factorization* factors) {
  frond_workspace* workspace = NULL;
  OK(frond_workspace_create(factors, width, &workspace));
  OK(frond_apply(factors, FROND_PLAIN, p.scalar, n, width, p.b, stride, p.x, stride, workspace));
  frond_workspace_destroy(workspace);
  return error_in_roundings(&p);
}

static void incomplete_factors_improve_with_the_level(int scalar) {
  const int levels[] = {0, 1, n};
  const double errors[] = {0.085051136131978, 0.045500568961521, 0}; /* of a textbook ILU(k) */
  double error = INFINITY;
  frond_options* options = options_with("ordering", "natural");
  make_problem(&p, scalar, 5, FROND_PLAIN);
  for (int k = 0; k < 3; ++k) {
    OK(frond_options_set_integer(options, "fill_level", levels[k]));
    frond_factorization* factors = factors_of(&p, options);
    EXPECT(reported_integer(factors, "fill_level") == levels[k]);
    EXPECT((reported_integer(factors, "factor_nnz") == nnz) == (levels[k] == 0));
    const double smaller = error_of_apply(factors);
    EXPECT(smaller < error);
    if (scalar == FROND_DOUBLE) EXPECT(fabs(smaller * DBL_EPSILON - errors[k]) < 1e-12);
    error = smaller;
    OK(solve(factors, &p, FROND_PLAIN));
    EXPECT((frond_last_refinement_steps() > 0) == (levels[k] < n));
    int64_t rank = 0;
    REFUSED(frond_rank(factors, &rank), "exact");
    frond_factorization_destroy(factors);
  }
  EXPECT(error < 50);
  frond_options_destroy(options);
}

/* The arrays of CSR, read as CSC, are those of the transpose. */
static void reads_layout(int format, int index_width, int base) {
  static int32_t narrow[2][nnz];
  static int64_t wide[2][nnz];
  make_problem(&p, FROND_DOUBLE, 5, format == FROND_CSC ? FROND_TRANSPOSE : FROND_PLAIN);
  for (int k = 0; k < nnz; ++k) {
    const int outer = format == FROND_COO ? p.rows[k] : p.offsets[k < n ? k : n];
    wide[0][k] = narrow[0][k] = outer + base;
    wide[1][k] = narrow[1][k] = p.columns[k] + base;
  }
  const int is_wide = index_width == FROND_INT64;
  frond_analysis* analysis = NULL;
  frond_factorization* factors = NULL;
  OK(frond_analyse(n, nnz, format + index_width + base * FROND_ONE_BASED,
                   is_wide ? (void*)wide[0] : narrow[0], is_wide ? (void*)wide[1] : narrow[1],
                   FROND_DOUBLE, NULL, NULL, NULL, &analysis));
  OK(frond_factorization_create(analysis, FROND_DOUBLE, NULL, &factors));
  OK(frond_factor(factors, FROND_DOUBLE, nnz, p.values));
  OK(solve(factors, &p, FROND_PLAIN));
  EXPECT(error_in_roundings(&p) < 50);
  frond_analysis_destroy(analysis);
  frond_factorization_destroy(factors);
}

/* [2 c; i -3], where c is i or its conjugate. */
static void reads_half(int storage, double complex c) {
  const int32_t rows[] = {0, 1, 1}, columns[] = {0, 0, 1};
  const double complex values[] = {2, I, -3};
  double complex x[] = {2 + 2 * c, I - 6};
  frond_analysis* analysis = NULL;
  frond_factorization* factors = NULL;
  OK(frond_analyse(2, 3, FROND_COO + FROND_INT32 + storage, rows, columns, FROND_COMPLEX_DOUBLE,
                   values, NULL, NULL, &analysis));
  OK(frond_factorization_create(analysis, FROND_COMPLEX_DOUBLE, NULL, &factors));
  OK(frond_factor(factors, FROND_COMPLEX_DOUBLE, 3, values));
  OK(frond_solve(factors, FROND_PLAIN, FROND_COMPLEX_DOUBLE, 2, 1, x, 2, x, 2));
  EXPECT(cabs(x[0] - 1) + cabs(x[1] - 2) < 1e-14);

  double log_magnitude = 0, sign[2] = {0}, condition = 0;
  OK(frond_determinant(factors, &log_magnitude, sign));
  EXPECT(cabs((sign[0] + sign[1] * I) * exp(log_magnitude) - (-6 - c * I)) < 1e-13);
  OK(frond_condition_estimate(factors, &condition));
  EXPECT(condition > 1 && condition < 16 / cabs(-6 - c * I) + 1e-13);
  int64_t positive = 0, negative = 0, zero = 1;
  const frond_status status = frond_inertia(factors, &positive, &negative, &zero);
  if (storage == FROND_SYMMETRIC_HALF) REFUSED(status, "Hermitian");
  if (storage == FROND_HERMITIAN_HALF) EXPECT(positive == 1 && negative == 1 && zero == 0);
  frond_analysis_destroy(analysis);
  frond_factorization_destroy(factors);
}

static void keeps_a_permutation(void) {
  int64_t reversed[n];
  int32_t planned[n];
  for (int k = 0; k < n; ++k) reversed[k] = n - k;
  frond_options* options = options_with("fill_level", "0");
  OK(frond_options_set_permutation(options, FROND_INT64 + FROND_ONE_BASED, n, reversed));
  make_problem(&p, FROND_DOUBLE, 5, FROND_PLAIN);
  frond_analysis* analysis = analysis_of(&p, options);
  OK(frond_analysis_permutation(analysis, FROND_INT32, n, planned));
  for (int k = 0; k < n; ++k) EXPECT(planned[k] == n - 1 - k);
  OK(frond_analysis_permutation(analysis, FROND_INT64 + FROND_ONE_BASED, n, reversed));
  for (int k = 0; k < n; ++k) EXPECT(reversed[k] == n - k);
  REFUSED(frond_analysis_permutation(analysis, FROND_INT32, n - 1, planned), "order");
  reversed[1] = n;
  REFUSED(frond_options_set_permutation(options, FROND_INT64 + FROND_ONE_BASED, n, reversed),
          "element 2");
  frond_analysis_destroy(analysis);
  frond_options_destroy(options);
}

static void reports(void) {
  make_problem(&p, FROND_DOUBLE, 5, FROND_PLAIN);
  frond_options* options = options_with("ordering", "amd");
  frond_analysis* analysis = analysis_of(&p, options);
  frond_factorization* factors = factors_of(&p, options);
  frond_report* report = NULL;
  OK(frond_analysis_report(analysis, &report));
  frond_analysis_destroy(analysis);
  frond_options_destroy(options);

  int64_t entries = 0, version = -1;
  double flops = 0;
  int memory = -1, increased = 0;
  OK(frond_report_integer(report, "factor_nnz", &entries));
  OK(frond_report_real(report, "factor_flops", &flops));
  EXPECT(entries > nnz && flops > entries && entries == reported_integer(factors, "factor_nnz"));
  REFUSED(frond_report_real(report, "n", &flops), "frond_report_integer");
  REFUSED(frond_report_real(report, "size", &flops), "size");
  EXPECT(reported_integer(factors, "n") == n && reported_integer(factors, "nnz") == nnz);
  EXPECT(reported_text_is(factors, "kind", "lu") && reported_text_is(factors, "ordering", "amd"));
  OK(frond_factorization_memory(factors, &memory));
  OK(frond_factorization_layout_version(factors, &version));
  OK(frond_increase_quality(factors, &increased));
  EXPECT(memory == FROND_ON_HOST && version >= 0 && increased == 1);
  EXPECT(error_of_apply(factors) < 50);
  frond_report_destroy(report);
  frond_factorization_destroy(factors);
}

static void solves_order_zero(void) {
  const int32_t offsets[] = {0};
  frond_analysis* analysis = NULL;
  frond_factorization* factors = NULL;
  OK(frond_analyse(0, 0, FROND_CSR + FROND_INT32, offsets, NULL, FROND_FLOAT, NULL, NULL, NULL,
                   &analysis));
  OK(frond_factorization_create(analysis, FROND_FLOAT, NULL, &factors));
  OK(frond_factor(factors, FROND_FLOAT, 0, NULL));
  OK(frond_solve(factors, FROND_PLAIN, FROND_FLOAT, 0, 1, NULL, 0, NULL, 0));
  frond_analysis_destroy(analysis);
  frond_factorization_destroy(factors);
}

static void keeps_a_symmetry_that_rounding_has_spoiled(void) {
  const int32_t offsets[] = {0, 3, 5, 7}, columns[] = {0, 1, 2, 0, 1, 0, 1};
  const double values[] = {2, 1, 1, 1, 2, 1, -7e-18};
  frond_analysis* analysis = NULL;
  frond_factorization* factors = NULL;
  int64_t positive = 0, negative = 0, zero = 0;
  OK(frond_analyse(3, 7, FROND_CSR + FROND_INT32, offsets, columns, FROND_DOUBLE, values, NULL,
                   NULL, &analysis));
  OK(frond_factorization_create(analysis, FROND_DOUBLE, NULL, &factors));
  OK(frond_factor(factors, FROND_DOUBLE, 7, values));
  OK(frond_inertia(factors, &positive, &negative, &zero));
  EXPECT(positive == 2 && negative == 1 && zero == 0);
  frond_analysis_destroy(analysis);
  frond_factorization_destroy(factors);
}

static void has_the_version_of_its_header(void) {
  char version[32];
  snprintf(version, sizeof version, "%d.%d.%d", FROND_VERSION_MAJOR, FROND_VERSION_MINOR,
           FROND_VERSION_PATCH);
  EXPECT(strcmp(version, frond_version()) == 0);
}

int main(void) {
  for (int scalar = FROND_FLOAT; scalar <= FROND_COMPLEX_DOUBLE; ++scalar) {
    refactors_and_solves(scalar);
    estimates_the_forward_error(scalar);
    incomplete_factors_improve_with_the_level(scalar);
  }
  const int formats[] = {FROND_CSR, FROND_CSC, FROND_COO};
  for (int k = 0; k < 3; ++k) {
    for (int base = 0; base <= 1; ++base) {
      reads_layout(formats[k], FROND_INT32, base);
      reads_layout(formats[k], FROND_INT64, base);
    }
  }
  reads_half(FROND_SYMMETRIC_HALF, I);
  reads_half(FROND_HERMITIAN_HALF, -I);
  keeps_a_permutation();
  reports();
  solves_order_zero();
  keeps_a_symmetry_that_rounding_has_spoiled();
  has_the_version_of_its_header();
  return 0;
}
