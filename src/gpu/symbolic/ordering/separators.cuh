// The searches for separators. Each serves all the pieces of one level of a dissection at once.
#pragma once

#include "gpu/symbolic/graph.cuh"
#include "symbolic/ordering/sides.hpp"

namespace frond::detail::gpu {

// A graph whose connected components are the pieces. Each has consecutive vertices.
struct Pieces {
  DeviceGraph graph;
  Buffer<Index> piece;  // of each vertex
  Buffer<Sum> weights;  // of each piece

  [[nodiscard]] Index count() const { return length(weights); }
};

// One for each piece. Where a search has failed, a side is empty.
struct Separators {
  Buffer<Side> sides;           // of each vertex
  Buffer<SideWeights> weights;  // of each piece
};

// ---- hierarchy.cu

// A graph of a hierarchy, in which each edge weighs what it would cost to cut.
struct Coarse {
  DeviceGraph graph;
  Buffer<Index> piece;
  Buffer<float> edge_weights;
  Buffer<Index> group;  // the vertex here of each one of the finer graph
};

struct Hierarchy {
  Buffer<float> edge_weights;  // of the pieces' own graph
  std::vector<Coarse> levels;  // ever coarser, until a piece has about a hundred vertices
};

Hierarchy coarsen(const DeviceMachine& machine, const Pieces& pieces, std::uint32_t seed);

// ---- phase_field.cu

Separators separate_by_phases(const DeviceMachine& machine, const Pieces& pieces,
                              const Hierarchy& hierarchy, std::uint32_t seed);

// ---- thinning.cu

// Replaces each separator by the lightest that it finds nearby, if that costs less.
void thin(const DeviceMachine& machine, const Pieces& pieces, Separators& separators);

// ---- landmarks.cu

inline constexpr int landmark_count = 8;  // on 3D grids, four cost 9% more flops

struct alignas(16) Distances {
  std::uint16_t from[landmark_count];
};

// The distances of each vertex from outlying ones of its piece. Empty unless the levels of such
// distances are smooth, and not too many.
Buffer<Distances> measure_distances(const DeviceMachine& machine, const Pieces& pieces,
                                    const Hierarchy& hierarchy);

// The cheapest level of any landmark.
Separators separate_by_levels(const DeviceMachine& machine, const Pieces& pieces,
                              const Buffer<Distances>& distances);

}  // namespace frond::detail::gpu
