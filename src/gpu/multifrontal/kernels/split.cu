// Scales panels and splits them into halves: see schedule/split_products.hpp.
#include "gpu/multifrontal/kernels/split.hpp"

#include <cuda_fp16.h>

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = SplitScales::parts;
constexpr int warps = threads / warp_size;
constexpr int tile_rows = warp_size;

// With the parts of a complex entry as two rows.
FROND_INLINE Dense<float> reals_of(const Split& split, int half) {
  return {pointer<float>(half == 0 ? split.lower : split.upper),
          Offset{split.stride} * (split.complex ? 2 : 1)};
}

FROND_INLINE float block_maximum(float x) {
  __shared__ float maxima[warps];
  const auto larger = [](float a, float b) { return fmaxf(a, b); };
  x = merge_lanes(x, 1, warp_size, larger);
  __syncthreads();
  if (lane_id() == 0) maxima[warp_id()] = x;
  __syncthreads();
  return merge_lanes(maxima[lane_id() % warps], 1, warps, larger);
}

__global__ void __launch_bounds__(threads) measure_kernel(Split split) {
  const Dense<float> panel = reals_of(split, blockIdx.y);
  const Index rows = split.complex ? 2 * split.rows : split.rows;
  float largest = 0;
  for (Index k = blockIdx.x; k < split.depth; k += SplitScales::parts) {
#pragma unroll 16
    for (Index i = thread_id(); i < rows; i += threads)
      largest = fmaxf(largest, fabsf(panel(i, k)));
  }
  largest = block_maximum(largest);
  if (thread_id() == 0) pointer<SplitScales>(split.copy)->largest[blockIdx.y][blockIdx.x] = largest;
}

// The power of two that brings a panel's largest entry to between 2^14 and 2^15.
FROND_INLINE int scale_exponent(const Split& split, int half) {
  const float largest = block_maximum(pointer<SplitScales>(split.copy)->largest[half][thread_id()]);
  const int exponent = static_cast<int>(__float_as_uint(largest) >> 23) - 127;
  return min(14 - exponent, 126);
}

FROND_INLINE void write_line(const Split& split, int half, __half2* line, float first,
                             float second) {
  const __half2 high = __floats2half2_rn(first, second);
  const __half2 low = __floats2half2_rn(first - __low2float(high), second - __high2float(high));
  const Index third = split.reals() / 2;
  line[0] = half == 0 ? low : high;
  line[third] = half == 0 ? high : low;
  line[2 * third] = high;
}

// A block turns one tile, so that it reads down columns and writes along lines.
__global__ void __launch_bounds__(threads) split_kernel(Split split, bool conjugated) {
  __shared__ float tile[Split::tile_reals][tile_rows + 1];
  const int half = blockIdx.y % 2;
  const Index first_real = blockIdx.y / 2 * Split::tile_reals;
  const Index first_row = blockIdx.x * tile_rows;
  const Dense<float> panel = reals_of(split, half);
  const int shift = split.complex ? 1 : 0;
#pragma unroll
  for (int t = 0; t < Split::tile_reals / warps; ++t) {
    const Index r = first_real + t * warps + warp_id();
    const Index i = first_row + lane_id();
    const bool inside = i < split.rows && r >> shift < split.depth;
    tile[r - first_real][lane_id()] = inside ? panel((i << shift) + (r & shift), r >> shift) : 0;
  }
  const int exponent = scale_exponent(split, half);
  if (blockIdx.x == 0 && blockIdx.y == 0) {
    SplitScales& scales = *pointer<SplitScales>(split.copy);
    const float alpha = ldexpf(-1, -exponent - scale_exponent(split, 1));
    if (thread_id() == 0) {
      scales.alpha = alpha;
      scales.beta = 1;
    }
  }

  const float scale = ldexpf(1, exponent);
  const bool negated = split.complex && (half == 0 || conjugated);
  for (int i = warp_id(); i < min(tile_rows, split.rows - first_row); i += warps) {
    const float first = tile[2 * lane_id()][i] * scale;
    const float second = tile[2 * lane_id() + 1][i] * (negated ? -scale : scale);
    __half2* line = pointer<__half2>(split.line(half, first_row + i)) + first_real / 2 + lane_id();
    write_line(split, half, line, first, second);
    if (split.lines_in_a_row(half) == 1) continue;
    const float sign = half == 0 ? 1 : -1;
    write_line(split, half, line + 3 * split.reals() / 2, -sign * second, sign * first);
  }
}

}  // namespace

void split_panels(const Split& split, bool conjugated, Stream stream) {
  launch(measure_kernel, {dim3(SplitScales::parts, 2), threads}, stream, split);
  const dim3 tiles(divide_up(split.rows, tile_rows), 2 * split.reals() / Split::tile_reals);
  launch(split_kernel, {tiles, threads}, stream, split, conjugated);
}

}  // namespace frond::detail::gpu
