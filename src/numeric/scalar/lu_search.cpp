// Each row of the factors is a sparse triangular solve with the rows of U before it. A depth-first
// search first finds which of those it reaches (Gilbert and Peierls, 1988). The search follows only
// the head of a row of U once a later row is known to hold the rest (Eisenstat and Liu, 1992).
#include "core/float_mode.hpp"
#include "numeric/scalar/lu.hpp"

namespace frond::detail::host {
namespace {

using Outcome = FactorSummary::Outcome;

// The rows of a shuffled triangle lie anywhere, and are fetched so many steps before their turn.
constexpr Index rows_ahead = 8;

}  // namespace

// A column is open until it has a pivot. `step_of` gives an open column the step that prefers it,
// or the complement of that step if its row was null. Columns that stay open are null too.
template <class T>
class ScalarLu<T>::Search {
 public:
  Search(ScalarLu& lu, const ScaledValues<T>& a, const Pivoting& pivoting, Progress& progress)
      : lu_(lu),
        a_(a),
        pivoting_(pivoting),
        rule_(pivoting),
        budget_(lu.plan_.scalar, lu.pattern_.nnz(), pivoting, progress),
        step_of_(lu.step_of_.data()),
        w_(lu.work_.data()),
        seen_in_(lu.plan_.n(), none),
        heads_(lu.step_count_),
        lists_(list_count * list_room()),
        path_(list_room()) {}

  FactorSummary run() && {
    Index k = 0;
    for (const auto [begin, block] : lu_.stretches_) {
      for (; k < begin; ++k) end_row(k);
      for (; k < block.end; ++k) {
        const Offset before = factor_count();
        Offset read = -coupling_count_;
        if (k >= block.begin || !take_singleton(k, block.begin)) {
          read += solve_row(k, std::min(k, block.begin));
          take_pivot(k);
        }
        end_row(k);
        if (!budget_.spend(read + coupling_count_, factor_count() - before))
          return ended_by(Outcome::too_costly);
        if (k < block.begin || k + 1 == block.end) close_null_steps();
      }
    }
    for (; k < lu_.step_count_; ++k) end_row(k);
    if (!finite_ || !lu_.is_finite_throughout()) return ended_by(Outcome::not_finite);

    const BlockPlan& plan = lu_.plan_;
    std::ranges::sort(summary_.null_pivots, {}, &NullPivot::row);
    summary_.smallest_pivot = pivots_.least;
    summary_.largest_pivot = pivots_.most;
    summary_.added_nnz = factor_count() - plan.scalar.lower - plan.scalar.upper;
    summary_.added_flops = flops_ - plan.scalar.flops;
    return std::move(summary_);
  }

 private:
  // What a row needs for a time, each with room for a whole block.
  enum List { open_list, seed_list, reached_list, unpruned_list, list_count };

  // A row of U that the search has entered, and the entries that it has still to follow.
  struct Visit {
    Index step;
    Range entries;
  };

  [[nodiscard]] std::size_t list_room() const {
    Index largest = 1;
    for (const Stretch& stretch : lu_.stretches_) largest = std::max(largest, stretch.block.size());
    return std::size_t(largest) + 1;
  }
  [[nodiscard]] Index* list(List which) { return lists_.data() + which * path_.size(); }
  [[nodiscard]] static Index is_before(Index step, Index k) {
    return static_cast<std::uint32_t>(step) < static_cast<std::uint32_t>(k) ? 1 : 0;
  }

  [[nodiscard]] Offset factor_count() const {
    return Offset{lower_count_} - coupling_count_ + upper_count_;
  }

  // A block of one row is its pivot, and the rest of the row is couplings. Returns false, having
  // changed nothing, unless that pivot is large enough. Singletons go on until step `end`.
  bool take_singleton(Index k, Index end) {
    const Index* rows = lu_.rows_.data();
    const Index* offsets = lu_.pattern_.offsets.data();
    const Index* columns = lu_.pattern_.columns.data();
    if (k + 2 * rows_ahead < end) {
      __builtin_prefetch(offsets + rows[k + 2 * rows_ahead]);
      __builtin_prefetch(a_.row_scale + rows[k + rows_ahead]);
      __builtin_prefetch(columns + offsets[rows[k + rows_ahead]]);
      __builtin_prefetch(a_.values + offsets[rows[k + rows_ahead]]);
    }
    const Range own{offsets[rows[k]], offsets[rows[k] + 1]};
    lu_.lower_.reserve(lower_count_, own.size());
    Index* coupled = lu_.lower_.columns();
    T* couplings = lu_.lower_.values();
    const Index column = lu_.columns_.data()[k];
    const R scale = a_.row_scale[rows[k]];
    Index next = lower_count_;
    Index pivot_entry = none;
    for (Index e = own.begin; e < own.end; ++e) {
      const Index j = coupled[next] = columns[e];
      couplings[next] = a_.values[e] * scale * a_.column_scale[j];
      pivot_entry = j == column ? e : pivot_entry;
      next += j == column ? 0 : 1;
    }
    if (pivot_entry == none) return false;
    const T pivot = a_.values[pivot_entry] * scale * a_.column_scale[column];
    const R size = size_of(pivot);
    if (!(size > pivoting_.null_tolerance && size >= pivoting_.perturbation)) return false;
    pivots_.note(size);
    const T inverse = lu_.inverses_.data()[k] = T{1} / pivot;
    finite_ = finite_ && inverse != T{};
    coupling_count_ += next - std::exchange(lower_count_, next);
    return true;
  }

