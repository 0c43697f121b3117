// The kernels of substitution, for any instruction set. kernels.hpp says what each computes.
//
// With one right-hand side, vectors run down the columns of L. With many, they run along the rows
// of the right-hand sides, and each entry of L is broadcast.
#pragma once

#include <algorithm>

#include "numeric/host/kernels/kernels.hpp"
#include "numeric/host/kernels/simd.hpp"

namespace frond::detail::host {

template <class Isa, class T>
struct SolveKernels {
  using S = Simd<Isa, T>;
  using Vector = typename S::Vector;
  static constexpr Index lanes = S::lanes;
  static constexpr Index tile_columns = S::tile_columns;

  // Columns of L that are read side by side, for one right-hand side and for many.
  static constexpr Index group = 4;
  static constexpr Index wide_group = 16;
  // Rows of many right-hand sides that stay in the first-level cache.
  static constexpr Index cached_rows = 64;

  template <int Count>
  FROND_INLINE static void find_columns(const Trapezoid<T>& l, Index k,
                                        const T* (&columns)[Count]) {
    columns[0] = l.column(k);
    FROND_UNROLL for (int c = 1; c < Count; ++c) columns[c] = columns[c - 1] + l.step(k + c - 1);
  }

  template <int Count>
  FROND_INLINE static void forward_group(const Trapezoid<T>& l, Range rows, Index k, T* w) {
    const T* columns[Count];
    find_columns(l, k, columns);
    T y[Count];
    FROND_UNROLL for (int c = 0; c < Count; ++c) y[c] = -w[k + c];
    Index i = rows.begin;
    if (i <= k) {
      FROND_UNROLL for (int c = 1; c < Count; ++c) {
        FROND_UNROLL for (int b = 0; b < c; ++b) y[c] -= columns[b][k + c] * y[b];
        w[k + c] = -y[c];
      }
      i = k + Count;
    }
    const Offset ahead = Offset{Count} * l.step(k + Count);
    for (; i + lanes <= rows.end; i += lanes) {
      Vector sum = S::load(w + i);
      FROND_UNROLL for (int c = 0; c < Count; ++c) {
        __builtin_prefetch(columns[c] + i + ahead);
        sum = S::add_product(sum, S::load(columns[c] + i), y[c]);
      }
      S::store(w + i, sum);
    }
    if (const Index rest = rows.end - i; rest > 0) {
      Vector sum = S::load_first(w + i, rest);
      FROND_UNROLL for (int c = 0; c < Count; ++c) {
        sum = S::add_product(sum, S::load_first(columns[c] + i, rest), y[c]);
      }
      S::store_first(w + i, rest, sum);
    }
  }

  // A dot product in the making: the products of like parts and, if complex, of unlike parts.
  struct Dot {
    Vector like{};
    Vector unlike{};

    FROND_INLINE void add(Vector a, Vector x) {
      like = Isa::fused(a, x, like);
      if constexpr (is_complex<T>) unlike = Isa::fused(a, Isa::swap_pairs(x), unlike);
    }
    [[nodiscard]] FROND_INLINE T total() const {
      if constexpr (is_complex<T>) {
        return {S::total(S::conjugated(like)), S::total(unlike)};
      } else {
        return S::total(like);
      }
    }
  };

  template <int Count>
  FROND_INLINE static void backward_group(const Trapezoid<T>& l, Range rows, Index k, T* w) {
    const T* columns[Count];
    find_columns(l, k, columns);
    Dot dots[Count];
    // From the last row up, so that the rows just solved are needed last.
    const Index top = std::max(rows.begin, k + Count);
    const Offset ahead = Offset{Count} * l.step(k);
    Index i = rows.end - ((rows.end - top) & (lanes - 1));
    if (const Index rest = rows.end - i; rest > 0) {
      const Vector x = S::load_first(w + i, rest);
      FROND_UNROLL for (int c = 0; c < Count; ++c) {
        dots[c].add(S::load_first(columns[c] + i, rest), x);
      }
    }
    for (i -= lanes; i >= top; i -= lanes) {
      const Vector x = S::load(w + i);
      FROND_UNROLL for (int c = 0; c < Count; ++c) {
        __builtin_prefetch(columns[c] + i - ahead);
        dots[c].add(S::load(columns[c] + i), x);
      }
    }
    T x[Count];
    FROND_UNROLL for (int c = Count - 1; c >= 0; --c) {
      x[c] = w[k + c] - dots[c].total();
      if (rows.begin <= k) {
        FROND_UNROLL for (int b = Count - 1; b > c; --b) x[c] -= columns[c][k + b] * x[b];
      }
      w[k + c] = x[c];
    }
  }

  // Right operands of `Simd::multiply`: a few rows of L, and a few columns.
  struct RowsOfFactor {
    const T* entries;
    Layout layout;
    Index k;
    [[nodiscard]] const T* at(int c) const { return entries + c; }
    void next() { entries += layout.height - layout.top(++k); }
  };
  template <int Count>
  struct ColumnsOfFactor {
    const T* columns[Count];
    Offset i;
    [[nodiscard]] const T* at(int c) const { return columns[c] + i; }
    void next() { ++i; }
  };

