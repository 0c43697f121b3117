// Substitution in fronts of any size. A thread block computes up to 64 rows, a strip to each warp:
// it takes up the entries that they depend on as those appear, and if they are pivots it then
// applies the inverse of their diagonal block. So the factors stream in while the chain runs.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = tile_size / strip_height;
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
        begin_(tile.begin),
        end_(min(begin_ + tile_size, has_pivots() ? front_.eliminated : front_.size())),
        row_(begin_ + warp_id() * strip_height) {}

  FROND_INLINE void solve() {
    const bool inverted = has_pivots() && front_.is_inverted(begin_);
    if (has_pivots()) read_triangle(inverted);

    // Entries become known from the top down going forward, and from the bottom up going back.
    const Index low = Forward ? 0 : end_;
    const Index high = Forward ? min(begin_, front_.eliminated) : front_.size();
    Index block = Forward ? 0 : (high - 1) / tile_size * tile_size;
    constexpr Index advance = Forward ? tile_size : -tile_size;
    Index blocks = low < high ? divide_up(high, tile_size) - low / tile_size : 0;
    S factors[steps];
    read_factors(factors, block, low, high);
    if (blocks > 1) prefetch_factors(block + advance, high);
    Rows sum[1];
    Index target[1];
    front_.start(sum, target, row_, end_, blocks);
    while (blocks-- > 0) {
      if (blocks > 1) prefetch_factors(block + 2 * advance, high);
      S* known = next_buffer();
      front_.template fetch<1>(mine(known), block + warp_id() * strip_height, low, high, blocks);
      __syncthreads();
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        sum[0].multiply_add(-factors[t], known + 4 * t * Rows::pitch, front_.width());
      }
      block += advance;
      read_factors(factors, block, low, high);
    }
    sum[0].settle();
    front_.deliver(has_pivots() ? solve_pivots(sum[0], inverted) : sum[0], target[0], row_);
  }

 private:
  FROND_INLINE bool has_pivots() const {
    return !Forward || begin_ < front_.eliminated;
  }

  // The two buffers take turns, so that filling one needs no barrier before it.
  FROND_INLINE S* next_buffer() {
    return dynamic_shared<S>() + (turn_ ^= 1) * buffer_size;
  }
  static FROND_INLINE S* mine(S* buffer) {
    return buffer + warp_id() * strip_height * Rows::pitch;
  }

  static FROND_INLINE S& triangle(Index i, Index k) {
    const Index high = Forward ? i : k;
    return dynamic_shared<S>()[2 * buffer_size + high * (high + 1) / 2 + (Forward ? k : i)];
  }

  FROND_INLINE void read_triangle(bool inverted) const {
    const Index i = row_ + strip_row();
#pragma unroll
    for (int t = 0; t < steps; ++t) {
      const Index k = begin_ + 4 * t + strip_part();
      if (Forward ? k > i : k < i) continue;
      triangle(i - begin_, k - begin_) =
          max(i, k) < end_ ? front_.coupling(inverted ? k : i, inverted ? i : k) : S(0);
    }
  }

  FROND_INLINE void read_factors(S (&factors)[steps], Index block, Index low, Index high) const {
    const Index i = row_ + strip_row();
#pragma unroll
    for (int t = 0; t < steps; ++t) {
      const Index k = block + 4 * t + strip_part();
      factors[t] = i < end_ && k >= low && k < high ? front_.coupling(i, k) : S(0);
    }
  }

  FROND_INLINE void prefetch_factors(Index block, Index high) const {
    constexpr int line = 128 / sizeof(S);
    const Index column = (Forward ? block : begin_) + thread_id() / 4;
    if (column >= (Forward ? high : end_)) return;
    for (Index i = strip_part() * line; i < tile_size; i += 4 * line) {
      const Index row = (Forward ? begin_ : block) + i;
      if (row < (Forward ? end_ : high)) front_.prefetch_entry(row, column);
    }
  }

  FROND_INLINE Rows solve_pivots(const Rows& sum, bool inverted) {
    const Index i = row_ - begin_ + strip_row();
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
        substitute<Forward>(sums + c, Rows::pitch, end_ - begin_,
                            [](Index row, Index k) { return triangle(row, k); });
      }
      __syncthreads();
      result.get(mine(sums));
    }
    return result;
  }

  SweptFront<S, Columns, Forward> front_;
  Index begin_;
  Index end_;
  Index row_;  // this warp's first
  int turn_ = 0;
};

template <class S, int Columns, bool Forward>
__global__ void __launch_bounds__(threads, sizeof(S) * Columns > 8 ? 2 : 4)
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
