#include "solver/partition.hpp"

#include <algorithm>
#include <atomic>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// The first column of each one's component, by a concurrent union-find in which each row joins the
// columns that it holds. The larger root always joins the smaller, whatever the threads' timing.
Array<Index> first_columns(const Pattern& pattern) {
  Array<Index> parent = tabulate<Index>(pattern.n(), std::identity());
  const auto link = [&](Index j) { return std::atomic_ref(parent[j]); };
  const auto root = [&](Index j) {
    for (Index above = link(j).load(relaxed);; above = link(j).load(relaxed)) {
      const Index next = link(above).load(relaxed);
      if (next == above) return above;
      link(std::exchange(j, next)).store(next, relaxed);
    }
  };
  for_each_index(pattern.n(), row_grain, [&](Index i) {
    Index own = pattern.row(i).empty() ? none : root(pattern.row(i).front());
    for (const Index j : pattern.row(i)) {
      for (Index other = root(j); other != own; other = root(other), own = root(own)) {
        Index larger = std::max(own, other);
        link(larger).compare_exchange_strong(larger, std::min(own, other));
      }
    }
  });
  return tabulate<Index>(pattern.n(), root);
}

}  // namespace

Components Partition::side(int index, bool on_host) const {
  const std::lock_guard guard(mutex_);
  if (!found_) find();
  found_ = true;
  if (count_ == 1) return {};
  const bool resident = !on_host && executor_->memory() == Memory::device;
  return {(resident ? resident_.data() : labels_.data()) + Offset{index} * input_.n(), count_};
}

void Partition::find() const {
  const Pattern& pattern = input_.pattern->by_row;
  const Index n = pattern.n();
  const Array<Index> first = first_columns(pattern);
  // Part 0 takes the lone columns and the empty rows.
  Array<char> has_others = filled<char>(n, 0);
  for_each_index(n, item_grain, [&](Index j) {
    const std::atomic_ref mark(has_others[first[j]]);
    if (first[j] != j && mark.load(relaxed) == 0) mark.store(1, relaxed);
  });
  const Selection parts = select_indices(n, [&](Index j) { return has_others[j] != 0; });
  const auto part_of = [&](Index j) {
    return has_others[first[j]] != 0 ? 1 + parts.rank[first[j]] : 0;
  };
  Array<Index> labels(2 * std::size_t(n));
  const bool lone = sum_over<Offset>(n, [&](Index i) {
                      labels[i] = pattern.row(i).empty() ? 0 : part_of(pattern.row(i).front());
                      labels[std::size_t(n) + i] = part_of(i);
                      return labels[i] == 0 || part_of(i) == 0 ? 1 : 0;
                    }) > 0;
  const Index count = 1 + parts.rank.back();
  if (count == (lone ? 1 : 2)) return;
  if (executor_->memory() == Memory::device)
    resident_ = {executor_, std::span<const Index>(labels)};
  labels_ = std::move(labels);
  count_ = count;
}

}  // namespace frond::detail
