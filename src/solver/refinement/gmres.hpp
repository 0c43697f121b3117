// A correction to a solution for when plain refinement stalls.
#pragma once

#include "solver/system.hpp"

namespace frond::detail {

// One cycle of GMRES on the factors, until the weighted residual r has shrunk by `reduction`. The
// correction is d; both are one column in the back end's memory. Returns its steps: at most
// `max_steps`.
template <class T>
int correct_by_gmres(const Equation<T>& equation, DenseView<const T> r, double reduction,
                     int max_steps, DenseView<T> d);

}  // namespace frond::detail
