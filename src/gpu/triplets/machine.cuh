// The steps of triplets/machine.hpp on a GPU, in the stream of the executor's context.
#pragma once

#include "gpu/runtime/kernel.cuh"
#include "triplets/machine.hpp"

namespace frond::detail::gpu {

template <class Body>
__global__ void each_kernel(Index count, Body body) {
  if (grid_thread_id() < count) body(Index(grid_thread_id()));
}

// Each warp records which of its items are wanted, and how many.
template <class Wanted>
__global__ void vote_kernel(Index count, Wanted wanted, unsigned* votes, Index* counts) {
  const Offset i = grid_thread_id();
  const unsigned vote = __ballot_sync(all_lanes, i < count && wanted(Index(i)));
  if (lane_id() != 0 || i >= count) return;
  votes[i / warp_size] = vote;
  counts[i / warp_size] = __popc(vote);
}

struct DeviceMachine : triplets::MachineMemory {
  static constexpr int threads = 256;

  template <class Kernel, class... Arguments>
  void run(Kernel kernel, Grid grid, Arguments... arguments) const {
    const DeviceScope scope(executor->context().gpu_index());
    launch(kernel, grid, executor->context().stream(), arguments...);
  }

  template <class Body>
  void each(Index count, Body body) const {
    run(each_kernel<Body>, cover(count, threads), count, body);
  }

  template <class Wanted>
  [[nodiscard]] Buffer<Index> select(Index count, Wanted wanted) const {
    const Buffer<unsigned> votes = array<unsigned>(divide_up<Offset>(count, warp_size));
    const Buffer<Index> counts = zeros<Index>(votes.size() + 1);
    run(vote_kernel<Wanted>, cover(count, threads), count, wanted, votes.data(), counts.data());
    return list_votes(votes, counts);
  }

  void scan(Index* counts, Index count) const;
  // For keys of `triplets::Key`, or of `Index` if none is negative.
  template <class K>
  void sort(Buffer<K>& keys, Buffer<Index>& items, int bits) const;
  void sort(Buffer<triplets::Key>& keys, int bits) const;

 private:
  [[nodiscard]] Buffer<Index> list_votes(const Buffer<unsigned>& votes,
                                         const Buffer<Index>& counts) const;
};

}  // namespace frond::detail::gpu
