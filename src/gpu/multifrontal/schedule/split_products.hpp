// Products in single precision on the FP16 tensor cores (Ootomo and Yokota, 2022). A panel is
// scaled to the top of FP16's range, and each entry split into a high and a low half, x = h + l.
// Then
//
//   a b' = [la ha ha] [hb lb hb]'
//
// but for a part in 2^22, which is one GEMM of three times the depth. The small terms come first,
// since the tensor cores cut their sums off and do not round them. Entries lose digits only if they
// are below 2^-17 of their panel's largest, and never more than 2^-39 of that.
#pragma once

#include "gpu/multifrontal/schedule/descriptors.hpp"
#include "gpu/runtime/lane_numbers.hpp"

namespace frond::detail::gpu {

// What a copy starts with. The last two are cuBLAS's factors of the product and of its target.
struct alignas(256) SplitScales {
  static constexpr int parts = 256;

  float largest[2][parts];  // in each part of each panel
  float alpha;
  float beta;
};

// Copies the same block of a front's two panels, with each row as a line of halves.
//
// A complex row takes two lines, so that a real GEMM makes the interleaved result: (re, -im) and
// (im, re) in the lower panel, and (re, im) and (im, -re) in the upper. The first line alone serves
// as a right factor, which is all that the upper panel is unless the method is LU.
struct Split {
  static constexpr Index tile_reals = 64;
  static constexpr Offset half_bytes = 2;
  // cuBLAS is up to six times slower unless a product's rows start and end at multiples of this. So
  // it takes some more where those fall on entries that have no meaning: above the diagonal, and in
  // the padding of a column. The copy has as many lines without meaning at both of its ends.
  static constexpr Index row_multiple = 8;

  Address lower;
  Address upper;
  Index stride;
  Index rows;
  Index depth;
  bool complex;
  bool lu;
  Address copy = 0;

  // The length of a third of a line.
  [[nodiscard]] constexpr Index reals() const {
    return round_up(complex ? 2 * depth : depth, +tile_reals);
  }
  [[nodiscard]] constexpr Index lines_in_a_row(int half) const {
    return complex && (half == 0 || lu) ? 2 : 1;
  }
  [[nodiscard]] constexpr Address line(int half, Index row) const {
    const Offset before = Offset{2} * row_multiple + Offset{half} * rows * lines_in_a_row(0) +
                          Offset{row} * lines_in_a_row(half);
    return copy + sizeof(SplitScales) + before * 3 * reals() * half_bytes;
  }
  [[nodiscard]] constexpr Offset bytes() const {
    return round_up(static_cast<Offset>(line(1, rows + row_multiple) - copy),
                    Offset{alignof(SplitScales)});
  }

  // Stands for `plain`, a product into one half from the copied rows from `row` on. `padded` says
  // that the target's columns are aligned, and that these rows are their last.
  [[nodiscard]] constexpr SplitProduct product(const Product& plain, int half, Index row,
                                               bool padded) const {
    const Index parts = complex ? 2 : 1;
    const Offset entry_bytes = parts * Offset{sizeof(float)};
    const auto above = static_cast<Index>(padded ? plain.c / entry_bytes % row_multiple : 0);
    return {.lane = plain.lane,
            .rows = parts * (padded ? round_up(above + plain.rows, +row_multiple) : plain.rows),
            .columns = plain.columns,
            .depth = 3 * reals(),
            .a = line(half, row - above),
            .b = line(1 - half, row),
            .b_stride = lines_in_a_row(1 - half) * 3 * reals(),
            .c = plain.c - above * entry_bytes,
            .c_stride = parts * plain.c_stride,
            .alpha = copy + offsetof(SplitScales, alpha)};
  }
};

// The most pivots in a copy, which are those of a front's widest window.
inline constexpr Index split_pivots = 512;

// A batch's room for copies. They follow one another, and start again when it is full.
struct SplitRoom {
  Address base = 0;
  Offset bytes = 0;
  Offset used = 0;
};

}  // namespace frond::detail::gpu
