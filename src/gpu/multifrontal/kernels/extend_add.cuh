// The pieces of the extend-add that kernels share. A parent gathers from one child after another,
// with no atomics, so that sums repeat bit for bit. Places are counted among the parent's planned
// rows.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {

// Calls `add(row place, column place, value)` for part of one half of a child's contribution. The
// diagonal belongs to half 0.
template <class S, class Add>
FROND_INLINE void extend_add(const FactorJob& job, const Front& child, int half, Span rows,
                             Span columns, Add add) {
  constexpr int in_flight = 4;
  const Contribution<S> source(child, half);
  const Index* relative = job.relative + child.boundary_offset;
  const Index height = rows.end - rows.begin;
  if (height <= 0) return;
  const Index row_step = block_threads() % height;
  const Index column_step = block_threads() / height;
  Index i = rows.begin + thread_id() % height;
  Index j = columns.begin + thread_id() / height;
  while (j < columns.end) {
    S values[in_flight];
    Corner places[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      places[k].row = none;
      if (j < columns.end && i >= j + half) {
        values[k] = source(i, j);
        places[k] = {relative[i], relative[j]};
      }
      i += row_step;
      j += column_step;
      if (i >= rows.end) {
        i -= height;
        ++j;
      }
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (places[k].row != none) add(places[k].row, places[k].column, values[k]);
    }
  }
}

// Calls `add(place, own column, scaled value)` for the matrix's entries in some own columns.
template <class S, class Add>
FROND_INLINE void for_each_entry(const FactorJob& job, const Front& front, int half, Span columns,
                                 Add add) {
  using R = RealOf<S>;
  const EntryArrays map = half == 0 ? job.lower_entries : job.upper_entries;
  const Input input = *job.input;
  const Index* offsets = map.offsets + front.first + columns.begin;
  const Index count = columns.end - columns.begin;
  for (Offset item = offsets[0] + thread_id(), end = offsets[count]; item < end;
       item += block_threads()) {
    const Index j = columns.begin + count_below(offsets + 1, count, Index(item) + 1);
    const Index place = map.place[item];
    Index row = place < front.own ? front.first + place
                                  : job.boundary[front.boundary_offset + place - front.own];
    Index column = front.first + j;
    if (half == 1) exchange(row, column);
    add(place, j,
        static_cast<const S*>(input.values)[map.entry[item]] *
            static_cast<const R*>(input.row_scale)[job.row_order[row]] *
            static_cast<const R*>(input.column_scale)[job.column_order[column]]);
  }
}

// Calls `set(row of the parent, value)` for a child's delayed column `k`, where the child's delayed
// columns start at column `place` of the parent. Threads take every `step`-th row from `start`.
template <class S, class Set>
FROND_INLINE void for_each_delayed(const FactorJob& job, const Front& front, const Front& child,
                                   int half, Index k, Index place, int start, int step, Set set) {
  const Dense<S> source = panel_of<S>(child, half);
  const Index* relative = job.relative + child.boundary_offset;
  const Index j = child.eliminated + k;
  for (Index i = j + half + start; i < child.size(); i += step) {
    set(i < child.summed ? place + i - child.eliminated
                         : front.inherited() + relative[i - child.summed],
        source(i, j));
  }
}

}  // namespace frond::detail::gpu
