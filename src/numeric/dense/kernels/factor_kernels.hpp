// The kernels of the factorization, for any instruction set. kernels.hpp says what each computes.
#pragma once

#include <algorithm>

#include "core/scalar.hpp"
#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/dense/kernels/simd.hpp"

namespace frond::detail::host {

template <class Isa, class T>
struct FactorKernels {
  using S = Simd<Isa, T>;
  using Vector = typename S::Vector;
  using Strided = typename S::Strided;
  static constexpr Index lanes = S::lanes;
  static constexpr Index strip_rows = S::strip_rows;
  static constexpr Index tile_columns = S::tile_columns;
  static_assert(tile_granule % strip_rows == 0 && strip_rows % tile_columns == 0);

  // Products this deep take long enough to hide the fetch of their tile from memory.
  static constexpr Index prefetch_depth = 24;
  // Lines of the right operand that each tile fetches for later ones: as many as can be in flight.
  static constexpr int lines_per_tile = 16;

  FROND_INLINE static Offset place(Index i, Offset strip_stride) {
    return i / strip_rows * strip_stride + i % strip_rows;
  }

  // One tile, at row i of `columns`, of which only those in `live` exist.
  template <int Vectors>
  FROND_INLINE static void update_tile(const T* left, const T* right, Offset stride, Index depth,
                                       T* const* columns, Range live, Index i) {
    if (depth >= prefetch_depth) {
      for (Index c = live.begin; c < live.end; ++c) {
        FROND_UNROLL for (int v = 0; v < Vectors; ++v)
            __builtin_prefetch(columns[c] + i + v * lanes);
      }
    }
    Vector tile[tile_columns][Vectors];
    S::multiply(left, stride, Strided{right, stride}, depth, tile);
    FROND_UNROLL for (int c = 0; c < tile_columns; ++c) {
      if (c < live.begin || c >= live.end) continue;
      T* target = columns[c] + i;
      FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
        S::store(target + v * lanes, S::load(target + v * lanes) - tile[c][v]);
      }
    }
  }

  FROND_TARGET static void update(const Product<T>& product, T* const* columns, Range rows,
                                  Range range) {
    const auto [left, right, strip_stride, stride, depth] = product;
    for (Index j = range.begin & -tile_columns; j < range.end; j += tile_columns) {
      const Range live{std::max(range.begin - j, 0), std::min(range.end - j, tile_columns)};
      const T* b = right + place(j, strip_stride);
      // Where strips are packed, each pass over one fetches a part of the next.
      const bool fetches = stride == strip_rows && round_up(j + 1, strip_rows) < range.end;
      Offset ahead = (j / strip_rows + 1) * strip_stride + j % strip_rows * depth;
      const Offset ahead_end = fetches ? ahead + tile_columns * depth : ahead;
      Index i = std::max(rows.begin, j) & -lanes;
      const T* strip = left + i / strip_rows * strip_stride;
      for (Index skip = i % strip_rows; i < rows.end; skip = 0, strip += strip_stride) {
        const Index count = std::min(strip_rows - skip, rows.end - i);
        for (int k = 0; k < lines_per_tile && ahead < ahead_end; ++k, ahead += line<T>) {
          __builtin_prefetch(right + ahead, 0, 2);
        }
        if (count > 2 * lanes) {
          update_tile<S::tile_vectors>(strip + skip, b, stride, depth, columns + j, live, i);
        } else if (count > lanes) {
          update_tile<2>(strip + skip, b, stride, depth, columns + j, live, i);
        } else {
          update_tile<1>(strip + skip, b, stride, depth, columns + j, live, i);
        }
        i += count;
      }
    }
  }

