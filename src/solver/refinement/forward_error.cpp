// Refines a copy of x as far as it will go. The error is how far that moved it, and what is left.
#include "solver/refinement/forward_error.hpp"

#include "solver/refinement/verdict.hpp"

namespace frond::detail {

template <class T>
double estimate_forward_error(const System<T>& system, Operation operation, DenseView<const T> b,
                              DenseView<const T> x) {
  const Tolerances<T> tolerances;
  const OwnEquation<T> equation(system, operation, tolerances.backward_error);
  RefinementScratch<T> scratch;
  const Refinement<T> refinement(equation, tolerances, scratch);
  const Vector<T> rhs(system);
  const Vector<T> better(system);
  const Vector<T> work(system);
  double worst = 0;
  for (Offset j = 0; j < b.columns(); ++j) {
    system.target.copy(rhs.view, columns_of(b, j));
    system.target.copy(better.view, columns_of(x, j));
    Column<T> column{rhs.view, better.view, 0, true};
    refinement.refine({&column, 1}, work.view);
    if (!column.finite()) return infinity;
    refinement.refine_by_gmres(column, true, work.view);
    // What is left in null rows goes uncorrected, and is an error only if it makes the solve fail.
    if (equation.null_rows->count() > 0 &&
        conclude(refinement, column, work.view).code != StatusCode::success)
      return infinity;
    const auto converged = [&](const Component& component) {
      return tolerances.converged(component);
    };
    const std::vector<double> effects = std::ranges::all_of(column.components, converged)
                                            ? std::vector<double>(column.components.size())
                                            : rounding_effects(refinement, column, work.view);
    system.target.copy(work.view, columns_of(x, j));
    const double size = std::ranges::max(equation.largest(work.data()));
    equation.backend().combine(system.n(), T(-1), better.data(), T(1), work.data());
    const std::vector<double> moved = equation.largest(work.data());
    for (std::size_t p = 0; p < moved.size(); ++p) {
      // Where refinement has failed, all of x may be wrong.
      Component& component = column.components[p];
      if (std::isinf(component.correction)) component.correction = component.solution;
      const double error = moved[p] + error_in(component, tolerances, effects[p]);
      if (error > 0) worst = std::max(worst, error / size);
    }
  }
  return worst;
}

#define FROND_INSTANTIATE(T)                                                              \
  template double estimate_forward_error(const System<T>&, Operation, DenseView<const T>, \
                                         DenseView<const T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
