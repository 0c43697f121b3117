// What depends on the precision of a scalar.
#pragma once

#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>

#include "core/types.hpp"

namespace frond::detail {

template <class T>
inline constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

template <class T>
inline constexpr bool is_single = std::is_same_v<Real<T>, float>;

// The scalar of the same field in double precision.
template <class T>
using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

template <class T>
bool is_finite(T x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}

}  // namespace frond::detail
