// The kernel that sums element matrices, a patch for each thread block: see patches.hpp. None of
// it is public API.
#pragma once

#include <cuda_runtime.h>
#include <frond/detail/patches.hpp>

#include <numeric>

namespace frond::detail::triplets {

// On an H100, with tetrahedra in a grid's order, 128 took 40% longer, and 512 took 14% longer.
inline constexpr int patch_threads = 256;

// Fills a stage from `entry(element, i, j)`. The corners are labelled first, so that all threads
// can then take the contributions in turn, with several loads in flight.
template <class Entry>
struct ByEntries {
  Entry entry;

  static constexpr int bytes_beside_a_corner = corner_label_bytes;
  static constexpr int in_flight = 4;

  template <class S>
  __device__ void operator()(const Patches& patches, S* stage) const {
    auto* elements = reinterpret_cast<std::int32_t*>(stage + patches.stage_size());
    auto* rows = reinterpret_cast<Place*>(elements + patches.corners);
    const std::int64_t first = patches.visit_offsets[blockIdx.x];
    const std::int64_t end = patches.visit_offsets[blockIdx.x + 1];
    for (std::int64_t visit = first + threadIdx.x; visit < end; visit += patch_threads) {
      patches.for_each_corner(visit, [=, element = patches.elements[visit]](int corner, int i) {
        elements[corner] = element;
        rows[corner] = i;
      });
    }
    __syncthreads();

    const Place* places = patches.places_of(blockIdx.x, 0);
    const unsigned size = patches.size;
    const unsigned count =
        size * (blockIdx.x + 1 < gridDim.x ? patches.corners : patches.last_corners);
    for (unsigned next = threadIdx.x; next < count; next += in_flight * patch_threads) {
      Place targets[in_flight];
      S values[in_flight];
#pragma unroll
      for (int l = 0; l < in_flight; ++l) {
        const unsigned wanted = next + l * patch_threads;
        const unsigned k = wanted < count ? wanted : next;
        targets[l] = places[k];
        values[l] = entry(std::int64_t{elements[k / size]}, int{rows[k / size]}, int(k % size));
      }
#pragma unroll
      for (int l = 0; l < in_flight; ++l) stage[targets[l]] = values[l];
    }
  }
};

// Fills a stage from `compute(element, matrix)`, with a thread for each visit.
template <int Size, class Compute>
struct ByMatrices {
  Compute compute;

  static constexpr int bytes_beside_a_corner = 0;
  // A larger matrix cannot stay in registers.
  static constexpr int unrolled = Size <= 12 ? Size : 1;

  // Aligned so that it takes few loads.
  struct alignas(sizeof(Place) * std::gcd(Size, 8)) RowPlaces {
    Place at[Size];
  };

  template <class S>
  __device__ void operator()(const Patches& patches, S* stage) const {
    const std::int64_t first = patches.visit_offsets[blockIdx.x];
    const std::int64_t end = patches.visit_offsets[blockIdx.x + 1];
    for (std::int64_t visit = first + threadIdx.x; visit < end; visit += patch_threads) {
      const auto* row = reinterpret_cast<const RowPlaces*>(
          patches.places_of(blockIdx.x, patches.first_corners[visit]));
      RowMask masks[mask_words(Size)];
      for (int word = 0; word < mask_words(Size); ++word) {
        masks[word] = patches.row_masks[visit * mask_words(Size) + word];
      }
      RowPlaces next = *row;  // on its way while the matrix is computed
      S matrix[Size][Size] = {};
      compute(std::int64_t{patches.elements[visit]}, matrix);
#pragma unroll unrolled
      for (int i = 0; i < Size; ++i) {
        if ((masks[i / mask_bits] >> i % mask_bits & 1) == 0) continue;
#pragma unroll unrolled
        for (int j = 0; j < Size; ++j) stage[next.at[j]] = matrix[i][j];
        next = *++row;  // `places` ends with a spare row
      }
    }
  }
};

template <class S, class Fill>
__global__ __launch_bounds__(patch_threads) void patch_kernel(Patches patches, Sums<S> sums,
                                                              Fill fill) {
  extern __shared__ __align__(16) unsigned char patch_stage[];
  S* stage = reinterpret_cast<S*>(patch_stage);
  const std::int64_t first = patches.run_offsets[blockIdx.x];
  const std::int64_t last = patches.run_offsets[blockIdx.x + 1] - 1;
  fill(patches, stage);
  // Each run is loaded a round ahead.
  const auto load = [&](std::int64_t r) { return patches.run(first, r < last ? r : last); };
  Run next = load(first + threadIdx.x);
  __syncthreads();
  for (std::int64_t r = first + threadIdx.x; r <= last; r += patch_threads) {
    const Run run = next;
    next = load(r + patch_threads);
    sums.write(run, stage);
  }
}

template <class S, class Fill>
cudaError_t launch_patches(const Patches& patches, const Sums<S>& sums, const Fill& fill,
                           Stream stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = patches.count;
  config.blockDim = patch_threads;
  config.dynamicSmemBytes =
      patches.stage_size() * sizeof(S) + patches.corners * Fill::bytes_beside_a_corner;
  config.stream = stream;
  return cudaLaunchKernelEx(&config, patch_kernel<S, Fill>, patches, sums, fill);
}

}  // namespace frond::detail::triplets
