// Fill-reducing orderings on a GPU. In each result, vertex `order[k]` is eliminated in step k.
#pragma once

#include <atomic>

#include "gpu/symbolic/graph.cuh"
#include "symbolic/ordering/ordering.hpp"

namespace frond::detail::gpu {

// What an ordering is asked for, and what it says of itself.
struct OrderingJob {
  const DeviceMachine& machine;
  const OrderingRequest& request;
  Progress& progress;
  double share;                        // by which it advances `progress` in all
  const std::atomic<bool>* abandoned;  // may be null; once it is set, the order comes out empty
  Ordering method = Ordering::nd;      // the one used

  [[nodiscard]] bool is_abandoned() const { return abandoned != nullptr && *abandoned; }
};

// ---- reduction.cu

// Merges indistinguishable vertices, eliminates cheap ones, sets dense ones aside, and dissects the
// rest. The host orders a rest that is small, or that has no thin separator.
Buffer<Index> order_graph(OrderingJob& job, const DeviceGraph& graph);

// ---- core.cu

struct Core {
  std::vector<Buffer<Index>> rounds = {};  // the vertices that were eliminated, in order
  Buffer<Index> names = {};                // of those of `graph`
  DeviceGraph graph = {};
};

// As symbolic/ordering/core.hpp. There are no rounds if few vertices are cheap.
Core find_core(const DeviceMachine& machine, const DeviceGraph& graph);

// ---- dissection.cu

// Empty if the top separator is thick.
Buffer<Index> order_by_dissection(OrderingJob& job, const DeviceGraph& graph);

// ---- leaves.cu

inline constexpr Index largest_leaf = 256;

// A leaf is the `extent[k]` steps from k on, where that is not zero. Orders each by minimum fill,
// given that its neighbours come later. The host takes those over `largest_leaf`.
void order_leaves(const DeviceMachine& machine, const DeviceGraph& graph,
                  const Buffer<Index>& extent, const Buffer<Index>& order);

}  // namespace frond::detail::gpu
