// The kernels of substitution, for any instruction set. kernels.hpp says what each computes.
//
// With one right-hand side, vectors run down the columns of L. With many, they run along the rows
// of the right-hand sides, and each entry of L is broadcast.
#pragma once

#include <algorithm>

#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/dense/kernels/move_kernels.hpp"
#include "numeric/dense/kernels/simd.hpp"

namespace frond::detail::host {

template <class Isa, class T>
struct SolveKernels {
  using S = Simd<Isa, T>;
  using Vector = typename S::Vector;
  static constexpr Index lanes = S::lanes;

  // Columns of L that share a pass over one right-hand side.
  static constexpr Index group = 4;
  // Processors fetch ahead along one stream in a page. Columns of these lengths are therefore read
  // one at a time: on Zen 4 that moved 25 GB/s, against 11 for four side by side.
  static constexpr Index least_streamed = 256 / sizeof(T);
  static constexpr Index most_streamed = 6144 / sizeof(T);

  // The register tile for many right-hand sides: rows of them, and vectors along each.
  static constexpr int tile_rows = 4 / S::parts;
  static constexpr int tile_vectors = Isa::tile_reals >= 8 ? 4 : S::tile_vectors;
  // Rows of many right-hand sides that stay in the first-level cache.
  static constexpr Index cached_rows = 8 * line<T>;

  template <int Count>
  FROND_INLINE static void find_columns(const Trapezoid<T>& l, Index k,
                                        const T* (&columns)[Count]) {
    columns[0] = l.column(k);
    FROND_UNROLL for (int c = 1; c < Count; ++c) columns[c] = columns[c - 1] + l.step(k + c - 1);
  }

