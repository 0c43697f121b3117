#include "symbolic/ordering/reduction.hpp"

#include <algorithm>
#include <cmath>

#include "symbolic/ordering/subgraph.hpp"

namespace frond::detail {
namespace {

// A vertex is dense if its degree passes both of these multiples, of the mean degree and of the
// root of n. No mesh has one, and a net that spans a circuit would hide all its separators.
constexpr double dense_over_mean = 10;
constexpr double dense_over_root = 2;
// A core does so many flops in the time that the quickest ordering spends on an edge.
constexpr double flops_per_edge = 30;

Index degree(const Graph& graph, Index v) {
  return graph.offsets[v + 1] - graph.offsets[v];
}

// Indistinguishable vertices are adjacent and have the same closed neighbourhood, so the same hash
// of it. Equal hashes are taken on trust: a collision can cost fill, but never validity.
// Returns the first vertex of each class, or `none` for those that take no part. `alone` says of
// each vertex whether it is certain to have no twin.
template <class Test>
PooledArray<Index> find_leaders(const Graph& graph, const Test& takes_part,
                                PooledArray<std::uint8_t>& alone) {
  const Index n = graph.n();
  const auto spread = [](Index v) {
    const std::uint64_t x = (static_cast<std::uint64_t>(v) + 1) * 0x9e3779b97f4a7c15;
    return x * (x >> 32);
  };
  PooledArray<std::uint32_t> hash(n);
  for_each_index(n, list_grain(graph), [&](Index v) {
    std::uint64_t sum = spread(v);
    for (const Index u : graph.neighbours(v)) sum += spread(u);
    hash[v] = static_cast<std::uint32_t>(sum >> 32);
  });
  PooledArray<Index> least(n);
  for_each_index(n, list_grain(graph), [&](Index v) {
    constexpr std::uint32_t no_twin = ~0U;
    std::uint32_t twin = no_twin;
    const std::uint32_t own = hash[v];
    for (const std::uint32_t u : graph.neighbours(v)) {
      twin = std::min(twin, u | -static_cast<std::uint32_t>(hash[u] != own));
    }
    alone[v] = twin == no_twin ? 1 : 0;
    least[v] = takes_part(v) ? static_cast<Index>(std::min<std::uint32_t>(twin, v)) : none;
  });
  PooledArray<Index> leader(n);
  for_each_index(n, [&](Index v) {
    leader[v] = least[v] == none || least[least[v]] == least[v] ? least[v] : v;
  });
  return leader;
}

}  // namespace

double dense_degree(Index n, Index edges) {
  return std::max(dense_over_mean * edges / std::max(n, 1), dense_over_root * std::sqrt(n));
}

Reduction reduce(const Graph& graph, DenseVertices dense_vertices) {
  const Index n = graph.n();
  const double limit = dense_degree(n, graph.offsets.back());
  const Offset dense = dense_vertices == DenseVertices::last ? static_cast<Offset>(limit) : n;

  Reduction reduction;
  reduction.first = select(n, [&](Index v) { return degree(graph, v) <= 1; });
  reduction.last = select(n, [&](Index v) { return degree(graph, v) > dense; });
  std::stable_sort(reduction.last.begin(), reduction.last.end(),
                   [&](Index a, Index b) { return degree(graph, a) < degree(graph, b); });
  PooledArray<std::uint8_t> alone(n);
  const PooledArray<Index> leader = find_leaders(
      graph, [&](Index v) { return degree(graph, v) > 1 && degree(graph, v) <= dense; }, alone);
  reduction.kept = select(n, [&](Index v) { return leader[v] == v; });

  const bool merged = reduction.first.size() + reduction.kept.size() + reduction.last.size() < n;
  const auto weight = [&](Index v) { return graph.weights.empty() ? 1 : graph.weights[v]; };
  reduction.weights.resize(n);
  if (merged) reduction.next.resize(n);
  for_each_index(n, list_grain(graph), [&](Index v) {
    Index sum = leader[v] == v ? weight(v) : 0;
    if (merged && leader[v] == v) {
      Index last = v;
      for (const Index u : alone[v] != 0 ? std::span<const Index>() : graph.neighbours(v)) {
        if (leader[u] != v) continue;
        sum += weight(u);
        last = reduction.next[last] = u;
      }
      reduction.next[last] = none;
    }
    reduction.weights[v] = sum;
  });
  return reduction;
}

double dense_block_flops(const Graph& graph, const Reduction& reduction) {
  double rows = 0;
  for (const Index v : reduction.last) rows += graph.weights.empty() ? 1 : graph.weights[v];
  return rows * rows * rows / 3;
}

bool has_costly_dense_block(const Graph& graph, const Reduction& reduction) {
  return dense_block_flops(graph, reduction) > flops_per_edge * graph.offsets.back();
}

Array<Index> expand(const Graph& graph, const Reduction& reduction,
                    const PooledArray<Index>& kept_order) {
  const auto count = static_cast<Index>(kept_order.size());
  const auto for_each_member = [&](Index v, const auto& visit) {
    for (; v != none; v = reduction.next.empty() ? none : reduction.next[v]) visit(v);
  };
  const std::vector<Index> offsets = chunk_offsets(count, [&](Index k) {
    Index members = 0;
    for_each_member(kept_order[k], [&](Index /*member*/) { ++members; });
    return members;
  });

  Array<Index> order(graph.n());
  const auto first_count = static_cast<Index>(reduction.first.size());
  for_each_index(first_count, [&](Index k) { order[k] = reduction.first[k]; });
  parallel_for(count, vertex_grain, [&](Index begin, Index end) {
    Index next = first_count + offsets[begin / vertex_grain];
    for (Index k = begin; k < end; ++k) {
      for_each_member(kept_order[k], [&](Index member) { order[next++] = member; });
    }
  });
  std::copy_backward(reduction.last.begin(), reduction.last.end(), order.end());
  return order;
}

}  // namespace frond::detail
