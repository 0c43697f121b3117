// Adds crowds (schedule/crowds.hpp) to their fronts, a column to a thread block. Each warp sums a
// fixed share of the column's list in shared memory, and those sums are added in a fixed order.
#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/runtime/loads.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 8;
// The rows that are summed in one pass over a list.
template <class S>
inline constexpr Index pass_rows = sizeof(S) > 8 ? 256 : 512;

// What lies on and below the diagonal in a column of a child's contribution.
template <class S>
struct Piece {
  const S* values = nullptr;
  Index places = 0;  // where the rows' places begin in the tree's relative list
  Index count = 0;
};

template <class S>
FROND_INLINE Piece<S> piece_of(const FactorJob& job, const Front& front, int half, Index item) {
  const CrowdColumn listed = job.crowd_columns[item];
  const Front& child = job.fronts[front.crowd_begin + listed.member()];
  const Index first = listed.column() + half;
  return {&Contribution<S>(child, half)(first, listed.column()),
          static_cast<Index>(child.boundary_offset + first), child.boundary - first};
}

// Adds the lanes' first `count` pieces, one after another, to the sums of some rows.
template <class S>
FROND_INLINE void add_pieces(const FactorJob& job, Piece<S> mine, Index count, Span rows, S* sums) {
  constexpr int in_flight = 8;
  const auto longest = static_cast<Index>(__reduce_max_sync(all_lanes, unsigned(mine.count)));
  for (Index base = 0; base < count; base += in_flight) {
    for (Index i = lane_id(); i - lane_id() < longest; i += warp_size) {
      S values[in_flight];
      Index places[in_flight];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const Piece<S> piece = from_lane(mine, base + t);
        places[t] = i < piece.count ? job.relative[piece.places + i] : none;
        if (i < piece.count) values[t] = read_only(piece.values + i);
      }
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        if (places[t] >= rows.begin && places[t] < rows.end)
          sums[places[t] - rows.begin] += values[t];
        __syncwarp();
      }
    }
  }
}

template <class S>
__global__ void __launch_bounds__(warps* warp_size)
    crowd_kernel(FactorJob job, TaskList<CrowdTask> list) {
  __shared__ S sums[warps][pass_rows<S>];
  const CrowdTask task = find_task(list);
  const Index j = task.column_begin + tile_within(task);
  const Span items{job.crowd_starts[task.first_list + j],
                   job.crowd_starts[task.first_list + j + 1]};
  if (items.begin == items.end) return;
  const Front front = job.fronts[task.front];
  const int half = blockIdx.y;
  const Index share = divide_up(items.end - items.begin, warps);
  const Index begin = items.begin + warp_id() * share;
  const Index end = min(begin + share, items.end);
  S* const target = j < front.own
                        ? &panel_of<S>(front, half)(front.inherited(), front.inherited() + j)
                        : &Contribution<S>(front, half)(0, j - front.own) - front.own;

  const Index size = front.own + front.boundary;
  for (Index top = j + half; top < size; top += pass_rows<S>) {
    const Span rows{top, min(top + pass_rows<S>, size)};
    for (Index i = lane_id(); i < rows.end - top; i += warp_size) sums[warp_id()][i] = S(0);
    __syncwarp();
    for (Index item = begin; item < end; item += warp_size) {
      const bool has_one = item + lane_id() < end;
      add_pieces(job, has_one ? piece_of<S>(job, front, half, item + lane_id()) : Piece<S>(),
                 min(end - item, Index{warp_size}), rows, sums[warp_id()]);
    }
    __syncthreads();
    for (Index i = thread_id(); i < rows.end - top; i += block_threads()) {
      S sum = sums[0][i];
#pragma unroll
      for (int w = 1; w < warps; ++w) sum += sums[w][i];
      if (!(sum == S(0))) target[top + i] += sum;
    }
    __syncthreads();
  }
}

}  // namespace

template <class T>
void ExtendAddKernels<T>::add_crowds(const FactorJob& job, TaskList<CrowdTask> list,
                                     Stream stream) {
  launch(crowd_kernel<Native<T>>, {dim3(list.tiles, job.halves()), warps * warp_size}, stream, job,
         list);
}

#define FROND_INSTANTIATE(T) \
  template void ExtendAddKernels<T>::add_crowds(const FactorJob&, TaskList<CrowdTask>, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
