// Vectors of real or complex scalars, and the register tile that every product is made of (Goto and
// van de Geijn, 2008). Complex numbers stay interleaved.
//
// The file that includes this defines FROND_TARGET, the attribute that enables its instructions.
// Compiler flags would also reach inline functions that the rest of the library shares.
#pragma once

#include <cstring>

#include "core/types.hpp"

// Instrumented, the unrolled tiles take minutes to compile.
#if defined(FROND_SANITIZED)
#define FROND_INLINE FROND_TARGET inline
#define FROND_UNROLL
#else
#define FROND_INLINE FROND_TARGET [[gnu::always_inline]] inline
#define FROND_UNROLL _Pragma("GCC unroll 16")
#endif

namespace frond::detail::host {

template <class R, int Bytes>
struct VectorOf {
  using type [[gnu::vector_size(Bytes)]] = R;
};

template <class Isa, class T>
struct Simd {
  using R = Real<T>;
  using Vector = typename VectorOf<R, sizeof(typename Isa::Floats)>::type;

  static constexpr int parts = is_complex<T> ? 2 : 1;
  static constexpr int reals = sizeof(Vector) / sizeof(R);
  static constexpr int lanes = reals / parts;
  static constexpr int tile_vectors = Isa::tile_vectors;
  static constexpr int tile_columns = Isa::tile_reals / parts;
  static constexpr int strip_rows = tile_vectors * lanes;

  FROND_INLINE static const R* real_parts(const T* p) { return reinterpret_cast<const R*>(p); }
  FROND_INLINE static Vector broadcast(R x) { return x - Vector{}; }
  FROND_INLINE static Vector load(const T* p) {
    Vector v;
    std::memcpy(&v, real_parts(p), sizeof v);
    return v;
  }
  FROND_INLINE static void store(T* p, Vector v) {
    std::memcpy(reinterpret_cast<R*>(p), &v, sizeof v);
  }
  FROND_INLINE static Vector load_first(const T* p, Index count) {
    return Isa::load_first(real_parts(p), count * parts);
  }
  FROND_INLINE static void store_first(T* p, Index count, Vector v) {
    Isa::store_first(reinterpret_cast<R*>(p), count * parts, v);
  }

  // `head` in the first `count` lanes, and `rest` in the others.
  FROND_INLINE static Vector join(Index count, Vector head, Vector rest) {
    Vector lane{};
    FROND_UNROLL for (int i = 0; i < reals; ++i) lane[i] = static_cast<R>(i >> (parts - 1));
    return lane < broadcast(static_cast<R>(count)) ? head : rest;
  }
  FROND_INLINE static Vector conjugated(Vector v) {
    Vector signs{};
    FROND_UNROLL for (int i = 0; i < reals; ++i) signs[i] = i % parts == 0 ? 1 : -1;
    return v * signs;
  }
  FROND_INLINE static Vector times_i(Vector v) { return Isa::swap_pairs(conjugated(v)); }

  // sum + v x
  FROND_INLINE static Vector add_product(Vector sum, Vector v, T x) {
    sum = Isa::fused(v, broadcast(std::real(x)), sum);
    if constexpr (is_complex<T>) sum = Isa::fused(times_i(v), broadcast(x.imag()), sum);
    return sum;
  }

  // The larger of `sizes` and |v| in each real lane. A NaN in v is passed over.
  FROND_INLINE static Vector larger(Vector sizes, Vector v) {
    v = v > -v ? v : -v;
    return v > sizes ? v : sizes;
  }

  // The sum, or the largest, of the real lanes, by halving.
  template <bool Sum, class V>
  FROND_INLINE static R reduce(V v) {
    if constexpr (sizeof v == 2 * sizeof(R)) {
      return Sum ? v[0] + v[1] : (v[0] > v[1] ? v[0] : v[1]);
    } else {
      typename VectorOf<R, sizeof v / 2>::type half[2];
      std::memcpy(half, &v, sizeof v);
      return reduce<Sum>(Sum ? half[0] + half[1] : (half[0] > half[1] ? half[0] : half[1]));
    }
  }
  FROND_INLINE static R total(Vector v) { return reduce<true>(v); }
  FROND_INLINE static R largest(Vector v) { return reduce<false>(v); }

  // tile[c][v] = sum over k of (vector v at left + k stride) * right.at(c), where `right.next()`
  // moves on to the next k.
  template <int Columns, int Vectors, class Right>
  FROND_INLINE static void multiply(const T* left, Offset stride, Right right, Index depth,
                                    Vector (&tile)[Columns][Vectors]) {
    Vector sums[Columns * parts][Vectors];
    FROND_UNROLL for (int c = 0; c < Columns * parts; ++c) {
      FROND_UNROLL for (int v = 0; v < Vectors; ++v) sums[c][v] = Vector{};
    }
    for (Index k = 0; k < depth; ++k, left += stride, right.next()) {
      Vector column[Vectors];
      FROND_UNROLL for (int v = 0; v < Vectors; ++v) column[v] = load(left + v * lanes);
      FROND_UNROLL for (int c = 0; c < Columns * parts; ++c) {
        const Vector x = broadcast(real_parts(right.at(c / parts))[c % parts]);
        FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[c][v] = Isa::fused(column[v], x, sums[c][v]);
        }
      }
    }
    FROND_UNROLL for (int c = 0; c < Columns; ++c) {
      FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
        tile[c][v] = sums[c * parts][v];
        if constexpr (is_complex<T>) tile[c][v] += times_i(sums[c * parts + 1][v]);
      }
    }
  }

  // The right operand of `multiply`, column-major.
  struct Strided {
    const T* column;
    Offset stride;
    [[nodiscard]] const T* at(int c) const { return column + c; }
    void next() { column += stride; }
  };
};

}  // namespace frond::detail::host
