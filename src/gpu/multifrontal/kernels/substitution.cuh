// What the kernels of a solve share. With P the panel that a sweep reads, a front computes
//
//   forward    z1 = P11^-1 y1,  and  y2 - P21 z1  for its parent to add up;
//   backward   x1 = P11^-T (D^-1 z1 - P21^T x2).
//
// No barrier stands between fronts: a warp waits for each entry that it needs. That entry comes
// from an earlier item of the sweep's list. CUDA may start thread blocks in any order, so each
// takes its item from a counter once it runs, as in a single-pass scan (Merrill and Garland, 2016);
// then every earlier item is in a block that has started. A launch of a sweep starts only
// when all the blocks of the one before it have.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/multifrontal/kernels/strip.cuh"

namespace frond::detail::gpu {

inline constexpr int line_bytes = 128;

FROND_INLINE void back_off() {
  give_way();
  __nanosleep(20);
}

// The first launch of a sweep waits for all before it, and so is made even if it has no work.
FROND_INLINE void begin_launch(bool first) {
  if (first) return await_last_kernel();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

enum class Launch { tiny, small, tiles };

// How many thread blocks of this launch came before this one. `meanwhile` hides the counter's
// delay. The counters are cleared just before the forward sweep, whose first launch must wait for
// that.
template <bool Forward, class Work>
FROND_INLINE Index take_ticket(const SolveJob& pass, Launch launch, Work meanwhile) {
  __shared__ Index shared_ticket;
  Index ticket = 0;
  if (thread_id() == 0)
    ticket = atomicAdd(pass.tickets + 2 * static_cast<int>(launch) + Forward, 1U);
  meanwhile();
  if (thread_id() == 0) shared_ticket = ticket;
  __syncthreads();
  return shared_ticket;
}

// Asks for the descriptor of item k's front, which this block or a neighbour will soon need.
template <int Lanes = warp_size>
FROND_INLINE void prefetch_front(const SolveJob& pass, SolveTiles list, Index k) {
  constexpr int sector = 32;
  const int offset = lane_id() % Lanes * sector;
  if (k < 0 || k >= list.count || offset >= sizeof(Front)) return;
  prefetch(reinterpret_cast<const char*>(pass.fronts + list.tiles[k].front) + offset);
}

// A launch does not end before the one ahead of it, so that waiting for the last is waiting for
// all.
FROND_INLINE void end_launch(bool first) {
  if (!first && blockIdx.x == gridDim.x - 1) await_last_kernel();
}

// A row or a column of a panel.
template <class S>
struct Line {
  const S* data;
  Index step;

  FROND_INLINE S operator[](Index k) const { return read_only(data + Offset{k} * step); }
};

// A few columns of a panel. Offsets of 32 bits take half the instructions and registers.
template <class S>
using Block = Dense<const S, unsigned>;

// A front as one sweep sees it, in some of the right-hand sides from `column` on. Where a call
// takes N strips, they hold the rows from `row` on, and those from `end` on are left alone.
template <class Rows, bool Forward>
class SweptFront : public Front {
  using S = typename Rows::Scalar;

 public:
  FROND_INLINE SweptFront(const SolveJob& pass, SolveTile tile, int column)
      : Front(pass.fronts[tile.front]),
        pass_(pass),
        tile_(tile),
        column_(column),
        half_(pass.lu && Forward == pass.transposed ? 1 : 0),
        panel_(panel_of<S>(*this, half_)) {
    if (Rows::lanes < warp_size && tile.is_padding()) own = summed = eliminated = boundary = 0;
  }

  [[nodiscard]] FROND_INLINE int width() const { return Rows::columns == 1 ? 1 : pass_.width; }

  // What each entry adds to entry i, in the panel and in the inverse of a diagonal block, up to
  // conjugation.
  FROND_INLINE Line<S> couplings(Index i) const { return Forward ? panel_row(i) : panel_column(i); }
  FROND_INLINE Line<S> inverse_row(Index i) const {
    return Forward ? panel_column(i) : panel_row(i);
  }
  FROND_INLINE Line<S> panel_row(Index i) const { return {&panel_(i, 0), stride}; }
  FROND_INLINE Block<S> block_at(Index i, Index j) const {
    return {&panel_(i, j), unsigned(stride)};
  }
  FROND_INLINE bool conjugated() const { return pass_.hermitian && !Forward; }
  FROND_INLINE bool is_inverted(Index block) const {
    // The `pivot_offset` of a front without pivots may be n.
    return pass_.inverted[Offset{half_} * pass_.n + min(tile_.pivot_offset + block, pass_.n - 1)] !=
           0;
  }

  // These three are for small fronts.
  FROND_INLINE void prefetch_panel() const { prefetch(panel_.data, stride * eliminated); }
  FROND_INLINE void prefetch_panel_if_short() const {
    const Index entries = stride * eliminated;
    if (entries * sizeof(S) <= warp_size * line_bytes) prefetch_lines(panel_.data, entries);
  }
  FROND_INLINE void prefetch_indices() const {
    prefetch_lines((Forward ? pass_.slots : pass_.boundary) + boundary_offset, boundary);
    if (Forward) prefetch_lines(pass_.slot_starts + first + boundary_offset, own + boundary);
  }

  // Each row's target says where its result will go.
  template <int N>
  FROND_INLINE void aim(Index (&targets)[N], Index row, Index end) const {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Index i = row + j * Rows::height + Rows::row();
      targets[j] = look_up(i < end, i, pass_.slots);
    }
  }

  // Aims, and starts the sums: from y and the children's updates, or from D^-1 z.
  template <int N>
  FROND_INLINE void start(Rows (&sums)[N], Index (&targets)[N], Index row, Index end) const {
    aim(targets, row, end);
    if constexpr (Forward) {
      gather(sums, targets, row + Rows::row(), end);
    } else {
      take_halfway(sums, row + Rows::row(), end);
    }
  }

  // Where this lane finds its rows in z or in x; `none` if outside `range` or another lane's.
  template <int N>
  FROND_INLINE void find(Index (&sources)[N], Index row, Span range) const {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Index i = row + j * Rows::height + Rows::row();
      const bool mine = Rows::is_owner() && i >= range.begin && i < range.end;
      sources[j] = Forward ? (mine ? i : none) : look_up(mine, i, pass_.boundary);
    }
  }

