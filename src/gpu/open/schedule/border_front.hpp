// A front on the paths of some vectors of a border (numeric/open/products.hpp). For each side it
// has W, with a row for each vector that reaches it and a column for each of its own rows. It
// solves
//
//   W1 = W1 P11^-T,   W2 -= W1 P21^T
//
// with that side's panel P, and adds W1 D^-T W1'^T to the sum G of its children's such products.
// The prime marks side 1. G has a row for each vector of side 0, and a column for each of side 1.
#pragma once

#include <initializer_list>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

struct BorderFront {
  Index front;  // in the table, or `none` for the top, which sums the roots and has all vectors
  Index child_begin;
  Index child_end;
  Index counts[2];
  Offset lists[2];  // where the ascending numbers of those vectors begin
  Address w[2];
  Address divided;  // W1 D^-T, under LDL
  Address g;

  // Of the matrices with a row for each vector of a side. It is never 1, which would hide which way
  // a matrix runs.
  [[nodiscard]] constexpr Index stride(int side) const {
    return round_up(counts[side], counts[side] < tile_size ? 2 : 16);
  }
  constexpr void move_by(Address distance) {
    for (Address* address : {&w[0], &w[1], &divided, &g}) *address += distance;
  }
};

// Fills a front's W of side 0 or 1, or its G.
struct BorderTask {
  static constexpr int sums = 2;

  Index first_tile;
  Index front;  // among the border's fronts
  int matrix;
  Index rows;
  Index columns;

  [[nodiscard]] constexpr Index tiles() const {
    return divide_up(rows, +tile_size) * divide_up(columns, +tile_size);
  }
};

}  // namespace frond::detail::gpu
