// Orders the rows of a mesh so that neighbours come together, whatever their numbers. An element's
// matrix is computed once for each patch that it touches, so compact patches save work.
//
// A hash picks some rows as seeds. Every other row joins the cell of the first seed that reaches it
// in a breadth-first search. Stable sorts by cell, first for small cells and then for large ones,
// keep each small cell together inside a large one.
#pragma once

#include <limits>

#include "triplets/machine.hpp"

namespace frond::detail::triplets {

// The rows that elements touch, numbered from zero without gaps.
struct Mesh {
  Index row_count;
  Index element_count;
  int size;
  const Index* rows;            // of each corner, or `none`
  const Index* corner_offsets;  // of each row
  const Index* corners;
};

// The finalizer of MurmurHash3 (Appleby).
constexpr std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return x ^ x >> 16;
}

// Returns the seed of each row's cell. About one row in `cell_size` is a seed, and a row that no
// search reaches is its own.
template <class Machine>
Buffer<Index> grow_cells(const Machine& machine, Mesh mesh, Index cell_size) {
  constexpr Index unreached = std::numeric_limits<Index>::max();
  constexpr int most_rounds = 24;  // beyond the radius of a cell in two dimensions or three
  Buffer<Index> row_seeds = table<Index>(machine, mesh.row_count, [=] FROND_STEP(Index row) {
    return scramble(row + 1) % cell_size == 0 ? row : unreached;
  });
  const Buffer<Index> element_seeds = machine.template array<Index>(mesh.element_count);
  Index* seeds = row_seeds.data();
  Index* offered = element_seeds.data();
  Index waiting_before = none;
  for (int round = 0; round < most_rounds; ++round) {
    const Buffer<Index> waiting = machine.select(
        mesh.row_count, [=] FROND_STEP(Index row) { return seeds[row] == unreached; });
    if (length(waiting) == 0 || length(waiting) == waiting_before) break;
    waiting_before = length(waiting);
    machine.each(mesh.element_count, [=] FROND_STEP(Index element) {
      if (round > 0 && offered[element] != unreached) return;
      Index least = unreached;
      for (int i = 0; i < mesh.size; ++i) {
        const Index row = mesh.rows[element * mesh.size + i];
        if (row != none) least = std::min(least, seeds[row]);
      }
      offered[element] = least;
    });
    machine.each(length(waiting), [=, rows = waiting.data()] FROND_STEP(Index k) {
      const Index row = rows[k];
      Index least = unreached;
      for (Index c = mesh.corner_offsets[row]; c < mesh.corner_offsets[row + 1]; ++c) {
        least = std::min(least, offered[mesh.corners[c] / mesh.size]);
      }
      seeds[row] = least;
    });
  }
  machine.each(mesh.row_count, [=] FROND_STEP(Index row) {
    if (seeds[row] == unreached) seeds[row] = row;
  });
  return row_seeds;
}

// The rows in their new order, for patches of about `patch_rows`.
template <class Machine>
Buffer<Index> cluster_rows(const Machine& machine, Mesh mesh, Index patch_rows) {
  Buffer<Index> order = identity(machine, mesh.row_count);
  const Buffer<Index> row_leaders = identity(machine, mesh.row_count);
  // With these two sizes a tetrahedron of a shuffled mesh touches 2.2 patches on average, against 4
  // without clustering. More sizes gained 2% at most.
  for (const Index cell_size : {patch_rows / 4, 2 * patch_rows}) {
    if (cell_size < 2) continue;
    const Buffer<Index> cells = grow_cells(machine, mesh, cell_size);
    const Index* seeds = cells.data();
    const Index* rows = order.data();
    Index* leaders = row_leaders.data();
    Buffer<Key> keys = table<Key>(machine, mesh.row_count, [=] FROND_STEP(Index k) {
      return leaders[rows[k]] = seeds[leaders[rows[k]]];
    });
    machine.sort(keys, order, std::bit_width(Key(mesh.row_count)));
  }
  return order;
}

}  // namespace frond::detail::triplets
