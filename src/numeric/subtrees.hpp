// The host's share of a hybrid factorization: it factors whole subtrees and hands their fronts over
// in the form that the device keeps.
#pragma once

#include <memory>
#include <span>

#include "numeric/executor.hpp"
#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

struct FrontShape {
  Index summed = 0;      // fully summed columns: its own and those that its children delayed
  Index eliminated = 0;  // the first so many are pivots, and the rest are delayed
};

// A factored front as two column-major panels of `summed` columns, whose rows are the fully summed
// ones and then the boundary. Only the lower trapezoid of each has a meaning.
//
// In a pivot's column, `lower` holds L and `upper` holds U transposed, each with the reciprocal of
// its diagonal entry on the diagonal: 1 in `lower` except for Cholesky. L is zero inside a 2x2
// pivot. A null pivot's columns are zero, diagonal included. In a delayed column the panels hold
// the Schur complement, with its diagonal in `lower`.
template <class T>
struct FrontPanels {
  T* lower = nullptr;
  T* upper = nullptr;  // LU alone
  Offset stride = 0;
  T* inverse_d = nullptr;    // LDL alone: entries (k, k) and (k + 1, k) of D^-1, at 2k and 2k + 1
  Index* rows = nullptr;     // the plan's position of each fully summed row
  Index* columns = nullptr;  // LU alone: the same for each column
};

template <class T>
class SubtreeFactors {
 public:
  virtual ~SubtreeFactors() = default;

  // Factors the subtrees, from values in host memory, on the caller's team of threads.
  virtual FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting) = 0;

  // These may be called from many threads at once.
  [[nodiscard]] virtual FrontShape shape(Index front) const = 0;
  // Delayed columns need to be written only for a subtree's root.
  virtual void export_front(Index front, const FrontPanels<T>& out) const = 0;
  // Column j of a root's contribution on its boundary rows: entries (i, j) for i >= j go to
  // lower[i - j], and for LU entries (j, i) go to upper[i - j].
  virtual void export_contribution(Index root, Index j, T* lower, T* upper) const = 0;
};

// `roots` are ascending, and none lies below another.
template <class T>
std::unique_ptr<SubtreeFactors<T>> make_subtree_factors(std::shared_ptr<Executor> host,
                                                        std::shared_ptr<const Plan> plan,
                                                        Method method,
                                                        std::span<const Index> roots);

}  // namespace frond::detail
