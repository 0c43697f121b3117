// The passes of conjugate gradients (Hestenes and Stiefel, 1952). A step is
//
//   z = M r,   rho = r^H z,   p = z + beta p,   q = A p,   alpha = rho / p^H q,   r -= alpha q.
//
// x += alpha p waits for the next step, which reads p anyway.
#pragma once

#include "iterative/pass.hpp"

namespace frond::detail::iterative {

// Why CG cannot use `value`, which must keep the sign that it had in the step before, if any.
template <class R>
constexpr Halt definiteness_fault(R value, R before) {
  if (!is_finite(value)) return Halt::not_finite;
  const bool turned = before != 0 && (value < 0) != (before < 0);
  return value == 0 || turned ? Halt::breakdown : Halt::none;
}

template <class T>
struct CgWeigh : Pass<1> {
  const Number<T>* r;
  const Number<T>* z;

  constexpr void at(Offset i, Sum<T>* sums) const { sums[0] += inner(r[i], z[i]); }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    const double before = s.progress.steps > 0 ? real_part(s.rho) : 0;
    s.halt(definiteness_fault(real_part(sums[0]), before));
    s.beta = before != 0 ? real_part(sums[0]) / before : 0;
    s.rho = real_part(sums[0]);
  }
};

template <class T>
struct CgTurn : Pass<0> {
  const Number<T>* z;
  Number<T>* p;
  Number<T>* x;
  Real<T> step = 0;
  Real<T> beta = 0;

  constexpr void prepare(const Scalars<T>& s) {
    step = static_cast<Real<T>>(real_part(s.alpha) * s.size);
    beta = static_cast<Real<T>>(real_part(s.beta));
  }
  constexpr void at(Offset i, Sum<T>* /*sums*/) const {
    x[i] += p[i] * step;
    p[i] = z[i] + p[i] * beta;
  }
};

template <class T>
struct CgStep : Pass<1> {
  const Number<T>* q;
  Number<T>* r;
  double alpha = 0;

  constexpr void prepare(const Scalars<T>& s) {
    alpha = real_part(s.rho) / real_part(s.product[0]);
  }
  constexpr Number<T> update(Offset i) const { return r[i] -= q[i] * static_cast<Real<T>>(alpha); }
  constexpr void at(Offset i, Sum<T>* sums) const { sums[0] += square(update(i)); }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    const double curvature = real_part(s.product[0]);
    s.halt(definiteness_fault(curvature, real_part(s.omega)));
    if (s.progress.halt == Halt::none) s.advance(std::sqrt(real_part(sums[0])));
    s.omega = curvature;
    s.alpha = s.progress.halt == Halt::none || s.progress.halt == Halt::converged ? alpha : 0;
  }
};

// The last step's update of x.
template <class T>
struct CgEnd : Pass<0> {
  static constexpr bool outlasts_halt = true;
  const Number<T>* p;
  Number<T>* x;
  Real<T> step = 0;

  constexpr void prepare(const Scalars<T>& s) {
    step = static_cast<Real<T>>(real_part(s.alpha) * s.size);
  }
  constexpr void at(Offset i, Sum<T>* /*sums*/) const {
    if (step != 0) x[i] += p[i] * step;
  }
};

}  // namespace frond::detail::iterative
