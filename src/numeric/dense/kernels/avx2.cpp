// The kernels for AVX2 with FMA: 16 registers of 32 bytes.
#if defined(__x86_64__)

#include <immintrin.h>

#define FROND_TARGET [[gnu::target("avx2,fma")]]
#include "numeric/dense/kernels/table.hpp"

namespace frond::detail::host {
namespace {

struct Avx2 {
  using Floats [[gnu::vector_size(32)]] = float;
  using Doubles [[gnu::vector_size(32)]] = double;
  static constexpr int tile_vectors = 3;
  static constexpr int tile_reals = 4;
  static constexpr bool expands = false;

  FROND_INLINE static Floats fused(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
  }
  FROND_INLINE static Doubles fused(Doubles a, Doubles b, Doubles c) {
    return _mm256_fmadd_pd(a, b, c);
  }
  FROND_INLINE static Floats swap_pairs(Floats v) { return _mm256_permute_ps(v, 0xb1); }
  FROND_INLINE static Doubles swap_pairs(Doubles v) { return _mm256_permute_pd(v, 0x5); }

  FROND_INLINE static Floats spread(Floats v, int lane) {
    return _mm256_permutevar8x32_ps(v, _mm256_set1_epi32(lane));
  }
  FROND_INLINE static Doubles spread(Doubles v, int lane) {
    const __m256i words = _mm256_set1_epi64x(0x100000000 + lane * 0x200000002);
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(v), words));
  }

  FROND_INLINE static __m256i first_words(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
  FROND_INLINE static Floats load_first(const float* p, int count) {
    return _mm256_maskload_ps(p, first_words(count));
  }
  FROND_INLINE static Doubles load_first(const double* p, int count) {
    return _mm256_maskload_pd(p, first_words(2 * count));
  }
  FROND_INLINE static void store_first(float* p, int count, Floats v) {
    _mm256_maskstore_ps(p, first_words(count), v);
  }
  FROND_INLINE static void store_first(double* p, int count, Doubles v) {
    _mm256_maskstore_pd(p, first_words(2 * count), v);
  }
};

}  // namespace

template <class T>
Kernels<T> avx2_kernels() {
  return kernel_table<Avx2, T>();
}

#define FROND_INSTANTIATE(T) template Kernels<T> avx2_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host

#endif
