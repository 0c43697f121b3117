// A thread block gathers a small front in shared memory, eliminates what it can, and makes the
// contribution F22 - L21 U12.
#include "gpu/multifrontal/kernels/extend_add.cuh"
#include "gpu/multifrontal/kernels/in_order.cuh"
#include "gpu/multifrontal/kernels/warp_products.cuh"

namespace frond::detail::gpu {
namespace {

template <class S>
class SmallFront {
 public:
  FROND_INLINE SmallFront(const FactorJob& job, const Front& front)
      : job_(job),
        front_(front),
        layout_(front, job.lu),
        rest_{dynamic_shared<S>() + layout_.contribution, layout_.side_stride},
        panel_{{dynamic_shared<S>(), layout_.stride},
               {dynamic_shared<S>() + layout_.side, layout_.side_stride},
               front.size(),
               front.summed,
               dynamic_shared<S>() + layout_.inverse_d,
               reinterpret_cast<Index*>(dynamic_shared<S>() + layout_.end),
               reinterpret_cast<Index*>(dynamic_shared<S>() + layout_.end) + front.summed,
               job} {}

  FROND_INLINE void gather_children() const {
    const Index shift = front_.inherited();
    prefetch_children();
    for (Index k = thread_id(); k < layout_.inverse_d; k += block_threads())
      panel_.a.data[k] = S(0);
    for (Index k = thread_id(); k < front_.own; k += block_threads()) {
      panel_.row_numbers[shift + k] = panel_.column_numbers[shift + k] = front_.first + k;
    }
    __syncthreads();
    for (int half = 0; half < job_.halves(); ++half) {
      for_each_entry<S>(job_, front_, half, {0, front_.own},
                        [&](Index i, Index j, S value) { at(half, shift + i, shift + j) = value; });
    }
    __syncthreads();
    Index place = 0;
    for (Index c = front_.child_begin; c < front_.child_end; ++c) {
      const Front child = job_.fronts[c];
      const Index columns = layout_.contributes ? child.boundary
                                                : count_below(job_.relative + child.boundary_offset,
                                                              child.boundary, front_.own);
      for (int half = 0; half < job_.halves(); ++half) {
        extend_add<S>(job_, child, half, columns,
                      [&](Index i, Index j, S value) { at(half, shift + i, shift + j) += value; });
        if (front_.can_inherit(child, place)) inherit(child, half, place);
      }
      place += child.delayed();
      __syncthreads();
    }
  }

  FROND_INLINE Index factor() const {
    const bool in_order = front_.delayed() == 0 && RowInRegisters<S>(panel_).eliminate();
    const Index pivots =
        in_order ? front_.summed
                 : panel_.eliminate(front_.eliminated, front_.boundary == 0 ? 0 : front_.eliminated,
                                    front_.boundary == 0 ? Reach::root : Reach::front);
    panel_.write(front_, 0, pivots);
    for (int half = 0; half < job_.halves(); ++half) {
      for (Index k = thread_id(); k < front_.summed; k += block_threads()) {
        numbers_of(front_, half)[k] = numbers(half)[k];
      }
    }
    if (layout_.contributes) contribute(pivots);
    return pivots;
  }

  FROND_INLINE const Panel<S>& panel() const { return panel_; }

 private:
  // A few threads share each of the first children.
  FROND_INLINE void prefetch_children() const {
    constexpr int lanes = 16;
    constexpr Index line = 128 / sizeof(S);
    const Index c = front_.child_begin + thread_id() / lanes;
    if (c >= front_.child_end) return;
    const Front& child = job_.fronts[c];
    const auto size = static_cast<Index>(job_.halves() *
                                         ContributionLayout(min(child.boundary, tile_size)).size());
    prefetch(job_.relative + child.boundary_offset);
    for (Index k = thread_id() % lanes * line; k < size; k += lanes * line)
      prefetch(pointer<const S>(child.contribution) + k);
  }

  // Entry (i, j), i >= j, of one half of the front.
  FROND_INLINE S& at(int half, Index i, Index j) const {
    const Index summed = front_.summed;
    const bool turned = half == 1 && (j >= summed || i < summed);
    const Index row = turned ? j : i;
    const Index column = turned ? i : j;
    const auto start = static_cast<Index>(
        j >= summed ? layout_.contribution - summed * layout_.side_stride : layout_.side);
    const bool in_panel = j < summed && (half == 0 || turned);
    return panel_.a.data[row + (in_panel ? column * layout_.stride
                                         : start - summed + column * layout_.side_stride)];
  }

  FROND_INLINE Index* numbers(int half) const {
    return half == 0 ? panel_.row_numbers : panel_.column_numbers;
  }