  template <int Count, int Vectors, class Right>
  FROND_INLINE static void subtract_tile(const T* known, Index depth, const Right& right, T* w,
                                         Offset width) {
    Vector tile[Count][Vectors];
    S::multiply(known, width, right, depth, tile);
    FROND_UNROLL for (int c = 0; c < Count; ++c) {
      FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
        T* target = w + c * width + v * lanes;
        S::store(target, S::load(target) - tile[c][v]);
      }
    }
  }

  // Subtracts from `Count` rows at w a combination of `depth` rows at `known`.
  template <int Count, class Right>
  FROND_INLINE static void subtract_rows(const T* known, Index depth, const Right& right, T* w,
                                         Index width) {
    constexpr int vectors = Count == 1 ? 4 : S::tile_vectors;
    Index r = 0;
    for (; r + vectors * lanes <= width; r += vectors * lanes) {
      subtract_tile<Count, vectors>(known + r, depth, right, w + r, width);
    }
    if (r + 2 * lanes <= width) {
      subtract_tile<Count, 2>(known + r, depth, right, w + r, width);
      r += 2 * lanes;
    }
    if (r < width) subtract_tile<Count, 1>(known + r, depth, right, w + r, width);
  }

  template <int Count>
  FROND_TARGET static void forward_rows(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                        Offset width) {
    const T* column = l.column(columns.begin);
    for (Index i = rows.begin; i < rows.end; i += Count) {
      subtract_rows<Count>(w + columns.begin * width, std::min(columns.end, i) - columns.begin,
                           RowsOfFactor{column + i, l.layout, columns.begin}, w + i * width, width);
    }
  }

  template <int Count>
  FROND_TARGET static void backward_columns(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                            Offset width) {
    for (Index k = columns.end - Count; k >= columns.begin; k -= Count) {
      ColumnsOfFactor<Count> right;
      find_columns(l, k, right.columns);
      right.i = std::max(rows.begin, k + 1);
      subtract_rows<Count>(w + right.i * width, rows.end - right.i, right, w + k * width, width);
    }
  }

  FROND_TARGET static void forward_many(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                        Index width) {
    for (Index k = columns.begin; k < columns.end; k += wide_group) {
      const Range part{k, std::min(k + wide_group, columns.end)};
      if (rows.begin <= k) forward_rows<1>(l, {k + 1, part.end}, part, w, width);
      const Index top = std::max(rows.begin, part.end);
      const Index rest = rows.end - (rows.end - top) % tile_columns;
      forward_rows<tile_columns>(l, {top, rest}, part, w, width);
      forward_rows<1>(l, {rest, rows.end}, part, w, width);
    }
  }

  FROND_TARGET static void backward_many(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                         Index width) {
    for (Index end = columns.end; end > columns.begin; end -= wide_group) {
      const Range part{std::max(end - wide_group, columns.begin), end};
      const Index rest = part.begin + part.size() % tile_columns;
      for (Index i = std::max(rows.begin, end); i < rows.end; i += cached_rows) {
        const Range cached{i, std::min(i + cached_rows, rows.end)};
        backward_columns<tile_columns>(l, cached, {rest, end}, w, width);
        backward_columns<1>(l, cached, {part.begin, rest}, w, width);
      }
      if (rows.begin < end) backward_columns<1>(l, part, {part.begin, end - 1}, w, width);
    }
  }

  FROND_TARGET static void forward(const Trapezoid<T>& factor, Range rows, Range columns, T* w,
                                   Index width) {
    if (width > 1) return forward_many(factor, rows, columns, w, width);
    const Trapezoid<T> l = factor;  // which no store can alias
    Index k = columns.begin;
    for (; k + group <= columns.end; k += group) forward_group<group>(l, rows, k, w);
    if (columns.end - k == 3) forward_group<3>(l, rows, k, w);
    if (columns.end - k == 2) forward_group<2>(l, rows, k, w);
    if (columns.end - k == 1) forward_group<1>(l, rows, k, w);
  }

  FROND_TARGET static void backward(const Trapezoid<T>& factor, Range rows, Range columns, T* w,
                                    Index width) {
    if (width > 1) return backward_many(factor, rows, columns, w, width);
    const Trapezoid<T> l = factor;  // which no store can alias
    Index k = columns.end - columns.size() % group;
    if (columns.end - k == 3) backward_group<3>(l, rows, k, w);
    if (columns.end - k == 2) backward_group<2>(l, rows, k, w);
    if (columns.end - k == 1) backward_group<1>(l, rows, k, w);
    for (k -= group; k >= columns.begin; k -= group) backward_group<group>(l, rows, k, w);
  }
};

}  // namespace frond::detail::host
