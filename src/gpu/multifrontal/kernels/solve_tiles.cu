// Substitution in fronts of any size. A thread block computes up to 64 rows, a strip to each warp:
// it takes up the entries that they depend on as those appear, and if they are pivots it then
// applies the inverse of their diagonal block. So the factors stream in while the chain runs.
#include <cuda_pipeline.h>

#include "gpu/multifrontal/kernels/tile_sums.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_size;
constexpr int steps = tile_size / 4;
constexpr int triangle_size = warps * (warps + 2) * warp_size;

// A diagonal block or its inverse in shared memory, laid out as the warps multiply by it: step t of
// a strip has a word for each lane, and one step stands for all that hold only zeros.
template <class S, bool Forward>
class Triangle {
 public:
  FROND_INLINE explicit Triangle(S* shared) : shared_(shared) {}

  FROND_INLINE S operator()(Index i, Index k) const {
    return shared_[start(i / 8) + k / 4 * warp_size + i % 8 * 4 + k % 4];
  }

  // These two are of this thread's part.
  static FROND_INLINE Span stored() {
    return Forward ? Span{0, 2 * warp_id() + 3} : Span{2 * warp_id() - 1, steps};
  }
  FROND_INLINE S& operator[](int t) const {
    t = Forward ? min(t, stored().end - 1) : max(t, stored().begin);
    return shared_[start(warp_id()) + lane_id() + t * warp_size];
  }

 private:
  static FROND_INLINE int start(int strip) {
    return (Forward ? strip * (strip + 2) : strip * (steps - strip) + 1) * warp_size;
  }

  S* shared_;
};

template <class S, int Columns, bool Forward>
class TileSolve {
  using Rows = Strip<S, Columns>;
  static constexpr int buffer_size = tile_size * Rows::pitch;
  // Entries become known from the top down going forward, and from the bottom up going back.
  static constexpr Index advance = Forward ? tile_size : -tile_size;

 public:
  static constexpr int shared_size() { return 2 * buffer_size + triangle_size; }

  FROND_INLINE TileSolve(const SolveJob& pass, SolveTile tile)
      : front_(pass, tile, 0),
        triangle_(dynamic_shared<S>() + 2 * buffer_size),
        has_pivots_(!Forward || tile.begin < front_.eliminated),
        rows_{tile.begin,
              min(tile_end(tile.begin), has_pivots_ ? front_.eliminated : front_.size())},
        row_(tile.begin + warp_id() * Rows::height) {}

  FROND_INLINE void solve() {
    const bool inverted = has_pivots_ && front_.is_inverted(rows_.begin);
    const Span range =
        Forward ? Span{0, min(rows_.begin, front_.eliminated)} : Span{rows_.end, front_.size()};
    Index block = Forward ? 0 : (range.end - 1) / tile_size * tile_size;
    Index blocks =
        range.begin < range.end ? divide_up(range.end, tile_size) - range.begin / tile_size : 0;
    const auto find = [&](Index(&sources)[1]) {
      front_.find(sources, block + warp_id() * Rows::height, range);
    };

    if (has_pivots_) fetch_triangle(inverted);
    TileSum<S, Columns, Forward> products;
    if (blocks > 0) products.read(front_, rows_, block, range);
    if (sizeof(S) > 8 && blocks > 0) PanelShare<S, Forward>(front_, rows_, block, range).prefetch();
    Index source[1];
    find(source);
    begin_launch(!Forward);
    const bool coupled = blocks > 0;
    Rows sum[1];
    Index target[1];
    front_.start(sum, target, row_, rows_.end);
    while (blocks-- > 0) {
      block += advance;
      if (blocks > 0) PanelShare<S, Forward>(front_, rows_, block, range).prefetch();
      Index next_source[1];
      find(next_source);
      S* const known = next_buffer();
      Rows rows[1];
      front_.await(rows, source);
      rows[0].put(mine(known));
      products.subtract(sum[0], known, front_, rows_, block - advance, range);
      source[0] = next_source[0];
      if (blocks > 0) products.read(front_, rows_, block, range);
    }
    if (coupled) products.finish(sum[0], Columns == 1 ? nullptr : next_buffer());
    sum[0].settle();
    if (has_pivots_) sum[0] = solve_pivots(sum[0], inverted);
    front_.deliver(sum, target, row_);
  }

 private:
  // The two buffers take turns, so that filling one needs no barrier before it. Each turn must have
  // a barrier.
  FROND_INLINE S* next_buffer() { return dynamic_shared<S>() + (turn_ ^= 1) * buffer_size; }
  static FROND_INLINE S* mine(S* buffer) { return buffer + warp_id() * Rows::height * Rows::pitch; }

