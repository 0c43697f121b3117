// Connected components by concurrent union-find (Jayanti and Tarjan, Distrib. Comput. 34, 2021).
// The larger root always joins the smaller, so each component's root is its least vertex whatever
// the threads' timing.
#include <algorithm>

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {
namespace {

Array<Index> find_roots(const Subgraph& graph) {
  const Index n = graph.n();
  Array<Index> parent(n);
  for_each_index(n, [&](Index v) {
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
  for_each_index(n, [&](Index v) {
    Index own = find(v);
    for (const Index u : graph.neighbours(v)) {
      if (u > v) continue;
      for (Index other = find(u); other != own; other = find(other), own = find(own)) {
        Index larger = std::max(own, other);
        link(larger).compare_exchange_strong(larger, std::min(own, other));
      }
    }
  });
  Array<Index> root(n);
  for_each_index(n, [&](Index v) { root[v] = find(v); });
  return root;
}

}  // namespace

Separator separate_components(const Subgraph& graph) {
  const Index n = graph.n();
  const Array<Index> root = find_roots(graph);
  const Array<Index> roots = select(n, [&](Index v) { return root[v] == v; });
  if (roots.size() == 1) return {};

  // Components go left, in order, up to half of the weight. One that outweighs the rest goes alone.
  const Array<Index> weight = sum_by_group(graph.weights, root, n);
  const Index half = graph.total_weight / 2;
  Index begin = *std::max_element(roots.begin(), roots.end(),
                                  [&](Index a, Index b) { return weight[a] < weight[b]; });
  Index end = begin + 1;
  Index taken = weight[begin];
  if (taken < half) {
    begin = taken = 0;
    for (auto next = roots.begin(); taken + weight[*next] <= half; ++next) {
      taken += weight[*next];
      end = *next + 1;
    }
  }
  return make_separator(n, {taken, graph.total_weight - taken, 0},
                        [&](Index v) { return root[v] >= begin && root[v] < end ? left : right; });
}

}  // namespace frond::detail