  void end_row(Index k) {
    lu_.lower_.offsets()[k + 1] = lower_count_;
    lu_.upper_.offsets()[k + 1] = upper_count_;
    heads_[k] = ~upper_count_;
  }

  // Stores the couplings of step k's row, spreads the rest in w, and lists its open columns.
  // Returns the others. The loop appends without a branch.
  std::span<const Index> spread_row(Index k, Index block_begin) {
    const Index row = lu_.rows_.data()[k];
    const Range own{lu_.pattern_.offsets[row], lu_.pattern_.offsets[row + 1]};
    lu_.lower_.reserve(lower_count_, own.size());
    const Index* columns = lu_.pattern_.columns.data();
    Index* coupled = lu_.lower_.columns();
    T* couplings = lu_.lower_.values();
    Index* open = list(open_list);
    Index* seeds = list(seed_list);
    const R scale = a_.row_scale[row];
    Index next = lower_count_;
    const auto column_of = [&](Offset e) { return std::pair(columns[e], step_of_[columns[e]]); };
    for_each_ahead(own, column_of, [&](Offset e, std::pair<Index, Index> column) {
      const Index j = *open = *seeds = coupled[next] = column.first;
      w_[j] = couplings[next] = a_.values[e] * scale * a_.column_scale[j];
      const Index coupling = is_before(column.second, block_begin);
      const Index closed = is_before(column.second, k);
      seen_in_[j] = k | -closed;
      next += coupling;
      seeds += closed - coupling;
      open += 1 - closed;
    });
    coupling_count_ += next - std::exchange(lower_count_, next);
    open_ = {list(open_list), open};
    return {list(seed_list), seeds};
  }

  // The steps that row k reaches from these columns, each before all that it changes. The open
  // columns on the way are added to the list.
  std::span<const Index> reach(Index k, std::span<const Index> seeds) {
    const RowsView<T> upper(lu_.upper_);
    const Index* step_of = step_of_;
    const Index* heads = heads_.data();
    Index* seen_in = seen_in_.data();
    Index* open = open_.data() + open_.size();
    Index* unpruned = list(unpruned_list);
    Index* const end = list(reached_list) + path_.size();
    Index* reached = end;
    const auto enter = [&](Index step) {
      const Index head = heads[step];
      *unpruned = step;
      unpruned += head < 0 ? 1 : 0;
      return Visit{step, {upper.offsets[step], head ^ head >> 31}};
    };
    for (const Index seed : seeds) {
      if (std::exchange(seen_in[seed], k) == k) continue;
      Visit* above = path_.data();
      for (Visit visit = enter(step_of[seed]);;) {
        if (visit.entries.begin == visit.entries.end) {
          *--reached = visit.step;
          if (above == path_.data()) break;
          visit = *--above;
          continue;
        }
        const Index j = *open = upper.columns[visit.entries.begin++];
        const Index step = step_of[j];
        const Index fresh = std::exchange(seen_in[j], k) != k ? 1 : 0;
        const Index descends = fresh & is_before(step, k);
        open += fresh - descends;
        if (descends != 0) *above++ = std::exchange(visit, enter(step));
      }
    }
    open_ = {open_.data(), open};
    unpruned_ = {list(unpruned_list), unpruned};
    return {reached, end};
  }

  // Stores row k of L, and leaves the rest of the row in w, which was zero in its block. Returns
  // how many entries it read.
  Offset solve_row(Index k, Index block_begin) {
    const std::span<const Index> seeds = spread_row(k, block_begin);
    unpruned_ = {};
    if (seeds.empty()) return 0;
    const std::span<const Index> steps = reach(k, seeds);
    lu_.lower_.reserve(lower_count_, std::ssize(steps));
    const RowsView<T> upper(lu_.upper_);
    const Index* pivot_columns = lu_.columns_.data();
    Index* columns = lu_.lower_.columns() + lower_count_;
    T* values = lu_.lower_.values() + lower_count_;
    T* w = w_;
    Offset read = 0;
    const auto source_of = [&](Offset e) {
      return std::pair(pivot_columns[steps[e]], upper.row(steps[e]));
    };
    for_each_ahead({0, static_cast<Index>(steps.size())}, source_of,
                   [&](Offset e, std::pair<Index, Range> source) {
                     columns[e] = source.first;
                     values[e] = std::exchange(w[source.first], T{});
                     upper.eliminate(values[e], source.second, w);
                     read += source.second.size();
                   });
    lower_count_ += static_cast<Index>(steps.size());
    flops_ += static_cast<double>(2 * read + std::ssize(steps));
    return read;
  }

