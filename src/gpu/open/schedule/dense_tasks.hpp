// The dense operations from which the inverse and the products with a border are made. The host and
// kernels both write these records.
#pragma once

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

// Entry (i, j) lies at `data + i * down + j * across`. Either step may be negative.
struct Operand {
  Address data;
  Offset down;
  Offset across;

  static constexpr Operand by_columns(Address data, Offset stride, Offset scalar_bytes) {
    return {data, scalar_bytes, stride * scalar_bytes};
  }
  [[nodiscard]] constexpr Operand from(Index i, Index j) const {
    return {data + i * down + j * across, down, across};
  }
  [[nodiscard]] constexpr Operand transposed() const { return {data, across, down}; }
  // With so many of its rows, or of its columns, in reverse.
  [[nodiscard]] constexpr Operand upside_down(Index rows) const {
    return {from(rows - 1, 0).data, -down, across};
  }
  [[nodiscard]] constexpr Operand backwards(Index columns) const {
    return {from(0, columns - 1).data, down, -across};
  }
};

constexpr Index tiles_in(Index count) {
  return divide_up(count, +tile_size);
}

// C += alpha A B^T, where the entries of a column of C are neighbours.
struct ProductTask {
  Index first_tile = 0;
  Index rows;
  Index columns;
  Index depth;
  Operand c;
  Operand a;
  Operand b;
  double alpha;
  bool conjugate_a = false;  // only if A's rows are contiguous
  bool conjugate_b = false;  // only if B's columns are
  bool overwrite = false;    // C counts as zero
  bool lower = false;        // what lies above C's diagonal is not wanted
  bool triangular = false;   // entry (i, j) has no terms before the larger of i and j

  [[nodiscard]] constexpr Index tiles() const { return tiles_in(rows) * tiles_in(columns); }
};

// X = X T^-T, for a lower triangle T whose diagonal holds reciprocals. A tile is some whole rows.
struct SolveTask {
  Index first_tile = 0;
  Index rows;
  Index width;
  Operand x;
  Operand t;
  bool conjugate_t = false;
  bool triangular = false;  // column j of X is zero above row `width - 1 - j`
  Index beyond = 0;         // T has so many more rows, for which further columns of X are updated

  [[nodiscard]] constexpr Index tiles() const { return width > 0 ? tiles_in(rows) : 0; }
};

// Y = X D^-T.
struct DivideTask {
  Index first_tile = 0;
  Index rows;
  Index width;
  Operand x;
  Operand y;
  Address inverse_d;
  bool hermitian;

  [[nodiscard]] constexpr Index tiles() const { return tiles_in(rows) * tiles_in(width); }
};

}  // namespace frond::detail::gpu
