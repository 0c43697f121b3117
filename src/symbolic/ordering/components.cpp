// Connected components by concurrent union-find (Jayanti and Tarjan, Distrib. Comput. 34, 2021).
// The larger root always joins the smaller, so each component's root is its least vertex whatever
// the threads' timing.
#include "symbolic/ordering/components.hpp"

#include <algorithm>

namespace frond::detail {
namespace {

PooledArray<Index> find_roots(const Subgraph& graph) {
  const Index n = graph.n();
  PooledArray<Index> parent(n);
  for_each_index(n, list_grain(graph), [&](Index v) {
    Index least = v;
    for (const Index u : graph.neighbours(v)) least = std::min(least, u);
    parent[v] = least;
  });
  const auto link = [&](Index v) { return std::atomic_ref(parent[v]); };
  const auto find = [&](Index v) {
    while (true) {
      const Index above = link(v).load(std::memory_order_relaxed);
      const Index next = link(above).load(std::memory_order_relaxed);
      if (next == above) return above;
      link(v).store(next, std::memory_order_relaxed);
      v = next;
    }
  };
  for_each_index(n, list_grain(graph), [&](Index v) {
    Index own = find(v);
    for (const Index u : graph.neighbours(v)) {
      if (u > v) continue;
      for (Index other = find(u); other != own; other = find(other), own = find(own)) {
        Index larger = std::max(own, other);
        link(larger).compare_exchange_strong(larger, std::min(own, other));
      }
    }
  });
  PooledArray<Index> root(n);
  for_each_index(n, [&](Index v) { root[v] = find(v); });
  return root;
}

}  // namespace

Components::Components(const Subgraph& graph)
    : root_(find_roots(graph)), roots_(select(graph.n(), [&](Index v) { return root_[v] == v; })) {}

Separator Components::heaviest(const Subgraph& graph) const {
  const PooledArray<Index> weight = sum_by_group(graph.weights, root_, graph.n());
  const Index root = *std::ranges::max_element(roots_, {}, [&](Index r) { return weight[r]; });
  return make_separator(graph.n(), {weight[root], graph.total_weight - weight[root], 0},
                        [&](Index v) { return root_[v] == root ? left : right; });
}

Components::Lists Components::lists() const {
  const auto n = static_cast<Index>(root_.size());
  Lists lists{PooledArray<Index>(n), PooledArray<Index>(count() + 1), PooledArray<Index>(n)};
  PooledArray<Index> by_root = filled_buffer(n, 0);  // the sizes, and then the offsets
  for (Index v = 0; v < n; ++v) lists.place[v] = by_root[root_[v]]++;
  lists.offsets[0] = 0;
  for (Index c = 0; c < count(); ++c) {
    lists.offsets[c + 1] = lists.offsets[c] + std::exchange(by_root[roots_[c]], lists.offsets[c]);
  }
  for_each_index(n, [&](Index v) { lists.vertices[by_root[root_[v]] + lists.place[v]] = v; });
  return lists;
}

}  // namespace frond::detail
