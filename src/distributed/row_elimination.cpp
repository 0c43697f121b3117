// Each row is reduced by the rows of U before it, in the order of their steps. In a cut block the
// ranks take turns. Each eliminates its rows and broadcasts their U, with which the later ranks
// reduce theirs and which they then forget. So no rank holds more than its own and one other share.
#include "distributed/row_elimination.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/scan.hpp"
#include "numeric/scalar/pivot_rules.hpp"
#include "symbolic/lists.hpp"

namespace frond::detail::mpi {
namespace {

using host::RowsView;
using host::SparseRows;
using Outcome = FactorSummary::Outcome;

// Rows of U, numbered from step `first`, of which those of `steps` are to be applied.
template <class T>
struct Reducers {
  RowsView<T> rows;
  Index first;
  Range steps;
};

// As on one process, `step_of` gives a column without a pivot the step that prefers it, or the
// complement of that step if its row was null.
template <class T>
class RowElimination {
  using R = Real<T>;

 public:
  RowElimination(Ranks& ranks, const std::shared_ptr<Executor>& executor, const BlockLayout& layout,
                 T* scaled, const Pivoting& pivoting, RowFactors<T>& factors)
      : ranks_(ranks),
        executor_(executor),
        layout_(layout),
        own_(layout.own),
        given_(layout.pattern.offsets.data(), layout.pattern.columns.data(), scaled),
        pivoting_(pivoting),
        rule_(pivoting),
        budget_(layout.planned, layout.pattern.nnz(), pivoting, unwatched_),
        factors_(factors),
        columns_(factors.columns.data()),
        step_of_(factors.step_of.data()) {}

  FactorSummary run() && {
    ranks_.together([&] {
      w_.assign(layout_.n(), T{});
      seen_.assign(layout_.n(), 0);
    });
    std::iota(columns_, columns_ + layout_.n(), 0);
    std::iota(step_of_, step_of_ + layout_.n(), 0);
    for (const Stage& stage : layout_.stages) {
      layout_.for_each_piece(stage.steps, true, [&](int rank, Range piece) {
        if (rank == ranks_.rank()) attempt([&] { eliminate(stage.kind, piece); });
        if (stage.kind == Stage::Kind::cut_block) pass_on(rank, piece, stage.steps);
      });
    }
    ranks_.agree();
    if (!ranks_.any(failed())) finish();
    return std::move(summary_);
  }

 private:
  [[nodiscard]] bool failed() const {
    return ranks_.troubled() || summary_.outcome != Outcome::complete;
  }
  void attempt(Callback<> body) {
    if (failed()) return;
    const FloatModeScope flushing(FloatMode::current().flushing());
    ranks_.attempt(body);
  }

  // Appends to row i of `rows`, which must be the last.
  static void append(SparseRows<T>& rows, Index i, Index column, T value) {
    Index& end = rows.offsets()[i + 1];
    rows.reserve(end, 1);
    rows.columns()[end] = column;
    rows.values()[end++] = value;
  }
  static void begin_row(SparseRows<T>& rows, Index i) { rows.offsets()[i + 1] = rows.offsets()[i]; }

