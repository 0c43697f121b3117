// A correction to a solution for when plain refinement stalls.
#pragma once

#include "solver/equation.hpp"

namespace frond::detail {

// Replaces the residual r by its correction, from one cycle of GMRES on the factors. Each row
// counts in inverse proportion to its weight, and null rows not at all. Returns the steps: from 1
// to `max_steps`.
template <class T>
int correct_by_gmres(const Equation<T>& equation, std::span<const Real<T>> weights, int max_steps,
                     DenseView<T> r);

}  // namespace frond::detail
