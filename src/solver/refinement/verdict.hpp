// The outcome for a right-hand side that refinement is done with.
#pragma once

#include "core/outcome.hpp"
#include "solver/refinement/refinement.hpp"

namespace frond::detail {

// Goes on with GMRES and with the null rows where it must, and applies the test of success. `r` is
// room for one column.
template <class T>
StatusData conclude(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r);

// For each component, about how far one rounding of the data could move x. Zero if the inverse
// operator is too inexact to tell.
template <class T>
std::vector<double> rounding_effects(const Refinement<T>& refinement, Column<T>& column,
                                     DenseView<T> r);

// The estimate of the largest |x_i - exact_i| in a component, given that effect.
template <class T>
double error_in(const Component& x, const Tolerances<T>& tolerances, double rounding_effect) {
  if (tolerances.converged(x))
    return std::max({x.correction, x.left_out, epsilon<T> / 2 * x.solution});
  const double backward = std::max({x.backward_error, x.failed_error, epsilon<T>});
  return std::max(
      {x.correction, x.left_out, std::min(backward / epsilon<T> * rounding_effect, x.solution)});
}

}  // namespace frond::detail
