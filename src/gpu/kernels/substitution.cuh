// What the kernels of a solve share. With P the panel that a sweep reads, a front computes
//
//   forward    z1 = P11^-1 y1,  and  y2 - P21 z1  for its parent to gather;
//   backward   x1 = P11^-T (D^-1 z1 - P21^T x2).
//
// A value of z or x is its own flag: until it is known, all its bits are set.
#pragma once

#include "gpu/kernels/common.cuh"
#include "gpu/schedule/solve_schedule.hpp"

namespace frond::detail::gpu {

// One row of the right-hand sides.
template <class S, int Width>
struct alignas(Width > 1 ? 16 : alignof(S)) Row {
  S at[Width];

  FROND_INLINE void operator+=(const Row& other) {
#pragma unroll
    for (int c = 0; c < Width; ++c) at[c] += other.at[c];
  }
  FROND_INLINE void subtract(S factor, const Row& other) {
#pragma unroll
    for (int c = 0; c < Width; ++c) at[c] = minus_product(at[c], factor, other.at[c]);
  }
  FROND_INLINE void scale(S factor) {
#pragma unroll
    for (S& x : at) x = x * factor;
  }
  // Over each four neighbouring lanes.
  FROND_INLINE void sum_quad() {
#pragma unroll
    for (S& x : at) x = sum_lanes(x, 1, 4);
  }
};

// Rows in shared memory, spaced so that neighbours fall in different banks.
template <class S, int Width>
struct SharedRows {
  static constexpr int pitch = Width > 1 ? Width + 16 / sizeof(S) : 1;
  S* data;

  FROND_INLINE Row<S, Width>& operator[](Index i) const {
    return *reinterpret_cast<Row<S, Width>*>(data + i * pitch);
  }
};

template <class S>
using BitsOf = std::conditional_t<sizeof(RealOf<S>) == 8, unsigned long long, unsigned>;

template <class S>
FROND_INLINE S unknown() {
  S x;
  memset(&x, 0xff, sizeof(S));
  return x;
}

// A NaN that looks unknown becomes another NaN, so that no reader waits for ever.
template <class S>
FROND_INLINE S distinct_from_unknown(S x) {
  using Bits = BitsOf<S>;
  Bits parts[sizeof(S) / sizeof(Bits)];
  memcpy(parts, &x, sizeof(S));
#pragma unroll
  for (Bits& part : parts) part = part == ~Bits{0} ? part >> 1 : part;
  memcpy(&x, parts, sizeof(S));
  return x;
}

template <class S>
FROND_INLINE void publish(S* place, S x) {
  x = distinct_from_unknown(x);
  auto* parts = reinterpret_cast<volatile RealOf<S>*>(place);
  parts[0] = real_part(x);
  if constexpr (!std::floating_point<S>) parts[1] = x.im;
}

template <class S>
FROND_INLINE S await(const S* place) {
  using Bits = BitsOf<S>;
  Bits parts[sizeof(S) / sizeof(Bits)];
  for (bool known = false; !known;) {
    const auto* source = reinterpret_cast<const volatile Bits*>(place);
    known = true;
#pragma unroll
    for (Bits& part : parts) {
      part = *source++;
      known = known && part != ~Bits{0};
    }
  }
  S x;
  memcpy(&x, parts, sizeof(S));
  return x;
}

// A front as one sweep sees it.
template <class S, int Width>
struct SweptFront : Front {
  using Vector = Row<S, Width>;

  FROND_INLINE SweptFront(const Pass& pass, Index f, bool forward)
      : Front(pass.fronts[f]),
        pass(pass),
        half(pass.lu && forward == pass.transposed ? 1 : 0),
        conjugated(pass.hermitian && !forward) {}

  FROND_INLINE S entry(Index i, Index k) const {
    return conjugate_if(conjugated, panel_of<S>(*this, half)(i, k));
  }
  // Row i's place in the vector that this sweep computes.
  FROND_INLINE Index number(Index i) const {
    return i < summed ? numbers_of(*this, half)[i] : pass.boundary[boundary_offset + i - summed];
  }
  // Where children have their updates for the row with that number, or `none`.
  FROND_INLINE Index planned_place(Index i, Index number) const {
    return i >= summed ? i - inherited() : number >= first ? number - first : none;
  }

  // Entry k of D^-1 z1.
  FROND_INLINE Vector halfway(Index k) const {
    const Index* numbers = numbers_of(*this, 1 - half);
    const Vector* z = pointer<const Vector>(pass.halfway);
    Vector result = z[numbers[k]];
    if (!pass.has_d()) return result;
    const S* d = pointer<const S>(inverse_d) + 2 * k;
    result.scale(d[0]);
    if (!(d[1] == S(0))) {
      result.subtract(-conjugate_if(pass.hermitian, d[1]), z[numbers[k + 1]]);
    } else if (k > 0 && !(d[-1] == S(0))) {
      result.subtract(-d[-1], z[numbers[k - 1]]);
    }
    return result;
  }

  // Where the forward sweep leaves row i. A delayed row goes back into y, for its next front.
  FROND_INLINE S* forward_result(Index i, Index number) const {
    if (i >= summed) return pointer<S>(pass.updates) + (update_offset + i - summed) * Width;
    return pointer<S>(i < eliminated ? pass.halfway : pass.rhs) + Offset{number} * Width;
  }

  const Pass& pass;
  int half;
  bool conjugated;
};

// Calls `body` with the pass's width as a constant.
template <class T, class Body>
void with_width(const Pass& pass, Body body) {
  if (pass.width == 1) return body(std::integral_constant<int, 1>());
  body(std::integral_constant<int, solve_width(sizeof(T))>());
}

}  // namespace frond::detail::gpu
