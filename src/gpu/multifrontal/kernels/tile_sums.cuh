// The sum that a tile of a solve builds, 64 by 64 entries of the panel at a time. `read` starts
// their loads, `subtract` takes their product with known rows in shared memory, and `finish` leaves
// the total in the warps' strips, with the help of a free buffer.
//
// Indices past the tile's edges are clamped rather than tested: the known rows are zero there, and
// the sums unused.
#pragma once

#include "gpu/multifrontal/kernels/substitution.cuh"

namespace frond::detail::gpu {

// A warp's eight columns of a block of the panel.
template <class S, bool Forward>
class PanelShare {
 public:
  static constexpr int columns = 8;

  template <class Swept>
  FROND_INLINE PanelShare(const Swept& front, Span tile, Index block, Span range)
      : rows_(Forward ? tile : range), first_row_(Forward ? tile.begin : block) {
    const Index last = (Forward ? range : tile).end - 1;
    const Index first = min((Forward ? block : tile.begin) + warp_id() * columns, last);
    panel_ = front.block_at(0, first);
    last_column_ = last - first;
  }
  FROND_INLINE const S* at(Index i, Index j) const {
    return &panel_(rows_.clamp(first_row_ + i), min(j, last_column_));
  }

  // Four lanes share each column.
  FROND_INLINE void prefetch() const {
    constexpr Index line = line_bytes / sizeof(S);
#pragma unroll
    for (Index i = 0; i < tile_size; i += 4 * line)
      gpu::prefetch(at(i + strip_part() * line, strip_row()));
  }

 private:
  Span rows_;
  Index first_row_;
  Block<S> panel_;
  Index last_column_;
};

// Several right-hand sides, on the tensor cores. Two neighbouring warps each take half of a block's
// columns, for the strips of both. That halves what they read from shared memory.
template <class S, int Columns, bool Forward>
class TileSum {
  using Rows = Strip<S, Columns>;
  static constexpr int half = tile_size / 2;
  static constexpr int steps = half / 8;
  static constexpr int held = sizeof(S) > 8 ? steps / 2 : steps;  // as many as the registers allow

 public:
  template <class Swept>
  FROND_INLINE void read(const Swept& front, Span tile, Index block, Span range) {
#pragma unroll
    for (int t = 0; t < held; ++t) read_step(front, tile, block, range, t);
  }

  template <class Swept>
  FROND_INLINE void subtract(Rows& sum, const S* known, const Swept& front, Span tile, Index block,
                             Span range) {
    __syncthreads();
    known += warp_id() % 2 * half * Rows::pitch;
#pragma unroll
    for (int t = 0; t < steps; ++t) {
#pragma unroll
      for (S& factor : factors_[t % held]) factor = -conjugate_if(front.conjugated(), factor);
      sum.multiply_add(neighbours_, factors_[t % held], known + 8 * t * Rows::pitch, front.width());
      if (t + held < steps) read_step(front, tile, block, range, t + held);
    }
  }

  FROND_INLINE void finish(Rows& sum, S* buffer) {
    neighbours_.put(buffer + (warp_id() ^ 1) * Rows::height * Rows::pitch);
    __syncthreads();
    neighbours_.get(buffer + warp_id() * Rows::height * Rows::pitch);
    sum.add(neighbours_);
  }

 private:
  template <class Swept>
  FROND_INLINE void read_step(const Swept& front, Span tile, Index block, Span range, int t) {
    const Index first = block + warp_id() % 2 * half + 8 * t + strip_part();
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Index i =
          min(tile.begin + (warp_id() ^ j % 2) * Rows::height + Rows::row(), tile.end - 1);
      factors_[t % held][j] = front.couplings(i)[range.clamp(first + 4 * (j / 2))];
    }
  }

  S factors_[held][4];
  Rows neighbours_;
};

// One right-hand side. A warp takes eight columns of the panel and its lanes run down them, so that
// every load is of whole lines.
template <class S, bool Forward>
class TileSum<S, 1, Forward> {
  using Rows = Strip<S, 1>;
  static constexpr int columns = Rows::height;
  static constexpr int held = sizeof(S) > 8 && !Forward ? 1 : 2;  // halves of a block, in registers

 public:
  template <class Swept>
  FROND_INLINE void read(const Swept& front, Span tile, Index block, Span range) {
#pragma unroll
    for (int h = 0; h < held; ++h) read_half({front, tile, block, range}, h);
  }

  // Going forward, a warp needs only the rows that it fetched itself.
  template <class Swept>
  FROND_INLINE void subtract(Rows& /*sum*/, const S* known, const Swept& front, Span tile,
                             Index block, Span range) {
    Forward ? __syncwarp() : __syncthreads();
#pragma unroll
    for (int h = 0; h < 2; ++h) {
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        S& sum = sums_[Forward ? h : j];
        sum = minus_product(sum, conjugate_if(front.conjugated(), factors_[h % held][j]),
                            known[Forward ? warp_id() * columns + j : h * warp_size + lane_id()]);
      }
      if (h + held < 2) read_half({front, tile, block, range}, h + held);
    }
  }

  FROND_INLINE void finish(Rows& sum, S* /*buffer*/) {
    if constexpr (Forward) {
      __shared__ S parts[tile_size / columns][tile_size + 4];
      parts[warp_id()][lane_id()] = sums_[0];
      parts[warp_id()][warp_size + lane_id()] = sums_[1];
      __syncthreads();
      const Index i = warp_id() * columns + Rows::row();
      sum.add(parts[strip_part()][i] + parts[4 + strip_part()][i]);
    } else {
      sum.add(sum_and_scatter<4>(sums_));
    }
  }

 private:
  FROND_INLINE void read_half(const PanelShare<S, Forward>& share, int h) {
#pragma unroll
    for (int j = 0; j < columns; ++j)
      factors_[h % held][j] = read_once(share.at(h * warp_size + lane_id(), j));
  }

  S factors_[held][columns];
  S sums_[Forward ? 2 : columns] = {};
};

}  // namespace frond::detail::gpu
