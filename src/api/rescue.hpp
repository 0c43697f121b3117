// What is left for a right-hand side on which refinement has stalled: GMRES, least squares after
// null pivots, and at last a status that names the cause.
#pragma once

#include <optional>

#include "api/least_squares.hpp"
#include "api/success.hpp"
#include "api/system.hpp"
#include "core/outcome.hpp"

namespace frond::detail {

// One right-hand side and the best solution so far, apart and in the back end's memory.
template <class T>
struct Column {
  DenseView<const T> b;
  DenseView<T> x;
  ResidualNorms norms;
  int steps = 0;
};

template <class T>
class Rescue {
 public:
  // The equation must outlive this.
  Rescue(const Equation<T>& equation, const Tolerances& tolerances, int max_steps);

  // Whether a column fails the two tests, or may pass them although b is outside the range.
  static bool needed(const System<T>& system, const Tolerances& tolerances,
                     const ResidualNorms& norms) {
    return !tolerances.passes(norms) ||
           (!system.summary.null_pivots.empty() &&
            norms.plain_residual > tolerances.residual * norms.plain_rhs);
  }

  // Improves the column as far as it can. Returns the code, the index and the message of the
  // outcome.
  StatusData operator()(Column<T>& column);

 private:
  Index try_gmres(Column<T>& column);
  void try_least_squares(Column<T>& column);
  void try_candidate(Column<T>& column);
  [[nodiscard]] ResidualNorms measure(DenseView<const T> b, DenseView<const T> x) const;
  [[nodiscard]] Index null_row_at_fault(const Column<T>& column) const;
  [[nodiscard]] Index null_row_hidden_by_scaling(const Column<T>& column) const;
  [[nodiscard]] Index row_of(NullPivot pivot) const {
    return equation_.operation == Operation::plain ? pivot.row : pivot.column;
  }
  [[nodiscard]] StatusData explain_not_finite(const Column<T>& column) const;
  [[nodiscard]] StatusData explain(const ResidualNorms& norms, Index unsatisfied) const;

  const Equation<T>& equation_;
  const Site<T>& site_;
  Tolerances tolerances_;
  int max_steps_;
  Buffer<T> storage_;
  DenseView<T> residual_;  // of what was measured last
  DenseView<T> candidate_;
  std::optional<LeastSquares<T>> least_squares_;
};

}  // namespace frond::detail
