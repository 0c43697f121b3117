// Graphs in device memory, and the ways to make one from another.
#pragma once

#include "gpu/symbolic/steps.cuh"
#include "symbolic/graph.hpp"

namespace frond::detail::gpu {

struct GraphView {
  Index n;
  Index edges;
  const Index* offsets;
  const Index* from;
  const Index* to;
  const Index* weights;

  [[nodiscard]] constexpr Index degree(Index v) const { return offsets[v + 1] - offsets[v]; }
};

// Each edge is listed from both ends, with no loops and no duplicates. They ascend by `from`, and
// then by `to`.
struct DeviceGraph {
  Buffer<Index> offsets;
  Buffer<Index> from;
  Buffer<Index> to;
  Buffer<Index> weights;  // how many unknowns each vertex stands for

  [[nodiscard]] Index n() const { return length(weights); }
  [[nodiscard]] GraphView view() const {
    return {n(), length(to), offsets.data(), from.data(), to.data(), weights.data()};
  }
};

// 32 random bits: the only source of chance, so there is no state to share.
constexpr std::uint32_t scrambled(std::uint32_t x) {
  x = (x + 1) * 0x9e3779b1U;
  x = (x ^ x >> 15) * 0x85ebca6bU;
  x = (x ^ x >> 13) * 0xc2b2ae35U;
  return x ^ x >> 16;
}

Graph download(const DeviceMachine& machine, const DeviceGraph& graph);

// As the host's `pattern_graph`. `column_of_row` is null if no row has moved. Throws
// `out_of_memory` if there could be 2^31 edges.
DeviceGraph pattern_graph(const DeviceMachine& machine, const DevicePattern& pattern,
                          const Index* column_of_row);

// From keys of `PairKeys{bits_for(n)}` in any order, which may repeat or be loops.
DeviceGraph graph_of_pairs(const DeviceMachine& machine, Buffer<Key> keys, Buffer<Index> weights);

// The graph among the vertices `kept`, numbered by their place there. Those that are adjacent must
// be listed in ascending order.
DeviceGraph induced(const DeviceMachine& machine, GraphView graph, const Buffer<Index>& kept);

// Merges each vertex into its `group`, of which there are `count`. Given `edge_weights`, it
// leaves those of the new edges in `sums`.
DeviceGraph contracted(const DeviceMachine& machine, GraphView graph, const Buffer<Index>& group,
                       Index count, const float* edge_weights = nullptr,
                       Buffer<float>* sums = nullptr);

}  // namespace frond::detail::gpu