  // Waits for such rows, and leaves those without a source as they are.
  template <int N>
  FROND_INLINE void await(Rows (&rows)[N], const Index (&sources)[N]) const {
    for (;; back_off()) {
#pragma unroll
      for (int j = 0; j < N; ++j) {
        rows[j].fetch(sources[j] != none, Forward ? halfway_row(sources[j]) : value_row(sources[j]),
                      width());
      }
      if (all_known(rows)) return;
    }
  }

  // A delayed row goes back into y, and is counted for the parent.
  template <int N>
  FROND_INLINE void deliver(const Rows (&results)[N], const Index (&targets)[N], Index row) const {
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (targets[j] == none || !Rows::is_owner()) continue;
      const Index i = row + j * Rows::height + Rows::row();
      const unsigned written = results[j].publish(Forward && i < eliminated ? halfway_row(i)
                                                  : !Forward || i < summed  ? value_row(targets[j])
                                                                           : update_row(targets[j]),
                                                  width());
      if (!Forward || i < eliminated || i >= summed) continue;
      __threadfence();
      atomicAdd(pass_.arrived + parent, written);
    }
  }

 private:
  // At most 32 lines.
  template <class X>
  static FROND_INLINE void prefetch_lines(const X* begin, Index count) {
    constexpr Index line = line_bytes / sizeof(X);
#pragma unroll
    for (int first = 0; first < warp_size; first += Rows::lanes) {
      const Index k = (first + lane_id() % Rows::lanes) * line;
      if (k < count + line - 1 && count > 0) prefetch(begin + min(k, count - 1));
    }
  }
  FROND_INLINE Line<S> panel_column(Index k) const {
    return {&panel_(0, k), 1};
  }
  // Row i's place in y or x, or its item of a list of boundaries; `none` unless it is `wanted`.
  FROND_INLINE Index look_up(bool wanted, Index i, const Index* list) const {
    const Index* place =
        i < summed ? numbers_of(*this, half_) + i : list + (boundary_offset + i - summed);
    return read_only_if(wanted && (i >= summed || !pass_.cholesky), place,
                        wanted ? first + i : none);
  }
  FROND_INLINE S* row_at(Address vector, Offset i) const {
    return pointer<S>(vector) + i * width() + column_;
  }
  FROND_INLINE S* value_row(Index number) const {
    return row_at(pass_.values, number);
  }
  FROND_INLINE S* halfway_row(Index k) const {
    return row_at(pass_.halfway, tile_.pivot_offset + k);
  }
  FROND_INLINE S* update_row(Offset slot) const {
    return row_at(pass_.halfway, pass_.n + slot);
  }

  template <int N>
  static FROND_INLINE bool all_known(const Rows (&rows)[N]) {
    bool known = true;
#pragma unroll
    for (const Rows& row : rows) known &= row.known();
    return known;
  }

  // Each step loads for all the strips before it uses any.
  template <int N>
  FROND_INLINE void gather(Rows (&sums)[N], const Index (&numbers)[N], Index row, Index end) const {
    const auto row_of = [&](int j) { return row + j * Rows::height; };
    const Index* starts = pass_.slot_starts + first + boundary_offset;
    const bool has_children = child_begin < child_end;
    Index slots[N];
    Index ends[N];
    bool inherits = false;
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Index place = row_of(j) < summed ? numbers[j] - first : row_of(j) - inherited();
      inherits |= row_of(j) < end && place < 0;
      const bool listed = has_children && row_of(j) < end && place >= 0;
      slots[j] = read_only_if(listed, starts + place);
      ends[j] = read_only_if(listed, starts + place + 1);
    }
    if (inherits) await_delayed();
