// A pass is one sweep over some vectors, with all the work that can share their trip from memory.
// Each is written once, and either back end runs it in three stages:
//
//   prepare(scalars)        on each thread's copy of the pass, to read its coefficients
//   at(i, sums)             for each row, adding to the thread's sums
//   finish(scalars, sums)   once, with the totals, if there are sums
//
// The scalars lie beside the vectors, so a queue of passes never waits for the host.
#pragma once

#include "iterative/number.hpp"

namespace frond::detail::iterative {

enum class Halt { none, converged, breakdown, not_finite };

// How far a cycle has come. A cycle starts from a true residual, scaled to length 1.
struct CycleProgress {
  Offset steps = 0;
  double residual = 1;  // by the method's own recurrence
  Halt halt = Halt::none;
};

template <class T>
struct Scalars {
  CycleProgress progress;
  double size;    // the length of the true residual
  double target;  // for `progress.residual`
  // Of the last product y = A x and a vector w: w^H y and y^H y.
  Sum<T> product[2];
  // As the methods' papers name them.
  Sum<T> rho, alpha, beta, omega;

  // Counts a step, after which the residual has this length.
  constexpr void advance(double residual) {
    if (!is_finite(residual)) return halt(Halt::not_finite);
    progress = {progress.steps + 1, residual, residual <= target ? Halt::converged : Halt::none};
  }
  constexpr void halt(Halt reason) { progress.halt = reason; }
};

template <int Sums>
struct Pass {
  static constexpr int sum_count = Sums;
  // Once a cycle has halted, the passes still in the queue do nothing.
  static constexpr bool outlasts_halt = false;
  constexpr void prepare(const auto& /*scalars*/) {}
};

// The length of the entries added becomes `size`. Of three sums at different scales, one is in
// range whatever the entries (Blue, 1978).
template <class T>
struct Length : Pass<3> {
  static constexpr bool outlasts_halt = true;
  static constexpr double shift = 0x1p600;

  static constexpr void add(Sum<T> entry, Sum<T>* sums) {
    sums[0] += square(entry);
    sums[1] += square(entry * (1 / shift));
    sums[2] += square(entry * shift);
  }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    const double plain = real_part(sums[0]);
    s.progress = {};
    s.size = plain > 0x1p900    ? std::sqrt(real_part(sums[1])) * shift
             : plain < 0x1p-900 ? std::sqrt(real_part(sums[2])) / shift
                                : std::sqrt(plain);
  }
};

// r = b - y, where y = A x; a null x is zero. Its length becomes `size`.
template <class T>
struct Residual : Length<T> {
  const Number<T>* b;
  const Number<T>* x;
  Number<T>* r;  // y on entry

  constexpr void at(Offset i, Sum<T>* sums) const {
    // An entry of x that is not finite must show, even where A's column is empty.
    const Number<T> value = x != nullptr ? b[i] - r[i] + x[i] * Real<T>(0) : b[i];
    r[i] = value;
    this->add(widen(value), sums);
  }
};

// Begins a cycle: scales r to length 1, which keeps all later sums in range.
template <class T>
struct Start : Pass<1> {
  Number<T>* r;
  double size;
  double target;

  constexpr void at(Offset i, Sum<T>* sums) const {
    r[i] = Number<T>(widen(r[i]) / size);
    sums[0] += square(r[i]);
  }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    s.size = size;
    s.target = target;
    s.rho = sums[0];
    s.alpha = s.beta = s.omega = 0;
  }
};

// The sums that follow a product y = A x.
template <class T>
struct ProductSums : Pass<2> {
  const Number<T>* w;
  const Number<T>* y;

  constexpr void at(Offset i, Sum<T>* sums) const { add(w[i], y[i], sums); }
  static constexpr void add(Number<T> weight, Number<T> image, Sum<T>* sums) {
    sums[0] += inner(weight, image);
    sums[1] += square(image);
  }
  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    s.product[0] = sums[0];
    s.product[1] = sums[1];
  }
};

}  // namespace frond::detail::iterative
