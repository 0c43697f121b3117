// Incomplete elimination on the device, in place, with a warp for each row or supernode:
//
//   for each k < i in row i:   wait for row k,   l_ik = b_ik / d_k,   b_i* -= l_ik u_k*.
//
// The symmetric recipes take l_ik from u_ki, and update the upper part alone. A row that fits is
// kept in shared memory meanwhile. It applies each pivot as soon as that is done, and as its pivots
// are sorted by level, few are left when the last one comes. The rows of a supernode share each
// search for the place of an update, and end with the dense block on their diagonal.
#include "gpu/incomplete/rows.cuh"
#include "symbolic/incomplete/supernodes.hpp"

namespace frond::detail::gpu {
namespace {

constexpr int loading_lanes = 4;    // to a row
constexpr int staged_bytes = 4608;  // of a warp: 384 entries in double precision
// So many runs of 32 updates are loaded and searched for together, to overlap their latencies.
constexpr int runs_at_once = 4;
constexpr int least_resident_blocks = 4;

template <class S>
FROND_INLINE RealOf<S> larger_part(S x) {
  return max(modulus(real_part(x)), modulus(imaginary_part(x)));
}

// Past the first cache, which may hold the line as it was before another block wrote to it.
template <class T>
FROND_INLINE Native<T> load_fresh(const T* place) {
  const auto* parts = reinterpret_cast<const volatile Real<T>*>(place);
  if constexpr (is_complex<T>) {
    return {parts[0], parts[1]};
  } else {
    return parts[0];
  }
}

// The values start as zeros.
template <class T>
__global__ void load_rows(RowElimination<T> job, Csr<T> a, Attempt attempt) {
  using S = Native<T>;
  using R = Real<T>;
  const Offset wanted = grid_thread_id() / loading_lanes;
  const bool active = wanted < job.n;
  const Index i = active ? static_cast<Index>(wanted) : 0;
  const Index source = job.row_order[i];
  const Offset member = lane_id() % loading_lanes;
  const Offset end = active ? a.offsets[source + 1] : 0;
  S diagonal = 0;
  R largest = 0;
  for (Offset k = a.offsets[source] + member; k < end; k += loading_lanes) {
    const S value = load(a.values + k);
    const Index j = job.position[a.columns[k]];
    largest = max(largest, larger_part(value));
    if (j == i) diagonal = value;
    if (j == i || (j < i && is_symmetric(attempt.recipe))) continue;
    const Index entry = find_entry(j < i ? job.lower : job.upper, i, j);
    T* values = j < i ? job.lower_values : job.upper_values;
    if (entry != none) store(values + entry, value * static_cast<R>(attempt.scale));
  }
  diagonal = sum_lanes(diagonal, 1, loading_lanes);
  largest = merge_lanes(largest, 1, loading_lanes, [](R x, R y) { return max(x, y); });
  if (!active || member != 0) return;

  if (is_hermitian(attempt.recipe)) diagonal = real_part(diagonal);
  const R size = larger_part(diagonal);
  const bool definite = attempt.recipe == Recipe::cholesky;
  if (definite ? real_part(diagonal) <= 0 : size == 0 && !updates_rows(attempt.recipe)) {
    atomicMin(&job.state->bad_diagonal, static_cast<unsigned>(source));
  }
  const R unit = definite ? size : largest > 0 ? largest : 1;
  const S shift = (size > 0 ? diagonal / size : S(1)) * (unit * static_cast<R>(attempt.shift));
  store(job.diagonal + i,
        diagonal * static_cast<R>(attempt.scale * attempt.diagonal_scale) + shift);
  job.done[i] = 0;
}

// A node's rows in one triangle, in shared or in global memory. Each row of L has one more entry
// than the last, at its end, and each row of U one less, at its start.
template <class S>
struct RowPart {
  const Index* columns;  // of the first row
  S* values;
  Index count;  // in the first row
  int growth;

  [[nodiscard]] FROND_INLINE Index start(int r) const {
    return r * count + growth * (r * (r - 1) / 2);
  }
  [[nodiscard]] FROND_INLINE S* row(int r) const { return values + start(r); }
};

template <class S>
struct Stage {
  static constexpr Index capacity = staged_bytes / sizeof(S);

