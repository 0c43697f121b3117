#include "solver/partition.hpp"

#include <numeric>

namespace frond::detail {

Components Partition::side(int index, bool on_host) const {
  const std::lock_guard guard(mutex_);
  if (!found_) find();
  found_ = true;
  if (count_ == 1) return {};
  const bool resident = !on_host && executor_->memory() == Memory::device;
  return {(resident ? resident_.data() : labels_.data()) + Offset{index} * pattern_.n(), count_};
}

// Union-find over the columns, in which each row joins those that it holds.
void Partition::find() const {
  const Index n = pattern_.n();
  Array<Index> parent(n);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](Index j) {
    while (parent[j] != j) j = parent[j] = parent[parent[j]];
    return j;
  };
  for (Index i = 0; i < n; ++i) {
    for (Index k = pattern_.offsets[i] + 1; k < pattern_.offsets[i + 1]; ++k) {
      const Index first = root(pattern_.columns[k - 1]);
      const Index second = root(pattern_.columns[k]);
      parent[std::max(first, second)] = std::min(first, second);
    }
  }
  // Part 0 takes the lone columns and the empty rows. A root is the first column of its component.
  Array<Index> labels(2 * std::size_t(n), 0);
  Index* of_column = labels.data() + n;
  Index count = 1;
  bool lone = false;
  for (Index j = 0; j < n; ++j) {
    const Index first = root(j);
    if (first == j) continue;
    if (of_column[first] == 0) of_column[first] = count++;
    of_column[j] = of_column[first];
  }
  for (Index i = 0; i < n; ++i) {
    const Index k = pattern_.offsets[i];
    if (k < pattern_.offsets[i + 1]) labels[i] = of_column[pattern_.columns[k]];
    lone = lone || labels[i] == 0 || of_column[i] == 0;
  }
  if (count == (lone ? 1 : 2)) return;
  if (executor_->memory() == Memory::device)
    resident_ = {executor_, std::span<const Index>(labels)};
  labels_ = std::move(labels);
  count_ = count;
}

}  // namespace frond::detail