#pragma unroll
    for (int j = 0; j < N; ++j)
      sums[j].fetch(row_of(j) < min(end, summed) && Rows::is_owner(), value_row(numbers[j]),
                    width());
    if (has_children) {
      constexpr int most_in_flight = std::clamp<int>(128 / sizeof(Rows), 2, 8);
      constexpr int in_flight = N * sizeof(Rows) <= 32 && Rows::summands == 1 ? 2 : 1;
#pragma unroll
      for (Index& slot : slots) slot += strip_part() % Rows::summands;
      // A row under a crowd has thousands of slots.
      if constexpr (N == 1) add_updates<most_in_flight>(sums, slots, ends, 2 * Rows::summands);
      add_updates<in_flight>(sums, slots, ends, 0);
    }
    // A pivot's entry of y is used up, and its place awaits x.
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (row_of(j) < min(end, eliminated) && Rows::is_owner())
        Rows::forget(value_row(numbers[j]), width());
    }
  }

  // Adds each row's slots in their order, so many `AtOnce`, until none has more than `spared` left.
  template <int AtOnce, int N>
  FROND_INLINE void add_updates(Rows (&sums)[N], Index (&slots)[N], const Index (&ends)[N],
                                Index spared) const {
    for (;;) {
      bool any = false;
#pragma unroll
      for (int j = 0; j < N; ++j) any |= ends[j] - slots[j] > spared;
      if (!any) return;
      Rows updates[N * AtOnce];
#pragma unroll
      for (int k = 0; k < N * AtOnce; ++k) {
        const Index slot = slots[k / AtOnce] + k % AtOnce * Rows::summands;
        updates[k].fetch(slot < ends[k / AtOnce], update_row(slot), width());
      }
      if (!all_known(updates)) {
        back_off();
        continue;
      }
#pragma unroll
      for (int k = 0; k < N * AtOnce; ++k) sums[k / AtOnce].add(updates[k]);
#pragma unroll
      for (Index& slot : slots) slot += AtOnce * Rows::summands;
    }
  }

  FROND_INLINE void await_delayed() const {
    const volatile unsigned& arrived = pass_.arrived[tile_.front];
    while (arrived < static_cast<unsigned>(inherited()) * width()) back_off();
    __threadfence();
  }

  template <int N>
  FROND_INLINE void take_halfway(Rows (&sums)[N], Index row, Index end) const {
    const auto row_of = [&](int j) { return row + j * Rows::height; };
    const auto mine = [&](int j) { return row_of(j) < end && Rows::is_owner(); };
#pragma unroll
    for (int j = 0; j < N; ++j) sums[j].fetch(mine(j), halfway_row(row_of(j)), width());
    if (!pass_.has_d()) return;
    S d[N][3];  // the coupling to the row before, the diagonal, and the coupling to the next
#pragma unroll
    for (int k = 0; k < 3 * N; ++k) {
      const Index place = 2 * row_of(k / 3) + k % 3 - 1;
      d[k / 3][k % 3] =
          read_only_if(mine(k / 3) && place >= 0, pointer<const S>(inverse_d) + place);
    }
    Rows partners[N];
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const bool leads = !(d[j][2] == S(0));
      if (leads) d[j][0] = conjugate_if(pass_.hermitian, d[j][2]);
      partners[j].fetch(!(d[j][0] == S(0)), halfway_row(row_of(j) + (leads ? 1 : -1)), width());
    }