  S diagonal[Supernodes::widest];
  S room[capacity];  // for values, and for columns
};

// An entry of a pivot's row, on its way into the row that is eliminated.
template <class S>
struct Update {
  int watcher;  // the lane that has the pivot
  Index column;
  S value;
  Index place;
};

template <class Body>
FROND_INLINE void for_lanes(Index count, const Body& body) {
  for (Offset e = lane_id(); e < count; e += warp_size) body(static_cast<Index>(e));
}

// For the `width` rows from i on.
template <class T, int Widest>
class RowEliminator {
  using S = Native<T>;

 public:
  FROND_INLINE RowEliminator(const RowElimination<T>& job, Recipe recipe, Index i, int width,
                             Stage<S>& stage)
      : job_(job),
        recipe_(recipe),
        i_(i),
        width_(width),
        lower_(part_of(job.lower, job.lower_values, 1)),
        upper_(part_of(job.upper, job.upper_values, -1)),
        diagonal_(stage.diagonal) {
    if (lane_id() < width) diagonal_[lane_id()] = load(job.diagonal + i + lane_id());
    if (updates_rows(recipe) && lower_.count > 0) {
      const Index used = move_to(stage, 0, upper_);
      if (!is_symmetric(recipe)) move_to(stage, used, lower_);
    }
    __syncwarp();
  }

  FROND_INLINE void eliminate(double least_pivot) const {
    const int own = min(lane_id(), width_ - 1);
    const Real<T> least = static_cast<Real<T>>(least_pivot) * larger_part(diagonal_[own]);
    if (recipe_ != Recipe::triangle) {
      for (Offset e = 0; e < lower_.count; e += warp_size) apply_pivots(static_cast<Index>(e));
      if constexpr (Widest > 1) eliminate_block();
    }
    const S pivot = pivot_of(own);
    const S inverse = reciprocal(pivot);
    const Real<T> size = recipe_ == Recipe::cholesky ? real_part(pivot) : larger_part(pivot);
    const S zero = pivot * S(0) + inverse * S(0) + put_back(lower_, job_.lower, job_.lower_values) +
                   put_back(upper_, job_.upper, job_.upper_values);  // unless a row is not finite
    if (!(size > least && zero == S(0))) job_.state->sound = 0;
    if (lane_id() < width_) store(job_.diagonal + i_ + own, inverse);
  }

 private:
  FROND_INLINE RowPart<S> part_of(SparseRows rows, T* values, int growth) const {
    const Span row = entries_of(rows, i_);
    return {rows.columns + row.begin, reinterpret_cast<S*>(values) + row.begin, row.end - row.begin,
            growth};
  }

  [[nodiscard]] FROND_INLINE S pivot_of(int r) const {
    return is_hermitian(recipe_) ? S(real_part(diagonal_[r])) : diagonal_[r];
  }

  // Returns how much of the stage is then used.
  FROND_INLINE Index move_to(Stage<S>& stage, Index used, RowPart<S>& part) const {
    const Index values = part.start(width_);
    const auto size = values + divide_up<Offset>(part.count, sizeof(S) / sizeof(Index));
    if (size > Stage<S>::capacity - used) return used;
    auto* columns = reinterpret_cast<Index*>(stage.room + used + values);
    for_lanes(part.count, [&](Index e) { columns[e] = part.columns[e]; });
    for_lanes(values, [&](Index e) { stage.room[used + e] = part.values[e]; });
    part.columns = columns;
    part.values = stage.room + used;
    return used + static_cast<Index>(size);
  }

  // Returns this lane's sum of the values times zero.
  FROND_INLINE S put_back(const RowPart<S>& part, SparseRows rows, T* values) const {
    S* home = part_of(rows, values, part.growth).values;
    S sum = 0;
    for_lanes(part.start(width_), [&](Index e) {
      const S value = part.values[e];
      if (home != part.values) home[e] = value;
      sum += value * S(0);
    });
    return sum;
  }

  // Row r's entry in column c, counted along the first row of U from its diagonal on. It is null
  // if it is dropped.
  [[nodiscard]] FROND_INLINE S* entry_of(int r, Index c) const {
    if (c >= r) return c == r ? diagonal_ + r : upper_.row(r) + (c - r - 1);
    return is_symmetric(recipe_) ? nullptr : lower_.row(r) + lower_.count + c;
  }

