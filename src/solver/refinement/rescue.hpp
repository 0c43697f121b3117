// What is left for a right-hand side on which refinement has stalled: GMRES, least squares after
// null pivots, and at last a status that names the cause.
#pragma once

#include <optional>

#include "core/outcome.hpp"
#include "solver/refinement/least_squares.hpp"
#include "solver/refinement/success.hpp"
#include "solver/system.hpp"

namespace frond::detail {

template <class T>
class Rescue {
 public:
  // The equation must outlive this.
  Rescue(const Equation<T>& equation, const Tolerances& tolerances, int max_steps);

  // Improves the column as far as it can. Returns the code, the index and the message of the
  // outcome.
  StatusData operator()(Column<T>& column);

 private:
  Index try_gmres(Column<T>& column);
  void try_least_squares(Column<T>& column);
  void try_candidate(Column<T>& column);
  [[nodiscard]] ResidualNorms measure(DenseView<const T> b, DenseView<const T> x) const;
  [[nodiscard]] Index null_row_at_fault(const Column<T>& column) const;
  [[nodiscard]] StatusData explain_not_finite(const Column<T>& column) const;
  [[nodiscard]] StatusData explain(const ResidualNorms& norms, Index unsatisfied) const;

  const Equation<T>& equation_;
  const Target<T>& target_;
  Tolerances tolerances_;
  int max_steps_;
  Buffer<T> storage_;
  DenseView<T> residual_;  // of what was measured last
  DenseView<T> candidate_;
  std::optional<LeastSquares<T>> least_squares_;
};

}  // namespace frond::detail
