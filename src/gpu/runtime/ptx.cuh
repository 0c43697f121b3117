// The instructions that C++ cannot spell. The emulator in tests/emulator has a file in its place.
#pragma once

#include "gpu/runtime/native.cuh"

namespace frond::detail::gpu {

// Whether this code runs only on cards for data centres, whose tensor cores are quick in FP64 and
// TF32. Code for 8.0 serves GeForce cards too.
#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000)
inline constexpr bool quick_tensor_cores = true;
#else
inline constexpr bool quick_tensor_cores = false;
#endif

// Asks for a line to be brought into the L2 cache.
FROND_INLINE void prefetch(const void* place) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(place));
}

// Follows a poll that found nothing. A GPU lets other threads run without being asked.
FROND_INLINE void give_way() {}

// Adds to a counter and returns what it held. What the block wrote before its last barrier becomes
// visible to those who add later, and what earlier ones wrote to this block after its next.
FROND_INLINE unsigned long long add_in_turn(unsigned long long* counter, unsigned long long count) {
  unsigned long long before = 0;
  asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], %2;"
               : "=l"(before)
               : "l"(counter), "l"(count)
               : "memory");
  return before;
}

// Right to about 20 bits.
FROND_INLINE double rough_reciprocal(double x) {
  double y = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  return y;
}

// c += a b, for an 8x4 by 4x8 product spread over a warp as mma.m8n8k4 lays it out.
FROND_INLINE void warp_product(double& c0, double& c1, double a, double b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(c0), "+d"(c1)
               : "d"(a), "d"(b));
}

// c += a b, for a 16x8 by 8x8 product spread over a warp as mma.m16n8k8 lays it out. Before sm_90
// the only shape is m8n8k4, and four of those lie in the same registers.
FROND_INLINE void tensor_product(double& c0, double& c1, double& c2, double& c3,
                                 const double (&a)[4], double b0, double b1) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b0), "d"(b1));
#else
  const auto quarter = [](double& left, double& right, double x, double y) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(left), "+d"(right)
        : "d"(x), "d"(y));
  };
  quarter(c0, c1, a[0], b0);
  quarter(c2, c3, a[1], b0);
  quarter(c0, c1, a[2], b1);
  quarter(c2, c3, a[3], b1);
#endif
}

// The same in single precision, from three products of the operands' high and low parts in TF32.
// The tensor cores cut their sums off, so those start from zero (Ootomo and Yokota, 2022).
FROND_INLINE void tensor_product(float& c0, float& c1, float& c2, float& c3, const float (&a)[4],
                                 float b0, float b1) {
  const auto high = [](float x) { return (__float_as_uint(x) + 0x1000) & 0xffffe000; };
  const auto low = [&](float x) { return __float_as_uint(x - __uint_as_float(high(x))); };
  float sums[4] = {};
  const auto add = [&](auto left, auto right) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left(a[0])), "r"(left(a[1])), "r"(left(a[2])), "r"(left(a[3])), "r"(right(b0)),
          "r"(right(b1)));
  };
  add(low, high);
  add(high, low);
  add(high, high);
  c0 += sums[0];
  c1 += sums[1];
  c2 += sums[2];
  c3 += sums[3];
}

}  // namespace frond::detail::gpu