  // The pivots of the node itself.
  FROND_INLINE void eliminate_block() const {
    for (int k = 0; k + 1 < width_; ++k) {
      __syncwarp();
      const S inverse = reciprocal(pivot_of(k));
      for (int r = k + 1; r < width_; ++r) {
        S* place = lower_.row(r) + lower_.count + k;
        const S entry =
            is_symmetric(recipe_) ? conjugate_if(is_hermitian(recipe_), *entry_of(k, r)) : *place;
        const S multiplier = entry * inverse;
        __syncwarp();
        if (lane_id() == 0) *place = multiplier;
        for_lanes(updates_rows(recipe_) ? upper_.count - k : 0, [&](Index e) {
          if (S* target = entry_of(r, k + 1 + e))
            *target = minus_product(*target, multiplier, upper_.row(k)[e]);
        });
      }
    }
    __syncwarp();
  }

  // Those of the 32 entries of L from `first` on. Each lane watches one, and loads what it needs.
  FROND_INLINE void apply_pivots(Index first) const {
    const bool symmetric = is_symmetric(recipe_);
    const int count = min(warp_size, lower_.count - first);
    const Index own = first + min(lane_id(), count - 1);
    const Index k = lower_.columns[own];
    Span source = entries_of(job_.upper, k);
    if (symmetric) source.begin = find_column(job_.upper.columns, source, i_);
    S factors[Widest];
#pragma unroll
    for (S& factor : factors) factor = 0;
    bool ready = lane_id() >= count;
    for (int next = 0, end = 0; next < count; next = end) {
      while (true) {
        ready = ready || *static_cast<const volatile Index*>(job_.done + k) != 0;
        const unsigned waiting = __ballot_sync(all_lanes, !ready);
        end = waiting == 0 ? count : __ffs(waiting) - 1;
        if (end > next) break;
        __nanosleep(20);
      }
      __threadfence();
      __syncwarp();
      if (lane_id() >= next && lane_id() < end) {
        const S inverse = load_fresh(job_.diagonal + k);
        for_rows([&](int r) {
          const S entry = symmetric ? load_fresh(job_.upper_values + source.begin + r) : S(1);
          factors[r] = conjugate_if(is_hermitian(recipe_), entry) * inverse;
        });
      }
      if (updates_rows(recipe_)) subtract_rows(first, next, end, source, factors);
    }
    if (lane_id() >= count) return;
    for_rows([&](int r) {
      S& multiplier = lower_.row(r)[own];
      multiplier = symmetric ? factors[r] : multiplier * factors[r];
    });
  }

  template <class Body>
  FROND_INLINE void for_rows(const Body& body) const {
#pragma unroll
    for (int r = 0; r < Widest; ++r) {
      if (r < width_) body(r);
    }
  }

  // The rows of the pivots that the lanes [next, end) watch. Under LU, a multiplier is its factor
  // times the entry of L, which is scaled only afterwards.
  FROND_INLINE void subtract_rows(Index first, int next, int end, Span source,
                                  const S (&factors)[Widest]) const {
    for (Index taken = 0; next < end;) {
      Update<S> updates[runs_at_once];
#pragma unroll
      for (Update<S>& update : updates) {
        update = {next < end ? next : none, none, S(0), 0};
        if (next == end) continue;
        const bool more = load_update(first + next, from_lane(source, next), taken, update);
        taken = more ? taken + warp_size : 0;
        next += more ? 0 : 1;
      }
      find_places(updates);
#pragma unroll
      for (const Update<S>& update : updates) {
        if (update.watcher == none) break;
        const bool kept = is_kept(update);
        for_rows([&](int r) {
          S multiplier = from_lane(factors[r], update.watcher);
          if (!is_symmetric(recipe_))
            multiplier = lower_.row(r)[first + update.watcher] * multiplier;
          if (S* target = kept ? target_of(update, r) : nullptr)
            *target = minus_product(*target, multiplier, update.value);
        });
        __syncwarp();
      }
    }
  }

