// The passes of flexible GMRES (Saad, 1993). Step j finds z_j = M v_j, and makes v_(j+1) from
// w = A z_j in two sweeps over the basis, as classical Gram-Schmidt does.
//
// The first sweep also finds the newest column of the basis's Gram matrix G, at no cost in traffic.
// The coordinates c = V^H w then become (2I - G) c, which is what Gram-Schmidt done twice would
// subtract (after Swirydowicz, Langou, Ananthan, Yang and Thomas, 2021). No sweep is spent on
// normalizing: the vectors keep their lengths, and the coefficients allow for them.
#pragma once

#include <limits>

#include "iterative/pass.hpp"

namespace frond::detail::iterative {

// The small arrays of a cycle, in the back end's memory.
template <class T>
struct Arnoldi {
  Index stride;        // one more than the steps in a cycle
  Sum<T>* gram;        // of the normalized basis
  Sum<T>* hessenberg;  // made triangular by the rotations
  Sum<T>* cosines;
  Sum<T>* sines;
  Sum<T>* rhs;
  Sum<T>* lengths;  // of the basis
  Sum<T>* dots;     // v_i^H w and v_i^H v_j in turn, for each i up to w's own place
  Sum<T>* weights;  // of the next combination

  static constexpr Offset size(Offset steps) { return (2 * (steps + 1) + 7) * (steps + 1); }
  Arnoldi(Sum<T>* storage, Index steps)
      : stride(steps + 1),
        gram(storage),
        hessenberg(gram + stride * stride),
        cosines(hessenberg + stride * stride),
        sines(cosines + stride),
        rhs(sines + stride),
        lengths(rhs + stride),
        dots(lengths + stride),
        weights(dots + 2 * stride) {}

  constexpr void rotate(Index i, Sum<T>& a, Sum<T>& b) const {
    const Sum<T> top = conjugate(cosines[i]) * a + conjugate(sines[i]) * b;
    b = cosines[i] * b - sines[i] * a;
    a = top;
  }
};

template <class T>
struct Columns {
  Number<T>* data;
  Offset stride;

  constexpr Number<T>* operator[](Offset j) const { return data + j * stride; }
};

// The first sweep of step j, where w is basis[j + 1]. A back end fills `arnoldi.dots`, then calls
// `normalize` for each i up to j, and then `correct`.
template <class T>
struct Project {
  Arnoldi<T> arnoldi;
  Columns<T> basis;
  Index j;

  constexpr void normalize(Index i) const {
    const double newest = std::sqrt(real_part(arnoldi.dots[2 * j + 1]));
    const double length = i == j ? newest : real_part(arnoldi.lengths[i]);
    const Sum<T> cosine = arnoldi.dots[2 * i + 1] / (length * newest);
    arnoldi.lengths[i] = length;
    arnoldi.dots[2 * i] = arnoldi.dots[2 * i] / length;
    arnoldi.gram[j + i * arnoldi.stride] = conjugate(cosine);
    arnoldi.gram[i + j * arnoldi.stride] = i == j ? Sum<T>(0) : cosine;
  }

  // The weights make (w - V h) / |w|.
  constexpr void correct(Index i) const {
    Sum<T> h = arnoldi.dots[2 * i];
    for (Index k = 0; k <= j; ++k) h -= arnoldi.gram[i + k * arnoldi.stride] * arnoldi.dots[2 * k];
    const double image = std::sqrt(real_part(arnoldi.dots[2 * j + 2]));
    const double scale = image > 0 ? 1 / image : 0;
    arnoldi.hessenberg[i + j * arnoldi.stride] = h;
    arnoldi.weights[i] = -h * (scale / real_part(arnoldi.lengths[i]));
    if (i == j) arnoldi.weights[j + 1] = scale;
  }
};

// y = weights[count] y + the sum of weights[i] vectors[i]. A back end then calls `finish` with
// y^H y. That is the second sweep of a step, or else the update of x that ends a cycle.
template <class T>
struct Combine {
  Arnoldi<T> arnoldi;
  Columns<T> vectors;
  Index count;
  Number<T>* y;
  bool ends_cycle;

  constexpr void finish(Scalars<T>& s, const Sum<T>* sums) const {
    if (ends_cycle) return;
    const Index j = count - 1;
    const double image = std::sqrt(real_part(arnoldi.dots[2 * count]));
    const double below = image * std::sqrt(real_part(sums[0]));
    Sum<T>* column = arnoldi.hessenberg + j * arnoldi.stride;
    Sum<T> pivot = column[0];
    for (Index i = 0; i < j; ++i) {
      Sum<T> next = column[i + 1];
      arnoldi.rotate(i, pivot, next);
      column[i] = pivot;
      pivot = next;
    }
    const double length = std::hypot(modulus(pivot), below);
    if (!is_finite(length)) return s.halt(Halt::not_finite);
    // What is left of A z_j beside the earlier images is rounding error.
    if (length <= std::numeric_limits<Real<T>>::epsilon() * image) return s.halt(Halt::breakdown);

    column[j] = length;
    arnoldi.cosines[j] = pivot / length;
    arnoldi.sines[j] = below / length;
    if (j == 0) arnoldi.rhs[0] = arnoldi.lengths[0];
    arnoldi.rhs[count] = 0;
    arnoldi.rotate(j, arnoldi.rhs[j], arnoldi.rhs[count]);
    s.advance(modulus(arnoldi.rhs[count]));
  }
};

// Finds the weights of the directions in x. It has no rows.
template <class T>
struct BackSubstitute : Pass<1> {
  static constexpr bool outlasts_halt = true;
  Arnoldi<T> arnoldi;
  double own_weight;  // of the vector that the combination is added to

  constexpr void at(Offset /*i*/, Sum<T>* /*sums*/) const {}
  constexpr void finish(Scalars<T>& s, const Sum<T>* /*sums*/) const {
    const auto count = static_cast<Index>(s.progress.steps);
    for (Index j = count - 1; j >= 0; --j) {
      const Sum<T>* column = arnoldi.hessenberg + j * arnoldi.stride;
      const Sum<T> y = arnoldi.rhs[j] / real_part(column[j]);
      for (Index i = 0; i < j; ++i) arnoldi.rhs[i] -= column[i] * y;
      arnoldi.weights[j] = y * s.size;
    }
    arnoldi.weights[count] = own_weight;
  }
};

}  // namespace frond::detail::iterative
