// Sums over a whole grid within one kernel. Each block leaves its part, and the last one to do so
// adds them in a fixed order and finishes the pass.
#pragma once

#include "gpu/runtime/kernel.cuh"
#include "iterative/pass.hpp"

namespace frond::detail::gpu {

inline constexpr int pass_threads = 256;
inline constexpr int pass_warps = pass_threads / warp_size;
inline constexpr int most_block_sums = 16;

// What the kernels of one queue share.
template <class T>
struct Ledger {
  iterative::Scalars<T>* scalars;
  iterative::Sum<T>* parts;          // `most_block_sums` for each block
  unsigned* arrivals;                // zero between kernels
  iterative::CycleProgress* notice;  // in the host's memory

  FROND_INLINE bool halted() const { return scalars->progress.halt != iterative::Halt::none; }

  // Whether every other block has been here. The whole block must call it.
  FROND_INLINE bool arrives_last() const {
    __shared__ bool last;
    __threadfence();
    __syncthreads();
    if (thread_id() == 0) {
      last = atomicAdd(arrivals, 1U) == gridDim.x - 1;
      if (last) *arrivals = 0;
      __threadfence();
    }
    __syncthreads();
    return last;
  }

  // For one thread. The host is told of each step and each halt.
  template <class P>
  FROND_INLINE void finish(const P& pass, const iterative::Sum<T>* sums) const {
    iterative::Scalars<T> s = *scalars;
    const Offset steps = s.progress.steps;
    pass.finish(s, sums);
    *scalars = s;
    if (s.progress.steps != steps || s.progress.halt != iterative::Halt::none) *notice = s.progress;
  }
};

// Leaves the block's total of sum k in `totals[k * stride]`. The whole block must call it.
template <class W, int Count>
FROND_INLINE void sum_block(const W (&sums)[Count], W* totals, Offset stride) {
  __shared__ W by_warp[Count][pass_warps];
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const W sum = sum_lanes(sums[k]);
    if (lane_id() == 0) by_warp[k][warp_id()] = sum;
  }
  __syncthreads();
  if (thread_id() >= Count) return;
  W total(0);
  for (const W part : by_warp[thread_id()]) total += part;
  totals[thread_id() * stride] = total;
}

// Adds each thread's sums, and finishes the pass with them. The whole grid must call it.
template <class T, class P, int Count>
FROND_INLINE void conclude(const Ledger<T>& ledger, const P& pass,
                           iterative::Sum<T> (&sums)[Count]) {
  __shared__ iterative::Sum<T> totals[Count];
  if (gridDim.x > 1) {
    sum_block(sums, ledger.parts + blockIdx.x, gridDim.x);
    if (!ledger.arrives_last()) return;
    for (auto& sum : sums) sum = 0;
#pragma unroll 4
    for (unsigned block = threadIdx.x; block < gridDim.x; block += pass_threads) {
      for (int k = 0; k < Count; ++k) sums[k] += ledger.parts[k * gridDim.x + block];
    }
  }
  sum_block(sums, totals, 1);
  __syncthreads();
  if (thread_id() == 0) ledger.finish(pass, totals);
}

// Calls `body(i)` for this thread's share of [0, count).
template <class Body>
FROND_INLINE void for_each_row(Offset count, const Body& body) {
#pragma unroll 1
  for (Offset i = grid_thread_id(); i < count; i += Offset{gridDim.x} * pass_threads) body(i);
}

// A thread for each item, but no more blocks than the device runs at once.
inline Grid resident_grid(Offset items, int most_blocks) {
  const auto blocks = std::clamp<Offset>(divide_up<Offset>(items, pass_threads), 1, most_blocks);
  return {dim3(blocks), pass_threads, 0, true};
}

inline int processor_count(int device) {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

}  // namespace frond::detail::gpu
