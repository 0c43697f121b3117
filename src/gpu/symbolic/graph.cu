#include "gpu/symbolic/graph.cuh"

#include <frond/error.hpp>

#include <limits>

namespace frond::detail::gpu {
namespace {

// The first of each run of equal keys that is no loop.
Buffer<Index> distinct_edges(const DeviceMachine& machine, const Buffer<Key>& keys, PairKeys pair) {
  return machine.select(length(keys), [pair, sorted = keys.data()] FROND_STEP(Index k) {
    return pair.high(sorted[k]) != pair.low(sorted[k]) && (k == 0 || sorted[k] != sorted[k - 1]);
  });
}

DeviceGraph assembled(const DeviceMachine& machine, const Buffer<Key>& keys, PairKeys pair,
                      const Buffer<Index>& edges, Buffer<Index> weights) {
  DeviceGraph graph{{}, machine.array<Index>(edges.size()), {}, std::move(weights)};
  graph.to = table<Index>(machine, length(edges),
                          [pair, sorted = keys.data(), at = edges.data(),
                           from = graph.from.data()] FROND_STEP(Index e) {
                            from[e] = pair.high(sorted[at[e]]);
                            return pair.low(sorted[at[e]]);
                          });
  graph.offsets = starts_of(machine, graph.from, graph.n());
  return graph;
}

}  // namespace

Graph download(const DeviceMachine& machine, const DeviceGraph& graph) {
  Executor& device = *machine.executor;
  return {download(device, graph.offsets), download(device, graph.to),
          download(device, graph.weights)};
}

DeviceGraph pattern_graph(const DeviceMachine& machine, const DevicePattern& pattern,
                          const Index* column_of_row) {
  const RowsView a = pattern.by_row;
  Buffer<Index> weights = filled_with<Index>(machine, a.n, 1);
  if (pattern.symmetric() && column_of_row == nullptr) {
    Buffer<Index> offsets = offsets_of(machine, a.n, [a] FROND_STEP(Index i) {
      return a.length(i) - (find_in(a.offsets, a.columns, i, i) == none ? 0 : 1);
    });
    const Index* starts = offsets.data();
    Buffer<Index> from = rows_of_entries(machine, starts, a.n, machine.read(offsets, a.n));
    Buffer<Index> to =
        table<Index>(machine, length(from), [=, rows = from.data()] FROND_STEP(Index e) {
          const Index i = rows[e];
          const Index* column = a.columns + a.offsets[i] + (e - starts[i]);
          return *column < i ? *column : column[a.length(i) - (starts[i + 1] - starts[i])];
        });
    return {std::move(offsets), std::move(from), std::move(to), std::move(weights)};
  }
  if (a.nnz > std::numeric_limits<Index>::max() / 2)
    throw Error(ErrorCode::out_of_memory, "the graph is too large for the device");
  const PairKeys pair{bits_for(a.n)};
  Buffer<Key> keys = machine.array<Key>(2 * a.nnz);
  machine.each(a.nnz, [=, to = keys.data()] FROND_STEP(Index k) {
    const Index row = row_of(a.offsets, a.n, k);
    const Index i = column_of_row ? column_of_row[row] : row;
    to[k] = pair(i, a.columns[k]);
    to[a.nnz + k] = pair(a.columns[k], i);
  });
  return graph_of_pairs(machine, std::move(keys), std::move(weights));
}

DeviceGraph graph_of_pairs(const DeviceMachine& machine, Buffer<Key> keys, Buffer<Index> weights) {
  const PairKeys pair{bits_for(length(weights))};
  machine.sort(keys, 2 * pair.low_bits);
  return assembled(machine, keys, pair, distinct_edges(machine, keys, pair), std::move(weights));
}

DeviceGraph induced(const DeviceMachine& machine, GraphView g, const Buffer<Index>& kept) {
  const Index n = length(kept);
  const Buffer<Index> places = places_in(machine, kept, g.n);
  const Index* place = places.data();
  const Buffer<Index> edges_before = offsets_of(machine, g.edges, [=] FROND_STEP(Index e) {
    return place[g.from[e]] != none && place[g.to[e]] != none ? 1 : 0;
  });
  const Index* before = edges_before.data();
  DeviceGraph part;
  part.offsets = offsets_of(machine, n, [=, old = kept.data()] FROND_STEP(Index v) {
    return before[g.offsets[old[v] + 1]] - before[g.offsets[old[v]]];
  });
  part.weights = gathered(machine, g.weights, kept);
  const Index edges = machine.read(edges_before, g.edges);
  part.from = machine.array<Index>(edges);
  part.to = machine.array<Index>(edges);
  machine.each(g.edges, [=, starts = part.offsets.data(), from = part.from.data(),
                         to = part.to.data()] FROND_STEP(Index e) {
    if (before[e] == before[e + 1]) return;
    const Index v = place[g.from[e]];
    const Index at = starts[v] + (before[e] - before[g.offsets[g.from[e]]]);
    from[at] = v;
    to[at] = place[g.to[e]];
  });
  return part;
}

DeviceGraph contracted(const DeviceMachine& machine, GraphView g, const Buffer<Index>& group,
                       Index count, const float* edge_weights, Buffer<float>* sums) {
  const Index* group_of = group.data();
  Buffer<Index> weights = machine.zeros<Index>(count);
  machine.each(g.n, [=, to = weights.data()] FROND_STEP(Index v) {
    atomicAdd(to + group_of[v], g.weights[v]);
  });
  const PairKeys pair{bits_for(count)};
  Buffer<Index> items = machine.array<Index>(edge_weights != nullptr ? g.edges : 0);
  Buffer<Key> keys = table<Key>(machine, g.edges, [=, item = items.data()] FROND_STEP(Index e) {
    if (item) item[e] = e;
    return pair(group_of[g.from[e]], group_of[g.to[e]]);
  });
  if (edge_weights == nullptr) return graph_of_pairs(machine, std::move(keys), std::move(weights));

  machine.sort(keys, items, 2 * pair.low_bits);
  const Buffer<Index> edges = distinct_edges(machine, keys, pair);
  *sums = table<float>(
      machine, length(edges),
      [=, sorted = keys.data(), item = items.data(), at = edges.data()] FROND_STEP(Index e) {
        float sum = 0;
        for (Index k = at[e]; k < g.edges && sorted[k] == sorted[at[e]]; ++k)
          sum += edge_weights[item[k]];
        return sum;
      });
  return assembled(machine, keys, pair, edges, std::move(weights));
}

}  // namespace frond::detail::gpu
