// Levels and colours, in which a row's label follows from those of earlier rows.
//
// One launch labels all rows, with a thread for each, and a label is its own ready flag. Thread
// blocks take their rows in order, so a row waits only for ones that are running. Within a block
// the labels pass through shared memory, which makes a chain of neighbouring rows quick.
#include "gpu/incomplete/setup/steps.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int label_threads = 256;
constexpr int labels_at_once = 4;  // that a thread loads from each pattern
constexpr Index palette = 64;      // the colours of one pass

struct LabelState {
  unsigned ticket;
  unsigned highest;
};

// A rule may see a label more than once.
struct LevelRule {
  const Index* head;
  Index level = 0;

  FROND_INLINE void see(Index other) { level = max(level, other + 1); }
  [[nodiscard]] FROND_INLINE Index label(Index i) const {
    return head && head[i] != i ? level - 1 : level;
  }
};

// Gives the colour after its palette to a row that can have none from it.
struct ColorRule {
  Index first;
  unsigned long long taken = 0;

  FROND_INLINE void see(Index other) {
    if (other >= first && other < first + palette) taken |= 1ULL << (other - first);
  }
  [[nodiscard]] FROND_INLINE Index label(Index /*i*/) const {
    const unsigned long long run = taken & ~(taken + 1);
    return first + __popc(static_cast<unsigned>(run)) + __popc(static_cast<unsigned>(run >> 32));
  }
};

struct LabelBoard {
  volatile Index* all;
  volatile Index* near;  // those of this block's rows
  Index first_near;

  // Unless it may look `far`, the labels of other blocks count as unknown.
  [[nodiscard]] FROND_INLINE Index at(Index j, bool far) const {
    if (j >= first_near) return near[j - first_near];
    return far ? all[j] : Index{none};
  }
};

// The earlier rows whose labels a row has yet to see.
class Awaited {
 public:
  FROND_INLINE Awaited(RowsView rows, Index i, bool any) {
    if (!any || rows.nnz == 0) return;
    next_ = rows.columns + rows.offsets[i];
    count_ = rank_of(next_, rows.length(i), i);
  }

  [[nodiscard]] FROND_INLINE bool empty() const { return count_ == 0; }
  [[nodiscard]] FROND_INLINE bool can_advance(const LabelBoard& board) const {
    return count_ > 0 && board.at(*next_, true) != none;
  }

  // Returns whether it has.
  template <class Rule>
  FROND_INLINE bool advance(const LabelBoard& board, bool far, Rule& rule) {
    Index labels[labels_at_once];
#pragma unroll
    for (int u = 0; u < labels_at_once; ++u)
      labels[u] = u < count_ ? board.at(next_[u], far) : none;
    int seen = 0;
#pragma unroll
    for (int u = 0; u < labels_at_once; ++u) {
      if (seen < u || labels[u] == none) continue;
      rule.see(labels[u]);
      ++seen;
    }
    next_ += seen;
    count_ -= seen;
    return seen > 0;
  }

 private:
  const Index* next_ = nullptr;
  Index count_ = 0;
};

// Labels the rows that have `none`.
template <class Rule>
__global__ void __launch_bounds__(label_threads)
    label_rows(RowsView first, RowsView second, Rule rule, Index* labels, LabelState* state) {
  __shared__ Index near[label_threads];
  __shared__ unsigned ticket;
  if (thread_id() == 0) ticket = atomicAdd(&state->ticket, 1U);
  __syncthreads();
  const LabelBoard board{labels, near, static_cast<Index>(ticket * label_threads)};
  const bool exists = thread_id() < first.n - board.first_near;
  const Index i = board.first_near + (exists ? thread_id() : 0);
  Index label = near[thread_id()] = exists ? labels[i] : 0;
  __syncthreads();

  Awaited in_first(first, i, label == none);
  Awaited in_second(second, i, label == none);
  // While a chain runs through the warp, it is not held up by trips to global memory.
  for (bool far = true; !__all_sync(all_lanes, label != none);) {
    bool moved = in_first.advance(board, far, rule);
    if (second.nnz > 0) moved |= in_second.advance(board, far, rule);
    const bool finished = label == none && in_first.empty() && in_second.empty();
    if (finished) {
      board.near[thread_id()] = label = rule.label(i);
      board.all[i] = label;
    }
    const bool looked_far = far;
    far = __all_sync(all_lanes, !finished);
    while (looked_far && far && __all_sync(all_lanes, !moved)) {
      __nanosleep(40);
      moved = in_first.can_advance(board) || in_second.can_advance(board);
    }
  }
  const unsigned highest = __reduce_max_sync(all_lanes, static_cast<unsigned>(label));
  if (lane_id() == 0) atomicMax(&state->highest, highest);
}

// Labels the rows anew, but for those with a label below `kept`.
template <class Rule>
void relabel(const DeviceMachine& machine, RowsView first, RowsView second, Rule rule, Index kept,
             Labels& labels) {
  Index* of_row = labels.of_row.data();
  machine.each(first.n, [of_row, kept] FROND_STEP(Index i) {
    if (kept == 0 || of_row[i] >= kept) of_row[i] = none;
  });
  const Buffer<LabelState> state = machine.zeros<LabelState>(1);
  machine.run(label_rows<Rule>, cover(first.n, label_threads), first, second, rule, of_row,
              state.data());
  labels.count = static_cast<Index>(machine.read(state, 0).highest) + 1;
}

}  // namespace

Labels find_levels(const DeviceMachine& machine, RowsView first, RowsView second,
                   const Index* head) {
  Labels levels{machine.array<Index>(first.n)};
  relabel(machine, first, second, LevelRule{head}, 0, levels);
  return levels;
}

Labels find_colors(const DeviceMachine& machine, RowsView first, RowsView second) {
  Labels colors{machine.array<Index>(first.n), 1};
  for (Index lowest = 0; lowest < colors.count; lowest += palette) {
    relabel(machine, first, second, ColorRule{lowest}, lowest, colors);
  }
  return colors;
}

Renumbering sort_labels(const DeviceMachine& machine, Labels& labels) {
  const Index n = triplets::length(labels.of_row);
  const Index* of_row = labels.of_row.data();
  if (!holds_for_any(machine, n - 1, [=] FROND_STEP(Index i) { return of_row[i] > of_row[i + 1]; }))
    return {};
  Buffer<Index> order = triplets::identity(machine, n);
  machine.sort(labels.of_row, order, std::bit_width(static_cast<unsigned>(labels.count)));
  Buffer<Index> position = inverse_of(machine, order);
  return {std::move(order), std::move(position)};
}

}  // namespace frond::detail::gpu
