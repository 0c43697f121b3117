// Substitution in fronts with one diagonal block: a warp takes a front, for one right-hand side or
// one group of them, in chunks of 32 rows.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 4;
constexpr int strips = warp_size / strip_height;

template <class S, int Columns, bool Forward>
class SmallSolve {
  using Rows = Strip<S, Columns>;

 public:
  static constexpr int buffer_size = tile_size * Rows::pitch;

  FROND_INLINE SmallSolve(const Pass& pass, SolveTile tile, int column)
      : front_(pass, tile, column),
        sums_(dynamic_shared<S>() + 2 * warp_id() * buffer_size),
        known_(sums_ + buffer_size) {}

  FROND_INLINE void solve() const {
    front_.prefetch_all();
    const Index pivots = front_.eliminated;
    const bool inverted = pivots > 0 && front_.is_inverted(0);
    Index targets[2][strips];
    for (Index row = 0; row < pivots; row += warp_size) {
      Rows sums[strips];
      front_.start(sums, targets[1], row, pivots);
      if constexpr (!Forward) subtract_solved(sums, row);
      put(sums, sums_ + row * Rows::pitch);
      if (row == 0) memcpy(targets[0], targets[1], sizeof targets[0]);
    }
    __syncwarp();
    for (int c = 0; !inverted && c < Columns; ++c) {
      substitute<Forward>(sums_ + c, Rows::pitch, pivots,
                          [&](Index i, Index k) { return front_.coupling(i, k); });
    }
    __syncwarp();
    for (Index row = 0; row < pivots; row += warp_size) {
      Rows results[strips];
      solve_pivots(results, row, inverted);
      put(results, known_ + row * Rows::pitch);
      deliver(results, targets[0], row);
      memcpy(targets[0], targets[1], sizeof targets[0]);
    }
    __syncwarp();
    for (Index row = pivots; Forward && row < front_.size(); row += warp_size) {
      Rows sums[strips];
      front_.start(sums, targets[0], row, front_.size());
      multiply(sums, row, known_, 0, pivots,
               [&](Index i, Index k) { return i < front_.size() ? -front_.coupling(i, k) : S(0); });
#pragma unroll
      for (Rows& sum : sums) sum.settle();
      deliver(sums, targets[0], row);
    }
  }

 private:
  // Adds `factor(i, k)` times row k, for k in [begin, end), where `rows` starts at row `begin`.
  template <class Factor>
  FROND_INLINE void multiply(Rows (&sums)[strips], Index row, const S* rows, Index begin, Index end,
                             Factor factor) const {
    constexpr int steps = sizeof(S) > 8 ? 2 : 4;
    for (; begin < end; begin += 4 * steps, rows += 4 * steps * Rows::pitch) {
      S factors[steps][strips];
#pragma unroll
      for (int t = 0; t < steps; ++t) {
#pragma unroll
        for (int j = 0; j < strips; ++j) {
          const Index k = begin + 4 * t + strip_part();
          factors[t][j] = k < end ? factor(row + j * strip_height + strip_row(), k) : S(0);
        }
      }
#pragma unroll
      for (int t = 0; t < steps; ++t) {
#pragma unroll
        for (int j = 0; j < strips; ++j) {
          sums[j].multiply_add(factors[t][j], rows + 4 * t * Rows::pitch, Columns);
        }
      }
    }
  }

  FROND_INLINE void subtract_solved(Rows (&sums)[strips], Index row) const {
    for (Index begin = front_.eliminated; begin < front_.size(); begin += warp_size) {
      front_.template fetch<strips>(known_, begin, begin, front_.size());
      __syncwarp();
      multiply(
          sums, row, known_, begin, min(begin + warp_size, front_.size()),
          [&](Index i, Index k) { return i < front_.eliminated ? -front_.coupling(i, k) : S(0); });
      __syncwarp();
    }
  }

  FROND_INLINE void solve_pivots(Rows (&results)[strips], Index row, bool inverted) const {
    const Index pivots = front_.eliminated;
    const Index begin = Forward ? 0 : row;
    const Index end = Forward ? min(row + warp_size, pivots) : pivots;
    multiply(results, row, sums_ + begin * Rows::pitch, begin, end, [&](Index i, Index k) {
      if (!inverted) return S(i == k ? 1 : 0);
      return i < pivots && (Forward ? k <= i : k >= i) ? front_.inverse(i, k) : S(0);
    });
  }

  // Settles the strips on the way.
  static FROND_INLINE void put(Rows (&sums)[strips], S* rows) {
#pragma unroll
    for (int j = 0; j < strips; ++j) {
      sums[j].settle();
      sums[j].put(rows + j * strip_height * Rows::pitch);
    }
  }

  FROND_INLINE void deliver(const Rows (&results)[strips], const Index (&targets)[strips],
                            Index row) const {
#pragma unroll
    for (int j = 0; j < strips; ++j) front_.deliver(results[j], targets[j], row + j * strip_height);
  }

  SweptFront<S, Columns, Forward> front_;
  S* sums_;
  S* known_;
};

template <class S, int Columns, bool Forward>
__global__ void __launch_bounds__(warps* warp_size, sizeof(S) > 8 ? 3
                                                    : Columns > 1 ? 4
                                                                  : 5)
    small_kernel(Pass pass, SolveTiles fronts) {
  const int groups = pass.width / Columns;
  const Offset item = grid_thread_id() / warp_size;
  const Offset k = item / groups;
  if (k >= fronts.count) return;
  const SolveTile front = fronts.tiles[Forward ? k : fronts.count - 1 - k];
  SmallSolve<S, Columns, Forward>(pass, front, item % groups * Columns).solve();
}

template <class S, int Columns>
void launch_small(const Pass& pass, bool forward, SolveTiles fronts, Stream stream) {
  Grid grid = cover(Offset{fronts.count} * (pass.width / Columns), warps);
  grid.threads *= warp_size;
  grid.shared_bytes = sizeof(S) * 2 * warps * SmallSolve<S, Columns, true>::buffer_size;
  launch(forward ? small_kernel<S, Columns, true> : small_kernel<S, Columns, false>, grid, stream,
         pass, fronts);
}

}  // namespace

template <class T>
void SolveKernels<T>::sweep_small(const Pass& pass, bool forward, SolveTiles fronts,
                                  Stream stream) {
  if (pass.width == 1) return launch_small<Native<T>, 1>(pass, forward, fronts, stream);
  launch_small<Native<T>, group_width>(pass, forward, fronts, stream);
}

#define FROND_INSTANTIATE(T) \
  template void SolveKernels<T>::sweep_small(const Pass&, bool, SolveTiles, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
