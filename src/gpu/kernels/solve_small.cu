// Substitution in fronts with one diagonal block: a warp takes a front, for one right-hand side or
// one group of them, in chunks of 32 rows.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int warps = 2;

template <class S, int Columns, bool Forward>
class SmallSolve {
  // With one right-hand side a lane has a whole row, which saves most of the index work.
  using Rows = Strip<S, Columns, Columns == 1 ? 1 : 4>;
  static constexpr int strips = warp_size / Rows::height;
  using Chunk = Rows[strips];
  using Targets = Index[strips];

 public:
  static constexpr int buffer_size = tile_size * Rows::pitch;

  FROND_INLINE SmallSolve(const Pass& pass, SolveTile tile, int column)
      : front_(pass, tile, column),
        sums_(dynamic_shared<S>() + 2 * warp_id() * buffer_size),
        known_(sums_ + buffer_size) {}

  FROND_INLINE void solve() const {
    front_.prefetch_panel();
    const Index pivots = front_.eliminated;
    const bool inverted = pivots > 0 && front_.is_inverted(0);
    Targets targets[2];
    for (Index row = 0; row < pivots; row += warp_size) {
      Chunk sums;
      front_.start(sums, targets[1], row, pivots);
      if constexpr (!Forward) subtract_solved(sums, row);
      put(sums, sums_, row);
      if (row == 0) memcpy(targets[0], targets[1], sizeof(Targets));
    }
    __syncwarp();
    for (int c = 0; !inverted && c < Columns; ++c) {
      substitute<Forward>(sums_ + c, Rows::pitch, pivots, [&](Index i, Index k) {
        return conjugate_if(front_.conjugated(), front_.couplings(i)[k]);
      });
    }
    __syncwarp();
    for (Index row = 0; row < pivots; row += warp_size) {
      Chunk results;
      solve_pivots(results, row, inverted);
      put(results, known_, row);
      deliver(results, targets[0], row);
      memcpy(targets[0], targets[1], sizeof(Targets));
    }
    __syncwarp();
    for (Index row = pivots; Forward && row < front_.size(); row += warp_size) {
      Chunk sums;
      front_.start(sums, targets[0], row, front_.size());
      subtract(sums, {row, front_.size()}, {0, pivots});
      deliver(sums, targets[0], row);
    }
  }

 private:
  // Adds to a chunk of `rows` its product with `range` of the rows in shared memory, where `known`
  // holds the first. `line_of(i)` has row i's factors, and `adjust(i, k, factor)` the last word.
  template <class LineOf, class Adjust>
  FROND_INLINE void multiply(Chunk& sums, Span rows, Span range, const S* known, LineOf line_of,
                             Adjust adjust) const {
    using Product = Strip<S, Columns>;
    constexpr int count = warp_size / Product::height;
    constexpr int steps = sizeof(S) > 8 ? 2 : 4;
    const auto row_of = [&](int j) { return rows.begin + j * Product::height + Product::row(); };
    Product products[count];
    for (Index k = range.begin + strip_part(); k - strip_part() < range.end; k += 4 * steps) {
      S factors[count][steps];
#pragma unroll
      for (int j = 0; j < count; ++j) {
        const Line<S> line = line_of(min(row_of(j), rows.end - 1));
#pragma unroll
        for (int t = 0; t < steps; ++t) factors[j][t] = line[min(k + 4 * t, range.end - 1)];
      }
#pragma unroll
      for (int t = 0; t < steps; ++t, known += 4 * Rows::pitch) {
#pragma unroll
        for (int j = 0; j < count; ++j) {
          const S factor = conjugate_if(front_.conjugated(), factors[j][t]);
          products[j].multiply_add(adjust(row_of(j), k + 4 * t, factor), known, Columns);
        }
      }
    }
    if constexpr (Columns == 1) {
      S parts[count];
#pragma unroll
      for (int j = 0; j < count; ++j) parts[j] = products[j].part();
      sums[0].add(sum_and_scatter<1>(parts));
    } else {
#pragma unroll
      for (int j = 0; j < count; ++j) sums[j].add(products[j]);
    }
  }

  // The known rows are zero past the range.
  FROND_INLINE void subtract(Chunk& sums, Span rows, Span range) const {
    multiply(
        sums, rows, range, known_, [&](Index i) { return front_.couplings(i); },
        [](Index /*i*/, Index /*k*/, S factor) { return -factor; });
  }

  FROND_INLINE void subtract_solved(Chunk& sums, Index row) const {
    for (Index begin = front_.eliminated; begin < front_.size(); begin += warp_size) {
      const Span range{begin, min(begin + warp_size, front_.size())};
      front_.template fetch<strips>(known_, begin, range);
      __syncwarp();
      subtract(sums, {row, front_.eliminated}, range);
      __syncwarp();
    }
  }

  FROND_INLINE void solve_pivots(Chunk& results, Index row, bool inverted) const {
    const Index pivots = front_.eliminated;
    if (!inverted) {
#pragma unroll
      for (int j = 0; j < strips; ++j)
        results[j].get(sums_ + (row + j * Rows::height) * Rows::pitch);
      return;
    }
    const Span range = Forward ? Span{0, min(row + warp_size, pivots)} : Span{row, pivots};
    multiply(
        results, {row, pivots}, range, sums_ + range.begin * Rows::pitch,
        [&](Index i) { return front_.inverse_row(i); },
        [&](Index i, Index k, S factor) {
          return (Forward ? k <= i && i < pivots : k >= i && k < pivots) ? factor : S(0);
        });
  }

  static FROND_INLINE void put(const Chunk& chunk, S* buffer, Index row) {
#pragma unroll
    for (int j = 0; j < strips; ++j) chunk[j].put(buffer + (row + j * Rows::height) * Rows::pitch);
  }

  FROND_INLINE void deliver(const Chunk& chunk, const Targets& targets, Index row) const {
#pragma unroll
    for (int j = 0; j < strips; ++j) front_.deliver(chunk[j], targets[j], row + j * Rows::height);
  }

  SweptFront<Rows, Forward> front_;
  S* sums_;
  S* known_;
};

template <class S, int Columns, bool Forward>
__global__ void __launch_bounds__(warps* warp_size, sizeof(S) * Columns > 8 ? 8 : 12)
    small_kernel(Pass pass, SolveTiles fronts) {
  const unsigned groups = Columns == 1 ? 1 : pass.width / Columns;
  const unsigned item = blockIdx.x * warps + warp_id();
  const Index k = item / groups;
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
