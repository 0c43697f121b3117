// The steps that the set-up is made of. Work on patterns has a thread for each entry or sorts all
// entries at once, so a long row holds up nothing.
#pragma once

#include "gpu/incomplete/setup/setup.hpp"
#include "gpu/triplets/machine.cuh"

namespace frond::detail::gpu {

using triplets::offsets_of;
using triplets::rank_of;
using triplets::table;

FROND_INLINE Index row_of(const Index* offsets, Index n, Index entry) {
  return rank_of(offsets + 1, n, entry + 1);
}

// The entry (i, j), or `none`.
FROND_INLINE Index find_in(const Index* offsets, const Index* columns, Index i, Index j) {
  const Index entry = offsets[i] + rank_of(columns + offsets[i], offsets[i + 1] - offsets[i], j);
  return entry < offsets[i + 1] && columns[entry] == j ? entry : none;
}

// Whether `holds(i)` for any i below `count`.
template <class Holds>
bool holds_for_any(const DeviceMachine& machine, Index count, Holds holds) {
  const Buffer<int> found = machine.zeros<int>(1);
  machine.each(count, [holds, to = found.data()] FROND_STEP(Index i) {
    if (holds(i)) *to = 1;
  });
  return machine.read(found, 0) != 0;
}

template <class Term>
__global__ void total_kernel(Index count, Term term, unsigned long long* total) {
  const Offset sum =
      sum_lanes<Offset>(grid_thread_id() < count ? term(Index(grid_thread_id())) : 0);
  if (lane_id() == 0 && sum > 0) atomicAdd(total, static_cast<unsigned long long>(sum));
}

// The sum of the counts `term(i)` for i below `count`.
template <class Term>
Offset total_of(const DeviceMachine& machine, Index count, Term term) {
  const Buffer<unsigned long long> total = machine.zeros<unsigned long long>(1);
  machine.run(total_kernel<Term>, cover(count, DeviceMachine::threads), count, term, total.data());
  return static_cast<Offset>(machine.read(total, 0));
}

// ---- patterns.cu

// Index `order[k]` becomes k, which is its `position`. Both are empty for the identity.
struct Renumbering {
  Buffer<Index> order;
  Buffer<Index> position;
};

Buffer<Index> inverse_of(const DeviceMachine& machine, const Buffer<Index>& order);

// The transpose of a pattern whose rows and columns are renumbered. Its rows come out sorted, even
// if the given ones are not.
DeviceRows transposed(const DeviceMachine& machine, RowsView rows, const Renumbering& numbers = {});

// Both lack the diagonal.
struct Triangles {
  DeviceRows lower;
  DeviceRows upper;  // may lack even its offsets if `symmetric`
  bool symmetric = false;
};

// The entries of sorted rows that lie on one side of the diagonal.
DeviceRows triangle_of(const DeviceMachine& machine, RowsView rows, bool lower);

// ---- labels.cu

// A label for each row, from 0 to `count - 1`.
struct Labels {
  Buffer<Index> of_row;
  Index count = 0;
};

// In both, row i depends on the columns below i that it has in either of two sorted patterns, of
// which the second may have no entries. A row's level is one above the highest that it depends on,
// and its colour is the lowest that none of them has.
Labels find_levels(const DeviceMachine& machine, RowsView first, RowsView second);
Labels find_colors(const DeviceMachine& machine, RowsView first, RowsView second);

// Sorts the labels, and returns how that moves the rows. Those with one label keep their order.
Renumbering sort_labels(const DeviceMachine& machine, Labels& labels);

// ---- fill.cu

// Adds the fill of levels up to `level`, and `share` to `progress`.
Triangles with_fill(const DeviceMachine& machine, Triangles given, int level, Progress& progress,
                    double share);

}  // namespace frond::detail::gpu
