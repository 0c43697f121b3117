// Between the rows (half 0) or the columns of a factored front and their positions in the plan.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {

FROND_INLINE Index position_at(const DeviceTree& tree, const Front& front, int half, Index i) {
  return i < front.summed ? numbers_of(front, half)[i]
                          : tree.boundary[front.boundary_offset + i - front.summed];
}

// Where ascending `values` hold `wanted`, or `none`.
FROND_INLINE Index find_in(const Index* values, Index count, Index wanted) {
  const Index k = count_below(values, count, wanted);
  return k < count && values[k] == wanted ? k : none;
}

// Where the front has a position, looking from its row `start` on, or `none`. That is quick only in
// the boundary.
FROND_INLINE Index index_of(const DeviceTree& tree, const Front& front, int half, Index position,
                            Index start) {
  if (position >= front.first + front.own) {
    const Index k = find_in(tree.boundary + front.boundary_offset, front.boundary, position);
    return k == none ? none : front.summed + k;
  }
  for (Index i = start; i < front.summed; ++i) {
    if (numbers_of(front, half)[i] == position) return i;
  }
  return none;
}

}  // namespace frond::detail::gpu