  // Appends the entries of L in the row of step k to `lower`. The rest is left in w, in the columns
  // that `open_` lists.
  void reduce(Index k, const Reducers<T>& by, SparseRows<T>& lower) {
    const Index i = k - own_.begin;
    const Index block_begin = layout_.block_of(k).begin;
    const RowsView<T> from = reduced_ && block_begin < own_.begin ? RowsView<T>(*reduced_) : given_;
    const auto meet = [&](Index j) {
      if (std::exchange(seen_[j], 1) != 0) return;
      if (step_of_[j] < 0 || step_of_[j] >= by.steps.end) return open_.push_back(j);
      due_.push_back(step_of_[j]);
      std::ranges::push_heap(due_, std::greater());
    };
    open_.clear();
    begin_row(lower, i);
    for (Index e = from.offsets[i]; e < from.offsets[i + 1]; ++e) {
      const Index j = from.columns[e];
      if (j < block_begin || (step_of_[j] >= 0 && step_of_[j] < by.steps.begin)) {
        append(lower, i, j, from.values[e]);
      } else {
        meet(j);
        w_[j] = from.values[e];
      }
    }
    const Index before = lower.offsets()[i + 1];
    Offset read = 0;
    while (!due_.empty()) {
      std::ranges::pop_heap(due_, std::greater());
      const Index step = due_.back();
      due_.pop_back();
      const T multiplier = take(columns_[step]);
      if (multiplier == T{}) continue;
      append(lower, i, columns_[step], multiplier);
      const Range row = by.rows.row(step - by.first);
      for (Index e = row.begin; e < row.end; ++e) meet(by.rows.columns[e]);
      by.rows.eliminate(multiplier, row, w_.data());
      read += row.size();
    }
    count(read, lower.offsets()[i + 1] - before);
  }

  // Leaves w zero there, and the column unseen.
  T take(Index j) {
    seen_[j] = 0;
    return std::exchange(w_[j], T{});
  }

  void count(Offset read, Offset stored) {
    summary_.added_nnz += stored;
    summary_.added_flops += 2.0 * static_cast<double>(read);
    if (!budget_.spend(read, stored)) summary_.outcome = Outcome::too_costly;
  }

  // Gives step k that column, or none if its row is null.
  void claim(Index k, Index column) {
    if (column == none) {
      step_of_[columns_[k]] = ~k;
    } else if (column != columns_[k]) {
      const Index other = step_of_[columns_[k]] = step_of_[column];
      std::swap(columns_[k], columns_[other < 0 ? ~other : other]);
      step_of_[column] = k;
    }
  }

  void take_pivot(Index k) {
    const Index i = k - own_.begin;
    R largest = 0;
    for (const Index j : open_) {
      if (!is_finite(w_[j])) summary_.outcome = Outcome::not_finite;
      largest = std::max(largest, size_of(w_[j]));
    }
    Index column = rule_.choose(w_.data(), open_, largest, columns_[k], step_of_);
    if (column == none && pivoting_.perturbation > 0) {
      column = columns_[k];
      w_[column] = host::raised(w_[column], static_cast<R>(pivoting_.perturbation));
      ++summary_.perturbed_count;
    }
    claim(k, column);
    T& inverse = factors_.inverses.data()[i] = T{};
    if (column == none) {
      summary_.null_pivots.push_back({k, none});
      for (const Index j : open_) take(j);
      return;
    }
    pivots_.note(size_of(w_[column]));
    inverse = T{1} / take(column);
    if (inverse == T{} || !is_finite(inverse)) summary_.outcome = Outcome::not_finite;
    for (const Index j : open_) {
      if (const T value = take(j) * inverse; value != T{}) append(factors_.upper, i, j, value);
    }
    count(0, RowsView<T>(factors_.upper).row(i).size());
  }

  void eliminate(Stage::Kind kind, Range piece) {
    for (Index k = piece.begin; k < piece.end && !failed(); ++k) {
      const Range earlier{std::max(layout_.block_of(k).begin, own_.begin), k};
      begin_row(factors_.upper, k - own_.begin);
      reduce(k, {RowsView<T>(factors_.upper), own_.begin, earlier}, factors_.lower);
      if (kind != Stage::Kind::frontal_block) take_pivot(k);
    }
    reduced_.reset();
  }

