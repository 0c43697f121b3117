// What both the host and a GPU know of landmarks: where their levels serve, and how to choose them.
#pragma once

#include <span>

#include "symbolic/graph.hpp"

namespace frond::detail {

// Landmarks are chosen in the finest level of a hierarchy that is no larger than this.
inline constexpr Index most_landmark_candidates = 2048;

// The vertices that are visited to judge the levels, and the share that may be dead ends: none on
// lattices, 4% on refined triangles, and from 7% up on meshes of random points.
namespace smooth {
inline constexpr int sample_balls = 5;
inline constexpr Index sample_size = 2048;
inline constexpr double most_dead_ends = 0.05;
}  // namespace smooth

// So many vertices that lie far apart in the component of `start`, each the one of least `degrees`
// in its surroundings. None if the component is so long and thin that one thread block would take
// long to search the finer graph.
Array<Index> find_corners(const Graph& graph, Index start, std::span<const Index> degrees,
                          int count);

}  // namespace frond::detail
