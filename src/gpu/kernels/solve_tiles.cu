// Substitution in fronts of any size. A thread block computes up to 64 rows, a strip to each warp:
// it takes up the entries that they depend on as those appear, and if they are pivots it then
// applies the inverse of their diagonal block. So the factors stream in while the chain runs.
#include "gpu/kernels/tile_sums.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
constexpr int steps = tile_size / 4;

template <class S, int Columns, bool Forward>
class TileSolve {
  using Rows = Strip<S, Columns>;
  static constexpr int buffer_size = tile_size * Rows::pitch;

 public:
  static constexpr int shared_size() { return 2 * buffer_size + tile_size * (tile_size + 1) / 2; }

  FROND_INLINE TileSolve(const Pass& pass, SolveTile tile)
      : front_(pass, tile, 0),
        has_pivots_(!Forward || tile.begin < front_.eliminated),
        rows_{tile.begin,
              min(tile.begin + tile_size, has_pivots_ ? front_.eliminated : front_.size())},
        row_(tile.begin + warp_id() * Rows::height) {}

  FROND_INLINE void solve() {
    const bool inverted = has_pivots_ && front_.is_inverted(rows_.begin);
    if (has_pivots_) read_triangle(inverted);

    // Entries become known from the top down going forward, and from the bottom up going back.
    const Span range =
        Forward ? Span{0, min(rows_.begin, front_.eliminated)} : Span{rows_.end, front_.size()};
    Index block = Forward ? 0 : (range.end - 1) / tile_size * tile_size;
    Index blocks =
        range.begin < range.end ? divide_up(range.end, tile_size) - range.begin / tile_size : 0;
    TileSum<S, Columns, Forward> products;
    if (blocks > 0) products.read(front_, rows_, block, range);
    Rows sum[1];
    Index target[1];
    front_.start(sum, target, row_, rows_.end);
    while (blocks-- > 0) {
      S* known = next_buffer();
      front_.template fetch<1>(mine(known), block + warp_id() * Rows::height, range);
      products.subtract(sum[0], known, front_.conjugated(), front_.width());
      block += Forward ? tile_size : -tile_size;
      if (blocks > 0) products.read(front_, rows_, block, range);
    }
    products.finish(sum[0]);
    sum[0].settle();
    front_.deliver(has_pivots_ ? solve_pivots(sum[0], inverted) : sum[0], target[0], row_);
  }

 private:
  // The two buffers take turns, so that filling one needs no barrier before it.
  FROND_INLINE S* next_buffer() { return dynamic_shared<S>() + (turn_ ^= 1) * buffer_size; }
  static FROND_INLINE S* mine(S* buffer) { return buffer + warp_id() * Rows::height * Rows::pitch; }

  static FROND_INLINE S& triangle(Index i, Index k) {
    const Index high = Forward ? i : k;
    return dynamic_shared<S>()[2 * buffer_size + high * (high + 1) / 2 + (Forward ? k : i)];
  }

  FROND_INLINE void read_triangle(bool inverted) const {
    const Index i = row_ + Rows::row();
    const Line<S> line =
        inverted ? front_.inverse_row(rows_.clamp(i)) : front_.couplings(rows_.clamp(i));
    const Span used =
        Forward ? Span{rows_.begin, rows_.clamp(i) + 1} : Span{rows_.clamp(i), rows_.end};
    S entries[steps];
#pragma unroll
    for (int t = 0; t < steps; ++t)
      entries[t] = line[used.clamp(rows_.begin + 4 * t + strip_part())];
#pragma unroll
    for (int t = 0; t < steps; ++t) {
      const Index k = rows_.begin + 4 * t + strip_part();
      const S entry = max(i, k) < rows_.end ? conjugate_if(front_.conjugated(), entries[t]) : S(0);
      if (Forward ? k <= i : k >= i) triangle(i - rows_.begin, k - rows_.begin) = entry;
    }
  }

  FROND_INLINE Rows solve_pivots(const Rows& sum, bool inverted) {
    const Index i = row_ - rows_.begin + Rows::row();
    S factors[steps];
#pragma unroll
    for (int t = 0; t < steps; ++t) {
      const Index k = 4 * t + strip_part();
      factors[t] = (Forward ? k <= i : k >= i) ? triangle(i, k) : S(0);
    }
    S* sums = next_buffer();
    sum.put(mine(sums));
    __syncthreads();
    Rows result;
    if (inverted) {
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        result.multiply_add(factors[t], sums + 4 * t * Rows::pitch, front_.width());
      }
      result.settle();
    } else {
      for (int c = warp_id(); c < front_.width(); c += warps) {
        substitute<Forward>(sums + c, Rows::pitch, rows_.end - rows_.begin,
                            [](Index row, Index k) { return triangle(row, k); });
      }
      __syncthreads();
      result.get(mine(sums));
    }
    return result;
  }

  SweptFront<Rows, Forward> front_;
  bool has_pivots_;
  Span rows_;
  Index row_;  // this warp's first
  int turn_ = 0;
};

template <class S, int Columns, bool Forward>
__global__ void __launch_bounds__(threads, sizeof(S) * Columns > 8 ? 2
                                           : Forward               ? 4
                                                                   : 3)
    tile_kernel(Pass pass, const SolveTile* tiles) {
  TileSolve<S, Columns, Forward>(pass, tiles[blockIdx.x]).solve();
}

template <class S, int Columns>
void launch_tiles(const Pass& pass, bool forward, SolveTiles list, Stream stream) {
  const Grid grid{dim3(list.count), threads,
                  sizeof(S) * TileSolve<S, Columns, true>::shared_size()};
  launch(forward ? tile_kernel<S, Columns, true> : tile_kernel<S, Columns, false>, grid, stream,
         pass, list.tiles);
}

}  // namespace

template <class T>
void SolveKernels<T>::sweep_tiles(const Pass& pass, bool forward, SolveTiles tiles, Stream stream) {
  if (pass.width == 1) return launch_tiles<Native<T>, 1>(pass, forward, tiles, stream);
  launch_tiles<Native<T>, group_width * max_groups(sizeof(T))>(pass, forward, tiles, stream);
}

#define FROND_INSTANTIATE(T) \
  template void SolveKernels<T>::sweep_tiles(const Pass&, bool, SolveTiles, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