  // The same, each from row k on.
  template <int Count>
  FROND_INLINE static void find_corner(const Trapezoid<T>& l, Index k, const T* (&columns)[Count]) {
    find_columns(l, k, columns);
    FROND_UNROLL for (int c = 0; c < Count; ++c) columns[c] += k;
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
        __builtin_prefetch(columns[c] + i + ahead, 0, 2);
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

  // Whole columns, one at a time, all of them longer than two vectors.
  FROND_INLINE static void forward_streamed(const Trapezoid<T>& l, Index size, Range columns,
                                            T* w) {
    const Index last = (size - 1) & -lanes;
    Vector tail = S::load_first(w + last, size - last);
    const T* column = l.column(columns.begin);
    for (Index k = columns.begin; k < columns.end; column += l.step(k++)) {
      const T y = -w[k];
      Index i = k & -lanes;
      const Vector head = S::join(k + 1 - i, Vector{}, S::load(column + i));
      S::store(w + i, S::add_product(S::load(w + i), head, y));
      for (i += lanes; i < last; i += lanes) {
        S::store(w + i, S::add_product(S::load(w + i), S::load(column + i), y));
      }
      tail = S::add_product(tail, S::load_first(column + last, size - last), y);
    }
    S::store_first(w + last, size - last, tail);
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

  // Of `Count` columns with w, from the last row up, so that the rows just solved are needed last.
  template <int Count>
  FROND_INLINE static void add_dots(const T* const* columns, Range rows, const T* w, Offset ahead,
                                    Dot* dots) {
    Index i = rows.end - (rows.size() & (lanes - 1));
    if (const Index rest = rows.end - i; rest > 0) {
      const Vector x = S::load_first(w + i, rest);
      FROND_UNROLL for (int c = 0; c < Count; ++c) dots[c].add(S::load_first(columns[c] + i, rest),
                                                               x);
    }
    for (i -= lanes; i >= rows.begin; i -= lanes) {
      const Vector x = S::load(w + i);
      FROND_UNROLL for (int c = 0; c < Count; ++c) {
        if (Count > 1) __builtin_prefetch(columns[c] + i - ahead, 0, 2);
        dots[c].add(S::load(columns[c] + i), x);
      }
    }
  }

  template <int Count>
  FROND_INLINE static void backward_group(const Trapezoid<T>& l, Range rows, Index k, T* w) {
    const T* columns[Count];
    find_columns(l, k, columns);
    Dot dots[Count];
    const Range below{std::max(rows.begin, k + Count), rows.end};
    if (const Index length = l.step(k); length >= least_streamed && length <= most_streamed) {
      FROND_UNROLL for (int c = Count - 1; c >= 0; --c)
          add_dots<1>(columns + c, below, w, 0, dots + c);
    } else {
      add_dots<Count>(columns, below, w, Offset{Count} * length, dots);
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

  // Right operands of `Simd::multiply`: a few rows of L, and a few columns. Each fetches what a
  // later tile will need.
  struct RowsOfFactor {
    const T* entries;
    Layout layout;
    Index k;
    [[nodiscard]] const T* at(int c) const { return entries + c; }
    void next() {
      __builtin_prefetch(entries + 2 * line<T>);
      entries += layout.height - layout.top(++k);
    }
  };
  template <int Count>
  struct ColumnsOfFactor {
    const T* columns[Count];
    Offset i;
    [[nodiscard]] const T* at(int c) const { return columns[c] + i; }
    void next() {
      FROND_UNROLL for (int c = 0; c < Count; ++c)
          __builtin_prefetch(columns[c] + i + cached_rows, 0, 2);
      ++i;
    }
  };

  // `Count` rows at w lose a combination of `depth` rows at `known`. If `triangle` is set, they are
  // then solved with it: its entry (i, j) is triangle[j][i], and it is transposed unless `Forward`.
  template <bool Forward, int Count, class Right>
  struct RowStep {
    const T* known;
    Index depth;
    Right right;
    const T* const* triangle;
    T* w;
    Offset width;

    template <int Vectors>
    FROND_INLINE void run_at(Index r) const {
      Vector tile[Count][Vectors];
      S::multiply(known + r, width, right, depth, tile);
      FROND_UNROLL for (int step = 0; step < Count; ++step) {
        const int c = Forward ? step : Count - 1 - step;
        T* row = w + c * width + r;
        FROND_UNROLL for (int v = 0; v < Vectors; ++v) {
          tile[c][v] = S::load(row + v * lanes) - tile[c][v];
          S::store(row + v * lanes, tile[c][v]);
        }
        if (triangle == nullptr) continue;
        FROND_UNROLL for (int later = step + 1; later < Count; ++later) {
          const int d = Forward ? later : Count - 1 - later;
          const T entry = Forward ? triangle[c][d] : triangle[d][c];
          FROND_UNROLL for (int v = 0; v < Vectors; ++v) tile[d][v] =
              S::add_product(tile[d][v], tile[c][v], entry);
        }
      }
    }

    FROND_INLINE void run() const {
      Index r = 0;
      for (; r + tile_vectors * lanes <= width; r += tile_vectors * lanes) run_at<tile_vectors>(r);
      if (r + 2 * lanes <= width) {
        run_at<2>(r);
        r += 2 * lanes;
      }
      if (r < width) run_at<1>(r);
    }
  };

  // `rows` lie all among the columns, or all below them.
  template <int Count>
  FROND_TARGET static void forward_rows(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                        Offset width) {
    const T* first = l.column(columns.begin);
    for (Index i = rows.begin; i < rows.end; i += Count) {
      const bool solves = Count > 1 && i < columns.end;
      const T* triangle[Count];
      if (solves) find_corner(l, i, triangle);
      RowStep<true, Count, RowsOfFactor>{w + columns.begin * width,
                                         std::min(columns.end, i) - columns.begin,
                                         {first + i, l.layout, columns.begin},
                                         solves ? triangle : nullptr,
                                         w + i * width,
                                         width}
          .run();
    }
  }

  // The triangle is solved too if `rows` begin at or before the columns.
  template <int Count>
  FROND_TARGET static void backward_columns(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                            Offset width) {
    for (Index k = columns.end - Count; k >= columns.begin; k -= Count) {
      ColumnsOfFactor<Count> right;
      find_columns(l, k, right.columns);
      right.i = std::max(rows.begin, k + Count);
      const T* triangle[Count];
      find_corner(l, k, triangle);
      RowStep<false, Count, ColumnsOfFactor<Count>>{w + right.i * width,
                                                    static_cast<Index>(rows.end - right.i),
                                                    right,
                                                    rows.begin <= k ? triangle : nullptr,
                                                    w + k * width,
                                                    width}
          .run();
    }
  }

  FROND_TARGET static void forward_many(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                        Index width) {
    const Index top = std::max(rows.begin, columns.end);
    for (const Range part : {Range{rows.begin, top}, Range{top, rows.end}}) {
      const Index rest = part.end - part.size() % tile_rows;
      if (part.begin < rest) forward_rows<tile_rows>(l, {part.begin, rest}, columns, w, width);
      if (rest < part.end) forward_rows<1>(l, {rest, part.end}, columns, w, width);
    }
  }

  FROND_TARGET static void backward_many(const Trapezoid<T>& l, Range rows, Range columns, T* w,
                                         Index width) {
    const Index rest = columns.end - columns.size() % tile_rows;
    const auto apply = [&](Range part) {
      if (rest < columns.end) backward_columns<1>(l, part, {rest, columns.end}, w, width);
      if (columns.begin < rest)
        backward_columns<tile_rows>(l, part, {columns.begin, rest}, w, width);
    };
    // The part that holds the triangle comes last.
    const Index top = std::min(std::max(rows.begin + cached_rows, columns.end), rows.end);
    for (Index i = top; i < rows.end; i += cached_rows)
      apply({i, std::min(i + cached_rows, rows.end)});
    apply({rows.begin, top});
  }

  FROND_TARGET static void forward(const Trapezoid<T>& factor, Range rows, Range columns, T* w,
                                   Index width) {
    if (width > 1) return forward_many(factor, rows, columns, w, width);
    const Trapezoid<T> l = factor;  // which no store can alias
    Index k = columns.begin;
    const Index streamed_end = std::min(columns.end, rows.end - least_streamed);
    if (rows.begin <= k && k < streamed_end && l.step(k) <= most_streamed) {
      forward_streamed(l, rows.end, {k, streamed_end}, w);
      k = streamed_end;
    }
    for (; k + group <= columns.end; k += group) forward_group<group>(l, rows, k, w);
    if (columns.end - k == 3) forward_group<3>(l, rows, k, w);
    if (columns.end - k == 2) forward_group<2>(l, rows, k, w);
    if (columns.end - k == 1) forward_group<1>(l, rows, k, w);
  }

  // With the right-hand side in registers, where each pivot waits least for the one before.
  template <int Vectors>
  FROND_INLINE static void forward_in_registers(const T* column, Index size, Index pivots,
                                                const Division<T> division, T* w) {
    constexpr int last = Vectors - 1;
    const Index rest = size - last * lanes;
    Vector x[Vectors];
    FROND_UNROLL for (int v = 0; v < last; ++v) x[v] = S::load(w + v * lanes);
    x[last] = S::load_first(w + last * lanes, rest);
    FROND_UNROLL for (int head = 0; head < Vectors; ++head) {
      for (Index k = head * lanes; k < std::min(pivots, (head + 1) * lanes); column += size - ++k) {
        const Index lane = k - head * lanes;
        const Vector real = Isa::spread(x[head], lane * S::parts);
        const Vector imaginary = Isa::spread(x[head], (lane + 1) * S::parts - 1);
        FROND_UNROLL for (int v = head; v < Vectors; ++v) {
          Vector l =
              v == last ? S::load_first(column + v * lanes, rest) : S::load(column + v * lanes);
          if (v == head) l = S::join(lane + 1, Vector{}, l);
          x[v] = Isa::fused(-l, real, x[v]);
          if constexpr (is_complex<T>) x[v] = Isa::fused(-S::times_i(l), imaginary, x[v]);
        }
        T y = real[0];
        if constexpr (is_complex<T>) y.imag(imaginary[0]);
        y *= column[k];
        division.out[division.row(k)] = division.hermitian ? conjugate(y) : y;
      }
    }
    FROND_UNROLL for (int v = 0; v < last; ++v) S::store(w + v * lanes, x[v]);
    S::store_first(w + last * lanes, rest, x[last]);
  }

  FROND_TARGET static void forward_packed(const Trapezoid<T>& l, Index pivots,
                                          const Division<T>& division, T* w, Index width) {
    const Index size = l.layout.height;
    switch (width == 1 ? divide_up(size, lanes) : 0) {
      case 1:
        return forward_in_registers<1>(l.data, size, pivots, division, w);
      case 2:
        return forward_in_registers<2>(l.data, size, pivots, division, w);
      case 3:
        return forward_in_registers<3>(l.data, size, pivots, division, w);
      case 4:
        return forward_in_registers<4>(l.data, size, pivots, division, w);
      default:
        forward(l, {0, size}, {0, pivots}, w, width);
        MoveKernels<Isa, T>::divide(l, {0, pivots}, division, w, width);
    }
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
