// Finds the separator of fewest vertices in a band around a given one (Ashcraft and Liu, SIAM J.
// Matrix Anal. Appl. 19, 1998; Sanders and Schulz, SEA 2016).
//
// By Menger's theorem it has one vertex on each of a largest set of disjoint paths across the band.
// Those paths are a bipartite matching: each vertex has a tail and a head, and a tail is matched to
// the head of the next vertex on its path, or to its own if it is on none. Vertices on the band's
// left rim have no head, and those on its right rim no tail. The matching is grown by push and
// relabel (Kaya, Langguth, Manne and Ucar, Comput. Oper. Res. 40, 2013).
#include <algorithm>

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {
namespace {

constexpr Index unreached = std::numeric_limits<Index>::max();
constexpr Index absent = -2;  // the mate of a head or a tail that does not exist

struct Band {
  Array<Index> vertices;
  Subgraph graph;
  // `mate[left]` is indexed by tail and `mate[right]` by head.
  std::array<Array<Index>, 2> mate;
};

// Adds the vertices of one side, layer by layer, up to a weight of `allowance`.
void widen(const Subgraph& graph, const Separator& separator, Side side, int depth, Index allowance,
           Array<Index>& vertices, Array<Index>& place) {
  std::size_t begin = 0;
  std::size_t end = separator.vertices.size();
  for (int layer = 0; layer < depth; ++layer) {
    const std::size_t next_layer = vertices.size();
    for (std::size_t k = begin; k < end; ++k) {
      for (const Index u : graph.neighbours(vertices[k])) {
        if ((place[u] != none) | (separator.sides[u] != side)) continue;
        allowance -= graph.weights[u];
        if (allowance < 0) return;
        place[u] = static_cast<Index>(vertices.size());
        vertices.push_back(u);
      }
    }
    begin = next_layer;
    end = vertices.size();
  }
}

Band make_band(const Subgraph& graph, const Separator& separator, int depth) {
  Band band;
  band.vertices = separator.vertices;
  Array<Index> place = places_in(band.vertices, graph.n());
  for (const Side side : {left, right}) {
    const auto allowance = static_cast<Index>(0.4 * separator.weights[side]);
    widen(graph, separator, side, depth, allowance, band.vertices, place);
  }
  band.graph = induce(graph, graph.weights, band.vertices, place);
  const Index n = band.graph.n();
  band.mate = {Array<Index>(n), Array<Index>(n)};
  for_each_index(n, [&](Index k) {
    std::array<bool, 3> on_rim{};
    const auto neighbours = graph.neighbours(band.vertices[k]);
    if (neighbours.size() != band.graph.neighbours(k).size()) {
      for (const Index u : neighbours) on_rim[separator.sides[u]] |= place[u] == none;
    }
    for (const Side side : {left, right}) {
      band.mate[side][k] = on_rim[opposite(side)] ? absent : on_rim[side] ? none : k;
    }
  });
  return band;
}

// The length of the shortest alternating path from each end of the kind `side` to a free one.
void measure_distances(const Band& band, Side side, Array<Index>& distance, Array<Index>& queue) {
  const Index n = band.graph.n();
  const Index* across = band.mate[opposite(side)].data();
  Index size = 0;
  for (Index v = 0; v < n; ++v) {
    const bool free = band.mate[side][v] == none;
    distance[v] = free ? 0 : unreached;
    queue[size] = v;
    size += free ? 1 : 0;
  }
  Array<std::uint8_t> open(n);
  for (Index v = 0; v < n; ++v) open[v] = across[v] >= 0 ? 1 : 0;
  for (Index head = 0; head < size; ++head) {
    const Index v = queue[head];
    const Index first_new = size;
    const auto visit = [&](Index u) {
      queue[size] = u;
      size += std::exchange(open[u], 0);
    };
    visit(v);
    for (const Index u : band.graph.neighbours(v)) visit(u);
    for (Index k = first_new; k < size; ++k) {
      queue[k] = across[queue[k]];
      distance[queue[k]] = distance[v] + 1;
    }
  }
}

// Matches `tail` to the head nearest to a free one. Returns the tail that it displaced, or `none`.
Index push(Band& band, Index tail, Array<Index>& distance) {
  const auto key = [&](Index head) { return (Offset{distance[head]} << 32) | head; };
  Offset best = key(tail);
  Offset second = Offset{unreached} << 32;
  for (const Index u : band.graph.neighbours(tail)) {
    second = std::min(second, std::max(best, key(u)));
    best = std::min(best, key(u));
  }
  if (best >> 32 == unreached) return none;
  const auto head = static_cast<Index>(best & unreached);
  const auto next_best = static_cast<Index>(second >> 32);
  distance[head] = next_best >= band.graph.n() ? unreached : next_best + 1;
  const Index displaced = std::exchange(band.mate[right][head], tail);
  band.mate[left][tail] = head;
  if (displaced != none) band.mate[left][displaced] = none;
  return displaced;
}

void maximize_matching(Band& band, Array<Index>& distance, Array<Index>& queue) {
  const Index n = band.graph.n();
  Array<Index> active = select(n, [&](Index v) { return band.mate[left][v] == none; });
  while (!active.empty()) {
    measure_distances(band, right, distance, queue);
    for (Offset pushes = 0; !active.empty() && pushes <= 0.5 * n;) {
      pushes += std::ssize(active);
      for (Index& tail : active) tail = push(band, tail, distance);
      std::erase(active, none);
    }
  }
}

// Koenig's construction of the smallest separator that is nearest to the rim on `side`.
Array<Side> nearest_cut(const Band& band, Side side, Array<Index>& distance, Array<Index>& queue) {
  measure_distances(band, side, distance, queue);
  Array<Side> sides(band.graph.n());
  for (Index v = 0; v < band.graph.n(); ++v) {
    const Index mate = band.mate[opposite(side)][v];
    const bool covered = mate == absent || (mate != none && distance[mate] != unreached);
    sides[v] = distance[v] != unreached ? side : covered ? middle : opposite(side);
  }
  return sides;
}

}  // namespace

bool refine_by_flow(const Subgraph& graph, Separator& separator, int depth) {
  Band band = make_band(graph, separator, depth);
  const Index n = band.graph.n();
  Array<Index> distance(n);
  Array<Index> queue(n + 1);
  maximize_matching(band, distance, queue);

  bool improved = false;
  for (const Side side : {left, right}) {
    const Array<Side> sides = nearest_cut(band, side, distance, queue);
    SideWeights weights = separator.weights;
    for (Index k = 0; k < n; ++k) {
      weights[separator.sides[band.vertices[k]]] -= band.graph.weights[k];
      weights[sides[k]] += band.graph.weights[k];
    }
    if (separator_cost(weights) >= separator.cost()) continue;
    improved = true;
    separator.weights = weights;
    separator.vertices.clear();
    for (Index k = 0; k < n; ++k) {
      separator.sides[band.vertices[k]] = sides[k];
      if (sides[k] == middle) separator.vertices.push_back(band.vertices[k]);
    }
  }
  return improved;
}

}  // namespace frond::detail
