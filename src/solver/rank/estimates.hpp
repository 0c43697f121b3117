// Figures of the caller's matrix that follow from its factors.
#pragma once

#include <frond/factorization.hpp>

#include "solver/system.hpp"

namespace frond::detail {

template <class T>
Determinant<T> determinant_of(const System<T>& system, const Factors<T>& factors);

// A lower bound of |A|_1 |A^-1|_1, infinite after null pivots.
template <class T>
double estimate_condition(const System<T>& system);

}  // namespace frond::detail
