// The scalars as kernels hold them, and the arithmetic that only kernels need.
#pragma once

#include <cuda_runtime.h>

#include <complex>

#include "core/types.hpp"

#define FROND_INLINE __device__ __forceinline__

namespace frond::detail::gpu {

// Aligned so that one instruction loads both parts.
template <class R>
using Complex = Pair<R, 2 * sizeof(R)>;

// The device's counterpart of a host scalar, and the same in double precision.
template <class T>
using Native = std::conditional_t<is_complex<T>, Complex<Real<T>>, T>;
template <class T>
using NativeWide = std::conditional_t<is_complex<T>, Complex<double>, double>;

template <class S>
using RealOf = decltype(real_part(S{}));

template <class S, class From>
FROND_INLINE S convert(From x) {
  if constexpr (std::floating_point<S>) {
    return static_cast<S>(real_part(x));
  } else {
    return {static_cast<RealOf<S>>(real_part(x)), static_cast<RealOf<S>>(imaginary_part(x))};
  }
}

// |x|^2, which is cheaper than |x| where it may overflow.
template <class S>
FROND_INLINE RealOf<S> squared(S x) {
  return real_part(x * conjugate_if(true, x));
}

template <std::floating_point R>
FROND_INLINE R reciprocal(R x) {
  return 1 / x;
}
template <class R>
FROND_INLINE Complex<R> reciprocal(Complex<R> x) {
  const R scale = 1 / (std::abs(x.re) + std::abs(x.im));
  const Complex<R> unit = x * scale;
  return conjugate_if(true, unit) * (scale / squared(unit));
}

// c - a b, in fused operations.
template <std::floating_point R>
FROND_INLINE R minus_product(R c, R a, R b) {
  return c - a * b;
}
template <class R>
FROND_INLINE Complex<R> minus_product(Complex<R> c, Complex<R> a, Complex<R> b) {
  return {c.re - a.re * b.re + a.im * b.im, c.im - a.re * b.im - a.im * b.re};
}

// A caller's complex array is aligned only to its parts.
template <class T>
FROND_INLINE Native<T> load(const T* place) {
  if constexpr (is_complex<T>) {
    const auto* parts = reinterpret_cast<const Real<T>*>(place);
    return {parts[0], parts[1]};
  } else {
    return *place;
  }
}
template <class T>
FROND_INLINE void store(T* place, Native<T> x) {
  auto* parts = reinterpret_cast<Real<T>*>(place);
  parts[0] = real_part(x);
  if constexpr (is_complex<T>) parts[1] = x.im;
}

}  // namespace frond::detail::gpu
