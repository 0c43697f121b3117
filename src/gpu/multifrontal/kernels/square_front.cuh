// A thread block of two warps or more eliminates the fully summed columns of a front that is stored
// as a whole square, in windows of a few columns:
//
//   1. One warp factors the window's diagonal block in registers, with the pivots as they stand.
//   2. Each thread solves for a row of L21 or a column of U12, and tests it (Duff, Hogg and Lopez,
//      2020). The pivots before the first failure are accepted.
//   3. All apply those to the rest of the front, while the first warp starts the next window.
//
// Where a pivot fails, the search of pivoting.cuh brings another to the head of the next window.
// LU first tries a window that exchanges rows (square_exchanges.cuh), and searches only for
// another column.
// A pivot's column is left holding L, and its row U; for the symmetric methods that is D L^H.
#pragma once

#include "gpu/multifrontal/kernels/pivoting.cuh"
#include "gpu/multifrontal/kernels/square_exchanges.cuh"

namespace frond::detail::gpu {

template <class S>
struct Transposed {
  Dense<S, Index> matrix;

  FROND_INLINE S& operator()(Index i, Index j) const { return matrix(j, i); }
};

template <class S>
using SquarePanel = Panel<S, Index, Transposed<S>>;

// With the arrays that follow the square in memory.
template <class S>
FROND_INLINE SquarePanel<S> panel_of(const Square<S>& square, const FactorJob& job) {
  const SquareLayout layout(square.size, square.summed, sizeof(S));
  auto* numbers = reinterpret_cast<Index*>(square.a.data + layout.numbers);
  return {square.a,
          {square.a.from(0, square.summed)},
          square.size,
          square.summed,
          square.a.data + layout.inverse_d,
          numbers,
          numbers + square.summed,
          job};
}

// Brings a pivot to k. Column k is tried first. The others are tried from the end, a warp each, so
// that the columns that fail gather there, out of the windows' way. With a perturbation they are
// tried in order, so that the pivots to be raised are those of the plan's order, as on the host.
template <class S, bool Lu>
class SquareSearch {
 public:
  struct Result {
    Pivot::Kind kind;
    // The last column that was tried, from which the next search goes on. If no pivot is left, it
    // is the front's final number of pivots.
    Index cursor;
  };

  FROND_INLINE SquareSearch(const Square<S>& square, const FactorJob& job, Index k)
      : panel_(panel_of(square, job)),
        k_(k),
        reach_(square.size == square.summed ? Reach::root : Reach::front) {}

  FROND_INLINE Result run(Index cursor) const {
    __shared__ Index findings[most_square_warps][3];  // of each warp: a kind, a column and a row
    const Index others = panel_.columns - k_ - 1;
    if (cursor <= k_ + 1) cursor = panel_.columns;
    const auto candidate = [&](Index turn) {
      const Index j = cursor - turn;
      return turn == 0 || panel_.job.perturbation > 0 ? k_ + turn : j > k_ ? j : j + others;
    };
#pragma unroll 1
    for (Index turn = 0; turn <= others; turn += turn == 0 ? 1 : block_warps()) {
      Pivot pivot;
      if (turn + warp_id() <= (turn == 0 ? 0 : others))
        pivot = attempt(candidate(turn + warp_id()));
      if (lane_id() == 0) {
        Index* mine = findings[warp_id()];
        mine[0] = pivot.kind;
        mine[1] = pivot.column;
        mine[2] = pivot.row;
      }
      if (__syncthreads_or(pivot.kind != Pivot::missing) == 0) continue;
      int warp = 0;
      while (findings[warp][0] == Pivot::missing) ++warp;
      pivot = {static_cast<Pivot::Kind>(findings[warp][0]), findings[warp][1], findings[warp][2]};
      if (pivot.kind != Pivot::not_finite) panel_.bring_forward(k_, pivot);
      return {pivot.kind, turn == 0 ? cursor : candidate(turn + warp)};
    }
    if (!(panel_.job.perturbation > 0)) {
      return {Pivot::missing, panel_.take_null_rest(k_, panel_.columns, reach_)};
    }
    if (thread_id() == 0) panel_.a(k_, k_) = panel_.perturbed(panel_.diagonal(k_));
    __syncwarp();
    return {Pivot::forced, cursor};
  }

 private:
  FROND_INLINE Pivot attempt(Index j) const {
    const double least = panel_.job.threshold;
#pragma unroll 1
    for (double threshold = Lu ? least : fmax(least, rival_threshold);; threshold = least) {
      const Pivot pivot = Lu ? panel_.search_general(k_, j, threshold)
                             : panel_.search_symmetric(k_, j, threshold, reach_);
      if (pivot.kind != Pivot::missing || threshold == least) return pivot;
    }
  }

  SquarePanel<S> panel_;
  Index k_;
  Reach reach_;
};

// The copy of the job tells the compiler the method.
template <class S, bool Lu>
FROND_INLINE auto search(Square<S> square, const FactorJob& job, Index k, Index cursor) {
  FactorJob rules = job;
  rules.lu = Lu;
  return SquareSearch<S, Lu>(square, rules, k).run(cursor);
}

// Returns the number of pivots, or `none` after an overflow. Cholesky stops at the first that is
// not safely positive. A barrier is needed before it, and not after.
template <class S, bool Lu>
FROND_INLINE Index eliminate(const Square<S>& square, const FactorJob& job) {
  Index k = 0;
  Index cursor = square.summed;
  Pivot::Kind chosen = Pivot::missing;  // what a search has brought to k
  bool failed = false;                  // the pivot at k is known to fail, or left to an exchange
  Index width = Window<S>::width;
  while (k < square.summed) {
    const Index columns = min(width, square.summed - k);
    if (!failed && warp_id() == 0) DiagonalBlock<S, Lu>(square.afresh(), k, columns).factor(chosen);
    __syncthreads();
    const Index pivots = failed ? 0 : Window<S>::shared().pivots;
    if (pivots == 0) {
      if (!Lu && job.cholesky) return k;
      const bool exchanges = Lu && ExchangingWindow<S>::serves(square, job, k);
      if (exchanges) {
        const auto window = ExchangingWindow<S>(square.afresh(), job, k).run();
        k += window.pivots;
        if (window.pivots > 0) chosen = Pivot::missing;
        // Its test is a little stricter than the search's, whose choice a plain window then takes.
        failed = window.unsteady;
        if (!window.refused || chosen != Pivot::missing) continue;
      }
      const auto found = search<S, Lu>(square.afresh(), job, k, cursor);
      if (found.kind == Pivot::not_finite) return none;
      if (found.kind == Pivot::missing) return found.cursor;
      chosen = found.kind;
      cursor = found.cursor;
      failed = exchanges;
      continue;
    }
    const Index exempt = chosen == Pivot::missing ? 0 : chosen == Pivot::pair ? 2 : 1;
    const Index accepted =
        pivots <= Window<S>::narrow
            ? solve_beside<S, Lu, Window<S>::narrow>(square.afresh(), k, columns, exempt)
            : solve_beside<S, Lu, Window<S>::width>(square.afresh(), k, columns, exempt);
    __syncthreads();
    failed = accepted < pivots;
    width = failed && accepted < Window<S>::narrow ? Window<S>::narrow : Window<S>::width;
    if (accepted > 0)
      update_rest<S, Lu>(square.afresh(), k, accepted, !failed && k + accepted < square.summed);
    __syncwarp();
    k += accepted;
    chosen = Pivot::missing;
  }
  __syncthreads();
  return k;
}

}  // namespace frond::detail::gpu