  // Starts the copy, with zeros outside the triangle.
  FROND_INLINE void fetch_triangle(bool inverted) const {
    const Index i = row_ + Rows::row();
    const Line<S> line = inverted ? front_.inverse_row(i) : front_.couplings(i);
    const Span used = i >= rows_.end ? Span{} : Forward ? Span{0, i + 1} : Span{i, rows_.end};
#pragma unroll 2
    for (int t = triangle_.stored().begin; t < triangle_.stored().end; ++t) {
      const Index k = rows_.begin + 4 * t + strip_part();
      if (k >= used.begin && k < used.end) {
        __pipeline_memcpy_async(&triangle_[t], line.data + Offset{k} * line.step, sizeof(S));
      } else {
        triangle_[t] = S(0);
      }
    }
    __pipeline_commit();
  }

  // Every instruction from the last wait to the end of this lengthens the chain of a large front.
  FROND_INLINE Rows solve_pivots(const Rows& sum, bool inverted) {
    S* sums = next_buffer();
    sum.put(mine(sums));
    __pipeline_wait_prior(0);
    constexpr int held = Columns == 1 ? steps : 1;
    S factors[held];
#pragma unroll
    for (int t = 0; t < held; ++t) factors[t] = triangle_[t];
    __syncthreads();
    Rows result;
    if (inverted) {
      Rows odd;
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        if (Columns > 1 && (t < triangle_.stored().begin || t >= triangle_.stored().end)) continue;
        (Columns == 1 && t % 2 == 1 ? odd : result)
            .multiply_add(
                conjugate_if(front_.conjugated(), t < held ? factors[t % held] : triangle_[t]),
                sums + 4 * t * Rows::pitch, front_.width());
      }
      if constexpr (Columns == 1) result.add(odd);
      result.settle();
    } else {
      constexpr int together = divide_up(Columns, warps);
      if (const int c = warp_id() * together; c < front_.width()) {
        substitute<Forward, together>(
            sums + c, Rows::pitch, rows_.end - rows_.begin,
            [&](Index i, Index k) { return conjugate_if(front_.conjugated(), triangle_(i, k)); });
      }
      __syncthreads();
      result.get(mine(sums));
    }
    return result;
  }

  SweptFront<Rows, Forward> front_;
  Triangle<S, Forward> triangle_;
  bool has_pivots_;
  Span rows_;
  Index row_;  // this warp's first
  int turn_ = 0;
};

template <class S, int Columns, bool Forward>
inline constexpr int resident_blocks = sizeof(S) > 8 || Columns > group_width
                                           ? 2
                                           : (Forward&& Columns == 1 ? 4 : 3);

template <class S, int Columns, bool Forward>
__global__ void __launch_bounds__(threads, resident_blocks<S, Columns, Forward>)
    tile_kernel(SolveJob pass, SolveTiles list) {
  if (list.count == 0) return begin_launch(!Forward);
  const Index ticket = take_ticket<Forward>(pass, Launch::tiles, [&] {
    if (warp_id() == 1) prefetch_front(pass, list, blockIdx.x);
  });
  TileSolve<S, Columns, Forward>(pass, list.tiles[from_lane(ticket, 0)]).solve();
  end_launch(!Forward);
}

template <class S, int Columns>
void launch_tiles(const SolveJob& pass, bool forward, SolveTiles list, Stream stream) {
  const Grid grid{dim3(std::max<Index>(list.count, !forward)), threads,
                  sizeof(S) * TileSolve<S, Columns, true>::shared_size(), true};
  launch(forward ? tile_kernel<S, Columns, true> : tile_kernel<S, Columns, false>, grid, stream,
         pass, list);
}

}  // namespace

template <class T>
void SolveKernels<T>::sweep_tiles(const SolveJob& pass, bool forward, SolveTiles tiles,
                                  Stream stream) {
  if (pass.width == 1) return launch_tiles<Native<T>, 1>(pass, forward, tiles, stream);
  if (pass.width == group_width)
    return launch_tiles<Native<T>, group_width>(pass, forward, tiles, stream);
  launch_tiles<Native<T>, group_width * max_groups(sizeof(T))>(pass, forward, tiles, stream);
}

#define FROND_INSTANTIATE(T) \
  template void SolveKernels<T>::sweep_tiles(const SolveJob&, bool, SolveTiles, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
