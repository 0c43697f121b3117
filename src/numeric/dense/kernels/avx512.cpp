// The kernels for AVX-512: 32 registers of 64 bytes.
#if defined(__x86_64__)

#include <immintrin.h>

#define FROND_TARGET [[gnu::target("avx512f,fma,popcnt,prfchw")]]
#include "numeric/dense/kernels/table.hpp"

namespace frond::detail::host {
namespace {

struct Avx512 {
  using Floats [[gnu::vector_size(64)]] = float;
  using Doubles [[gnu::vector_size(64)]] = double;
  static constexpr int tile_vectors = 3;
  static constexpr int tile_reals = 8;
  static constexpr bool expands = true;

  FROND_INLINE static Floats fused(Floats a, Floats b, Floats c) {
    return _mm512_fmadd_ps(a, b, c);
  }
  FROND_INLINE static Doubles fused(Doubles a, Doubles b, Doubles c) {
    return _mm512_fmadd_pd(a, b, c);
  }
  FROND_INLINE static Floats swap_pairs(Floats v) { return _mm512_shuffle_ps(v, v, 0xb1); }
  FROND_INLINE static Doubles swap_pairs(Doubles v) { return _mm512_shuffle_pd(v, v, 0x55); }

  FROND_INLINE static Floats spread(Floats v, int lane) {
    return _mm512_maskz_permutexvar_ps(0xffff, _mm512_set1_epi32(lane), v);
  }
  FROND_INLINE static Doubles spread(Doubles v, int lane) {
    return _mm512_maskz_permutexvar_pd(0xff, _mm512_set1_epi64(lane), v);
  }
  FROND_INLINE static Floats expand(const float* p, unsigned mask) {
    return _mm512_maskz_expandloadu_ps(mask, p);
  }
  FROND_INLINE static Doubles expand(const double* p, unsigned mask) {
    return _mm512_maskz_expandloadu_pd(mask, p);
  }

  FROND_INLINE static Floats load_first(const float* p, int count) {
    return _mm512_maskz_loadu_ps((1U << count) - 1, p);
  }
  FROND_INLINE static Doubles load_first(const double* p, int count) {
    return _mm512_maskz_loadu_pd((1U << count) - 1, p);
  }
  FROND_INLINE static void store_first(float* p, int count, Floats v) {
    _mm512_mask_storeu_ps(p, (1U << count) - 1, v);
  }
  FROND_INLINE static void store_first(double* p, int count, Doubles v) {
    _mm512_mask_storeu_pd(p, (1U << count) - 1, v);
  }
};

}  // namespace

template <class T>
Kernels<T> avx512_kernels() {
  return kernel_table<Avx512, T>();
}

#define FROND_INSTANTIATE(T) template Kernels<T> avx512_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host

#endif