  // Row k of U has every open column of the rows that it reached. Of those that also have its
  // pivot's column, a search therefore needs only the entries that are closed by now.
  void prune(Index k, Index column) {
    Index* columns = lu_.upper_.columns();
    const RowsView<T> upper(lu_.upper_);
    for (const Index step : unpruned_) {
      Index head = upper.offsets[step];
      bool leads_here = false;
      for (Index e = head, end = upper.offsets[step + 1]; e < end; ++e) {
        if (is_before(step_of_[columns[e]], k + 1) == 0) continue;
        leads_here = leads_here || columns[e] == column;
        std::swap(columns[e], columns[head]);
        std::swap(upper.values[e], upper.values[head++]);
      }
      if (leads_here) heads_[step] = head;
    }
  }

  // Leaves w zero in the block.
  void take_pivot(Index k) {
    R largest = 0;
    T guard{};  // stays zero unless an entry is not finite
    for (const Index j : open_) {
      guard += w_[j] * R{0};
      largest = std::max(largest, size_of(w_[j]));
    }
    Index* columns = lu_.columns_.data();
    Index column = rule_.choose(w_, open_, largest, columns[k], step_of_);
    if (column == none && pivoting_.perturbation > 0) {
      column = columns[k];
      w_[column] = raised(w_[column], static_cast<R>(pivoting_.perturbation));
      ++summary_.perturbed_count;
    }
    finite_ = finite_ && guard == T{};
    if (column == none) {
      for (const Index j : open_) w_[j] = T{};
      step_of_[columns[k]] = ~k;
      lu_.inverses_.data()[k] = T{};
      null_steps_.push_back(k);
      return;
    }
    if (column != columns[k]) {
      const Index other = step_of_[columns[k]] = step_of_[column];
      std::swap(columns[k], columns[other < 0 ? ~other : other]);
      step_of_[column] = k;
    }
    pivots_.note(size_of(w_[column]));
    const T inverse = lu_.inverses_.data()[k] = T{1} / std::exchange(w_[column], T{});
    finite_ = finite_ && inverse != T{};
    lu_.upper_.reserve(upper_count_, std::ssize(open_));
    Index* stored = lu_.upper_.columns();
    T* values = lu_.upper_.values();
    Index next = upper_count_;
    // Singular factors are never reused, so they need no entry that is zero for these values.
    const bool reusable = null_steps_.empty();
    for_each_ahead({0, static_cast<Index>(open_.size())}, open_.data(),
                   [&](Offset /*e*/, Offset j) {
                     stored[next] = static_cast<Index>(j);
                     values[next] = std::exchange(w_[j], T{}) * inverse;
                     next += j != column && (reusable || values[next] != T{}) ? 1 : 0;
                   });
    const bool whole = next - upper_count_ == std::ssize(open_) - 1;
    upper_count_ = next;
    if (whole) prune(k, column);
  }

  void close_null_steps() {
    for (const Index k : null_steps_) {
      step_of_[lu_.columns_.data()[k]] = k;
      summary_.null_pivots.push_back({lu_.rows_.data()[k], lu_.columns_.data()[k]});
    }
    null_steps_.clear();
  }

  ScalarLu& lu_;
  const ScaledValues<T>& a_;
  const Pivoting& pivoting_;
  RowPivotRule<T> rule_;
  SearchBudget budget_;
  Index* step_of_;
  T* w_;
  Array<Index> seen_in_;  // the last step whose row had each column
  // Where the head of each row of U ends, or the complement of the row's end until it is pruned.
  Array<Index> heads_;
  SpareArray<Index> lists_;
  SpareArray<Visit> path_;
  std::span<Index> open_;      // the row's columns that have no pivot yet
  std::span<Index> unpruned_;  // of the steps that it reached
  Array<Index> null_steps_;
  Index lower_count_ = 0;
  Index upper_count_ = 0;
  Index coupling_count_ = 0;
  double flops_ = 0;
  bool finite_ = true;
  Extremes<R> pivots_;
  FactorSummary summary_;
};

template <class T>
FactorSummary ScalarLu<T>::search(const ScaledValues<T>& a, const Pivoting& pivoting,
                                  Progress& progress) {
  reusable_ = false;
  row_scale_ = a.row_scale;
  restore_planned_order();
  std::fill_n(work_.data(), work_.size(), T{});
  Search search(*this, a, pivoting, progress);
  const FloatModeScope flushing(FloatMode::current().flushing());
  found_ = std::move(search).run();
  reusable_ = can_be_reused(found_);
  return found_;
}

#define FROND_INSTANTIATE(T) \
  template FactorSummary ScalarLu<T>::search(const ScaledValues<T>&, const Pivoting&, Progress&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
