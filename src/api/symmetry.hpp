// Which factorizations the values of a matrix allow.
#pragma once

#include "api/resident_matrix.hpp"

namespace frond::detail {

enum class Symmetry {
  general,
  hermitian,  // as real symmetric matrices are
  complex_symmetric,
};

// What the back end's comparison of each entry with its mirror image shows, up to rounding.
template <class T>
Symmetry evident_symmetry(const ValueFacts& facts);

// Where none is evident, this also weighs each difference against the diagonal, on the host, so as
// to pass entries that cancellation left as noise. The values are finite. Throws `invalid_argument`
// if they lack the symmetry that `kind` needs.
template <class T>
Symmetry find_symmetry(const ResidentMatrix<T>& a, const ValueFacts& facts, Kind kind);

// Whether every principal submatrix of order 2 could be positive semidefinite.
template <class T>
bool plausibly_definite(const ResidentMatrix<T>& a);

}  // namespace frond::detail
