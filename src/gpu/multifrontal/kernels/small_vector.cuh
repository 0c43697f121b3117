// A warp takes a small front for one right-hand side, with a row to a lane and no shared memory.
// Rows go in bands of 32 or 64, and the first band holds all the pivots.
#pragma once

#include "gpu/multifrontal/kernels/substitution.cuh"

namespace frond::detail::gpu {

template <class S, bool Forward>
class SmallVectorSolve {
  using Rows = Strip<S, 1, 1>;
  static constexpr int in_flight = sizeof(S) > 8 ? 4 : 8;  // columns

 public:
  FROND_INLINE SmallVectorSolve(const SolveJob& pass, SolveTile tile) : front_(pass, tile, 0) {}

  // Only a tiny panel is asked for ahead. Larger ones, of all the running warps, would overflow the
  // cache and be read twice.
  FROND_INLINE void prefetch() const {
    front_.prefetch_tiny_panel();
    if (!Forward || front_.size() > tile_size) front_.prefetch_indices();
  }

  FROND_INLINE void solve() const {
    if constexpr (Forward) {
      front_.size() <= warp_size ? forward<1>() : forward<2>();
    } else if (front_.eliminated > 0) {
      front_.eliminated <= warp_size ? backward<1>() : backward<2>();
    }
  }

 private:
  static FROND_INLINE Index row_of(int j) { return j * warp_size + lane_id(); }

  // Takes each of the panel's columns k from a band of rows, times the entry that lane k % 32 has
  // of `known(k / 32)`. Row i takes part in the columns of `columns_of(i)`.
  template <int N, class ColumnsOf, class Known>
  FROND_INLINE void subtract_columns(Rows (&sums)[N], Index row, ColumnsOf columns_of,
                                     Known known) const {
    const Block<S> panel = front_.block_at(0, 0);
    Span columns[N];
#pragma unroll
    for (int j = 0; j < N; ++j) columns[j] = columns_of(row + row_of(j));
#pragma unroll
    for (int h = 0; h < N; ++h) {
      const Index end = min(front_.eliminated, (h + 1) * warp_size);
#pragma unroll 1
      for (Index k = h * warp_size; k < end; k += in_flight) {
        S factors[in_flight][N] = {};
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          const S* column = &panel(row + lane_id(), k + t);
#pragma unroll
          for (int j = 0; j < N; ++j) {
            if (k + t >= columns[j].begin && k + t < columns[j].end) {
              factors[t][j] = read_only(column + j * warp_size);
            }
          }
        }
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          const S entry = from_lane(known(h), (k + t) % warp_size);
#pragma unroll
          for (int j = 0; j < N; ++j) {
            const S factor = conjugate_if(front_.conjugated(), factors[t][j]);
            sums[j].part() = minus_product(sums[j].part(), factor, entry);
          }
        }
      }
    }
  }

  // By substitution, which reads each column once for the pivots and the rows below them.
  template <int N>
  FROND_INLINE void forward() const {
    const Index pivots = front_.eliminated;
    const Index size = front_.size();
    const auto below_diagonal = [&](Index i) { return Span{0, i < size ? min(i, pivots) : 0}; };
    S z[N] = {};  // at first the diagonal's reciprocals
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (row_of(j) < pivots) z[j] = front_.panel_row(row_of(j))[row_of(j)];
    }
    Rows sums[N];
    Index targets[N];
    front_.start(sums, targets, 0, size);
    subtract_columns(sums, 0, below_diagonal, [&](int h) { return sums[h].part() * z[h]; });
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (row_of(j) < pivots) z[j] = sums[j].part() = sums[j].part() * z[j];
    }
    front_.deliver(sums, targets, 0);
    for (Index row = tile_size; N > 1 && row < size; row += tile_size) {
      Rows updates[N];
      front_.start(updates, targets, row, size);
      subtract_columns(updates, row, below_diagonal, [&](int h) { return z[h]; });
      front_.deliver(updates, targets, row);
    }
  }

  template <int N>
  FROND_INLINE void backward() const {
    const Index pivots = front_.eliminated;
    const bool inverted = front_.is_inverted(0);
    Rows sums[N];
    Index targets[N];
    front_.start(sums, targets, 0, pivots);
    // The last rows are the first to be known, and the parent's come last.
    for (Index row = pivots + round_up(front_.size() - pivots, warp_size); row > pivots;) {
      row -= warp_size;
      const Span rows{row, min(row + warp_size, front_.size())};
      Rows known[1];
      front_.await(known, row, rows);
#pragma unroll
      for (int h = 0; h < N; ++h) sums[h].add(negated_products(rows, h, known[0].part()));
    }

    Rows results[N];
    if (inverted) {
      subtract_columns(
          results, 0,
          [&](Index i) {
            return Span{i, pivots};
          },
          [&](int h) { return -sums[h].part(); });
    } else {
      S x[2] = {sums[0].part(), N > 1 ? sums[N - 1].part() : S(0)};
      substitute<false>(x, pivots, [&](Index i, Index k) {
        return conjugate_if(front_.conjugated(), front_.couplings(i)[k]);
      });
#pragma unroll
      for (int j = 0; j < N; ++j) results[j].add(x[j]);
    }
    front_.deliver(results, targets, 0);
  }

  // Minus the product of column `row_of(h)`, in up to 32 rows, with the lanes' entries of x. Eight
  // lanes run down each of eight columns. Indices are clamped: x is zero past the rows.
  FROND_INLINE S negated_products(Span rows, int h, S x) const {
    constexpr int group = 8;
    constexpr int steps = in_flight / 4;
    const Index column = row_of(h) / group * group;
    const int member = lane_id() % group;
    const Block<S> panel = front_.block_at(0, 0);
    S sums[group] = {};
#pragma unroll 1
    for (Index row = rows.begin; row < rows.end; row += steps * group) {
      S factors[steps][group];
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        const Index i = min(row + t * group + member, rows.end - 1);
#pragma unroll
        for (int j = 0; j < group; ++j) {
          factors[t][j] = read_only(&panel(i, min(column + j, front_.eliminated - 1)));
        }
      }
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        const S entry = from_lane(x, row - rows.begin + t * group + member);
#pragma unroll
        for (int j = 0; j < group; ++j) {
          sums[j] = minus_product(sums[j], conjugate_if(front_.conjugated(), factors[t][j]), entry);
        }
      }
    }
    return sum_and_scatter<1>(sums);
  }

  SweptFront<Rows, Forward> front_;
};

}  // namespace frond::detail::gpu
