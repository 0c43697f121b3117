// The seam between the API and a back end's factorization: one call for each whole phase.
//
// The matrix factored is S = R A C, for diagonal scalings R and C, permuted by the plan and then by
// pivoting. Results are in the numbering of A.
#pragma once

#include <frond/choices.hpp>
#include <frond/context.hpp>
#include <frond/dense.hpp>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <limits>
#include <vector>

#include "core/progress.hpp"
#include "core/types.hpp"

namespace frond::detail {

enum class Method {
  cholesky,  // L L^H
  ldlh,      // L D L^H, which real symmetric matrices use too
  ldlt,      // L D L^T, for complex symmetric matrices alone
  lu,
};

// Arrays in the back end's memory. The scalings hold powers of two or zero, are equal for the
// symmetric methods, and must stay as they are for as long as the factors are applied.
template <class T>
struct ScaledValues {
  const T* values = nullptr;  // of A, by rows
  const Real<T>* row_scale = nullptr;
  const Real<T>* column_scale = nullptr;
};

inline constexpr double usual_threshold = 0.01;

struct Pivoting {
  // No entry of L may pass 1 / threshold. A back end lowers it to where a pivot always exists.
  double threshold = usual_threshold;
  // No pivot is this small. A fully summed row and column that hold nothing larger become a null
  // pivot: they are taken as zero, and so is that component of every solution.
  double null_tolerance = 0;
  // If positive, nothing is delayed or null: a column with no acceptable pivot takes its diagonal
  // entry, raised to this magnitude if it is smaller.
  double perturbation = 0;
  // LU also holds each pivot to the threshold in its row, which bounds U as it does L.
  bool rook = false;
  // The elimination gives up once pivoting has made it so many times as costly as was planned.
  double allowance = std::numeric_limits<double>::infinity();
  // A pivot that was found for earlier values may fall so many times short of a threshold that the
  // caller has not raised. Otherwise most small changes would start a search, since among thousands
  // of pivots one is always near the threshold.
  double reuse_margin = 16;

  [[nodiscard]] double reuse_threshold() const {
    return threshold / (threshold <= usual_threshold ? reuse_margin : 1);
  }
  bool operator==(const Pivoting&) const = default;
};

struct NullPivot {
  Index row;
  Index column;
};

struct FactorSummary {
  enum class Outcome {
    complete,
    not_positive,  // Cholesky met a pivot at or below the null tolerance
    not_finite,    // the elimination overflowed
    too_costly,    // pivoting passed its allowance
  };
  Outcome outcome = Outcome::complete;
  Index failed_column = none;  // for Cholesky, the first in the plan's order
  double failed_pivot = 0;     // and its value

  Index negative_count = 0;  // negative eigenvalues of D, under `ldlh`
  Index two_by_two_count = 0;
  Index perturbed_count = 0;
  Offset delayed_count = 0;
  std::vector<NullPivot> null_pivots;  // by ascending row
  // Of the other pivots, within a small factor: an entry of D, of U or of L squared, and for a 2x2
  // pivot the reciprocal of the largest entry of its inverse.
  double smallest_pivot = std::numeric_limits<double>::infinity();
  double largest_pivot = 0;
  bool marginal = false;  // a pivot passed only by the margin for reuse

  // What pivoting added to the planned entries and real flops, and the largest front as it was.
  Offset added_nnz = 0;
  double added_flops = 0;
  Index largest_front = 0;

  Offset spilled_bytes = 0;   // of a device's factors, that lie in host memory
  Index oversize_fronts = 0;  // too large for that device, and so factored by the host

  // Whether the scratch size, or the work that `apply` enqueues, differs from the last time.
  bool layout_changed = false;

  // Has the factors tested for growth, if a multiplier is above what the threshold itself allows.
  void note_multiplier(double largest, const Pivoting& pivoting) {
    if (!(largest * pivoting.threshold > 1)) return;
    marginal = true;
    largest_pivot = std::max(largest_pivot, largest * largest);
  }
};

// det S = phase * exp(log_magnitude), with the signs of all permutations and without null pivots.
struct ScaledDeterminant {
  double log_magnitude = 0;
  std::complex<double> phase = 1;
};

// A fixed linear operator that stands for the inverse of A.
template <class T>
class InverseOperator {
 public:
  virtual ~InverseOperator() = default;

  // Enough scratch for `apply` with up to `rhs_count` columns. It stops growing at a few dozen.
  [[nodiscard]] virtual std::size_t scratch_bytes(Offset rhs_count) const = 0;

  // x = op(A)^-1 b, with scalings and permutations, all in the back end's memory; x may be b. It
  // neither allocates nor waits, and threads with their own scratch may call it at once.
  virtual void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
                     Stream stream) const = 0;
};

// Host work runs on the caller's team of threads (core/tasks.hpp). After an exception or a failed
// outcome there are no factors, and `factor` may be called again.
template <class T>
class Factors : public InverseOperator<T> {
 public:
  // Blocks.
  virtual FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting,
                               Progress& progress) = 0;

  // Blocks.
  [[nodiscard]] virtual ScaledDeterminant determinant() const = 0;
};

}  // namespace frond::detail
