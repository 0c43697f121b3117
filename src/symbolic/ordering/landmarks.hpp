// Separators from level structures (George and Liu, SIAM J. Numer. Anal. 15, 1978).
//
// The vertices at one distance from a landmark separate the nearer from the farther, in the graph
// and in every subgraph. So distances are measured once, from a few outlying vertices, and serve
// all the way down as coordinates. On meshes with short stencils these separators run obliquely,
// where they are thinnest and where local refinement seldom finds them.
#pragma once

#include "symbolic/ordering/hierarchy.hpp"

namespace frond::detail {

inline constexpr int most_landmarks = 4;  // a box has as many diagonals

using Distances = std::array<std::uint16_t, most_landmarks>;

// Whether, in a sample, nearly every vertex of a level has a neighbour in the next. Where many have
// none, levels are ragged and make poor separators.
bool has_smooth_levels(const Subgraph& graph);

// Vertices of a connected graph that lie far apart: corners, ends and tips.
std::vector<Index> choose_landmarks(const Subgraph& graph, const Hierarchy& hierarchy);

// The distances of each vertex of a connected graph. Empty if it is too long for them to fit.
PooledArray<Distances> measure_distances(const Subgraph& graph,
                                         const std::vector<Index>& landmarks);

// The cheapest level of any landmark. Its cost is infinite if none has vertices on both sides.
Separator level_separator(const Subgraph& graph, const PooledArray<Distances>& distances);

}  // namespace frond::detail
