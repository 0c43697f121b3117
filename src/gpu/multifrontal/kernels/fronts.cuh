// How a thread block finds its task, and views the panels and the contribution of a front.
#pragma once

#include "gpu/multifrontal/kernels/kernels.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

// Telling the compiler that an address is global lets it move loads past stores to shared memory.
template <class S>
FROND_INLINE S* pointer(Address address) {
  auto* place = reinterpret_cast<S*>(address);
  __builtin_assume(__isGlobal(place));
  return place;
}

// The task that this thread block belongs to, by a search in which each lane makes one probe.
template <class Task>
FROND_INLINE Task& find_task(const TaskList<Task>& list) {
  Index low = 0;
  for (Index count = list.count; count > 1;) {
    const Index step = divide_up(count, warp_size);
    const Index probe = lane_id() * step;
    const bool reached = probe < count && list.tasks[low + probe].first_tile <= Index(blockIdx.x);
    const Index skipped = (__popc(__ballot_sync(all_lanes, reached)) - 1) * step;
    low += skipped;
    count = min(step, count - skipped);
  }
  return list.tasks[low];
}

template <class Task>
FROND_INLINE Index tile_within(const Task& task) {
  return Index(blockIdx.x) - task.first_tile;
}

struct Corner {
  Index row;
  Index column;
};

// Where a tile starts in a lower trapezoid of `rows`, with the tiles counted down each column.
FROND_INLINE Corner trapezoid_corner(Index tile, Index rows) {
  Index column = 0;
  for (Index height = divide_up(rows, tile_size); tile >= height; --height, ++column)
    tile -= height;
  return {(column + tile) * tile_size, column * tile_size};
}

template <class S, class I = Offset>
struct Dense {
  S* data;
  I stride;

  FROND_INLINE S& operator()(Index i, Index j) const { return data[i + j * stride]; }
  FROND_INLINE Dense from(Index i, Index j) const { return {&(*this)(i, j), stride}; }
};

// Half 0 is the front's lower panel, and half 1 its upper.
template <class S>
FROND_INLINE Dense<S> panel_of(const Front& front, int half) {
  return {pointer<S>(half == 0 ? front.lower : front.upper), front.stride};
}

FROND_INLINE Index* numbers_of(const Front& front, int half) {
  return pointer<Index>(half == 0 ? front.rows : front.columns);
}

template <class S>
class Contribution {
 public:
  FROND_INLINE Contribution(const Front& front, int half)
      : layout_(front.boundary), data_(pointer<S>(front.contribution) + half * layout_.size()) {}
  FROND_INLINE S& operator()(Index i, Index j) const { return data_[layout_.column(j) + i]; }
  // Good as far as the end of j's block column.
  FROND_INLINE Dense<S> from(Index i, Index j) const { return {&(*this)(i, j), layout_.stride(j)}; }

 private:
  ContributionLayout layout_;
  S* data_;
};

}  // namespace frond::detail::gpu
