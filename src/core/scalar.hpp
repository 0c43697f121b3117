// The four scalars: their traits, and the functions that treat real and complex ones alike. The
// constexpr functions also run on a device.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>

namespace frond::detail {

template <class T>
using Real = decltype(std::abs(T{}));

template <class T>
inline constexpr bool is_complex = !std::is_same_v<T, Real<T>>;
template <class T>
inline constexpr bool is_single = std::is_same_v<Real<T>, float>;
template <class T>
inline constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

// The scalar of the same field in double precision.
template <class T>
using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

// A complex number for code that a device may run, since it cannot run the arithmetic of
// std::complex. It is laid out as std::complex, and by default aligned as that is.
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

template <std::floating_point R>
constexpr R real_part(R x) {
  return x;
}
template <class R, std::size_t A>
constexpr R real_part(Pair<R, A> x) {
  return x.re;
}

template <std::floating_point R>
constexpr R imaginary_part(R /*x*/) {
  return 0;
}
template <class R, std::size_t A>
constexpr R imaginary_part(Pair<R, A> x) {
  return x.im;
}

template <std::floating_point R>
constexpr R conjugate(R x) {
  return x;
}
template <class R>
constexpr std::complex<R> conjugate(std::complex<R> x) {
  return std::conj(x);
}
template <class R, std::size_t A>
constexpr Pair<R, A> conjugate(Pair<R, A> x) {
  return {x.re, -x.im};
}

template <std::floating_point R>
constexpr R conjugate_if(bool /*wanted*/, R x) {
  return x;
}
template <class R, std::size_t A>
constexpr Pair<R, A> conjugate_if(bool wanted, Pair<R, A> x) {
  return {x.re, wanted ? -x.im : x.im};
}

template <std::floating_point R>
constexpr bool is_finite(R x) {
  return std::isfinite(x);
}
template <class R>
constexpr bool is_finite(std::complex<R> x) {
  return std::isfinite(x.real()) && std::isfinite(x.imag());
}
template <class R, std::size_t A>
constexpr bool is_finite(Pair<R, A> x) {
  return std::isfinite(x.re) && std::isfinite(x.im);
}

// |x| in the precision of x.
template <std::floating_point R>
constexpr R modulus(R x) {
  return std::abs(x);
}
template <class R, std::size_t A>
constexpr R modulus(Pair<R, A> x) {
  return std::hypot(x.re, x.im);
}

// |x| in double precision, on the host. It guards against overflow and underflow only where it
// must.
template <class T>
double magnitude(T x) {
  if constexpr (is_complex<T>) {
    const Wide<T> z = x;
    const double square = z.real() * z.real() + z.imag() * z.imag();
    if (square > 1e-290 && square < 1e290) return std::sqrt(square);
    return z == 0.0 ? 0 : std::abs(z);
  } else {
    return std::abs(x);
  }
}

// The larger of |re x| and |im x|, by which pivots are compared.
template <class T>
Real<T> size_of(T x) {
  if constexpr (is_complex<T>) return std::max(std::abs(x.real()), std::abs(x.imag()));
  return std::abs(std::real(x));
}

// Only an infinity or a NaN times zero is not zero. Independent sums let the loop be vectorized.
template <class T>
bool all_finite(const T* x, std::ptrdiff_t count) {
  std::array<T, 8> sums{};
  std::ptrdiff_t i = 0;
  for (; i + std::ssize(sums) <= count; i += std::ssize(sums)) {
    for (int s = 0; s < std::ssize(sums); ++s) sums[s] += x[i + s] * Real<T>{0};
  }
  for (; i < count; ++i) sums[0] += x[i] * Real<T>{0};
  return std::ranges::all_of(sums, [](T sum) { return sum == T{}; });
}

}  // namespace frond::detail

// Expands `X(T)` for each scalar, to instantiate templates explicitly.
#define FROND_FOR_EACH_SCALAR(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)
