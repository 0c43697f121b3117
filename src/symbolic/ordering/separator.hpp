// Vertex separators, and the ways to find and to improve one.
#pragma once

#include <array>
#include <cstdint>

#include "symbolic/ordering/sides.hpp"
#include "symbolic/ordering/subgraph.hpp"

namespace frond::detail {

struct Separator {
  PooledArray<Side> sides;
  PooledArray<Index> vertices;  // those in the middle
  SideWeights weights{};

  [[nodiscard]] double cost() const { return separator_cost(weights); }
};

// The separator with vertex v on `side_of(v)`, whose sides are known to have these weights.
template <class SideOf>
Separator make_separator(Index n, const SideWeights& weights, const SideOf& side_of) {
  Separator separator{PooledArray<Side>(n), {}, weights};
  Side* sides = separator.sides.data();
  for_each_index(n, [&, sides](Index v) { sides[v] = side_of(v); });
  separator.vertices = select(n, [sides](Index v) { return sides[v] == middle; });
  return separator;
}

struct Halves {
  std::array<PooledArray<Index>, 2> kept;  // the vertices of each side, ascending
  PooledArray<Index> place;                // of each vertex on its side; `none` in the middle
};

Halves split(const PooledArray<Side>& sides);

// Moves single vertices, giving up a pass after `patience` moves that found nothing better.
void refine_by_moves(const Subgraph& graph, Separator& separator, Index patience);

// For a vertex, the sides that it must not be parted from but by joining the separator: a bit each.
using Rims = std::uint8_t;
constexpr Rims rim(Side side) {
  return 1 << side;
}

// The separator of fewest vertices between the two rims that leaves the least on the side `near`.
PooledArray<Side> smallest_cut(const Subgraph& graph, const PooledArray<Rims>& rims, Side near);

// Looks for the smallest separator near this one. Returns whether it was better.
bool refine_by_flow(const Subgraph& graph, Separator& separator, std::uint64_t seed);

}  // namespace frond::detail
