#include "numeric/matching/greedy_matching.hpp"

#include <algorithm>

#include "core/scan.hpp"
#include "numeric/matching/claims.hpp"

namespace frond::detail {
namespace {

// Each round leaves about a quarter of the rows that could be matched.
constexpr int round_count = 3;

// The most by which an entry of line i outweighs the level of its other index.
template <class WeightOf, class LevelOf>
Level least_level(const Pattern& lines, Index i, const WeightOf& weight, const LevelOf& level) {
  constexpr Level lowest = std::numeric_limits<Level>::min();
  Level least = lowest;
  for (Index e = lines.offsets[i]; e < lines.offsets[i + 1]; ++e) {
    if (weight(e) != no_weight) least = std::max(least, weight(e) - level(lines.columns[e]));
  }
  return least == lowest ? 0 : least;
}

class Greedy {
 public:
  // Columns take the level of their heaviest entry, and rows the least that is left. That scales
  // the rows least, so a matrix that is dominant by columns stays so, and needs no pivoting.
  Greedy(const TwoWayPattern& pattern, std::span<const Weight> weights)
      : a_(pattern.by_row),
        weights_(weights),
        row_level_(a_.n()),
        columns_(a_.n()),
        claims_(a_.n()) {
    const auto by_row = [&](Index e) { return weights[e]; };
    const auto by_column = [&](Index e) { return weights[pattern.row_entry[e]]; };
    const auto column_level = [&](Index j) { return columns_[j].level; };
    for_each_index(a_.n(), row_grain, [&](Index j) {
      const auto zero = [](Index /*i*/) { return Level{0}; };
      columns_[j] = {least_level(pattern.by_column(), j, by_column, zero), none, 0, false};
    });
    for_each_index(a_.n(), row_grain, [&](Index i) {
      row_level_[i] = static_cast<Weight>(least_level(a_, i, by_row, column_level));
      if (const Index e = a_.find(i, i); tight(i, e)) match(i, e);
    });
    free_rows_ = indices_where(a_.n(), [&](Index i) { return columns_[i].row == none; });
  }

  // A free row trades places with one on the diagonal, as the constraints of a saddle point do.
  void swap_with_diagonal() {
    const auto wanted = [&](Index i, Index j) {
      return columns_[j].row == j && tight(j, a_.find(j, i));
    };
    run_rounds(wanted, [&](Index i, Index e) {
      match(i, e);
      match(a_.columns[e], a_.find(a_.columns[e], i));
    });
  }

  void take_free_columns() {
    run_rounds([&](Index /*i*/, Index j) { return columns_[j].row == none; },
               [&](Index i, Index e) { match(i, e); });
  }

  GreedyMatching result() && { return {std::move(columns_), std::move(free_rows_)}; }

 private:
  [[nodiscard]] bool tight(Index i, Index e) const {
    return e != none && weights_[e] != no_weight &&
           weights_[e] == row_level_[i] + columns_[a_.columns[e]].level;
  }
  void match(Index i, Index e) {
    columns_[a_.columns[e]].row = i;
    columns_[a_.columns[e]].weight = weights_[e];
  }

  // Each free row claims the first column that it wants and has a tight entry in. Every column that
  // is claimed is won, and then no longer wanted, so no claim needs to be released.
  template <class Wanted, class Take>
  void run_rounds(const Wanted& wanted, const Take& take) {
    Array<Index> choice(a_.n());
    const auto choose = [&](Index i) {
      for (Index e = a_.offsets[i]; e < a_.offsets[i + 1]; ++e) {
        if (tight(i, e) && wanted(i, a_.columns[e])) return e;
      }
      return none;
    };
    const auto won = [&](Index i) {
      return choice[i] != none && claims_.won(a_.columns[choice[i]], i);
    };
    Array<Index> rows = free_rows_;
    for (int round = 0; round < round_count; ++round) {
      const auto count = static_cast<Index>(rows.size());
      for_each_index(count, row_grain, [&](Index k) {
        const Index e = choice[rows[k]] = choose(rows[k]);
        if (e != none) claims_.claim(a_.columns[e], rows[k]);
      });
      for_each_index(count, row_grain, [&](Index k) {
        if (won(rows[k])) take(rows[k], choice[rows[k]]);
      });
      rows = filter(rows, [&](Index i) { return choice[i] != none && !won(i); });
    }
    free_rows_ = filter(free_rows_, [&](Index i) { return !won(i); });
  }

  const Pattern& a_;
  std::span<const Weight> weights_;
  Array<Weight> row_level_;
  Array<ColumnState> columns_;
  Array<Index> free_rows_;
  Claims claims_;
};

}  // namespace

GreedyMatching match_greedily(const TwoWayPattern& pattern, std::span<const Weight> weights) {
  Greedy greedy(pattern, weights);
  greedy.swap_with_diagonal();
  greedy.take_free_columns();
  return std::move(greedy).result();
}

Array<Level> least_row_levels(const Pattern& pattern, std::span<const Weight> weights,
                              std::span<const ColumnState> columns) {
  const auto weight = [&](Index e) { return weights[e]; };
  const auto level = [&](Index j) { return columns[j].level; };
  return tabulate<Level>(
      pattern.n(), [&](Index i) { return least_level(pattern, i, weight, level); }, row_grain);
}

}  // namespace frond::detail
