#include "symbolic/ordering/subgraph.hpp"

namespace frond::detail {

PooledArray<Index> places_in(const PooledArray<Index>& kept, Index n) {
  PooledArray<Index> place = filled_buffer(n, none);
  for_each_index(static_cast<Index>(kept.size()), [&](Index k) { place[kept[k]] = k; });
  return place;
}

PooledArray<Index> sum_by_group(const PooledArray<Index>& weights, const PooledArray<Index>& group,
                                Index count) {
  const auto n = static_cast<Index>(group.size());
  PooledArray<Index> sums = filled_buffer(count, 0);
  // An atomic sum costs several plain ones, so it pays only when many threads share the work.
  if (n < 16 * vertex_grain || thread_count() < 4) {
    for (Index v = 0; v < n; ++v) sums[group[v]] += weights[v];
    return sums;
  }
  parallel_for(n, vertex_grain, [&](Index v, Index end) {
    while (v < end) {
      const Index current = group[v];
      Index run = 0;
      for (; v < end && group[v] == current; ++v) run += weights[v];
      std::atomic_ref(sums[current]).fetch_add(run, std::memory_order_relaxed);
    }
  });
  return sums;
}

}  // namespace frond::detail
