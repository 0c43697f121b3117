// A warp takes a small front for one group of right-hand sides, on the tensor cores. Most fronts
// have few pivots and wait for memory, so a warp keeps little, and a multiprocessor holds many.
#pragma once

#include "gpu/multifrontal/kernels/substitution.cuh"

namespace frond::detail::gpu {

template <class S, bool Forward>
class SmallGroupSolve {
  using Rows = Strip<S, group_width>;
  // Pivots go in chunks of so many strips, and the other rows in chunks of `tall`.
  static constexpr int strips = 2;
  static constexpr int tall = sizeof(S) > 8 ? 2 : 4;
  static constexpr Index chunk = strips * Rows::height;

 public:
  // The pivots' rows. Going back, known rows lie over the last chunk, which is filled after them.
  static constexpr int buffer_size =
      (tile_size + (Forward ? 0 : (tall - strips) * Rows::height)) * Rows::pitch;

  FROND_INLINE SmallGroupSolve(const SolveJob& pass, SolveTile tile, int column)
      : front_(pass, tile, column), sums_(dynamic_shared<S>() + warp_id() * buffer_size) {}

  FROND_INLINE void solve() const {
    front_.prefetch_panel();
    front_.prefetch_indices();
    const Index pivots = front_.eliminated;
    const bool inverted = front_.is_inverted(0);
    Index targets[strips];
    for (Index row = 0; row < pivots; row += chunk) {
      Rows sums[strips];
      front_.start(sums, targets, row, pivots);
      if constexpr (!Forward) subtract_solved(sums, row);
      put(sums, sums_, row);
    }
    __syncwarp();
    for (int c = 0; !inverted && pivots > 0 && c < group_width; c += 2) {
      substitute<Forward, 2>(sums_ + c, Rows::pitch, pivots, [&](Index i, Index k) {
        return conjugate_if(front_.conjugated(), front_.couplings(i)[k]);
      });
    }
    __syncwarp();
    // From the last chunk up, so that going forward its results can replace its sums.
    for (Index row = round_up(pivots, chunk) - chunk; row >= 0; row -= chunk) {
      if (row + chunk < pivots) front_.aim(targets, row, pivots);
      Rows results[strips];
      solve_pivots(results, row, inverted);
      front_.deliver(results, targets, row);
      __syncwarp();
      if constexpr (Forward) put(results, sums_, row);
    }
    __syncwarp();
    for (Index row = pivots; Forward && row < front_.size(); row += tall * Rows::height) {
      Rows sums[tall];
      Index slots[tall];
      front_.start(sums, slots, row, front_.size());
      subtract(sums, {row, front_.size()}, {0, pivots}, sums_);
      front_.deliver(sums, slots, row);
    }
  }

 private:
  // Adds to a chunk of `rows` its product with `range` of the rows in shared memory, where `known`
  // holds the first. `line_of(i)` has row i's factors, and `adjust(i, k, factor)` the last word.
  template <int N, class LineOf, class Adjust>
  FROND_INLINE void multiply(Rows (&sums)[N], Span rows, Span range, const S* known, LineOf line_of,
                             Adjust adjust) const {
    constexpr int steps = (sizeof(S) > 8 ? 4 : 8) / N;
    const auto row_of = [&](int j) { return rows.begin + j * Rows::height + Rows::row(); };
    for (Index k = range.begin + strip_part(); k - strip_part() < range.end; k += 4 * steps) {
      S factors[N][steps];
#pragma unroll
      for (int j = 0; j < N; ++j) {
        const Line<S> line = line_of(min(row_of(j), rows.end - 1));
#pragma unroll
        for (int t = 0; t < steps; ++t) factors[j][t] = line[min(k + 4 * t, range.end - 1)];
      }
#pragma unroll
      for (int t = 0; t < steps; ++t, known += 4 * Rows::pitch) {
#pragma unroll
        for (int j = 0; j < N; ++j) {
          const S factor = conjugate_if(front_.conjugated(), factors[j][t]);
          sums[j].multiply_add(adjust(row_of(j), k + 4 * t, factor), known, group_width);
        }
      }
    }
  }

  // The known rows are zero past the range.
  template <int N>
  FROND_INLINE void subtract(Rows (&sums)[N], Span rows, Span range, const S* known) const {
    multiply(
        sums, rows, range, known, [&](Index i) { return front_.couplings(i); },
        [](Index /*i*/, Index /*k*/, S factor) { return -factor; });
  }

  FROND_INLINE void subtract_solved(Rows (&sums)[strips], Index row) const {
    S* const buffer = sums_ + (tile_size - chunk) * Rows::pitch;
    for (Index begin = front_.eliminated; begin < front_.size(); begin += tall * Rows::height) {
      const Span range{begin, min(begin + tall * Rows::height, front_.size())};
      Index sources[tall];
      front_.find(sources, begin, range);
      Rows known[tall];
      front_.await(known, sources);
      put(known, buffer, 0);
      __syncwarp();
      subtract(sums, {row, front_.eliminated}, range, buffer);
      __syncwarp();
    }
  }

  FROND_INLINE void solve_pivots(Rows (&results)[strips], Index row, bool inverted) const {
    const Index pivots = front_.eliminated;
    if (!inverted) {
#pragma unroll
      for (int j = 0; j < strips; ++j)
        results[j].get(sums_ + (row + j * Rows::height) * Rows::pitch);
      return;
    }
    const Span range = Forward ? Span{0, min(row + chunk, pivots)} : Span{row, pivots};
    multiply(
        results, {row, pivots}, range, sums_ + range.begin * Rows::pitch,
        [&](Index i) { return front_.inverse_row(i); },
        [&](Index i, Index k, S factor) {
          return (Forward ? k <= i && i < pivots : k >= i && k < pivots) ? factor : S(0);
        });
  }

  template <int N>
  static FROND_INLINE void put(const Rows (&rows)[N], S* buffer, Index row) {
#pragma unroll
    for (int j = 0; j < N; ++j) rows[j].put(buffer + (row + j * Rows::height) * Rows::pitch);
  }

  SweptFront<Rows, Forward> front_;
  S* sums_;
};

}  // namespace frond::detail::gpu
