#include "parallel_factor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "facts.hpp"
#include "options.hpp"

namespace frond::petsc {
namespace {

// As for one process.
constexpr PetscReal first_definite_shift = 1.0 / 1000;

bool on_any_rank(MPI_Comm communicator, bool holds) {
  int flag = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &flag, 1, MPI_INT, MPI_MAX, communicator);
  return flag != 0;
}

// If `body` throws on one rank, the others must not go on to wait for that.
template <class Body>
void together(MPI_Comm communicator, const Body& body) {
  std::exception_ptr error;
  try {
    body();
  } catch (...) {
    error = std::current_exception();
  }
  if (!on_any_rank(communicator, error != nullptr)) return;
  if (error) std::rethrow_exception(error);
  throw Error(ErrorCode::cancelled, "another rank has failed");
}

// A copy of this rank's rows. Of SBAIJ, that is their part of the upper triangle.
struct Rows {
  // With a shift, even of zero, every row gets a diagonal entry.
  void read(Mat a, std::optional<PetscReal> shift) {
    PetscBool half = PETSC_FALSE;
    PetscInt first = 0;
    PetscInt end = 0;
    MatInfo info;
    check(PetscObjectBaseTypeCompare(reinterpret_cast<PetscObject>(a), MATMPISBAIJ, &half));
    check(MatGetOwnershipRange(a, &first, &end));
    check(MatGetInfo(a, MAT_LOCAL, &info));
    if (half) storage = is_hermitian(a) ? Storage::hermitian_half : Storage::symmetric_half;
    columns.reserve(static_cast<std::size_t>(info.nz_used) + end - first);
    values.reserve(columns.capacity());
    offsets.reserve(end - first + 1);
    offsets.push_back(0);
    check(MatGetRowUpperTriangular(a));
    for (PetscInt i = first; i < end; ++i) {
      PetscInt count = 0;
      const PetscInt* indices = nullptr;
      const PetscScalar* entries = nullptr;
      check(MatGetRow(a, i, &count, &indices, &entries));
      bool shifted = !shift;
      for (PetscInt k = 0; k < count; ++k) {
        if (half && indices[k] < i) continue;
        columns.push_back(indices[k]);
        values.push_back(entries[k]);
        if (indices[k] == i && !std::exchange(shifted, true)) values.back() += shift.value_or(0);
      }
      check(MatRestoreRow(a, i, &count, &indices, &entries));
      if (!shifted) {
        columns.push_back(i);
        values.emplace_back(shift.value_or(0));
      }
      offsets.push_back(std::ssize(columns));
    }
    check(MatRestoreRowUpperTriangular(a));
  }

  [[nodiscard]] MatrixView<PetscScalar> view() const {
    return csr(std::ssize(offsets) - 1, offsets, columns, values).stored_as(storage);
  }

  std::vector<std::int64_t> offsets;
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> values;
  Storage storage = Storage::full;
};

}  // namespace

MPI_Comm ParallelFactor::communicator() const {
  return PetscObjectComm(reinterpret_cast<PetscObject>(handle_));
}

void ParallelFactor::prepare(Mat a, const MatFactorInfo& info) {
  factors_.reset();
  report_.reset();
  together(communicator(), [&] {
    const MatFactorShiftType shift = shift_type(info);
    const bool definite =
        known_to_be(MatIsSPDKnown, a) || (is_hermitian(a) && shift == MAT_SHIFT_POSITIVE_DEFINITE);
    options_ = Options().kind(type_ == MAT_FACTOR_LU ? Kind::automatic
                              : definite             ? Kind::cholesky
                                                     : Kind::ldlt);
    context_ = read_context(handle_, true, std::nullopt);
    may_shift_ = shift != MAT_SHIFT_NONE;
    checked_ = read_check(handle_, !may_shift_);
    read_options(handle_, options_);
  });
}

void ParallelFactor::factor_shifted(Mat a, PetscReal shift) {
  Rows rows;
  together(communicator(), [&] { rows.read(a, may_shift_ ? std::optional(shift) : std::nullopt); });
  if (!factors_) factors_.emplace(communicator(), rows.view(), options_, context_);
  rows.columns = std::vector<PetscInt>();
  shift_ = shift;
  solved_ = false;
  status_ = factors_->factor(rows.values);
  report_ = factors_->report();
}

