// The host's dense kernels, compiled for several instruction sets and chosen at run time.
//
// The factorization's kernels work on whole aligned vectors: columns must be padded with zeros to a
// cache line. A "size" is |x| for a real x, and the larger of |re x| and |im x| for a complex one.
#pragma once

#include <array>

#include "core/types.hpp"
#include "numeric/dense/trapezoid.hpp"

namespace frond::detail::host {

// Rows cut into strips of `Kernels::strip_rows`. Entry (i, k) of an operand is at
// (i / strip_rows) * strip_stride + i % strip_rows + k * stride.
template <class T>
struct Product {
  const T* left;
  const T* right;
  Offset strip_stride;
  Offset stride;
  Index depth;
};

// A block of pivots, to be applied to the rows below it. See `Kernels::solve_rows`.
template <class T>
struct BlockSolve {
  T* const* columns;  // the front's, from the block's first on
  Index depth;        // how many pivots
  const T* triangle;  // the block's unit lower factor on the other side
  Offset triangle_stride;
  const T* coupling;  // the subdiagonal of D^-1, whose diagonal is that of `triangle`
  bool hermitian;
  Real<T> limit;
  T* unscaled;  // these two are packed: each strip is contiguous
  T* scaled;
};

// A run of pivots on the diagonal, each column brought up to date only when its turn comes.
template <class T>
struct Elimination {
  std::array<T**, 2> columns;  // the front's; side 1 is null unless the method is LU
  // For each side, the columns of the pivots whose update is pending, before and after D^-1.
  std::array<T*, 2> unscaled;
  std::array<T*, 2> scaled;
  Offset stride;
  Index size;
  bool hermitian;
  bool positive;      // whether a pivot's sign counts, as in Cholesky
  Real<T> tolerance;  // a pivot must be larger than this,
  Real<T> share;      // and at least this share of the largest size in its column
};

// Where the forward sweep leaves D^-1 w.
template <class T>
struct Division {
  bool hermitian;
  const Index* rows;  // null if they are consecutive
  T* out;

  [[nodiscard]] Index row(Index k) const { return rows != nullptr ? rows[k] : k; }
};

template <class T>
struct Kernels {
  Index lanes;       // scalars in a vector
  Index strip_rows;  // divides `tile_granule`

  // columns[j][i] -= sum_k left(i, k) right(j, k), on and below the diagonal.
  void (*update)(const Product<T>& product, T* const* columns, Range rows, Range column_range);
  // out = source - left * right(0, :)^T on `rows`, for operands that are plain column-major.
  // Returns the largest size in it.
  Real<T> (*update_column)(const Product<T>& product, const T* source, Range rows, T* out);
  // out = copy = a x + b y on `rows`, and zero before them in their first vector; y may be null.
  void (*scale_column)(T a, const T* x, T b, const T* y, Range rows, T* out, T* copy);

  // Takes `pivots` in order, after `pending` earlier ones, up to one that is not good enough or not
  // finite. Returns how many it took.
  Index (*eliminate)(const Elimination<T>& elimination, Range pivots, Index pending);

  // With F the front's columns on `rows`: unscaled = F triangle^-T and scaled = unscaled D^-1, or
  // conj(F) and conj(unscaled) if Hermitian. Returns how many leading columns of `scaled` are
  // within the limit. The front is not changed.
  Index (*solve_rows)(const BlockSolve<T>& block, Range rows);
  // Copies `scaled` to the front's columns.
  void (*store_rows)(const BlockSolve<T>& block, Range rows);

  // parent[place(j)][place(i)] += child(i, j) for j in `columns` and j <= i < size, where the
  // ascending `places` start with that of `columns.begin`.
  void (*extend_add)(const Trapezoid<T>& child, Range columns, Index size, const Index* places,
                     T* const* parent);
  // Copies the first `count` columns, each from its diagonal down, one after another.
  void (*pack_columns)(T* const* columns, Index count, Index size, T* out);

  // The rest work on right-hand sides stored by rows of `width`, 1 or a multiple of `lanes`.
  // target(places[i]) += source(i); target(i) = source(places[i]); target(places[i]) = source(i).
  using MoveRows = void (*)(const T* source, const Index* places, Index count, T* target,
                            Index width);
  MoveRows add_rows;
  MoveRows gather_rows;
  MoveRows scatter_rows;
  // Writes out w(k) times the diagonal entry of column k, conjugated if Hermitian.
  void (*divide)(const Trapezoid<T>& l, Range columns, const Division<T>& division, const T* w,
                 Index width);

  // Substitution with a unit lower L. If the ranges begin together, the triangle is solved too.
  // w(rows) -= L(rows, columns) w(columns).
  void (*forward)(const Trapezoid<T>& l, Range rows, Range columns, T* w, Index width);
  // `forward` and then `divide` on the whole of a tightly packed factor.
  void (*forward_packed)(const Trapezoid<T>& l, Index pivots, const Division<T>& division, T* w,
                         Index width);
  // w(columns) -= L(rows, columns)^T w(rows).
  void (*backward)(const Trapezoid<T>& l, Range rows, Range columns, T* w, Index width);
};

// Work is shared out at multiples of this many rows, so that no two tasks share a strip.
inline constexpr Index tile_granule = 48;

enum class InstructionSet { portable, avx2, avx512 };

// The widest that this processor has; it has the earlier ones too.
InstructionSet best_instruction_set();

template <class T>
Kernels<T> kernels_for(InstructionSet set);

template <class T>
Kernels<T> portable_kernels();
template <class T>
Kernels<T> avx2_kernels();
template <class T>
Kernels<T> avx512_kernels();

}  // namespace frond::detail::host
