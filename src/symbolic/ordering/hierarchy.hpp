// Ever coarser versions of a graph, and the multilevel search for a separator in them.
#pragma once

#include <vector>

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {

// A vertex here stands for a group of vertices of the level before, and weighs what they do. Groups
// with an edge between them are adjacent, so a separator here is one there too.
struct Level {
  PooledArray<Index> group;  // of each vertex of the level before
  Subgraph graph;
};

using Hierarchy = std::vector<Level>;  // the coarsest last

// Coarsening stops at about this many vertices.
inline constexpr Index coarsest_size = 60;

Hierarchy coarsen(const Subgraph& graph, std::uint64_t seed);

// The hierarchy of `part`, which is the graph among the vertices `kept` of the one that `whole`
// coarsens. It costs a fraction of coarsening anew, and may keep a few edges that are gone.
Hierarchy restrict_to(const Hierarchy& whole, const Subgraph& part, const PooledArray<Index>& kept);

// Grows `tries` separators in the coarsest graph, and refines them level by level, dropping the
// worse ones on the way.
Separator multilevel_separator(const Subgraph& graph, const Hierarchy& hierarchy, int tries,
                               Index patience, std::uint64_t seed);

}  // namespace frond::detail