MatFactorError ParallelFactor::factor(Mat a, const MatFactorInfo& info) {
  factor_shifted(a, 0);
  const auto is = [&](StatusCode code) { return status_.code() == code; };
  if (shift_type(info) == MAT_SHIFT_POSITIVE_DEFINITE && is(StatusCode::not_positive_definite)) {
    PetscReal norm = 0;
    check(MatNorm(a, NORM_INFINITY, &norm));
    for (PetscReal part = first_definite_shift; !status_ && part < 2; part *= 2)
      factor_shifted(a, part * norm);
  } else if (may_shift_ && info.shiftamount > info.zeropivot && is(StatusCode::singular)) {
    factor_shifted(a, info.shiftamount);
  }
  if (is(StatusCode::not_finite)) return MAT_FACTOR_OTHER;
  MatNullSpace null_space = nullptr;
  check(MatGetNullSpace(a, &null_space));
  const bool tolerated = is(StatusCode::singular) && (may_shift_ || null_space != nullptr);
  return status_ || tolerated ? MAT_FACTOR_NOERROR : MAT_FACTOR_NUMERIC_ZEROPIVOT;
}

// A right-hand side with a NaN or an infinity gets NaN for its answer, as for one process.
void ParallelFactor::solve(const Block& loads, const Block& answers, Operation operation) {
  const auto open_loads = loads.read();
  const auto open_answers = answers.write();
  const auto b = open_loads.view();
  const auto x = open_answers.view();
  if (!checked_) return factors().apply(b, x, operation);
  status_ = factors().solve(b, x, operation);
  solved_ = true;
  if (status_.code() != StatusCode::not_finite) return require(status_);
  for (std::int64_t j = 0; j < b.columns(); ++j) {
    const std::span given(b.column(j), b.rows());
    const std::span result(x.column(j), x.rows());
    const auto is_bad = [](PetscScalar value) { return PetscIsInfOrNanScalar(value); };
    if (on_any_rank(communicator(), std::ranges::any_of(given, is_bad))) {
      std::ranges::fill(result, std::numeric_limits<PetscReal>::quiet_NaN());
    } else {
      require(factors().solve(given, result, operation));
    }
  }
}

distributed::Factorization<PetscScalar>& ParallelFactor::factors() {
  if (!factors_) throw Error(ErrorCode::invalid_argument, "the matrix has not been factored");
  return *factors_;
}

MatInfo ParallelFactor::info() const {
  MatInfo info{};
  info.block_size = 1;
  if (!report_) return info;
  // PETSc counts both triangles of an LU factorization, which Frond may have made symmetric.
  const bool doubled = type_ == MAT_FACTOR_LU && report_->kind() != Kind::lu;
  const std::int64_t entries = report_->factor_nnz();
  info.nz_allocated = info.nz_used =
      static_cast<double>(doubled ? 2 * entries - report_->n() : entries);
  info.memory = static_cast<double>(report_->peak_host_bytes());
  info.fill_ratio_needed = info.nz_used / std::max(1.0, static_cast<double>(report_->nnz()));
  return info;
}

void ParallelFactor::view(PetscViewer viewer) const {
  if (!report_) return;
  PetscMPIInt ranks = 0;
  MPI_Comm_size(communicator(), &ranks);
  const std::string choices = std::string(to_string(report_->kind())) + ", ordering " +
                              std::string(to_string(report_->ordering()));
  check(PetscViewerASCIIPrintf(viewer, "Frond: %s, %d ranks of %d threads, solves %s\n",
                               choices.c_str(), ranks, context_.threads(),
                               checked_ ? "checked" : "not checked"));
  check(PetscViewerASCIIPrintf(viewer, "  Attempts at the last factorization: %d\n",
                               static_cast<int>(report_->attempts())));
  if (solved_) {
    check(PetscViewerASCIIPrintf(viewer, "  Backward error of the last solve: %.1e\n",
                                 status_.backward_error()));
  }
  if (shift_ != 0)
    check(PetscViewerASCIIPrintf(viewer, "  %g was added to the diagonal.\n", double{shift_}));
  for (const std::string& note : report_->notes())
    check(PetscViewerASCIIPrintf(viewer, "  %s\n", note.c_str()));
  if (!status_)
    check(PetscViewerASCIIPrintf(viewer, "  Last outcome: %s.\n", status_.message().c_str()));
}

}  // namespace frond::petsc
