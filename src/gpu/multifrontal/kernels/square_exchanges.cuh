// LU with partial pivoting in a square front (square_front.cuh), for where the pivots do not serve
// as they stand. A search and an update for each pivot would cost several times as much.
//
// Each thread holds one row of a window's columns in registers, and a pivot costs one barrier. The
// rows of the square are exchanged once, when the window is done.
#pragma once

#include "gpu/multifrontal/kernels/square_update.cuh"

namespace frond::detail::gpu {

template <class S>
class ExchangingWindow {
  static constexpr int width = Window<S>::width;
  // A bid for the pivot is the key of an entry, with its row in the last bits.
  static constexpr unsigned row_mask = most_square_warps * warp_size - 1;
  static_assert(most_square_warps <= width);

  struct Shared {
    // For even and for odd columns: each warp's best bid, and its largest key in any row.
    unsigned bids[2][most_square_warps];
    unsigned largest[2][most_square_warps];
    Index sources[width];  // the rows that become the first
    Index targets[width];  // where the first rows go
  };

 public:
  struct Result {
    Index pivots;
    bool refused;   // the next column has no pivot
    bool unsteady;  // some pivot after the first would have failed as it stood
  };

  static FROND_INLINE bool serves(const Square<S>& square, const FactorJob& job, Index k) {
    return square.size - k <= block_threads() && !job.rook && !(job.perturbation > 0);
  }

  FROND_INLINE ExchangingWindow(const Square<S>& square, const FactorJob& job, Index k)
      : square_(square),
        job_(job),
        window_(Window<S>::shared()),
        k_(k),
        columns_(min(width, square.summed - k)),
        row_(thread_id()) {
    const SquareLayout layout(square.size, square.summed, sizeof(S));
    inverse_d_ = square.a.data + layout.inverse_d + 2 * k;
    numbers_ = reinterpret_cast<Index*>(square.a.data + layout.numbers) + k;
  }

  // Eliminates as many of the window's columns as have a pivot. A barrier is needed before it, and
  // it ends with one.
  FROND_INLINE Result run() {
    const Index number = is_summed() ? numbers_[row_] : none;
#pragma unroll
    for (int c = 0; c < width; ++c) {
      x_[c] = c < columns_ && k_ + row_ < square_.size ? square_.a(k_ + row_, k_ + c) : S(0);
    }
    Index pivots = 0;
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (c == columns_ || !take_pivot(c)) break;
      pivots = c + 1;
    }
    if (is_summed()) numbers_[row_] = number;
    store(pivots);
    const bool unsteady = __syncthreads_or(unsteady_) != 0;
    if (pivots > 0) {
#pragma unroll 1
      for (Index j = thread_id(); j < square_.size; j += block_threads()) finish_column(j, pivots);
      __syncthreads();
      update_rest<S, true>(square_.afresh(), k_, pivots, false);
      __syncthreads();
    }
    return {pivots, pivots < columns_, unsteady};
  }

 private:
  static FROND_INLINE Shared& shared() {
    __shared__ Shared shared;
    return shared;
  }

  FROND_INLINE bool is_summed() const {
    return k_ + row_ < square_.summed;
  }

  // Each warp offers its best row along with its bid, so that no second barrier is needed.
  FROND_INLINE bool take_pivot(int c) {
    const unsigned key = row_ >= c ? key_of(x_[c]) : 0;
    const unsigned bid = row_ >= c && is_summed() ? (key | row_mask) - row_ : 0;
    const unsigned best_here = __reduce_max_sync(all_lanes, bid);
    const unsigned largest_here = __reduce_max_sync(all_lanes, key);
    auto& offers = window_.lines[c % 2];
    if (bid == best_here && bid != 0) {
#pragma unroll
      for (int j = c; j < width; ++j) offers[warp_id()][j] = x_[j];
    }
    if (lane_id() == 0) {
      shared().bids[c % 2][warp_id()] = best_here;
      shared().largest[c % 2][warp_id()] = largest_here;
    }
    __syncthreads();
    const bool reads = lane_id() < block_warps();
    const unsigned offered = reads ? shared().bids[c % 2][lane_id()] : 0;
    const unsigned best = __reduce_max_sync(all_lanes, offered);
    const unsigned largest =
        __reduce_max_sync(all_lanes, reads ? shared().largest[c % 2][lane_id()] : 0);
    const double size = value_of(best & ~row_mask);
    if (largest >= infinite_key || !(size > job_.null_tolerance) ||
        size < job_.threshold * value_of(largest)) {
      return false;
    }

    const S* u = offers[__ffs(static_cast<int>(__ballot_sync(all_lanes, offered == best))) - 1];
    const S inverse = reciprocal(u[c]);
    const auto winner = static_cast<Index>(~best & row_mask);
    if (c > 0 && row_ == c && value_of(key) < rival_threshold * size) unsteady_ = true;
    row_ = row_ == winner ? c : row_ == c ? winner : row_;
    if (row_ == c) {
      inverse_d_[2 * c] = inverse;
      inverse_d_[2 * c + 1] = S(0);
    } else if (row_ > c) {
      x_[c] = x_[c] * inverse;
#pragma unroll
      for (int j = c + 1; j < width; ++j) x_[j] = minus_product(x_[j], x_[c], u[j]);
    }
    return true;
  }

  // Writes the pivots' columns, and what `finish_column` needs.
  FROND_INLINE void store(Index pivots) const {
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (c < pivots && k_ + row_ < square_.size) square_.a(k_ + row_, k_ + c) = x_[c];
      if (c < row_ && row_ < pivots) window_.triangles[0][c][row_] = x_[c];
    }
    if (row_ < pivots) shared().sources[row_] = thread_id();
    if (thread_id() < pivots) shared().targets[thread_id()] = row_;
  }

  // Exchanges the rows of another column, and solves for its part of U if it comes later.
  FROND_INLINE void finish_column(Index j, Index pivots) const {
    if (j >= k_ && j < k_ + pivots) return;
    S* const column = &square_.a(k_, j);
    S risen[width];
#pragma unroll
    for (int c = 0; c < width; ++c) risen[c] = c < pivots ? column[shared().sources[c]] : S(0);
    constexpr int in_flight = 4;  // a whole window at once would spill registers
#pragma unroll 1
    for (Index c = 0; c < pivots; c += in_flight) {
      S displaced[in_flight];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) displaced[t] = column[min(c + t, pivots - 1)];
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const Index target = c + t < pivots ? shared().targets[c + t] : none;
        if (target >= pivots) column[target] = displaced[t];
      }
    }
#pragma unroll
    for (int c = 0; c < width; ++c) {
      if (c == pivots) break;
      column[c] = risen[c];
      if (j < k_) continue;
#pragma unroll
      for (int i = c + 1; i < width; ++i) {
        risen[i] = minus_product(risen[i], risen[c], window_.triangles[0][c][i]);
      }
    }
  }

  Square<S> square_;
  const FactorJob& job_;
  Window<S>& window_;
  Index k_;
  Index columns_;
  Index row_;  // where this thread's row now stands, from k
  S* inverse_d_;
  Index* numbers_;
  bool unsteady_ = false;
  S x_[width];
};

}  // namespace frond::detail::gpu
