#include "numeric/matching/push_relabel.hpp"

#include <algorithm>
#include <utility>

#include "core/scan.hpp"
#include "numeric/matching/greedy_matching.hpp"

namespace frond::detail {
namespace {

class PushRelabel {
 public:
  PushRelabel(const TwoWayPattern& pattern, std::span<const Weight> weights,
              Array<ColumnState>& columns)
      : pattern_(pattern),
        weights_(weights),
        columns_(columns),
        row_level_(least_row_levels(pattern.by_row, weights, columns)),
        unreachable_(pattern.n()) {}

  Array<Index> run(Array<Index> active) {
    Array<Index> stuck;
    Array<Index> evicted;
    for (Offset credit = 0; !active.empty(); std::swap(active, evicted)) {
      if (credit <= 0) {
        measure_distances();
        credit = pattern_.by_row.nnz();
      }
      evicted.clear();
      for (const Index row : active) {
        const Index left = push(row);
        if (left != none) (left == row ? stuck : evicted).push_back(left);
        credit -= std::ssize(pattern_.by_row.row(row));
      }
    }
    return stuck;
  }

 private:
  [[nodiscard]] bool tight(Index i, Index j, Index entry) const {
    return weights_[entry] != no_weight && !columns_[j].dead &&
           weights_[entry] == row_level_[i] + columns_[j].level;
  }

  // How many rows must move for each column to become free, by a search back from the free ones.
  void measure_distances() {
    const Pattern& transposed = pattern_.by_column();
    const Index n = pattern_.n();
    Array<Index> column_of_row = filled(n, none);
    distance_ = tabulate<Index>(n, [&](Index j) {
      if (columns_[j].row == none) return 0;
      column_of_row[columns_[j].row] = j;
      return unreachable_;
    });
    Array<Index> queue = indices_where(n, [&](Index j) { return distance_[j] == 0; });
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const Index j = queue[next];
      for (Index e = transposed.offsets[j]; e < transposed.offsets[j + 1]; ++e) {
        const Index i = transposed.columns[e];
        if (column_of_row[i] == none || !tight(i, j, pattern_.row_entry[e])) continue;
        queue.push_back(std::exchange(column_of_row[i], none));
        distance_[queue.back()] = distance_[j] + 1;
      }
    }
  }

  // Gives a row its nearest column. Returns the row that this leaves free, if any.
  Index push(Index row) {
    const Pattern& a = pattern_.by_row;
    Index best = none;
    Index nearest = unreachable_;
    Index second = unreachable_;
    for (Index e = a.offsets[row]; e < a.offsets[row + 1]; ++e) {
      if (!tight(row, a.columns[e], e)) continue;
      const Index distance = distance_[a.columns[e]];
      second = std::min(second, std::max(nearest, distance));
      if (distance < nearest) best = e;
      nearest = std::min(nearest, distance);
    }
    if (best == none) return row;
    distance_[a.columns[best]] = std::min(second, unreachable_ - 1) + 1;
    ColumnState& column = columns_[a.columns[best]];
    column.weight = weights_[best];
    return std::exchange(column.row, row);
  }

  const TwoWayPattern& pattern_;
  std::span<const Weight> weights_;
  Array<ColumnState>& columns_;
  Array<Level> row_level_;
  Index unreachable_;
  Array<Index> distance_;  // a lower bound, between measurements
};

}  // namespace

Array<Index> match_tight_entries(const TwoWayPattern& pattern, std::span<const Weight> weights,
                                 Array<ColumnState>& columns, const Array<Index>& free_rows) {
  return PushRelabel(pattern, weights, columns).run(free_rows);
}

}  // namespace frond::detail