  template <int Vectors>
  FROND_INLINE static void update_column_part(const Product<T>& product, const T* source, Index i,
                                              Index skip, T* out, Vector& sizes) {
    Vector tile[1][Vectors];
    S::multiply(product.left + i, product.stride, Strided{product.right, product.stride},
                product.depth, tile);
    FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
      Vector x = S::load(source + i + v * lanes) - tile[0][v];
      if (v == 0) x = S::join(skip, Vector{}, x);
      S::store(out + i + v * lanes, x);
      sizes = S::larger(sizes, x);
    }
  }

  FROND_INLINE static Vector update_whole_column(const Product<T>& product, const T* source,
                                                 Range rows, T* out) {
    Vector sizes{};
    Index i = rows.begin & -lanes;
    for (; rows.end - i > 3 * lanes; i += 4 * lanes) {
      update_column_part<4>(product, source, i, rows.begin - i, out, sizes);
    }
    if (rows.end - i > 2 * lanes) {
      update_column_part<3>(product, source, i, rows.begin - i, out, sizes);
    } else if (rows.end - i > lanes) {
      update_column_part<2>(product, source, i, rows.begin - i, out, sizes);
    } else if (rows.end > i) {
      update_column_part<1>(product, source, i, rows.begin - i, out, sizes);
    }
    return sizes;
  }

  FROND_TARGET static Real<T> update_column(const Product<T>& product, const T* source, Range rows,
                                            T* out) {
    return S::largest(update_whole_column(product, source, rows, out));
  }

  FROND_TARGET static void scale_column(T a, const T* x, T b, const T* y, Range rows, T* out,
                                        T* copy) {
    for (Index i = rows.begin & -lanes; i < rows.end; i += lanes) {
      Vector v = S::add_product(Vector{}, S::load(x + i), a);
      if (y != nullptr) v = S::add_product(v, S::load(y + i), b);
      if (i < rows.begin) v = S::join(rows.begin - i, Vector{}, v);
      S::store(out + i, v);
      S::store(copy + i, v);
    }
  }

  // Scales column p of a side, which is up to date in the scratch.
  FROND_INLINE static void store_pivot(const Elimination<T>& e, int side, Index p, Index pending,
                                       T inverse) {
    T* unscaled = e.unscaled[side] + pending * e.stride;
    T* scaled = e.scaled[side] + pending * e.stride;
    T* column = e.columns[side][p];
    const Index top = p & -lanes;
    for (Index i = top; i < e.size; i += lanes) {
      const Vector x = S::load(unscaled + i);
      Vector v = S::add_product(Vector{}, x, inverse);
      if (i == top) v = S::join(p + 1 - top, Vector{}, v);
      S::store(scaled + i, v);
      S::store(column + i, v);
      if (is_complex<T> && e.hermitian) S::store(unscaled + i, S::conjugated(x));
    }
    column[p] = inverse;
  }

  template <int Sides>
  FROND_INLINE static Index eliminate_sides(const Elimination<T> e, Range pivots, Index pending) {
    for (Index p = pivots.begin; p < pivots.end; ++p, ++pending) {
      Vector sizes[Sides];
      FROND_UNROLL for (int side = 0; side < Sides; ++side) {
        sizes[side] = update_whole_column(
            {e.scaled[side], e.unscaled[Sides - 1 - side] + p, 0, e.stride, pending},
            e.columns[side][p], {p, e.size}, e.unscaled[side] + pending * e.stride);
      }
      const T entry = e.unscaled[0][pending * e.stride + p];
      const T pivot = e.hermitian ? T{std::real(entry)} : entry;
      const T inverse = e.hermitian ? T{1 / std::real(entry)} : T{1} / entry;
      const Real<T> size = e.positive ? std::real(pivot) : size_of(pivot);
      const bool good =
          size > e.tolerance && (e.positive || size >= e.share * S::largest(sizes[0]));
      if (!good || !is_finite(inverse) || inverse == T{}) return p - pivots.begin;
      FROND_UNROLL for (int side = 0; side < Sides; ++side)
          store_pivot(e, side, p, pending, inverse);
    }
    return pivots.size();
  }

  FROND_TARGET static Index eliminate(const Elimination<T>& elimination, Range pivots,
                                      Index pending) {
    if (elimination.columns[1] != nullptr) return eliminate_sides<2>(elimination, pivots, pending);
    return eliminate_sides<1>(elimination, pivots, pending);
  }

  // Packs the strip at row `top`, with zeros outside `rows`.
  FROND_INLINE static void pack_strip(const BlockSolve<T>& block, Range rows, Index top) {
    T* strip = block.unscaled + Offset{top} * block.depth;
    for (Index k = 0; k < block.depth; ++k, strip += strip_rows) {
      const T* column = block.columns[k];
      const T* ahead = block.columns[std::min(k + 4, block.depth - 1)];
      FROND_UNROLL for (int v = 0; v < S::tile_vectors; ++v) {
        const Index i = top + v * lanes;
        __builtin_prefetch(ahead + i);
        Vector x = i + lanes > rows.begin && i < rows.end ? S::load(column + i) : Vector{};
        if (i < rows.begin) x = S::join(rows.begin - i, Vector{}, x);
        S::store(strip + v * lanes, is_complex<T> && block.hermitian ? S::conjugated(x) : x);
      }
    }
  }

  // Fetches column k of what follows the solve of a strip: its scaled copy, and the packing of the
  // next. Other threads have read that scratch, so writing it would wait for their caches.
  FROND_INLINE static void fetch_ahead(const BlockSolve<T>& block, Index top, Index k, bool last) {
    const Offset at = Offset{top} * block.depth + k * strip_rows;
    FROND_UNROLL for (Index i = 0; i < strip_rows; i += line<T>) {
      __builtin_prefetch(block.scaled + at + i, 1);
      if (last) continue;
      __builtin_prefetch(block.columns[k] + top + strip_rows + i, 0, 2);
      __builtin_prefetch(block.unscaled + at + block.depth * strip_rows + i, 1);
    }
  }

  FROND_INLINE static void solve_strip(const BlockSolve<T>& block, Index top, bool last) {
    T* strip = block.unscaled + Offset{top} * block.depth;
    const Offset stride = block.triangle_stride;
    for (Index j = 0; j < block.depth; j += tile_columns) {
      for (Index k = j; k < std::min(j + tile_columns, block.depth); ++k) {
        fetch_ahead(block, top, k, last);
      }
      Vector tile[tile_columns][S::tile_vectors];
      S::multiply(strip, strip_rows, Strided{block.triangle + j, stride}, j, tile);
      const T* corner = block.triangle + j + j * stride;
      FROND_UNROLL for (int c = 0; c < tile_columns; ++c) {
        if (j + c >= block.depth) break;
        T* column = strip + (j + c) * strip_rows;
        FROND_UNROLL for (int v = 0; v < S::tile_vectors; ++v) {
          const Vector x = S::load(column + v * lanes) - tile[c][v];
          S::store(column + v * lanes, x);
          FROND_UNROLL for (int later = c + 1; later < tile_columns; ++later) {
            tile[later][v] = S::add_product(tile[later][v], x, corner[later + c * stride]);
          }
        }
      }
    }
  }

  // Returns how many leading columns are within the limit, of the first `passed`.
  FROND_INLINE static Index scale_strip(const BlockSolve<T>& block, const T* strip, T* scaled,
                                        Index passed) {
    const bool conjugates = is_complex<T> && block.hermitian;
    Vector sizes{};
    for (Index k = 0; k < passed; ++k) {
      // The two columns of a 2x2 pivot mix.
      const bool second = k > 0 && block.coupling[k - 1] != T{};
      const Index mate = second ? k - 1 : k + 1;
      T coupling = block.coupling[second ? mate : k];
      if (conjugates && !second) coupling = conjugate(coupling);
      const T diagonal = block.triangle[k + k * block.triangle_stride];
      FROND_UNROLL for (int v = 0; v < S::tile_vectors; ++v) {
        Vector x = S::add_product(Vector{}, S::load(strip + k * strip_rows + v * lanes), diagonal);
        if (coupling != T{}) {
          x = S::add_product(x, S::load(strip + mate * strip_rows + v * lanes), coupling);
        }
        S::store(scaled + k * strip_rows + v * lanes, conjugates ? S::conjugated(x) : x);
        sizes = S::larger(sizes, x);
      }
    }
    if (S::largest(sizes) <= block.limit) return passed;
    sizes = Vector{};
    for (Index i = 0;; i += lanes) {
      sizes = S::larger(sizes, S::load(scaled + i));
      if (S::largest(sizes) > block.limit) return i / strip_rows;
    }
  }

  FROND_TARGET static Index solve_rows(const BlockSolve<T>& shared, Range rows) {
    const BlockSolve<T> block = shared;  // which no store can alias
    Index passed = block.depth;
    for (Index i = rows.begin / strip_rows * strip_rows; i < rows.end; i += strip_rows) {
      pack_strip(block, rows, i);
      solve_strip(block, i, i + strip_rows >= rows.end);
      const Offset at = Offset{i} * block.depth;
      passed = scale_strip(block, block.unscaled + at, block.scaled + at, passed);
    }
    return passed;
  }

  FROND_TARGET static void store_rows(const BlockSolve<T>& block, Range rows) {
    const Offset strip_stride = Offset{block.depth} * strip_rows;
    for (Index k = 0; k < block.depth; ++k) {
      T* column = block.columns[k];
      const T* scaled = block.scaled + k * strip_rows;
      for (Index i = rows.begin & -lanes; i < rows.end; i += lanes) {
        Vector x = S::load(scaled + place(i, strip_stride));
        if (i < rows.begin) x = S::join(rows.begin - i, S::load(column + i), x);
        S::store(column + i, x);
      }
    }
  }
};

}  // namespace frond::detail::host
