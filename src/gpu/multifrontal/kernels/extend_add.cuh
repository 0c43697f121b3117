// The pieces of the extend-add that kernels share. A parent gathers from one child after another,
// with no atomics, so that sums repeat bit for bit. Places are counted among the parent's planned
// rows.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/runtime/loads.cuh"

namespace frond::detail::gpu {

// Calls `add(row place, column place, value)` for the first `columns` of one half of a child's
// contribution. The diagonal belongs to half 0. A lane takes each row, and a warp some columns.
template <class S, class Add>
FROND_INLINE void extend_add(const FactorJob& job, const Front& child, int half, Index columns,
                             Add add) {
  constexpr int in_flight = sizeof(S) > 8 ? 4 : 8;
  const Contribution<S> contribution(child, half);
  const Index* relative = job.relative + child.boundary_offset;
  for (Index j = in_flight * warp_id(); j < columns; j += in_flight * block_warps()) {
    const Dense<S> source = contribution.from(0, j);
    const Index column_place = relative[min(j + lane_id() % in_flight, columns - 1)];
    for (Index top = j + half; top < child.boundary; top += warp_size) {
      const Index i = top + lane_id();
      const Index count = i < child.boundary ? min(columns, i + 1 - half) - j : 0;
      const Index row_place = relative[min(i, child.boundary - 1)];
      S values[in_flight];
#pragma unroll
      for (int t = 0; t < in_flight; ++t)
        values[t] = read_only_if(t < count, source.data + (i + t * Index(source.stride)));
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const Index place = from_lane(column_place, t);
        if (t < count) add(row_place, place, values[t]);
      }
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
