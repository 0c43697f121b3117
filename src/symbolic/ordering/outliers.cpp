// Leja points: each has the greatest product of distances to those before it.
#include "symbolic/ordering/outliers.hpp"

#include <algorithm>

namespace frond::detail {
namespace {

// The square of a component's diameter may be so many times its size: 50 to 1 for a strip.
constexpr Offset most_elongation = 64;
// Coarse distances are rough, so a corner is sought this far around the farthest vertex.
constexpr Index reach = 2;

// Returns the vertices in the order of their distance from `root`.
Array<Index> visit_from(const Graph& graph, Index root, Array<Index>& distance) {
  distance.assign(graph.n(), none);
  distance[root] = 0;
  Array<Index> queue(1, root);
  for (std::size_t head = 0; head < queue.size(); ++head) {
    for (const Index u : graph.neighbours(queue[head])) {
      if (distance[u] != none) continue;
      distance[u] = distance[queue[head]] + 1;
      queue.push_back(u);
    }
  }
  return queue;
}

}  // namespace

Array<Index> find_corners(const Graph& graph, Index start, std::span<const Index> degrees,
                          int count) {
  Array<Index> distance;
  Array<Index> corners;
  Array<double> product(graph.n(), 1);
  for (Index next = visit_from(graph, start, distance).back(); std::ssize(corners) < count;) {
    const Array<Index> visits = visit_from(graph, next, distance);
    const Offset depth = distance[visits.back()];
    if (depth * depth > most_elongation * std::ssize(visits)) return {};
    const auto far = std::ranges::find_if(visits, [&](Index v) { return distance[v] > reach; });
    corners.push_back(
        *std::ranges::min_element(visits.begin(), far, {}, [&](Index v) { return degrees[v]; }));
    for (const Index v : visits) product[v] *= distance[v];
    next = *std::ranges::max_element(visits, {}, [&](Index v) { return product[v]; });
  }
  return corners;
}

}  // namespace frond::detail
