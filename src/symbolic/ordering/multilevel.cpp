// The multilevel search for a vertex separator (Hendrickson and Rothberg, SIAM J. Sci. Comput. 20,
// 1998), run as a tournament: coarse graphs judge a separator poorly, but cheaply.
#include <algorithm>

#include "symbolic/ordering/hierarchy.hpp"

namespace frond::detail {
namespace {

// Grows the left side breadth first until it is as heavy as the right. The queue is the separator.
Separator grow(const Subgraph& graph, std::uint64_t seed) {
  const Index n = graph.n();
  Separator separator{PooledArray<Side>(n, right), {}, {0, graph.total_weight, 0}};
  SideWeights& weights = separator.weights;
  PooledArray<Index>& queue = separator.vertices;
  queue.reserve(n);
  const auto shift = [&](Index v, Side to) {
    weights[separator.sides[v]] -= graph.weights[v];
    weights[to] += graph.weights[v];
    separator.sides[v] = to;
    if (to == middle) queue.push_back(v);
  };
  auto start = static_cast<Index>(seed % n);
  std::size_t head = 0;
  for (; weights[left] < weights[right]; ++head) {
    if (head == queue.size()) {
      while (separator.sides[start] != right) start = (start + 1) % n;
      shift(start, middle);
    }
    shift(queue[head], left);
    for (const Index u : graph.neighbours(queue[head])) {
      if (separator.sides[u] == right) shift(u, middle);
    }
  }
  queue.erase(queue.begin(), queue.begin() + head);
  return separator;
}

// Keeps the best `count`. Those of equal weights are taken to be the same separator.
void keep_best(std::vector<Separator>& field, std::size_t count) {
  std::stable_sort(field.begin(), field.end(),
                   [](const Separator& a, const Separator& b) { return a.cost() < b.cost(); });
  const auto same = [](const Separator& a, const Separator& b) { return a.cost() == b.cost(); };
  field.erase(std::unique(field.begin(), field.end(), same), field.end());
  field.resize(std::min(field.size(), count));
}

}  // namespace

Separator multilevel_separator(const Subgraph& graph, const Hierarchy& hierarchy, int tries,
                               Index patience, std::uint64_t seed) {
  std::vector<Separator> field(tries);
  for (auto level = std::ssize(hierarchy); level >= 0; --level) {
    const Subgraph& current = level == 0 ? graph : hierarchy[level - 1].graph;
    const auto advance = [&](Offset k) {
      Separator& separator = field[k];
      if (level == std::ssize(hierarchy)) {
        separator = grow(current, scramble(seed + k));
      } else {
        const Side* sides = separator.sides.data();
        const Index* group = hierarchy[level].group.data();
        separator = make_separator(current.n(), separator.weights,
                                   [=](Index v) { return sides[group[v]]; });
      }
      refine_by_moves(current, separator, std::min<Index>(patience, separator.vertices.size() + 4));
    };
    each_of(std::ssize(field), graph.is_large(), advance);
    keep_best(field, std::max(1, tries /= 2));
  }
  return std::move(field.front());
}

}  // namespace frond::detail
