// What the kernels of a solve share. With P the panel that a sweep reads, a front computes
//
//   forward    z1 = P11^-1 y1,  and  y2 - P21 z1  for its parent to add up;
//   backward   x1 = P11^-T (D^-1 z1 - P21^T x2).
//
// No barrier stands between fronts: a warp waits for each entry that it needs. That entry comes
// from an earlier item of the sweep's list. CUDA may start thread blocks in any order, so each
// takes its item from a counter once it runs, as in a single-pass scan (Merrill and Garland, 2016);
// then every earlier item is in a block that has started. The second launch of a sweep starts only
// when all of the first's blocks have.
#pragma once

#include "gpu/multifrontal/kernels/fronts.cuh"
#include "gpu/multifrontal/kernels/strip.cuh"

namespace frond::detail::gpu {

inline constexpr int line_bytes = 128;

FROND_INLINE void back_off() {
  __nanosleep(20);
}

// The first launch of a sweep waits for all before it, and so is made even if it has no work.
template <bool First>
FROND_INLINE void begin_launch() {
  if constexpr (First) return await_last_kernel();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// How many thread blocks of this launch came before this one. `meanwhile` hides the counter's
// delay. The counters are cleared just before the forward sweep, whose first launch must wait for
// that.
template <bool Forward, bool First, class Work>
FROND_INLINE Index take_ticket(const SolveJob& pass, Work meanwhile) {
  __shared__ Index shared_ticket;
  Index ticket = 0;
  if (thread_id() == 0) ticket = atomicAdd(pass.tickets + 2 * Forward + First, 1U);
  meanwhile();
  if (thread_id() == 0) shared_ticket = ticket;
  __syncthreads();
  return shared_ticket;
}

// Asks for the descriptor of item k's front, which this block or a neighbour will soon need.
FROND_INLINE void prefetch_front(const SolveJob& pass, SolveTiles list, Index k) {
  constexpr int sector = 32;
  if (k < 0 || k >= list.count || lane_id() * sector >= sizeof(Front)) return;
  prefetch(reinterpret_cast<const char*>(pass.fronts + list.tiles[k].front) + lane_id() * sector);
}

// The second does not end before the first, so that waiting for it is waiting for both.
template <bool First>
FROND_INLINE void end_launch() {
  if (!First && blockIdx.x == gridDim.x - 1) await_last_kernel();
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
        panel_(panel_of<S>(*this, half_)) {}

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
    return pass_.inverted[Offset{half_} * pass_.n + tile_.pivot_offset + block] != 0;
  }

  // These three are for small fronts.
  FROND_INLINE void prefetch_panel() const { prefetch(panel_.data, stride * eliminated); }
  FROND_INLINE void prefetch_tiny_panel() const {
    const Index entries = stride * eliminated;
    if (entries * sizeof(S) <= warp_size * line_bytes) prefetch_lines(panel_.data, entries);
  }
  FROND_INLINE void prefetch_indices() const {
    prefetch_lines((Forward ? pass_.slots : pass_.boundary) + boundary_offset, boundary);
    if (Forward) prefetch_lines(pass_.slot_starts + first + boundary_offset, own + boundary);
  }

  // Starts the sums: from y and the children's updates, or from D^-1 z. Each row's target says
  // where its result will go.
  template <int N>
  FROND_INLINE void start(Rows (&sums)[N], Index (&targets)[N], Index row, Index end) const {
    row += Rows::row();
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Index i = row + j * Rows::height;
      targets[j] = i >= end     ? none
                   : i < summed ? number(i)
                                : pass_.slots[boundary_offset + i - summed];
    }
    if constexpr (Forward) {
      gather(sums, targets, row);
    } else {
#pragma unroll
      for (int j = 0; j < N; ++j) {
        if (targets[j] != none && Rows::is_owner()) add_halfway(sums[j], row + j * Rows::height);
      }
    }
  }

  // Where this lane finds row i in z or in x; `none` if it is outside `range` or another lane's.
  FROND_INLINE Index source(Index i, Span range) const {
    if (!Rows::is_owner() || i < range.begin || i >= range.end) return none;
    return Forward ? i : number(i);
  }

