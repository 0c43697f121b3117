// A front's columns have no common stride, so the BLAS works in scratch and plain loops move the
// entries to and from the front.
#include "numeric/dense/blas/block_step.hpp"

#include <algorithm>

#include "core/scalar.hpp"

namespace frond::detail::host {
namespace {

// A tile on the diagonal is multiplied in strips of this many columns, to skip its upper triangle.
constexpr Index diagonal_strip = 48;

// Calls `body(part)` for the parts of `range` between the multiples of `step`.
template <class Body>
void for_each_part(Range range, Index step, const Body& body) {
  for (Index begin = range.begin; begin < range.end;) {
    const Index end = std::min(round_up(begin + 1, step), range.end);
    body(Range{begin, end});
    begin = end;
  }
}

// Rows of an operand that lie in one tile, for a front of `size` rows.
template <class T>
ColumnMajor<T> rows_of(T* operand, Index depth, Index size, Range rows) {
  const Index top = rows.begin / blas_tile * blas_tile;
  return {operand + Offset{top} * depth + (rows.begin - top), rows.size(), depth,
          std::min(blas_tile, round_up(size - top, tile_granule))};
}

// Forms column k of `scaled`, and returns whether it is within the limit.
template <class T>
bool scale_column(const BlockSolve<T>& block, ColumnMajor<T> unscaled, Index k, T* out) {
  const bool conjugates = is_complex<T> && block.hermitian;
  // The two columns of a 2x2 pivot mix.
  const bool second = k > 0 && block.coupling[k - 1] != T{};
  const Index mate = second ? k - 1 : k + 1;
  T coupling = block.coupling[second ? mate : k];
  if (conjugates && !second) coupling = conjugate(coupling);
  const T diagonal = block.triangle[k + k * block.triangle_stride];
  const T* x = unscaled.column(k);
  for (Index i = 0; i < unscaled.rows; ++i) out[i] = x[i] * diagonal;
  if (coupling != T{}) {
    const T* y = unscaled.column(mate);
    for (Index i = 0; i < unscaled.rows; ++i) out[i] += y[i] * coupling;
  }
  for (Index i = 0; conjugates && i < unscaled.rows; ++i) out[i] = conjugate(out[i]);

  const auto* parts = reinterpret_cast<const Real<T>*>(out);
  const Real<T> limit = block.limit;
  Real<T> beyond = 0;  // a real, not a bool, so that the loop is vectorized
  for (Index i = 0; i < unscaled.rows * (is_complex<T> ? 2 : 1); ++i) {
    beyond = std::abs(parts[i]) > limit ? 1 : beyond;
  }
  return beyond == 0;
}

}  // namespace

template <class T>
Index BlasStep<T>::solve_rows(const BlockSolve<T>& block, Range rows) const {
  const Blas::Seat seat(blas);
  Index passed = block.depth;
  for_each_part(rows, blas_tile, [&](Range part) {
    const ColumnMajor<T> unscaled = rows_of(block.unscaled, block.depth, size, part);
    for (Index k = 0; k < block.depth; ++k) {
      const T* column = block.columns[k] + part.begin;
      T* out = unscaled.column(k);
      if (is_complex<T> && block.hermitian) {
        std::transform(column, column + part.size(), out, [](T x) { return conjugate(x); });
      } else {
        std::copy_n(column, part.size(), out);
      }
    }
    seat.solve<T>(
        {block.triangle, block.depth, block.depth, static_cast<Index>(block.triangle_stride)},
        unscaled);
    const ColumnMajor<T> scaled = rows_of(block.scaled, block.depth, size, part);
    for (Index k = 0; k < passed; ++k) {
      if (!scale_column(block, unscaled, k, scaled.column(k))) passed = k;
    }
  });
  return passed;
}

template <class T>
void BlasStep<T>::update(const BlockSolve<T>& block, const BlockSolve<T>& other, T* const* columns,
                         Range rows, Range column_range) const {
  const Blas::Seat seat(blas);
  const auto subtract = [&](Range down, Range across) {
    const ColumnMajor<const T> product =
        seat.multiply(rows_of<const T>(block.scaled, block.depth, size, down),
                      rows_of<const T>(other.unscaled, block.depth, size, across));
    for (Index j = across.begin; j < across.end; ++j) {
      const T* terms = product.column(j - across.begin);
      T* column = columns[j];
      for (Index i = std::max(down.begin, j); i < down.end; ++i) column[i] -= terms[i - down.begin];
    }
  };
  for_each_part(column_range, blas_tile, [&](Range across) {
    for_each_part({std::max(rows.begin, across.begin), rows.end}, blas_tile, [&](Range down) {
      if (down.begin != across.begin) return subtract(down, across);
      for_each_part(across, diagonal_strip, [&](Range strip) {
        subtract({strip.begin, down.end}, strip);
      });
    });
  });
}

template <class T>
void BlasStep<T>::store_rows(const BlockSolve<T>& block, Range rows) const {
  for_each_part(rows, blas_tile, [&](Range part) {
    const ColumnMajor<T> scaled = rows_of(block.scaled, block.depth, size, part);
    for (Index k = 0; k < block.depth; ++k) {
      std::copy_n(scaled.column(k), part.size(), block.columns[k] + part.begin);
    }
  });
}

#define FROND_INSTANTIATE(T) template struct BlasStep<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
