// Finding an entry of a sparse triangle, and handing out its rows in order.
#pragma once

#include "gpu/incomplete/kernels.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

inline constexpr int row_block_threads = row_block_warps * warp_size;

// The entry among these whose column is j, or `none`.
FROND_INLINE Index find_column(const Index* columns, Span entries, Index j) {
  const Index entry =
      entries.begin + count_below(columns + entries.begin, entries.end - entries.begin, j);
  return entry < entries.end && columns[entry] == j ? entry : none;
}

FROND_INLINE Span entries_of(SparseRows rows, Index i) {
  return {rows.offsets[i], rows.offsets[i + 1]};
}

FROND_INLINE Index find_entry(SparseRows rows, Index i, Index j) {
  return find_column(rows.columns, entries_of(rows, i), j);
}

// Calls `body(item)` with a whole warp, for its share of [0, count). The counter starts at -1.
template <class Body>
FROND_INLINE void for_each_in_order(unsigned* counter, Index count, const Body& body) {
  __shared__ unsigned tickets[2];
  if (thread_id() == 0) tickets[0] = atomicAdd(counter, 1U) + 1;
  for (int turn = 0;; turn ^= 1) {
    __syncthreads();
    const Offset first = Offset{tickets[turn]} * row_block_warps;
    if (first >= count) return;
    if (first + warp_id() < count) body(static_cast<Index>(first + warp_id()));
    // A ticket taken any sooner would keep its rows from blocks that are free.
    if (thread_id() == 0) tickets[turn ^ 1] = atomicAdd(counter, 1U) + 1;
  }
}

}  // namespace frond::detail::gpu
