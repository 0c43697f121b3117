#include "factor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <string>

#include "facts.hpp"
#include "options.hpp"

namespace frond::petsc {
namespace {

// The first shift towards a definite matrix, as a part of its norm. Ten doublings make it dominant.
constexpr PetscReal first_definite_shift = 1.0 / 1000;

// A matrix in AIJ form, with its arrays open. The pattern is on the host, where PETSc always has
// it. If `prefers_device`, values that lie on a GPU are read there.
class OpenMatrix {
 public:
  OpenMatrix(Mat a, PetscReal shift, bool prefers_device) {
    PetscBool is_aij = PETSC_FALSE;
    check(PetscObjectBaseTypeCompare(reinterpret_cast<PetscObject>(a), MATSEQAIJ, &is_aij));
    if (!is_aij || shift != 0) {
      Mat copy = nullptr;
      check(MatConvert(a, MATSEQAIJ, MAT_INITIAL_MATRIX, &copy));
      copy_.reset(a = copy);
    }
    if (shift != 0) {
      check(MatSetOption(a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
      check(MatShift(a, shift));
    }
    PetscBool done = PETSC_FALSE;
    check(MatGetRowIJ(a, 0, PETSC_FALSE, PETSC_FALSE, &n_, &offsets_, &columns_, &done));
    a_ = a;
    const bool on_device = prefers_device && offsets_[n_] > 0 && gpu_of(a);
    values_.reset(
        new OpenArray(read_values(a, offsets_[n_], on_device ? Memory::device : Memory::host)));
    if (on_device) join_stream();
  }
  OpenMatrix(const OpenMatrix&) = delete;
  OpenMatrix& operator=(const OpenMatrix&) = delete;
  ~OpenMatrix() {
    PetscBool done = PETSC_FALSE;
    (void)MatRestoreRowIJ(a_, 0, PETSC_FALSE, PETSC_FALSE, &n_, &offsets_, &columns_, &done);
  }

  [[nodiscard]] MatrixView<PetscScalar> view() const {
    const std::size_t entries = offsets_[n_];
    return {csr(n_, std::span(offsets_, n_ + 1), std::span(columns_, entries)), values_->view()};
  }

 private:
  struct Destroyer {
    void operator()(Mat a) const { (void)MatDestroy(&a); }
  };

  std::unique_ptr<std::remove_pointer_t<Mat>, Destroyer> copy_;
  Mat a_ = nullptr;
  PetscInt n_ = 0;
  const PetscInt* offsets_ = nullptr;
  const PetscInt* columns_ = nullptr;
  std::unique_ptr<const OpenArray<const PetscScalar>> values_;
};

std::vector<PetscInt> indices_of(IS set) {
  PetscInt n = 0;
  const PetscInt* indices = nullptr;
  check(ISGetLocalSize(set, &n));
  check(ISGetIndices(set, &indices));
  std::vector<PetscInt> copy(indices, indices + n);
  check(ISRestoreIndices(set, &indices));
  return copy;
}

bool is_finite(DenseView<const PetscScalar> block) {
  for (std::int64_t j = 0; j < block.columns(); ++j) {
    const std::span column(block.column(j), block.rows());
    if (std::ranges::any_of(column, [](PetscScalar v) { return PetscIsInfOrNanScalar(v); })) {
      return false;
    }
  }
  return true;
}

}  // namespace

Kind Factor::kind(Mat a, MatFactorShiftType shift) const {
  if (type_ == MAT_FACTOR_LU) return Kind::automatic;
  if (type_ == MAT_FACTOR_ILU) return Kind::lu;
  const bool definite =
      known_to_be(MatIsSPDKnown, a) || (is_hermitian(a) && shift == MAT_SHIFT_POSITIVE_DEFINITE);
  return definite ? Kind::cholesky : Kind::ldlt;
}

void Factor::prepare(Mat a, IS rows, IS columns, const MatFactorInfo& info) {
  factors_.reset();
  options_ = Options().kind(kind(a, shift_type(info)));
  if (!exact()) options_.fill_level(static_cast<int>(info.levels)).matching(Matching::none);
  if (columns != nullptr) {
    const std::vector<PetscInt> order = indices_of(columns);
    std::ranges::is_sorted(order) ? options_.ordering(Ordering::natural)
                                  : options_.permutation(order);
    // PETSc moves rows and columns apart only to fill the diagonal.
    if (indices_of(rows) != order)
      options_.permutation(indices_of(rows)).matching(Matching::weighted);
  }
  const std::optional<int> home = gpu_of(a);
  context_ = read_context(handle_, exact(), home);
  shares_gpu_ = home == context_.gpu_index() && context_.device() != Device::cpu && gpu_available();
  // A shift is asked for where the factors are a preconditioner, whose right-hand sides need not be
  // consistent.
  checked_ = read_check(handle_, exact() && shift_type(info) == MAT_SHIFT_NONE);
  if (!checked_) options_.max_refinement_steps(0).apply_only(context_.device() == Device::cpu);
  read_options(handle_, options_);
}

PetscInt Factor::set_interface(IS indices) {
  if (!exact()) throw Error(ErrorCode::invalid_argument, "a Schur complement needs LU or Cholesky");
  interface_ = indices_of(indices);
  factors_.reset();
  return static_cast<PetscInt>(interface_->size());
}

// PETSc factors `s` by the routine of LAPACK that its flags call for.
bool Factor::complement(Mat a, Mat s) {
  status_ = factors().schur(Block(s).write().view());
  if (!status_) return false;
  if (type_ != MAT_FACTOR_CHOLESKY) return true;
  check(MatSetOption(s, is_hermitian(a) ? MAT_HERMITIAN : MAT_SYMMETRIC, PETSC_TRUE));
  if (known_to_be(MatIsSPDKnown, a)) check(MatSetOption(s, MAT_SPD, PETSC_TRUE));
  return true;
}

void Factor::factor_shifted(Mat a, PetscReal shift) {
  const OpenMatrix open(a, shift, shares_gpu_);
  const MatrixView<PetscScalar> view = open.view();
  shift_ = shift;
  // Within one symbolic factorization, only a shift can change the pattern, and only by adding to
  // it.
  if (!factors_ || view.pattern().nnz() != entries_) {
    workspace_.reset();
    const Options options =
        interface_ ? Options(options_).schur(*interface_).apply_only(false) : options_;
    factors_.emplace(Analysis(view, options, context_));
    entries_ = static_cast<PetscInt>(view.pattern().nnz());
  }
  solved_ = false;
  status_ = factors_->factor(view.values());
}

bool Factor::broke_down() const {
  if (exact() || !status_) return status_.code() == StatusCode::singular;
  return factors_->report().diagonal_shift() > std::stod(options_.get("diagonal_shift"));
}

MatFactorError Factor::factor(Mat a, const MatFactorInfo& info) {
  const MatFactorShiftType type = shift_type(info);
  factor_shifted(a, 0);
  if (type == MAT_SHIFT_POSITIVE_DEFINITE && status_.code() == StatusCode::not_positive_definite) {
    PetscReal norm = 0;
    check(MatNorm(a, NORM_INFINITY, &norm));
    for (PetscReal part = first_definite_shift; !status_ && part < 2; part *= 2) {
      factor_shifted(a, part * norm);
    }
  } else if (type != MAT_SHIFT_NONE && info.shiftamount > info.zeropivot && broke_down()) {
    factor_shifted(a, info.shiftamount);
  }
  if (status_.code() == StatusCode::not_finite) return MAT_FACTOR_OTHER;
  if (status_.code() == StatusCode::not_positive_definite) return MAT_FACTOR_NUMERIC_ZEROPIVOT;
  MatNullSpace null_space = nullptr;
  check(MatGetNullSpace(a, &null_space));
  const bool tolerated = type != MAT_SHIFT_NONE || null_space != nullptr;
  return !tolerated && broke_down() ? MAT_FACTOR_NUMERIC_ZEROPIVOT : MAT_FACTOR_NOERROR;
}

void Factor::solve(const Block& b, const Block& x, Operation operation) {
  const bool in_place =
      shares_gpu_ && factors().memory() == Memory::device && b.on_device() && x.on_device();
  if (in_place && solve_on_device(b, x, operation)) return;
  solve_on_host(b.read().view(), x.write().view(), operation);
}

// Returns false if something is not finite, which the host then tells apart.
bool Factor::solve_on_device(const Block& b, const Block& x, Operation operation) {
  const auto given = b.read(Memory::device);
  const auto result = x.write(Memory::device);
  if (join_stream() && !checked_) {
    apply(given.view(), result.view(), operation);
    return true;
  }
  const Status status = factors().solve(given.view(), result.view(), operation);
  if (status.code() == StatusCode::not_finite) return false;
  accept(status);
  return true;
}

void Factor::solve_on_host(DenseView<const PetscScalar> b, DenseView<PetscScalar> x,
                           Operation operation) {
  // Only `solve` takes host arrays to a GPU.
  if (!checked_ && factors().memory() == Memory::host) return apply(b, x, operation);
  const Status status = factors().solve(b, x, operation);
  if (status.code() != StatusCode::not_finite || is_finite(b)) return accept(status);
  solve_finite_columns(b, x, operation);
  status_ = status;
  solved_ = checked_;
}

void Factor::accept(const Status& status) {
  if (!checked_) return;
  status_ = status;
  solved_ = true;
  require(status);
}

void Factor::apply(DenseView<const PetscScalar> b, DenseView<PetscScalar> x, Operation operation) {
  const Factorization<PetscScalar>& f = factors();
  if (!workspace_ || workspace_version_ != f.layout_version() || workspace_columns_ < b.columns()) {
    workspace_ = f.workspace(b.columns());
    workspace_version_ = f.layout_version();
    workspace_columns_ = b.columns();
  }
  f.apply(b, x, *workspace_, operation);
}

// A right-hand side with a NaN or an infinity gets NaN for its answer, as from PETSc's own
// factorizations. The KSP or SNES above then stops with its reason for that, and can try again.
void Factor::solve_finite_columns(DenseView<const PetscScalar> b, DenseView<PetscScalar> x,
                                  Operation operation) {
  for (std::int64_t j = 0; j < b.columns(); ++j) {
    const auto given = dense(b.column(j), b.rows());
    if (is_finite(given)) {
      solve_on_host(given, dense(x.column(j), x.rows()), operation);
    } else {
      std::fill_n(x.column(j), x.rows(), std::numeric_limits<PetscReal>::quiet_NaN());
    }
  }
}

const Factorization<PetscScalar>& Factor::factors() const {
  if (!factors_) throw Error(ErrorCode::invalid_argument, "the matrix has not been factored");
  return *factors_;
}

MatInfo Factor::info() const {
  MatInfo info{};
  info.block_size = 1;
  if (!factors_) return info;
  const Report report = factors_->report();
  // PETSc counts both triangles of an LU factorization, which Frond may have made symmetric.
  const bool doubled = type_ == MAT_FACTOR_LU && report.kind() != Kind::lu;
  info.nz_used =
      static_cast<double>(doubled ? 2 * report.factor_nnz() - report.n() : report.factor_nnz());
  info.nz_allocated = info.nz_used;
  info.memory = static_cast<double>(report.peak_host_bytes() + report.peak_device_bytes());
  info.fill_ratio_needed = info.nz_used / std::max(1.0, static_cast<double>(report.nnz()));
  return info;
}

void Factor::view(PetscViewer viewer) const {
  if (!factors_) return;
  const Report report = factors_->report();
  const std::string choices = std::string(to_string(report.kind())) + ", ordering " +
                              std::string(to_string(report.ordering())) + ", device " +
                              std::string(to_string(report.device()));
  check(PetscViewerASCIIPrintf(viewer, "Frond: %s, %d threads, solves %s\n", choices.c_str(),
                               context_.threads(), checked_ ? "checked" : "not checked"));
  check(PetscViewerASCIIPrintf(viewer, "  Attempts at the last factorization: %d\n",
                               static_cast<int>(report.attempts())));
  const auto view_error = [&](const char* kind, double error) {
    if (!solved_ || std::isnan(error)) return;
    check(PetscViewerASCIIPrintf(viewer, "  %s error of the last solve: %.1e\n", kind, error));
  };
  view_error("Backward", status_.backward_error());
  view_error("Estimated forward", status_.forward_error());
  if (shift_ != 0)
    check(PetscViewerASCIIPrintf(viewer, "  %g was added to the diagonal.\n", double{shift_}));
  for (const std::string& note : report.notes())
    check(PetscViewerASCIIPrintf(viewer, "  %s\n", note.c_str()));
  if (!status_)
    check(PetscViewerASCIIPrintf(viewer, "  Last outcome: %s.\n", status_.message().c_str()));
}

}  // namespace frond::petsc
