// Separators from level structures (George and Liu, SIAM J. Numer. Anal. 15, 1978).
//
// The vertices at one distance from a landmark separate the nearer from the farther, in the graph
// and in every subgraph. So distances are measured once, from a few outlying vertices, and serve
// all the way down as coordinates. On meshes with short stencils these separators run obliquely,
// where they are thinnest and where local refinement seldom finds them.
#pragma once

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {

inline constexpr int most_landmarks = 8;  // so that a vertex's distances fill one vector register

using Distances = std::array<std::uint16_t, most_landmarks>;

struct Search {
  Array<Index> order;     // of the visits
  Array<Index> distance;  // of each vertex
};

// Of a connected graph.
Search breadth_first(const Subgraph& graph, Index root);

// The distances of each vertex of a connected graph, given its distance from any one vertex. Empty
// if the graph is too long for them to fit.
Array<Distances> measure_from_landmarks(const Subgraph& graph, const Array<Index>& distance);

// The cheapest level of any landmark. Its cost is infinite if none has vertices on both sides.
Separator level_separator(const Subgraph& graph, const Array<Distances>& distances);

}  // namespace frond::detail
