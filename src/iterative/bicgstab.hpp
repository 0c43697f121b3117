// The passes of BiCGStab (van der Vorst, 1992), preconditioned on the right. With w the first
// residual and rho = w^H r, a step is
//
//   p = r + beta (p - omega v),   y = M p,   v = A y,   alpha = rho / w^H v,     r -= alpha v,
//                                 z = M r,   t = A z,   omega = t^H r / t^H t,   r -= omega t.
#pragma once

#include <limits>

#include "iterative/pass.hpp"

namespace frond::detail::iterative {

template <class T>
struct BicgstabTurn : Pass<0> {
  const Number<T>* r;
  const Number<T>* v;
  Number<T>* p;
  Number<T> beta{};
  Number<T> omega{};

  constexpr void prepare(const Scalars<T>& s) {
    beta = Number<T>(s.beta);
    omega = Number<T>(s.omega);
  }
  constexpr void at(Offset i, Sum<T>* /*sums*/) const {
    p[i] = r[i] + beta * (p[i] - omega * v[i]);
  }
};

// x += c y and r -= c v, where v = A y, for one half of a step. y may be r.
template <class T>
struct BicgstabHalf : Pass<2> {
  bool second;
  const Number<T>* w;
  const Number<T>* y;
  const Number<T>* v;
  Number<T>* x;
  Number<T>* r;
  Sum<T> coefficient{};  // alpha or omega; zero if there is none
  Number<T> step{};

  constexpr void prepare(const Scalars<T>& s) {
    coefficient = second ? conjugate(s.product[0]) / s.product[1] : s.rho / s.product[0];
    if (!is_finite(coefficient)) coefficient = 0;
    step = Number<T>(coefficient * s.size);
  }
  constexpr void at(Offset i, Sum<T>* sums) const {
    if (coefficient == Sum<T>(0)) return;
    x[i] += step * y[i];
    r[i] -= Number<T>(coefficient) * v[i];
    sums[0] += square(r[i]);
    if (second) sums[1] += inner(w[i], r[i]);
  }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    if (!is_finite(s.product[1])) return s.halt(Halt::not_finite);
    if (coefficient == Sum<T>(0)) return s.halt(Halt::breakdown);
    const double residual = std::sqrt(real_part(sums[0]));
    if (second || residual <= s.target) s.advance(residual);
    (second ? s.omega : s.alpha) = coefficient;
    if (!second || s.progress.halt != Halt::none) return;

    constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();
    if (modulus(sums[1]) <= epsilon * epsilon * residual) return s.halt(Halt::breakdown);
    s.beta = sums[1] / s.rho * (s.alpha / s.omega);
    s.rho = sums[1];
  }
};

}  // namespace frond::detail::iterative
