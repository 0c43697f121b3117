// A thread block gathers a small front in shared memory, eliminates what it can, and makes the
// contribution F22 - L21 U12.
#include "gpu/multifrontal/kernels/extend_add.cuh"
#include "gpu/multifrontal/kernels/pivoting.cuh"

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
        extend_add<S>(job_, child, half, {0, child.boundary}, {0, columns},
                      [&](Index i, Index j, S value) { at(half, shift + i, shift + j) += value; });
        if (front_.can_inherit(child, place)) inherit(child, half, place);
      }
      place += child.delayed();
      __syncthreads();
    }
  }

  FROND_INLINE Index factor() const {
    const Index pivots =
        panel_.eliminate(front_.eliminated, front_.boundary == 0 ? 0 : front_.eliminated,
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
  // Entry (i, j), i >= j, of one half of the front.
  FROND_INLINE S& at(int half, Index i, Index j) const {
    const Index summed = front_.summed;
    if (j >= summed) {
      return half == 0 ? rest_(i - summed, j - summed) : rest_(j - summed, i - summed);
    }
    if (half == 0) return panel_.a(i, j);
    return i < summed ? panel_.a(j, i) : panel_.side(i - summed, j);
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
    constexpr int width = 4;  // columns that a thread takes at once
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
      const Contribution<S> target(front_, half);
      for (Index j = width * warp_id(); j < size; j += width * block_warps()) {
        for (Index i = j + lane_id(); i < size; i += warp_size) {
          S sums[width] = {};
          for (Index k = 0; k < pivots; ++k) {
            const S factor = left(i, k);
#pragma unroll
            for (int t = 0; t < width; ++t) {
              sums[t] = minus_product(sums[t], factor, right(min(j + t, size - 1), k));
            }
          }
#pragma unroll
          for (int t = 0; t < width; ++t) {
            if (j + t > i) continue;
            target(i, j + t) = sums[t] + (half == 0 ? rest_(i, j + t) : rest_(j + t, i));
          }
        }
      }
    }
  }

  const FactorJob& job_;
  const Front& front_;
  SmallLayout layout_;
  Dense<S, Index> rest_;  // F22
  Panel<S> panel_;
};

template <class S>
__global__ void __launch_bounds__(256) small_front_kernel(FactorJob job, const Index* fronts) {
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
  launch(small_front_kernel<Native<T>>, {dim3(count), threads, std::size_t(shared_bytes)}, stream,
         job, fronts);
}

#define FROND_INSTANTIATE(T) template struct SmallKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
