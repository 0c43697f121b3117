#include "symbolic/incomplete/supernodes.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

Index length(const Pattern& triangle, Index i) {
  return triangle.offsets[i + 1] - triangle.offsets[i];
}

// Whether row i has the structure of the row before it.
bool continues(const IncompletePlan& plan, Index i) {
  if (i == 0 || length(plan.lower, i) + length(plan.upper, i) < Supernodes::least_shared_columns)
    return false;
  const std::span<const Index> lower = plan.lower.row(i);
  const std::span<const Index> upper = plan.upper.row(i - 1);
  const bool has_lower = plan.lower.nnz() > 0;
  const bool has_upper = plan.upper.nnz() > 0;
  if (has_lower && (std::ssize(lower) != length(plan.lower, i - 1) + 1 || lower.back() != i - 1))
    return false;
  if (has_upper && (std::ssize(upper) != length(plan.upper, i) + 1 || upper.front() != i))
    return false;
  return (!has_lower || std::ranges::equal(lower.first(lower.size() - 1), plan.lower.row(i - 1))) &&
         (!has_upper || std::ranges::equal(upper.subspan(1), plan.upper.row(i)));
}

// The first row of a block has no more in L, and its last has no more in U.
Pattern shared_columns(const Pattern& triangle, const Array<std::uint8_t>& widths, bool upper) {
  const auto columns = [&](Index i) {
    return widths[i] > 1 ? triangle.row(upper ? i + widths[i] - 1 : i) : std::span<const Index>();
  };
  Pattern shared;
  shared.offsets =
      prefix_sums<Index>(triangle.n(), [&](Index i) { return std::ssize(columns(i)); });
  shared.columns.resize(shared.nnz());
  for_each_index(triangle.n(), row_grain, [&](Index i) {
    std::ranges::copy(columns(i), shared.columns.begin() + shared.offsets[i]);
  });
  return shared;
}

}  // namespace

Supernodes find_supernodes(const IncompletePlan& plan) {
  const Index n = plan.n();
  if (plan.entries() < Offset{Supernodes::least_shared_columns} * n) return {};
  Array<std::uint8_t> widths = tabulate<std::uint8_t>(
      n, [&](Index i) { return continues(plan, i) ? 0 : 1; }, row_grain);
  Offset entries = 0;
  for (Index i = 0; i < n;) {
    Index end = i + 1;
    while (end < n && widths[end] == 0) ++end;
    if (end > i + 1) entries += Offset{end - i} * (length(plan.lower, i) + length(plan.upper, i));
    for (; i < end; i += widths[i])
      widths[i] = (end - i) / divide_up<Index>(end - i, Supernodes::widest);
  }
  if (static_cast<double>(entries) <= Supernodes::least_share * static_cast<double>(plan.entries()))
    return {};
  Supernodes nodes{
      {}, shared_columns(plan.lower, widths, false), shared_columns(plan.upper, widths, true)};
  nodes.widths = std::move(widths);
  return nodes;
}

}  // namespace frond::detail
