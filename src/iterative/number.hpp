// The entries of Krylov vectors, and their products in double precision.
#pragma once

#include <cmath>
#include <concepts>

#include "core/types.hpp"

namespace frond::detail::iterative {

// What stands for T in vectors, and in sums and coefficients.
template <class T>
using Number = std::conditional_t<is_complex<T>, Pair<Real<T>>, T>;
template <class T>
using Sum = Number<Wide<T>>;

template <class T>
Number<T>* numbers(T* values) {
  return reinterpret_cast<Number<T>*>(values);
}
template <class T>
const Number<T>* numbers(const T* values) {
  return reinterpret_cast<const Number<T>*>(values);
}

template <std::floating_point R>
constexpr double widen(R x) {
  return x;
}
template <class R>
constexpr Pair<double> widen(Pair<R> x) {
  return Pair<double>(x);
}

// conj(a) b and |a|^2, in double precision.
template <class S>
constexpr auto inner(S a, S b) {
  return conjugate(widen(a)) * widen(b);
}
template <class S>
constexpr double square(S a) {
  return real_part(inner(a, a));
}

}  // namespace frond::detail::iterative
