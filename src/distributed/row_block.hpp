// One rank's part of the pattern, as a small square matrix of its own:
//
//   ghosts   [ \  x    ]     The ghosts are the other ranks' indices that meet this rank's rows or
//   own      [ x  x  x ]     columns. Their rows hold only their diagonals and this rank's columns.
//   ghosts   [    x  \ ]
//
// So the own rows of A and of its transpose are both whole, and all that one process does with a
// matrix applies to them. The indices keep their order, and so do the entries of a row.
#pragma once

#include "core/input_pattern.hpp"
#include "distributed/route.hpp"

namespace frond::detail::mpi {

struct RowBlock {
  // Collective. `view` has this rank's rows, with the columns of the whole matrix.
  void read(Ranks& ranks, const PatternView& view);
  // Collective: the whole pattern, on the first rank. It also numbers the entries.
  void gather(Ranks& ranks, TwoWayPattern* whole);

  [[nodiscard]] Index order() const { return input.n(); }
  [[nodiscard]] Range own_entries() const {
    return {input.pattern->by_row.offsets[own.begin], input.pattern->by_row.offsets[own.end]};
  }

  Shares rows;
  Shares entries;  // of the whole pattern
  InputPattern input;
  Range own;
  Array<Index> labels;  // of each index, in the whole matrix
  Index given = 0;      // how many values the caller gives here
  int base = 0;
  Offset nnz = 0;  // of the whole, before any padding
  // The values of `input` are those that this brings from lower ranks, the caller's, and the rest.
  Route ghost_rows;
  Route halo;  // brings a vector's entries at the ghosts
};

}  // namespace frond::detail::mpi
