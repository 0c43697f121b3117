// The null vectors that null pivots give.
#pragma once

#include "solver/system.hpp"

namespace frond::detail {

// Of op(A), in host memory: for each null pivot, a column with a 1 in its place.
template <class T>
DenseMatrix<T> null_basis(const System<T>& system, Operation operation);

}  // namespace frond::detail
