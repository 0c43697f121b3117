// The core of a graph: what is left when the vertices that are cheap to eliminate are gone.
//
// Networks, and bipartite graphs such as those of bundle adjustment, consist mostly of such
// vertices. They would take most of a dissection's time, and mislead its search for separators.
#pragma once

#include <functional>

#include "symbolic/ordering/reduction.hpp"

namespace frond::detail {

// Which vertices are cheap: see core.cpp.
namespace cheap {
// Over 15 networks and irregular meshes, a limit of 0.5 cost 7% more flops, and 1.5 cost 5% more.
inline constexpr float most_growth = 1.01F;
// An elimination takes the square of this many steps at most.
inline constexpr Index most_neighbours = 64;
// A longer list is taken to share nothing with its neighbour's. Twice as long gained no flops.
inline constexpr Index longest_compared = 16;
// With this share of cheap vertices, the rounds take about the time that they save a dissection.
inline constexpr double least_share = 0.3;
}  // namespace cheap

using Orderer = std::function<Array<Index>(const Graph&, const Reduction&)>;

// Whether a sample finds enough cheap vertices to be worth eliminating. A mesh has few, and
// a core counts as having none.
bool has_cheap_vertices(const Graph& graph, const Reduction& reduction);

// Eliminates the cheap vertices, and lets `orderer` order the core, which has their fill. Without
// enough of them it is given the graph itself.
Array<Index> order_through_core(const Graph& graph, const Reduction& reduction,
                                const Orderer& orderer);

}  // namespace frond::detail
