// How far a given solution is from the exact one.
#pragma once

#include "solver/system.hpp"

namespace frond::detail {

// As `Factorization::forward_error`. b and x are not empty, and may lie in either memory.
template <class T>
double estimate_forward_error(const System<T>& system, Operation operation, DenseView<const T> b,
                              DenseView<const T> x);

}  // namespace frond::detail
