// Corrections to a solution for when plain refinement stalls. Each takes the residual r and gives d
// such that x + d should be better; both are one column in the back end's memory.
#pragma once

#include "api/system.hpp"

namespace frond::detail {

// op(A) x = b, with what it takes to apply the factors and to weigh residuals.
template <class T>
struct Equation {
  const System<T>& system;
  Operation operation;
  Csr<T> a;
  const Real<T>* row_norms;
  std::byte* scratch;

  void apply(DenseView<const T> b, DenseView<T> x) const {
    system.factors->apply(operation, b, x, scratch, system.stream());
  }
};

// One cycle of GMRES on the factors, until the weighted residual, whose largest element is `size`,
// has shrunk by `reduction`. Returns how often it applied the factors: at most `max_steps`.
template <class T>
int correct_by_gmres(const Equation<T>& equation, DenseView<const T> r, double size,
                     double reduction, int max_steps, DenseView<T> d);

// After null pivots, the rounding errors of all rows gather in the null rows. This correction
// spreads them out again, as a least-squares solution would. It applies the factors to r once.
template <class T>
void correct_by_least_squares(const Equation<T>& equation, DenseView<const T> r, DenseView<T> d);

}  // namespace frond::detail
