// The four scalars in code that is compiled for both the host and the device.
#pragma once

#include <cmath>
#include <concepts>

#include "core/pair.hpp"
#include "core/types.hpp"

namespace frond::detail::iterative {

using arithmetic::Pair;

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
constexpr R real(R x) {
  return x;
}
template <class R>
constexpr R real(Pair<R> x) {
  return x.re;
}

template <std::floating_point R>
constexpr R conj(R x) {
  return x;
}
template <class R>
constexpr Pair<R> conj(Pair<R> x) {
  return {x.re, -x.im};
}

template <std::floating_point R>
constexpr R modulus(R x) {
  return std::abs(x);
}
template <class R>
constexpr R modulus(Pair<R> x) {
  return std::hypot(x.re, x.im);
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
  return conj(widen(a)) * widen(b);
}
template <class S>
constexpr double square(S a) {
  return real(inner(a, a));
}

template <class S>
constexpr bool bounded(S x) {
  return x * S(0) == S(0);  // only an infinity or a NaN times zero is not zero
}

}  // namespace frond::detail::iterative