  // Tells all ranks the pivots of a piece of a cut block, and reduces the block's later rows.
  void pass_on(int rank, Range piece, Range block) {
    Array<Index> pivots;
    Lists upper;
    Array<T> values;
    if (rank == ranks_.rank())
      attempt([&] { copy_piece(piece, piece.end < block.end, pivots, upper, values); });
    if (ranks_.any(failed())) return;
    ranks_.broadcast_list(pivots, rank);
    ranks_.broadcast_list(upper.offsets, rank);
    ranks_.broadcast_list(upper.items, rank);
    ranks_.broadcast_list(values, rank);
    if (rank == ranks_.rank()) return;
    for (Index k = piece.begin; k < piece.end; ++k) claim(k, pivots[k - piece.begin]);
    const Range later{own_.begin, std::min(own_.end, block.end)};
    if (rank > ranks_.rank() || later.size() <= 0) return;
    attempt([&] {
      const Reducers<T> by{
          {upper.offsets.data(), upper.items.data(), values.data()}, piece.begin, piece};
      SparseRows<T> next(executor_, later.size(), given_.offsets[later.size()]);
      for (Index k = later.begin; k < later.end && !failed(); ++k) {
        reduce(k, by, next);
        for (const Index j : open_) append(next, k - own_.begin, j, take(j));
      }
      reduced_ = std::move(next);
    });
  }

  void copy_piece(Range piece, bool with_rows, Array<Index>& pivots, Lists& upper,
                  Array<T>& values) const {
    const Index first = piece.begin - own_.begin;
    pivots = tabulate<Index>(piece.size(), [&](Index i) {
      return factors_.inverses.data()[first + i] == T{} ? none : columns_[piece.begin + i];
    });
    if (!with_rows) return;
    const RowsView<T> rows(factors_.upper);
    const Range entries{rows.offsets[first], rows.offsets[first + piece.size()]};
    upper.offsets = tabulate<Index>(
        piece.size() + 1, [&](Index i) { return rows.offsets[first + i] - entries.begin; });
    upper.items.assign(rows.columns + entries.begin, rows.columns + entries.end);
    values.assign(rows.values + entries.begin, rows.values + entries.end);
  }

  void finish() {
    ranks_.complete(layout_.steps, columns_);
    for (Index k = 0; k < layout_.n(); ++k) step_of_[columns_[k]] = k;
    for (const SparseRows<T>* rows : {&factors_.lower, &factors_.upper}) {
      const Index count = rows->offsets()[own_.size()];
      for (Index e = 0; e < count; ++e) rows->columns()[e] = step_of_[rows->columns()[e]];
      if (!all_finite(rows->values(), count)) summary_.outcome = Outcome::not_finite;
    }
    for (NullPivot& pivot : summary_.null_pivots) pivot.column = columns_[pivot.row];
    summary_.smallest_pivot = pivots_.least;
    summary_.largest_pivot = pivots_.most;
    if (!ranks_.is_first()) return;
    summary_.added_nnz -= layout_.planned.lower + layout_.planned.upper;
    summary_.added_flops -= layout_.planned.flops;
  }

  Ranks& ranks_;
  const std::shared_ptr<Executor>& executor_;
  const BlockLayout& layout_;
  Range own_;
  RowsView<T> given_;
  // The first rows, if their block begins on an earlier rank, as far as those ranks have got.
  std::optional<SparseRows<T>> reduced_;
  const Pivoting& pivoting_;
  host::RowPivotRule<T> rule_;
  Progress unwatched_;
  host::SearchBudget budget_;
  RowFactors<T>& factors_;
  Index* columns_;
  Index* step_of_;
  Array<T> w_;
  Array<char> seen_;         // the columns that the row has
  std::vector<Index> open_;  // those of them that have no pivot yet
  std::vector<Index> due_;   // a heap of the steps of the others
  host::Extremes<R> pivots_;
  FactorSummary summary_;
};

}  // namespace

template <class T>
FactorSummary eliminate_rows(Ranks& ranks, const std::shared_ptr<Executor>& executor,
                             const BlockLayout& layout, T* scaled, const Pivoting& pivoting,
                             RowFactors<T>& factors) {
  return RowElimination<T>(ranks, executor, layout, scaled, pivoting, factors).run();
}

#define FROND_INSTANTIATE(T)                                                      \
  template FactorSummary eliminate_rows(Ranks&, const std::shared_ptr<Executor>&, \
                                        const BlockLayout&, T*, const Pivoting&, RowFactors<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
