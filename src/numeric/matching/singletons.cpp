#include "numeric/matching/singletons.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/scan.hpp"
#include "numeric/matching/greedy_matching.hpp"

namespace frond::detail {
namespace {

// The level of a line that is set aside: none of its entries bounds another line's level.
constexpr Level hidden = std::numeric_limits<Level>::max() / 4;

// The rows or the columns.
struct Side {
  const Pattern& lines;
  std::span<const Index> entry_of;  // empty for the rows
  std::span<const Weight> weights;

  // Calls `visit(other index, weight)` for the entries of a line that may be matched.
  template <class Visit>
  void for_each_entry(Index line, const Visit& visit) const {
    for (Index e = lines.offsets[line]; e < lines.offsets[line + 1]; ++e) {
      const Weight weight = weights[entry_of.empty() ? e : entry_of[e]];
      if (weight != no_weight) visit(lines.columns[e], weight);
    }
  }

  [[nodiscard]] Array<Index> degrees() const {
    const auto degree = [&](Index line) {
      Index count = 0;
      for_each_entry(line, [&](Index /*other*/, Weight /*weight*/) { ++count; });
      return count;
    };
    return tabulate<Index>(lines.n(), degree, row_grain);
  }
};

// Rows first.
std::array<Side, 2> sides_of(const TwoWayPattern& pattern, std::span<const Weight> weights) {
  return {{{pattern.by_row, {}, weights}, {pattern.by_column(), pattern.row_entry, weights}}};
}

}  // namespace

Array<Index> Singletons::set_aside() {
  const Index n = pattern_.n();
  const std::array sides = sides_of(pattern_, weights_);
  std::array degree{sides[0].degrees(), sides[1].degrees()};  // `none` once set aside
  // Taking a singleton of one side lowers the degrees of that side alone.
  for (const int side : {0, 1}) {
    Array<Index>& own = degree[side];
    Array<Index>& opposite = degree[1 - side];
    Array<Index> stack = indices_where(n, [&](Index line) { return own[line] == 1; });
    while (!stack.empty()) {
      const Index line = stack.back();
      stack.pop_back();
      sides[side].for_each_entry(line, [&](Index other, Weight weight) {
        if (opposite[other] == none) return;
        own[line] = opposite[other] = none;
        const auto [row, column] = side == 0 ? std::pair(line, other) : std::pair(other, line);
        found_.push_back({columns_[column].level, column, side == 0});
        columns_[column] = {hidden, row, weight, true};
        sides[1 - side].for_each_entry(other, [&](Index next, Weight /*weight*/) {
          if (own[next] != none && --own[next] == 1) stack.push_back(next);
        });
      });
    }
  }
  Array<std::uint8_t> matched = filled<std::uint8_t>(n, 0);
  for_each_index(n, item_grain, [&](Index j) {
    Index& row = columns_[j].row;
    if (row != none && degree[0][row] == none && degree[1][j] != none) row = none;
    if (row != none) matched[row] = 1;
  });
  return indices_where(n, [&](Index i) { return matched[i] == 0; });
}

// The entries that a singleton's long line has besides are in lines that were found later, or
// never.
void Singletons::restore_levels() {
  if (found_.empty()) return;
  const std::array sides = sides_of(pattern_, weights_);
  Array<Level> row_level = least_row_levels(pattern_.by_row, weights_, columns_);
  for_each_index(pattern_.n(), item_grain, [&](Index i) {
    if (row_level[i] < -hidden / 2) row_level[i] = hidden;
  });
  for (const Singleton& singleton : found_) row_level[columns_[singleton.column].row] = hidden;
  for (auto singleton = found_.rbegin(); singleton != found_.rend(); ++singleton) {
    ColumnState& column = columns_[singleton->column];
    Level level = singleton->level;
    if (singleton->of_row) {
      sides[1].for_each_entry(singleton->column, [&](Index i, Weight weight) {
        level = std::max(level, weight - row_level[i]);
      });
    } else {
      sides[0].for_each_entry(column.row, [&](Index j, Weight weight) {
        level = std::min(level, column.weight - weight + columns_[j].level);
      });
    }
    column.level = level;
    row_level[column.row] = column.weight - level;
  }
}

}  // namespace frond::detail
