// The sum that a tile of a solve builds, 64 by 64 entries of the panel at a time. `prefetch` brings
// the next ones into the cache, `read` starts their loads, `subtract` takes their product with
// known rows in shared memory, and `finish` leaves the total in the warps' strips.
//
// Indices past the tile's edges are clamped rather than tested: the known rows are zero there, and
// the sums unused.
#pragma once

#include "gpu/multifrontal/kernels/substitution.cuh"

namespace frond::detail::gpu {

// Several right-hand sides, on the tensor cores.
template <class S, int Columns, bool Forward>
class TileSum {
  using Rows = Strip<S, Columns>;
  static constexpr int steps = tile_size / 4;

 public:
  template <class Swept>
  FROND_INLINE void read(const Swept& front, Span tile, Index block, Span range) {
    const Index i = min(tile.begin + warp_id() * Rows::height + Rows::row(), tile.end - 1);
    const Line<S> line = front.couplings(i);
#pragma unroll
    for (int t = 0; t < steps; ++t) factors_[t] = line[range.clamp(block + 4 * t + strip_part())];
  }

  template <class Swept>
  FROND_INLINE void prefetch(const Swept& /*front*/, Span /*tile*/, Index /*block*/,
                             Span /*range*/) const {}

  FROND_INLINE void subtract(Rows& sum, const S* known, bool conjugated, int width) const {
    __syncthreads();
#pragma unroll
    for (int t = 0; t < steps; ++t) {
      sum.multiply_add(-conjugate_if(conjugated, factors_[t]), known + 4 * t * Rows::pitch, width);
    }
  }

  FROND_INLINE void finish(Rows& /*sum*/) const {}

 private:
  S factors_[steps];
};

// One right-hand side. A warp takes eight columns of the panel and its lanes run down them, so that
// every load is of whole lines.
template <class S, bool Forward>
class TileSum<S, 1, Forward> {
  using Rows = Strip<S, 1>;
  static constexpr int columns = Rows::height;

 public:
  template <class Swept>
  FROND_INLINE void read(const Swept& front, Span tile, Index block, Span range) {
    const Share share(front, tile, block, range);
#pragma unroll
    for (int h = 0; h < 2; ++h) {
#pragma unroll
      for (int j = 0; j < columns; ++j)
        factors_[h][j] = read_once(share.at(h * warp_size + lane_id(), j));
    }
  }

  // Four lanes share each column.
  template <class Swept>
  FROND_INLINE void prefetch(const Swept& front, Span tile, Index block, Span range) const {
    constexpr Index line = line_bytes / sizeof(S);
    const Share share(front, tile, block, range);
#pragma unroll
    for (Index i = 0; i < tile_size; i += 4 * line) {
      gpu::prefetch(share.at(i + strip_part() * line, strip_row()));
    }
  }

  // Going forward, a warp needs only the rows that it fetched itself.
  FROND_INLINE void subtract(Rows& /*sum*/, const S* known, bool conjugated, int /*width*/) {
    Forward ? __syncwarp() : __syncthreads();
#pragma unroll
    for (int h = 0; h < 2; ++h) {
#pragma unroll
      for (int j = 0; j < columns; ++j) {
        S& sum = sums_[Forward ? h : j];
        sum = minus_product(sum, conjugate_if(conjugated, factors_[h][j]),
                            known[Forward ? warp_id() * columns + j : h * warp_size + lane_id()]);
      }
    }
  }

  FROND_INLINE void finish(Rows& sum) {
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
  // This warp's columns of a block.
  class Share {
   public:
    template <class Swept>
    FROND_INLINE Share(const Swept& front, Span tile, Index block, Span range)
        : rows_(Forward ? tile : range), first_row_(Forward ? tile.begin : block) {
      const Index last = (Forward ? range : tile).end - 1;
      const Index first = min((Forward ? block : tile.begin) + warp_id() * columns, last);
      panel_ = front.block_at(0, first);
      last_column_ = last - first;
    }
    FROND_INLINE const S* at(Index i, Index j) const {
      return &panel_(rows_.clamp(first_row_ + i), min(j, last_column_));
    }

   private:
    Span rows_;
    Index first_row_;
    Block<S> panel_;
    Index last_column_;
  };

  S factors_[2][columns];
  S sums_[Forward ? 2 : columns] = {};
};

}  // namespace frond::detail::gpu