  // This lane's update by the pivot of L's entry e, after so many were `taken`. Returns whether
  // there are more than the warp's.
  FROND_INLINE bool load_update(Index e, Span source, Index taken, Update<S>& update) const {
    const Index left = is_symmetric(recipe_) ? 0 : lower_.count - e - 1;
    const Index own = left + 1 + upper_.count;
    const bool searched = (source.end - source.begin) / searched_length_ratio > own;
    const Index count = searched ? own : source.end - source.begin;
    if (lane_id() < count - taken) {
      const Index step = taken + lane_id();
      Index from = source.begin + step;
      if (searched) {
        const Index j = step < left    ? lower_.columns[e + 1 + step]
                        : step == left ? i_
                                       : upper_.columns[step - left - 1];
        from = find_column(job_.upper.columns, source, j);
      }
      if (from != none) {
        update.column = job_.upper.columns[from];
        update.value = load_fresh(job_.upper_values + from);
      }
    }
    return count - taken > warp_size;
  }

  [[nodiscard]] FROND_INLINE RowPart<S> part_with(Index j) const {
    return j < i_ && !is_symmetric(recipe_) ? lower_ : upper_;
  }

  // Binary searches in step, for the last entries that are not beyond the columns.
  FROND_INLINE void find_places(Update<S> (&updates)[runs_at_once]) const {
    const Index longest = max(upper_.count, is_symmetric(recipe_) ? 0 : lower_.count);
    for (Index step = longest > 1 ? 1 << (31 - __clz(longest - 1)) : 0; step > 0; step /= 2) {
#pragma unroll
      for (Update<S>& update : updates) {
        const RowPart<S> part = part_with(update.column);
        const Index probe = update.place + step;
        if (probe < part.count && part.columns[probe] <= update.column) update.place = probe;
      }
    }
  }

  [[nodiscard]] FROND_INLINE bool is_kept(const Update<S>& update) const {
    const RowPart<S> part = part_with(update.column);
    return update.column == i_ || (part.count > 0 && part.columns[update.place] == update.column);
  }

  // Of one that is kept.
  [[nodiscard]] FROND_INLINE S* target_of(const Update<S>& update, int r) const {
    if (update.column < i_) return lower_.row(r) + update.place;
    return entry_of(r, update.column == i_ ? 0 : update.place + 1);
  }

  const RowElimination<T>& job_;
  Recipe recipe_;
  Index i_;
  int width_;
  RowPart<S> lower_;
  RowPart<S> upper_;
  S* diagonal_;
};

// After a bad pivot the other rows are only marked as done.
template <class T, int Widest>
__global__ void __launch_bounds__(row_block_threads, least_resident_blocks / (Widest > 1 ? 2 : 1))
    eliminate(RowElimination<T> job, Attempt attempt) {
  Stage<Native<T>>& stage = dynamic_shared<Stage<Native<T>>>()[warp_id()];
  for_each_in_order(&job.state->ticket, job.node_count, [&](Index node) {
    const Index i = Widest > 1 ? job.node_first[node] : node;
    const int width = Widest > 1 ? job.node_first[node + 1] - i : 1;
    const unsigned sound = *static_cast<volatile unsigned*>(&job.state->sound);
    const RowEliminator<T, Widest> rows(job, attempt.recipe, i, width, stage);
    if (from_lane(sound, 0) != 0) rows.eliminate(attempt.least_pivot);
    __syncwarp();
    if (lane_id() >= width) return;
    __threadfence();
    *static_cast<volatile Index*>(job.done + i + lane_id()) = 1;
  });
}

}  // namespace

template <class T>
void eliminate_rows(const RowElimination<T>& job, const Csr<T>& a, const Attempt& attempt,
                    Index blocks, Stream stream) {
  launch(load_rows<T>, cover(Offset{job.n} * loading_lanes, row_block_threads), stream, job, a,
         attempt);
  launch(job.node_first ? eliminate<T, Supernodes::widest> : eliminate<T, 1>,
         {dim3(blocks), row_block_threads, row_block_warps * sizeof(Stage<Native<T>>)}, stream, job,
         attempt);
}

#define FROND_INSTANTIATE(T)                                                                   \
  template void eliminate_rows(const RowElimination<T>&, const Csr<T>&, const Attempt&, Index, \
                               Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