  FROND_INLINE void inherit(const Front& child, int half, Index place) const {
    for (Index k = warp_id(); k < child.delayed(); k += block_warps()) {
      for_each_delayed<S>(job_, front_, child, half, k, place, lane_id(), warp_size,
                          [&](Index i, S value) { at(half, i, place + k) = value; });
      if (lane_id() == 0) numbers(half)[place + k] = numbers_of(child, half)[child.eliminated + k];
    }
  }

  FROND_INLINE void contribute(Index pivots) const {
    const Index size = front_.boundary;
    const Dense<S, Index> unscaled = panel_.a.from(front_.summed, 0);

    // The product is of `unscaled` and `side`, so `side` takes on D^-1.
    __syncthreads();
    for (Index k = warp_id(); k < pivots; k += block_warps()) {
      for (Index i = lane_id(); i < size; i += warp_size) {
        panel_.side(i, k) =
            job_.lu ? panel_.side(i, k) * panel_.inverse_d[2 * k]
                    : conjugate_if(job_.hermitian, panel_.multiplier(front_.summed + i, k));
      }
    }
    __syncthreads();

    for (int half = 0; half < job_.halves(); ++half) {
      const Dense<S, Index> left = half == 0 ? unscaled : panel_.side;
      const Dense<S, Index> right = half == 0 ? panel_.side : unscaled;
      for (Index i = edge * warp_id(), j = 0;; i += edge * block_warps()) {
        while (i >= size && j < size) {
          j += edge;
          i += j - round_up(size, edge);
        }
        if (j >= size) break;
        contribute_tile(half, left, right, pivots, {i, j});
      }
    }
  }

  // By a warp, with each lane's two entries where the tensor cores leave them.
  FROND_INLINE void contribute_tile(int half, Dense<S, Index> left, Dense<S, Index> right,
                                    Index pivots, Corner corner) const {
    const Index last = front_.boundary - 1;
    const Index group = lane_id() / 4;
    const Index i = min(corner.row + group, last);
    const Index first = corner.column + 2 * (lane_id() % 4);
    const Index j[2] = {min(first, last), min(first + 1, last)};
    S sums[2];
#pragma unroll
    for (int t = 0; t < 2; ++t) sums[t] = half == 0 ? rest_(i, j[t]) : rest_(j[t], i);
    if constexpr (std::is_same_v<RealOf<S>, double>) {
      const Index across = min(corner.column + group, last);
      for (Index k = lane_id() % 4; k < round_up(pivots, 4); k += 4)
        warp_product(sums[0], sums[1], k < pivots ? -left(i, k) : S(0),
                     k < pivots ? right(across, k) : S(0));
    } else {
      for (Index k = 0; k < pivots; ++k) {
#pragma unroll
        for (int t = 0; t < 2; ++t) sums[t] = minus_product(sums[t], left(i, k), right(j[t], k));
      }
    }
    const Dense<S> target = Contribution<S>(front_, half).from(0, 0);
#pragma unroll
    for (int t = 0; t < 2; ++t) {
      if (corner.row + group <= last && first + t <= i) target(i, first + t) = sums[t];
    }
  }

  static constexpr Index edge = 8;  // of a tile
  static_assert(SmallLayout::max_contribution_rows <= ContributionLayout(0).block_columns());

  const FactorJob& job_;
  const Front& front_;
  SmallLayout layout_;
  Dense<S, Index> rest_;  // F22
  Panel<S> panel_;
};

// A front mostly waits for memory or for its last pivot, so the more of them run the better. With
// the method known, a thread needs half the registers.
template <class S, bool Cholesky, bool Lu>
__global__ void __launch_bounds__(256, sizeof(S) > 8 ? 3 : 4)
    small_front_kernel(FactorJob job, const Index* fronts) {
  job.cholesky = Cholesky;
  job.lu = Lu;
  const Index f = fronts[blockIdx.x];
  const Front front = job.fronts[f];
  const SmallFront<S> small(job, front);
  small.gather_children();
  const Index pivots = small.factor();
  if (thread_id() != 0) return;
  job.eliminated[f] = pivots;
  if (pivots == front.eliminated) return;
  if (job.exploring) const_cast<Front*>(job.fronts)[f].eliminated = pivots;
  small.panel().report_shortfall(front.first, pivots);
}

}  // namespace

template <class T>
void SmallKernels<T>::factor(const FactorJob& job, const Index* fronts, Index count, int threads,
                             int shared_bytes, Stream stream) {
  using S = Native<T>;
  launch(job.cholesky ? small_front_kernel<S, true, false>
         : job.lu     ? small_front_kernel<S, false, true>
                      : small_front_kernel<S, false, false>,
         {dim3(count), threads, std::size_t(shared_bytes)}, stream, job, fronts);
}

#define FROND_INSTANTIATE(T) template struct SmallKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
