// Launching kernels, and exchanging values within a warp.
#pragma once

#include <algorithm>
#include <cstring>

#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/ptx.cuh"

namespace frond::detail::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffff;

struct Grid {
  dim3 blocks;
  int threads;
  std::size_t shared_bytes = 0;
  bool early = false;  // it may start before the last kernel ends, and calls `await_last_kernel`
};

// A thread for each of `count` items, in each of `copies` rows of the grid.
inline Grid cover(Offset count, int threads, Offset copies = 1) {
  return {dim3(divide_up(count, threads), copies), threads};
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Grid grid, Stream stream, Arguments... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0) return;
  if (grid.shared_bytes > (32 << 10)) {  // with static shared memory, it may pass the default limit
    constexpr int most_bytes = 80 << 10;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_bytes));
  }
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  // Code for an older architecture does not wait in `await_last_kernel`.
  const unsigned attributes = grid.early && running_architecture() >= 90 ? 1 : 0;
  const cudaLaunchConfig_t config{grid.blocks, dim3(grid.threads), grid.shared_bytes, stream,
                                  &early,      attributes};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Before this, an early kernel may read descriptors alone. After it, the next one may start.
FROND_INLINE void await_last_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// The lanes of a warp share the lines of an array.
template <class X>
FROND_INLINE void prefetch(const X* begin, Offset count) {
  constexpr Offset line = 128 / sizeof(X);
  if (count == 0) return;
  for (Offset k = threadIdx.x % warp_size * line; k < count + line - 1; k += warp_size * line) {
    prefetch(begin + min(k, count - 1));
  }
}

FROND_INLINE int thread_id() {
  return static_cast<int>(threadIdx.x);
}
FROND_INLINE int block_threads() {
  return static_cast<int>(blockDim.x);
}
FROND_INLINE int lane_id() {
  return thread_id() % warp_size;
}
FROND_INLINE int warp_id() {
  return thread_id() / warp_size;
}
FROND_INLINE int block_warps() {
  return block_threads() / warp_size;
}
FROND_INLINE Offset grid_thread_id() {
  return Offset{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class S>
FROND_INLINE S* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char shared_bytes[];
  return reinterpret_cast<S*>(shared_bytes);
}

template <class S>
FROND_INLINE void exchange(S& a, S& b) {
  const S kept = a;
  a = b;
  b = kept;
}

// Lane `source`'s `x`. Every lane must call it.
template <class X>
FROND_INLINE X from_lane(X x, int source) {
  unsigned words[sizeof(X) / 4];
  memcpy(words, &x, sizeof(X));
#pragma unroll
  for (unsigned& word : words) word = __shfl_sync(all_lanes, word, source);
  memcpy(&x, words, sizeof(X));
  return x;
}

// Merges `x` over the lanes that differ only in the bits from `low` up to, but without, `high`.
template <class X, class Merge>
FROND_INLINE X merge_lanes(X x, int low, int high, Merge merge) {
  for (int bit = low; bit < high; bit *= 2) x = merge(x, from_lane(x, lane_id() ^ bit));
  return x;
}
template <class X>
FROND_INLINE X sum_lanes(X x, int low = 1, int high = warp_size) {
  return merge_lanes(x, low, high, [](X a, X b) { return a + b; });
}

// Merges each of N values over the lanes that differ only in log2(N) bits, from `Low` up, and
// returns the result that those bits of this lane count to. It takes N - 1 shuffles.
template <int Low, class X, int N, class Merge>
FROND_INLINE X merge_and_scatter(X (&x)[N], Merge merge) {
#pragma unroll
  for (int half = N / 2; half > 0; half /= 2) {
    const bool upper = (lane_id() & Low * half) != 0;
#pragma unroll
    for (int j = 0; j < half; ++j) {
      const X given = from_lane(upper ? x[j] : x[half + j], lane_id() ^ Low * half);
      x[j] = merge(upper ? x[half + j] : x[j], given);
    }
  }
  return x[0];
}
template <int Low, class X, int N>
FROND_INLINE X sum_and_scatter(X (&x)[N]) {
  return merge_and_scatter<Low>(x, [](X a, X b) { return a + b; });
}

// Raises a maximum to x. Neither is negative, so they order as their bits do. NaN is ignored.
FROND_INLINE void raise_alone(double* maximum, double x) {
  if (!(x > *static_cast<volatile double*>(maximum))) return;
  atomicMax(reinterpret_cast<unsigned long long*>(maximum),
            static_cast<unsigned long long>(__double_as_longlong(x)));
}

// Raises each of N maxima to the largest of a warp's values for it. Every lane must call it.
template <int N>
FROND_INLINE void raise_each(double* maxima, double (&values)[N]) {
  static_assert((N & (N - 1)) == 0 && N <= warp_size);
  const auto larger = [](double a, double b) { return fmax(a, b); };
  const double x = merge_lanes(merge_and_scatter<1>(values, larger), N, warp_size, larger);
  if (lane_id() < N) raise_alone(maxima + lane_id(), x);
}
FROND_INLINE void raise(double* maximum, double x) {
  double values[] = {x};
  if (__ballot_sync(all_lanes, x > *maximum) != 0) raise_each(maximum, values);
}

// How many of the ascending `values` are below `bound`.
FROND_INLINE Index count_below(const Index* values, Index count, Index bound) {
  Index low = 0;
  while (low < count) {
    const Index middle = low + (count - low) / 2;
    if (values[middle] < bound) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

inline constexpr int search_lanes = 8;

// The same in a third of the rounds, with a search for each eight lanes. Every lane must call it.
FROND_INLINE Index count_below_together(const Index* values, Index count, Index bound) {
  const int member = lane_id() % search_lanes;
  Index low = 0;
  while (__ballot_sync(all_lanes, count > 0) != 0) {
    const Index step = divide_up(count, search_lanes);
    const Index reach = (member + 1) * step;
    const bool below = count > 0 && reach <= count && values[low + reach - 1] < bound;
    const unsigned votes = __ballot_sync(all_lanes, below) >> (lane_id() - member);
    const Index skipped = __popc(votes & ((1U << search_lanes) - 1)) * step;
    low += skipped;
    count = max(0, min(step - 1, count - skipped));
  }
  return low;
}

struct Span {
  Index begin;
  Index end;

  FROND_INLINE Index clamp(Index i) const { return max(begin, min(i, end - 1)); }
};

}  // namespace frond::detail::gpu
