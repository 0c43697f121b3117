// Most small fronts have few pivots, which pass as they stand. A thread then holds a row of the
// panel in registers, and needs a quarter of the instructions that a search in shared memory does.
#pragma once

#include "gpu/multifrontal/kernels/pivoting.cuh"

namespace frond::detail::gpu {

template <class S>
class RowInRegisters {
  static constexpr int width = sizeof(S) > 8 ? 8 : 16;
  using Row = S[width];  // as a member, it would take the panel and the job into local memory

 public:
  FROND_INLINE explicit RowInRegisters(const Panel<S>& panel) : panel_(panel), i_(thread_id()) {}

  // Eliminates all the columns, as `Panel::eliminate` would. If they are too many, or a pivot is
  // not clearly good, it returns false and leaves the panel as it was.
  FROND_INLINE bool eliminate() const {
    const FactorJob& job = panel_.job;
    if (panel_.columns > width || panel_.rows > block_threads() || (job.lu && job.rook))
      return false;
    const Index stored = i_ >= panel_.rows ? 0
                         : job.lu          ? panel_.columns
                                           : min(i_ + 1, panel_.columns);
    Row x;
    read(x, panel_.a, stored);
    const auto threshold = static_cast<RealOf<S>>(fmax(job.threshold, preferred_threshold));
    bool good = true;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (k >= panel_.columns) continue;
      const S* line = share_pivot_row(x, k);
      if (__syncthreads_and(good) == 0) return false;
      const S pivot = job.hermitian ? S(real_part(line[k])) : line[k];
      const S inverse = reciprocal(pivot);
      const S l = i_ > k ? x[k] * inverse : S(0);
      const RealOf<S> size = job.cholesky ? real_part(pivot) : modulus(pivot);
      good = size > job.null_tolerance && std::isfinite(size) &&
             (job.cholesky || squared(l * threshold) <= 1);
#pragma unroll
      for (int j = k + 1; j < width; ++j)
        x[j] = minus_product(x[j], l, conjugate_if(job.hermitian, line[j]));
      if (i_ < 2) panel_.inverse_d[2 * k + i_] = i_ == 0 ? inverse : S(0);
    }
    if (__syncthreads_and(good) == 0) return false;
    write(x, panel_.a, stored);
    __syncthreads();
    if (job.lu) solve_side();
    return true;
  }

 private:
  FROND_INLINE void read(Row& x, Dense<S, Index> from, Index count) const {
#pragma unroll
    for (int j = 0; j < width; ++j) x[j] = j < count ? from(i_, j) : S(0);
  }
  FROND_INLINE void write(const Row& x, Dense<S, Index> to, Index count) const {
#pragma unroll
    for (int j = 1; j < width; ++j) {
      if (j < count) to(i_, j) = x[j];
    }
  }

  // Two lines take turns, so that one barrier serves each pivot.
  FROND_INLINE const S* share_pivot_row(const Row& x, int k) const {
    alignas(16) __shared__ S lines[2][width];
    S* line = lines[k % 2];
    if (!panel_.job.lu && i_ < width) line[i_] = x[k];
    if (panel_.job.lu && i_ == k) {
#pragma unroll
      for (int j = k; j < width; ++j) line[j] = x[j];
    }
    return line;
  }

  // U12 = L11^-1 F12, a column to a thread.
  FROND_INLINE void solve_side() const {
    const Index stored = i_ < panel_.rows - panel_.columns ? panel_.columns : 0;
    Row x;
    read(x, panel_.side, stored);
#pragma unroll
    for (int k = 0; k + 1 < width; ++k) {
      if (k + 1 >= panel_.columns) continue;
      const S factor = x[k] * panel_.inverse_d[2 * k];
      // Past the pivots, this reads what is not used.
#pragma unroll
      for (int j = k + 1; j < width; ++j) x[j] = minus_product(x[j], factor, panel_.a(j, k));
    }
    write(x, panel_.side, stored);
    __syncthreads();
  }

  const Panel<S>& panel_;
  Index i_;
};

}  // namespace frond::detail::gpu
