// Complex numbers for the host and the device, which cannot run the arithmetic of std::complex.
#pragma once

#include <cmath>
#include <cstddef>

// In a namespace of its own, so that a call on a pair does not find the host's functions of
// scalars.
namespace frond::detail::arithmetic {

// Laid out as std::complex, and by default aligned as it is.
template <class R, std::size_t Alignment = alignof(R)>
struct alignas(Alignment) Pair {
  R re;
  R im;

  Pair() = default;
  constexpr Pair(R real, R imaginary = 0) : re(real), im(imaginary) {}
  template <class Q>
  constexpr explicit Pair(Pair<Q> x) : re(static_cast<R>(x.re)), im(static_cast<R>(x.im)) {}

  friend constexpr Pair operator+(Pair a, Pair b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Pair operator-(Pair a, Pair b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Pair operator-(Pair a) { return {-a.re, -a.im}; }
  friend constexpr Pair operator*(Pair a, R b) { return {a.re * b, a.im * b}; }
  friend constexpr Pair operator/(Pair a, R b) { return {a.re / b, a.im / b}; }
  friend constexpr Pair operator*(Pair a, Pair b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend constexpr Pair operator/(Pair a, Pair b) {
    const R size = std::abs(b.re) + std::abs(b.im);
    const Pair unit(b.re / size, -b.im / size);
    return a / size * unit / (unit.re * unit.re + unit.im * unit.im);
  }
  friend constexpr bool operator==(Pair a, Pair b) { return a.re == b.re && a.im == b.im; }
  constexpr Pair& operator+=(Pair b) { return *this = *this + b; }
  constexpr Pair& operator-=(Pair b) { return *this = *this - b; }
};

}  // namespace frond::detail::arithmetic
