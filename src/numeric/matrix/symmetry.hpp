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

// The symmetry that the values have, up to rounding. They must be finite, and `facts` must come
// from `a.inspect(true)`. An unsymmetric pattern gives `general`. Throws `invalid_argument` if the
// values lack the symmetry that `kind` needs. `known_noise` is 0, or the `noise_level` of earlier
// values.
template <class T>
Symmetry find_symmetry(const ResidentMatrix<T>& a, const ValueFacts& facts, Kind kind,
                       double known_noise);

// For values in which `find_symmetry` needed a matching to find `symmetry`: the asymmetry, relative
// to the rows, that other values from the same source may have. For any other values, 0.
template <class T>
double noise_level(const ValueFacts& facts, Symmetry symmetry, Kind kind);

// Whether every principal submatrix of order 2 could be positive semidefinite.
template <class T>
bool plausibly_definite(const ResidentMatrix<T>& a);

}  // namespace frond::detail
