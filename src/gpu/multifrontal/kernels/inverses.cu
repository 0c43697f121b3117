// Inverts the diagonal blocks of finished factors, so that a solve multiplies where it would have
// substituted. The inverse X of a triangle T goes, transposed, into the unused space above it; the
// diagonal, which holds reciprocals, serves both.
//
// Multiplying by X can leave a residual |T| |X| times that of substitution (Higham, Accuracy and
// Stability of Numerical Algorithms, chapter 14), so a block is marked only if that is small.
#include <bit>

#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/runtime/backlog.cuh"

namespace frond::detail::gpu {
namespace {

// On kkt and stokes, solves were as accurate with this bound as with substitution, and as fast as
// with no bound.
constexpr float max_amplification = 256;

constexpr int threads = tile_size;

// Whether row j of |T| |X| and of |T^T| |X^T| has a small sum. Every thread must call it.
template <class S>
FROND_INLINE bool amplifies_little(Dense<S, Index> a, Index j, Index count) {
  using R = RealOf<S>;
  __shared__ R sums[2][threads];
  R* const row_sums = sums[0] + thread_id() - j;
  R* const column_sums = sums[1] + thread_id() - j;
  const R reciprocal = j < count ? modulus(a(j, j)) : 0;
  R row = reciprocal;
  R column = reciprocal;
#pragma unroll 8
  for (Index k = 0; k < (j < count ? count : 0); ++k) {
    const R size = modulus(a(min(j, k), max(j, k)));
    if (k < j) row += size;
    if (k > j) column += size;
  }
  row_sums[j] = row;
  column_sums[j] = column;
  __syncthreads();
  row = reciprocal > 0 ? row / reciprocal : 0;
  column = reciprocal > 0 ? column / reciprocal : 0;
#pragma unroll 8
  for (Index k = 0; k < (j < count ? count : 0); ++k) {
    const R size = modulus(a(max(j, k), min(j, k)));
    if (k < j) row += size * row_sums[k];
    if (k > j) column += size * column_sums[k];
  }
  return row <= max_amplification && column <= max_amplification;
}

// So many `lanes` take each block, which has at most `size` pivots.
template <class S>
__global__ void __launch_bounds__(threads)
    invert_kernel(SolveJob pass, SolveTiles blocks, Index size, int lanes, const Index* veto) {
  __shared__ bool spoiled[threads];
  if (veto != nullptr && *veto != 0) return;
  const int group = thread_id() / lanes;
  const Index item = blockIdx.x * (threads / lanes) + group;
  const SolveTile block = blocks.tiles[min(item, blocks.count - 1)];
  const Front front = pass.fronts[block.front];
  const int half = blockIdx.y;
  const Index count =
      item < blocks.count ? min(Index{tile_size}, front.eliminated - block.begin) : 0;
  const Dense<S> panel = panel_of<S>(front, half).from(block.begin, block.begin);
  const Dense<S, Index> a{dynamic_shared<S>() + group * size * (size | 1), count | 1};
  const Index j = thread_id() % lanes;
  spoiled[thread_id()] = false;
  constexpr int in_flight = 16;
  for (Index k = 0; k <= j && j < count; k += in_flight) {
    S entries[in_flight];
#pragma unroll
    for (int t = 0; t < in_flight; ++t) entries[t] = panel(j, min(k + t, j));
#pragma unroll
    for (int t = 0; t < in_flight; ++t) a(j, min(k + t, j)) = entries[t];
  }
  __syncthreads();

  // A thread finds column j of X, four rows at a time.
  constexpr int rows = 4;
  const Index first = j / warp_size * warp_size;
  for (Index i = first; i < count; i += rows) {
    S sums[rows] = {};
#pragma unroll 4
    for (Index k = first; k < i; ++k) {
      const S x = k >= j ? a(j, k) : S(0);
#pragma unroll
      for (int t = 0; t < rows; ++t)
        sums[t] = minus_product(sums[t], a(min(i + t, count - 1), k), x);
    }
#pragma unroll
    for (int t = 0; t < rows; ++t) {
      if (i + t >= count || i + t < j) continue;
      const S x = i + t == j ? a(j, j) : a(j, i + t) = sums[t] * a(i + t, i + t);
#pragma unroll
      for (int u = t + 1; u < rows; ++u) {
        if (i + u < count) sums[u] = minus_product(sums[u], a(i + u, i + t), x);
      }
    }
  }
  __syncthreads();

  if (!amplifies_little(a, j, count)) spoiled[group] = true;
  __syncthreads();
  const bool good = !spoiled[group];
  if (j == 0 && count > 0)
    pass.inverted[Offset{half} * pass.n + block.pivot_offset + block.begin] = good;
#pragma unroll 8
  for (Index k = 1; k < (good ? count : 0); ++k) {
    if (j < k) panel(j, k) = a(j, k);
  }
}

}  // namespace

template <class T>
void SolveKernels<T>::invert(const SolveJob& pass, SolveTiles blocks, Index size, const Index* veto,
                             Stream stream) {
  const auto lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(size)));
  const int together = threads / lanes;
  const Grid grid{dim3(divide_up(blocks.count, together), pass.halves()), threads,
                  sizeof(T) * together * size * (size | 1)};
  // A schedule's first launch is never held, and so has raised the limit on shared memory.
  launch_or_hold(invert_kernel<Native<T>>, grid, stream, pass, blocks, size, lanes, veto);
}

#define FROND_INSTANTIATE(T) \
  template void SolveKernels<T>::invert(const SolveJob&, SolveTiles, Index, const Index*, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
