// The products of runtime/ptx.cuh, for every scalar.
#pragma once

#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

// The tensor cores do not take single precision. So that goes through double in code that only
// cards with fast FP64 can run, and otherwise through shuffles.
template <class R>
FROND_INLINE void warp_product(R& c0, R& c1, R a, R b) {
  if constexpr (quick_tensor_cores) {
    double sums[2] = {c0, c1};
    warp_product(sums[0], sums[1], double{a}, double{b});
    c0 = static_cast<R>(sums[0]);
    c1 = static_cast<R>(sums[1]);
  } else {
#pragma unroll 1
    for (int k = 0; k < 4; ++k) {
      const R left = from_lane(a, lane_id() / 4 * 4 + k);
      c0 += left * from_lane(b, lane_id() % 4 * 8 + k);
      c1 += left * from_lane(b, lane_id() % 4 * 8 + 4 + k);
    }
  }
}

template <class R>
FROND_INLINE void warp_product(Complex<R>& c0, Complex<R>& c1, Complex<R> a, Complex<R> b) {
  warp_product(c0.re, c1.re, a.re, b.re);
  warp_product(c0.im, c1.im, a.re, b.im);
  warp_product(c0.re, c1.re, -a.im, b.im);
  warp_product(c0.im, c1.im, a.im, b.re);
}

// Two strips at once, as `tensor_product` lays them out. In double precision that has twice the
// rate.
template <class R>
FROND_INLINE void double_product(R& c0, R& c1, R& c2, R& c3, const R (&a)[4], R b0, R b1) {
  if constexpr (sizeof(R) == sizeof(double)) {
    tensor_product(c0, c1, c2, c3, a, b0, b1);
  } else {
    warp_product(c0, c1, a[0], b0);
    warp_product(c2, c3, a[1], b0);
    warp_product(c0, c1, a[2], b1);
    warp_product(c2, c3, a[3], b1);
  }
}

template <class R>
FROND_INLINE void double_product(Complex<R>& c0, Complex<R>& c1, Complex<R>& c2, Complex<R>& c3,
                                 const Complex<R> (&a)[4], Complex<R> b0, Complex<R> b1) {
  const R re[4] = {a[0].re, a[1].re, a[2].re, a[3].re};
  const R im[4] = {a[0].im, a[1].im, a[2].im, a[3].im};
  double_product(c0.re, c1.re, c2.re, c3.re, re, b0.re, b1.re);
  double_product(c0.im, c1.im, c2.im, c3.im, re, b0.im, b1.im);
  double_product(c0.re, c1.re, c2.re, c3.re, im, -b0.im, -b1.im);
  double_product(c0.im, c1.im, c2.im, c3.im, im, b0.re, b1.re);
}

}  // namespace frond::detail::gpu
