// Which factorizations the values of a matrix allow.
#pragma once

#include "numeric/matrix/resident_matrix.hpp"

namespace frond::detail {

enum class Symmetry {
  general,
  hermitian,  // as real symmetric matrices are
  complex_symmetric,
};

// A quick test for values on an unsymmetric pattern: whether it is worth padding that with zeros,
// so that `find_symmetry` can judge them.
template <class T>
bool could_be_symmetric(const ResidentMatrix<T>& a);

// Up to rounding. The values are finite, and `facts` compares them; an unsymmetric pattern is
// `general`. Throws `invalid_argument` if they lack the symmetry that `kind` needs.
template <class T>
Symmetry find_symmetry(const ResidentMatrix<T>& a, const ValueFacts& facts, Kind kind);

// Whether every principal submatrix of order 2 could be positive semidefinite.
template <class T>
bool plausibly_definite(const ResidentMatrix<T>& a);

}  // namespace frond::detail