#pragma unroll
    for (int j = 0; j < N; ++j) {
      Rows sum;
      sum.add(d[j][1], sums[j]);
      sum.add(d[j][0], partners[j]);
      sums[j] = sum;
    }
  }

  const SolveJob& pass_;
  SolveTile tile_;
  int column_;
  int half_;
  Dense<S> panel_;
};

// Lane `source`'s x, in this lane's run of so many `Lanes`.
template <int Lanes, class X>
FROND_INLINE X from_member(X x, int source) {
  return from_lane(x, (lane_id() & ~(Lanes - 1)) | (source & (Lanes - 1)));
}

// The largest x of the warp, where each run of so many `Lanes` has one.
template <int Lanes>
FROND_INLINE Index largest_in_warp(Index x) {
  return merge_lanes(x, Lanes, warp_size, [](Index a, Index b) { return max(a, b); });
}

// Each run of so many `Lanes` solves with a triangle of `count` pivots that has no good inverse. A
// lane holds two rows of x.
template <bool Forward, int Lanes, class S, int Columns, class Coupling>
FROND_INLINE void substitute(S (&x)[Columns][2], Index count, Coupling coupling) {
  const Index own[2] = {lane_id() % Lanes, lane_id() % Lanes + Lanes};
  S reciprocals[2];
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    reciprocals[h] = own[h] < count ? coupling(own[h], own[h]) : S(0);
#pragma unroll
    for (auto& column : x) column[h] = column[h] * reciprocals[h];
  }
  constexpr int in_flight = 4;
  const Index steps = largest_in_warp<Lanes>(count);
  for (Index done = 0; done < steps; done += in_flight) {
    const auto pivot = [&](int t) { return Forward ? done + t : count - 1 - done - t; };
    S factors[in_flight][2];
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const bool later = Forward ? own[h] > pivot(t) && own[h] < count : own[h] < pivot(t);
        factors[t][h] = later ? coupling(own[h], pivot(t)) * reciprocals[h] : S(0);
      }
    }
#pragma unroll
    for (int t = 0; t < in_flight; ++t) {
#pragma unroll
      for (auto& column : x) {
        const S known = from_member<Lanes>(pivot(t) < Lanes ? column[0] : column[1], pivot(t));
#pragma unroll
        for (int h = 0; h < 2; ++h) column[h] = minus_product(column[h], factors[t][h], known);
      }
    }
  }
}

// The same by a whole warp, for the first columns of `rows`, which lie `pitch` apart.
template <bool Forward, int Columns, class S, class Coupling>
FROND_INLINE void substitute(S* rows, int pitch, Index count, Coupling coupling) {
  const Index own[2] = {lane_id(), lane_id() + warp_size};
  S x[Columns][2];
#pragma unroll
  for (int k = 0; k < 2 * Columns; ++k)
    x[k / 2][k % 2] = own[k % 2] < count ? rows[own[k % 2] * pitch + k / 2] : S(0);
  substitute<Forward, warp_size>(x, count, coupling);
#pragma unroll
  for (int k = 0; k < 2 * Columns; ++k) {
    if (own[k % 2] < count) rows[own[k % 2] * pitch + k / 2] = x[k / 2][k % 2];
  }
}

}  // namespace frond::detail::gpu
