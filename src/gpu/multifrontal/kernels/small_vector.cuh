// A warp takes a small front for one right-hand side, or four tiny ones that do not depend on one
// another. A row goes to a lane, and no shared memory is used. Rows go in bands of up to four for
// each lane, and the first two hold all the pivots.
#pragma once

#include "gpu/multifrontal/kernels/substitution.cuh"

namespace frond::detail::gpu {

// So many `Lanes` share a front.
template <class S, bool Forward, int Lanes>
class SmallVectorSolve {
  using Rows = Strip<S, 1, 1, Lanes>;
  static constexpr bool tiny = Lanes < warp_size;
  static constexpr int loads_in_flight = sizeof(S) > 8 ? 8 : 16;

 public:
  FROND_INLINE SmallVectorSolve(const SolveJob& pass, SolveTile tile)
      : front_(pass, tile, 0),
        most_pivots_(largest_in_warp<Lanes>(front_.eliminated)),
        most_rows_(largest_in_warp<Lanes>(front_.size())) {}

  // Only a panel of a few kilobytes is asked for ahead. Larger ones, of all the running warps,
  // would overflow the cache and be read twice.
  FROND_INLINE void prefetch() const {
    front_.prefetch_panel_if_short();
    if (!Forward || front_.size() > tile_size) front_.prefetch_indices();
  }

  FROND_INLINE void solve() const {
    if constexpr (Forward && tiny) {
      most_rows_ <= 2 * Lanes ? forward<2>() : forward<4>();
    } else if constexpr (Forward) {
      most_rows_ <= Lanes ? forward<1>() : forward<2>();
    } else if (most_pivots_ > 0) {
      most_pivots_ <= Lanes ? backward<1>() : backward<2>();
    }
  }

 private:
  static FROND_INLINE Index row_of(int j) { return j * Lanes + Rows::row(); }

  // Takes each of the panel's columns k from a band of rows, times the entry that lane k % Lanes
  // has of `known(k / Lanes)`. Row i takes part in the columns of `columns_of(i)`.
  template <int N, class ColumnsOf, class Known>
  FROND_INLINE void subtract_columns(Rows (&sums)[N], Index row, ColumnsOf columns_of,
                                     Known known) const {
    constexpr int in_flight = loads_in_flight / std::max(N, 2);
    const Block<S> panel = front_.block_at(0, 0);
    Span columns[N];
#pragma unroll
    for (int j = 0; j < N; ++j) columns[j] = columns_of(row + row_of(j));
#pragma unroll
    for (int h = 0; h < std::min(N, 2); ++h) {
      const Index end = min(most_pivots_, (h + 1) * Lanes);
#pragma unroll 1
      for (Index k = h * Lanes; k < end; k += in_flight) {
        S factors[in_flight][N];
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          const S* column = &panel(row + row_of(0), k + t);
#pragma unroll
          for (int j = 0; j < N; ++j) {
            factors[t][j] = read_only_if(k + t >= columns[j].begin && k + t < columns[j].end,
                                         column + j * Lanes);
          }
        }
#pragma unroll
        for (int t = 0; t < in_flight; ++t) {
          const S entry = from_member<Lanes>(known(h), k + t);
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
    constexpr int bands = std::min(N, 2);  // that may hold pivots
    const Index pivots = front_.eliminated;
    const Index size = front_.size();
    const auto below_diagonal = [&](Index i) { return Span{0, i < size ? min(i, pivots) : 0}; };
    S z[bands];  // at first the diagonal's reciprocals
#pragma unroll
    for (int j = 0; j < bands; ++j) {
      z[j] = read_only_if(row_of(j) < pivots, front_.block_at(row_of(j), row_of(j)).data);
    }
    Rows sums[N];
    Index targets[N];
    front_.start(sums, targets, 0, size);
    subtract_columns(sums, 0, below_diagonal, [&](int h) { return sums[h].part() * z[h]; });
#pragma unroll
    for (int j = 0; j < bands; ++j) {
      if (row_of(j) < pivots) z[j] = sums[j].part() = sums[j].part() * z[j];
    }
    front_.deliver(sums, targets, 0);
    for (Index row = N * Lanes; !tiny && N == 2 && row < most_rows_; row += N * Lanes) {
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
    // The last rows are the first to be known, and the parent's come last.
    const Span below{pivots, pivots > 0 ? front_.size() : 0};
    Index skipped = round_up(largest_in_warp<Lanes>(below.end - pivots), warp_size) - warp_size;
    Index sources[warp_size / Lanes];
    front_.find(sources, pivots + skipped, below);
    Rows sums[N];
    Index targets[N];
    front_.start(sums, targets, 0, pivots);
    for (; skipped >= 0; skipped -= warp_size) {
      const Span rows{pivots + skipped, min(pivots + skipped + warp_size, below.end)};
      Rows known[warp_size / Lanes];
      front_.await(known, sources);
      front_.find(sources, rows.begin - warp_size, below);
#pragma unroll
      for (int h = 0; h < N; ++h) sums[h].add(negated_products(rows, h, known));
    }

    Rows results[N];
    if (tiny ? __all_sync(all_lanes, inverted || pivots == 0) != 0 : inverted) {
      subtract_columns(
          results, 0,
          [&](Index i) {
            return Span{i, pivots};
          },
          [&](int h) { return -sums[h].part(); });
    } else {
      S x[1][2] = {{sums[0].part(), N > 1 ? sums[N - 1].part() : S(0)}};
      substitute<false, Lanes>(x, pivots, [&](Index i, Index k) {
        return conjugate_if(front_.conjugated(), front_.couplings(i)[k]);
      });
#pragma unroll
      for (int j = 0; j < N; ++j) results[j].add(x[0][j]);
    }
    front_.deliver(results, targets, 0);
  }

  // Minus the product of column `row_of(h)`, in up to 32 rows, with the entries of x that are
  // `known` there. Eight lanes run down each of eight columns.
  FROND_INLINE S negated_products(Span rows, int h, Rows (&known)[warp_size / Lanes]) const {
    constexpr int group = 8;
    constexpr int steps = loads_in_flight / group;
    const Index column = row_of(h) / group * group;
    const int member = lane_id() % group;
    const Block<S> panel = front_.block_at(0, 0);
    S sums[group] = {};
#pragma unroll(tiny ? warp_size / (steps * group) : 1)
    for (int first = 0; first < warp_size; first += steps * group) {
      if (rows.begin + first >= rows.end) break;
      S factors[steps][group];
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        const Index i = rows.begin + first + t * group + member;
#pragma unroll
        for (int j = 0; j < group; ++j) {
          factors[t][j] =
              read_only_if(i < rows.end && column + j < front_.eliminated, &panel(i, column + j));
        }
      }
#pragma unroll
      for (int t = 0; t < steps; ++t) {
        S entry;
        if constexpr (tiny) {
          entry = known[first / group + t].part();
        } else {
          entry = from_lane(known[0].part(), first + t * group + member);
        }
#pragma unroll
        for (int j = 0; j < group; ++j) {
          sums[j] = minus_product(sums[j], conjugate_if(front_.conjugated(), factors[t][j]), entry);
        }
      }
    }
    return sum_and_scatter<1>(sums);
  }

  SweptFront<Rows, Forward> front_;
  Index most_pivots_;  // of the warp's fronts
  Index most_rows_;
};

}  // namespace frond::detail::gpu
