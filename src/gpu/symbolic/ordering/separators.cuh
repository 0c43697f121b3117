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

template <class Body>
__global__ void __launch_bounds__(1024)
    steps_kernel(const Index* starts, int width, int steps, Body body) {
  const Index begin = starts[blockIdx.x] * width;
  const Index end = starts[blockIdx.x + 1] * width;
  for (int step = 0; step < steps; ++step) {
    for (Index i = begin + thread_id(); i < end; i += block_threads()) body(step, i);
    __syncthreads();
  }
}

// Calls `body(step, i)` for each item i, one step after another. Items come `width` at a time, with
// a `piece` for each such run, and read only what those of their own piece wrote. Where pieces are
// small, a thread block takes each through all the steps, which spares a launch for every step.
template <class Body>
void in_steps(const DeviceMachine& machine, const Buffer<Index>& piece, Index pieces, int width,
              int steps, Body body) {
  constexpr Index most_mean_items = 2048;
  const Index count = length(piece) * width;
  if (count / pieces <= most_mean_items) {
    const Buffer<Index> starts = starts_of(machine, piece, pieces);
    const int threads = std::clamp(round_up(count / pieces, warp_size), 4 * warp_size, 1024);
    return machine.run(steps_kernel<Body>, {dim3(pieces), threads}, starts.data(), width, steps,
                       body);
  }
  for (int step = 0; step < steps; ++step)
    machine.each(count, [=] FROND_STEP(Index i) { body(step, i); });
}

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
