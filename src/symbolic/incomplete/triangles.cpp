// Permutes a pattern, splits it into its triangles, and measures their work.
#include <algorithm>

#include "core/scan.hpp"
#include "symbolic/incomplete/plan.hpp"

namespace frond::detail {
namespace {

// Up to this length, counting the smaller keys beats sorting, since it never mispredicts.
constexpr Index longest_ranked = 128;

void sort_distinct(Index* keys, Index count) {
  if (std::is_sorted(keys, keys + count)) return;
  if (std::is_sorted(keys, keys + count, std::greater())) return std::reverse(keys, keys + count);
  if (count > longest_ranked) return std::sort(keys, keys + count);
  Index given[longest_ranked];
  std::copy_n(keys, count, given);
  for (Index k = 0; k < count; ++k) {
    Index rank = 0;
    for (Index other = 0; other < count; ++other) rank += given[other] < given[k] ? 1 : 0;
    keys[rank] = given[k];
  }
}

void sort_row(Pattern& pattern, Index i) {
  sort_distinct(pattern.columns.data() + pattern.offsets[i], std::ssize(pattern.row(i)));
}

template <class Length>
Pattern with_lengths(Index n, const Length& length) {
  Pattern pattern;
  pattern.offsets = prefix_sums<Index>(n, length);
  pattern.columns.resize(pattern.nnz());
  return pattern;
}

Pattern renumbered(const Pattern& pattern, const Array<Index>& order,
                   const Array<Index>& position) {
  Pattern result =
      with_lengths(pattern.n(), [&](Index i) { return std::ssize(pattern.row(order[i])); });
  for_each_index(pattern.n(), row_grain, [&](Index i) {
    Index* next = result.columns.data() + result.offsets[i];
    for (const Index j : pattern.row(order[i])) *next++ = position[j];
    sort_row(result, i);
  });
  return result;
}

}  // namespace

bool is_identity(const Array<Index>& order) {
  return holds_for_all(std::ssize(order), item_grain, [&](Index k) { return order[k] == k; });
}

IncompletePlan split_triangles(const TwoWayPattern& pattern, Array<Index> row_order,
                               Array<Index> column_order) {
  const Index n = pattern.n();
  const Array<Index> position = inverse_permutation(column_order);
  const auto row = [&](Index i) { return pattern.by_row.row(row_order[i]); };
  struct Lengths {
    Index lower;
    Index upper;
  };
  const auto count = [&](Index i) {
    Lengths found{0, 0};
    for (const Index j : row(i)) {
      found.lower += position[j] < i ? 1 : 0;
      found.upper += position[j] > i ? 1 : 0;
    }
    return found;
  };
  const Array<Lengths> lengths = tabulate<Lengths>(n, count, row_grain);

  IncompletePlan plan;
  plan.lower = with_lengths(n, [&](Index i) { return lengths[i].lower; });
  plan.upper = with_lengths(n, [&](Index i) { return lengths[i].upper; });
  for_each_index(n, row_grain, [&](Index i) {
    Index* lower = plan.lower.columns.data() + plan.lower.offsets[i];
    Index* upper = plan.upper.columns.data() + plan.upper.offsets[i];
    for (const Index j : row(i)) {
      const Index place = position[j];
      if (place == i) continue;
      *(place < i ? lower : upper) = place;
      lower += place < i ? 1 : 0;
      upper += place > i ? 1 : 0;
    }
    sort_row(plan.lower, i);
    sort_row(plan.upper, i);
  });
  const bool same_orders = row_order == column_order;
  plan.symmetric = pattern.symmetric && same_orders;
  plan.natural = same_orders && is_identity(row_order);
  plan.row_order = std::move(row_order);
  plan.column_order = std::move(column_order);
  return plan;
}

Index count_levels(const IncompletePlan& plan) {
  Array<Index> level = filled<Index>(plan.n(), 0);
  Index count = 0;
  for (Index i = 0; i < plan.n(); ++i) {
    Index depth = level[i];
    for (const Index j : plan.lower.row(i)) depth = std::max(depth, level[j] + 1);
    level[i] = depth;
    count = std::max(count, depth + 1);
    if (plan.symmetric) continue;
    for (const Index j : plan.upper.row(i)) level[j] = std::max(level[j], depth + 1);
  }
  return count;
}

double count_updates(const IncompletePlan& plan) {
  const auto of_row = [&](Index i) {
    Offset count = 0;
    for (const Index k : plan.lower.row(i)) count += std::ssize(plan.upper.row(k));
    return static_cast<double>(count);
  };
  return sum_over<double>(plan.n(), of_row, row_grain);
}

IncompletePlan renumbered(const IncompletePlan& plan, const Array<Index>& order) {
  const Array<Index> position = inverse_permutation(order);
  return {.row_order = tabulate<Index>(plan.n(), [&](Index k) { return plan.row_order[order[k]]; }),
          .column_order =
              tabulate<Index>(plan.n(), [&](Index k) { return plan.column_order[order[k]]; }),
          .lower = renumbered(plan.lower, order, position),
          .upper = renumbered(plan.upper, order, position),
          .symmetric = plan.symmetric,
          .ordering = plan.ordering};
}

// A counting sort by column. Each thread takes a range of the columns, and looks at the rows that
// reach it.
Pattern transposed(const Pattern& pattern) {
  const Index n = pattern.n();
  const auto width = divide_up<Offset>(std::max(n, 1), thread_count());
  const auto for_each_entry = [&](const auto& visit) {
    parallel_for<Offset>(n, width, [&](Offset begin, Offset end) {
      for (Index i = 0; i < n; ++i) {
        const std::span<const Index> row = pattern.row(i);
        if (row.empty() || row.back() < begin || row.front() >= end) continue;
        auto j = row.front() >= begin ? row.begin() : std::ranges::lower_bound(row, begin);
        for (; j != row.end() && *j < end; ++j) visit(i, *j);
      }
    });
  };
  Array<Index> next = filled<Index>(n, 0);
  for_each_entry([&](Index /*i*/, Index j) { ++next[j]; });
  Pattern result = with_lengths(n, [&](Index j) { return next[j]; });
  std::copy_n(result.offsets.begin(), n, next.begin());
  for_each_entry([&](Index i, Index j) { result.columns[next[j]++] = i; });
  return result;
}

}  // namespace frond::detail