  // Waits for such rows, and leaves those without a source as they are.
  template <int N>
  FROND_INLINE void await(Rows (&rows)[N], const Index (&sources)[N]) const {
    for (bool known = false; !known;) {
      known = true;
#pragma unroll
      for (int j = 0; j < N; ++j) {
        const S* row = Forward ? halfway_row(sources[j]) : value_row(sources[j]);
        known &= sources[j] == none || rows[j].poll(row, width());
      }
      if (!known) back_off();
    }
  }
  template <int N>
  FROND_INLINE void await(Rows (&rows)[N], Index row, Span range) const {
    Index sources[N];
#pragma unroll
    for (int j = 0; j < N; ++j) sources[j] = source(row + j * Rows::height + Rows::row(), range);
    await(rows, sources);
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
  // A line for each lane.
  template <class X>
  static FROND_INLINE void prefetch_lines(const X* begin, Index count) {
    constexpr Index line = line_bytes / sizeof(X);
    const Index k = lane_id() * line;
    if (k < count + line - 1 && count > 0) prefetch(begin + min(k, count - 1));
  }
  FROND_INLINE Line<S> panel_column(Index k) const {
    return {&panel_(0, k), 1};
  }
  // Row i's place in y or x.
  FROND_INLINE Index number(Index i) const {
    if (i >= summed) return pass_.boundary[boundary_offset + i - summed];
    return pass_.cholesky ? first + i : numbers_of(*this, half_)[i];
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
  FROND_INLINE void gather(Rows (&sums)[N], const Index (&numbers)[N], Index row) const {
    const Index* starts = pass_.slot_starts + first + boundary_offset;
    Index slots[N] = {};
    Index ends[N] = {};
#pragma unroll
    for (int j = 0; j < N; ++j) {
      const Index i = row + j * Rows::height;
      if (numbers[j] == none) continue;
      const Index place = i < summed ? numbers[j] - first : i - inherited();
      if (place < 0) {
        await_delayed();
      } else if (child_begin < child_end) {
        slots[j] = starts[place] + strip_part() % Rows::summands;
        ends[j] = starts[place + 1];
      }
      if (i < summed && Rows::is_owner()) sums[j].add(S(1), value_row(numbers[j]), width());
    }
    if constexpr (N == 1) add_long_list(sums[0], slots[0], ends[0]);
    for (bool any = child_begin < child_end; any;) {
      Rows updates[N];
      bool known = true;
#pragma unroll
      for (int j = 0; j < N; ++j) {
        known &= slots[j] >= ends[j] || updates[j].poll(update_row(slots[j]), width());
      }
      if (!known) {
        back_off();
        continue;
      }
      any = false;
#pragma unroll
      for (int j = 0; j < N; ++j) {
        sums[j].add(updates[j]);
        slots[j] += Rows::summands;
        any |= slots[j] < ends[j];
      }
    }
    // A pivot's entry of y is used up, and its place awaits x.
#pragma unroll
    for (int j = 0; j < N; ++j) {
      if (numbers[j] == none || row + j * Rows::height >= eliminated || !Rows::is_owner()) continue;
      Rows::forget(value_row(numbers[j]), width());
    }
  }

  // A row under a crowd has thousands of slots. This takes all but the last few, several at a time.
  FROND_INLINE void add_long_list(Rows& sum, Index& slot, Index end) const {
    constexpr int in_flight = Rows::columns == 1 ? 8 : 2;
    constexpr int lead = 32 * Rows::summands;
    while (end - slot > lead + in_flight * Rows::summands) {
      Rows updates[in_flight];
      bool known = true;
#pragma unroll
      for (int t = 0; t < in_flight; ++t) {
        const Index own = slot + t * Rows::summands;
        prefetch(update_row(own + lead) + (Rows::columns == 1 ? 0 : strip_part() * width() / 4));
        known &= updates[t].poll(update_row(own), width());
      }
      if (!known) {
        back_off();
        continue;
      }
#pragma unroll
      for (const Rows& update : updates) sum.add(update);
      slot += in_flight * Rows::summands;
    }
  }

  FROND_INLINE void await_delayed() const {
    const volatile unsigned& arrived = pass_.arrived[tile_.front];
    while (arrived < static_cast<unsigned>(inherited()) * width()) back_off();
    __threadfence();
  }

  FROND_INLINE void add_halfway(Rows& sum, Index k) const {
    if (!pass_.has_d()) return sum.add(S(1), halfway_row(k), width());
    const S* d = pointer<const S>(inverse_d) + 2 * k;
    const S after = d[1];
    const S before = d[k > 0 ? -1 : 1];
    sum.add(d[0], halfway_row(k), width());
    if (!(after == S(0))) {
      sum.add(conjugate_if(pass_.hermitian, after), halfway_row(k + 1), width());
    } else if (!(before == S(0))) {
      sum.add(before, halfway_row(k - 1), width());
    }
  }

  const SolveJob& pass_;
  SolveTile tile_;
  int column_;
  int half_;
  Dense<S> panel_;
};

// A warp solves with a triangle of `count` pivots that has no good inverse. A lane holds two
// entries of x.
template <bool Forward, class S, class Coupling>
FROND_INLINE void substitute(S (&x)[2], Index count, Coupling coupling) {
  const Index own[2] = {lane_id(), lane_id() + warp_size};
  S reciprocals[2];
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    reciprocals[h] = own[h] < count ? coupling(own[h], own[h]) : S(0);
    x[h] = x[h] * reciprocals[h];
  }
  constexpr int in_flight = 4;
  for (Index done = 0; done < count; done += in_flight) {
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
      const S known = from_lane(pivot(t) < warp_size ? x[0] : x[1], pivot(t) & (warp_size - 1));
#pragma unroll
      for (int h = 0; h < 2; ++h) x[h] = minus_product(x[h], factors[t][h], known);
    }
  }
}

// The same for one column of `rows`, whose entries lie `pitch` apart.
template <bool Forward, class S, class Coupling>
FROND_INLINE void substitute(S* rows, int pitch, Index count, Coupling coupling) {
  const Index own[2] = {lane_id(), lane_id() + warp_size};
  S x[2];
#pragma unroll
  for (int h = 0; h < 2; ++h) x[h] = own[h] < count ? rows[own[h] * pitch] : S(0);
  substitute<Forward>(x, count, coupling);
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    if (own[h] < count) rows[own[h] * pitch] = x[h];
  }
}

}  // namespace frond::detail::gpu
