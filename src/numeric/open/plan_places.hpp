// The position of each row (side 0) and column of the matrix, and the front that owns each
// position.
#pragma once

#include <algorithm>
#include <vector>

#include "core/scan.hpp"
#include "numeric/open/triangles.hpp"

namespace frond::detail {

struct PlanPlaces {
  explicit PlanPlaces(const Plan& plan)
      : position{inverse_permutation(plan.row_order), inverse_permutation(plan.column_order)},
        owner(plan.tree.n()) {
    const Array<Index>& first = plan.tree.first;
    for_each_index(plan.tree.front_count(), row_grain, [&](Index f) {
      std::fill(owner.begin() + first[f], owner.begin() + first[f + 1], f);
    });
  }

  std::array<Array<Index>, 2> position;
  Array<Index> owner;

  // A side's vectors, by the first front that they touch. Those that meet in a subtree are then
  // mostly neighbours.
  template <class T>
  [[nodiscard]] Array<Index> in_tree_order(const SparseLines<T>& vectors, int side) const {
    Array<Index> first(vectors.count(), static_cast<Index>(owner.size()));
    Array<Index> order(vectors.count());
    for (Index v = 0; v < vectors.count(); ++v) {
      order[v] = v;
      for (Offset e = vectors.offsets[v]; e < vectors.offsets[v + 1]; ++e)
        first[v] = std::min(first[v], position[side][vectors.indices[e]]);
    }
    std::ranges::stable_sort(order, {}, [&](Index v) { return first[v]; });
    return order;
  }
};

// Appends vector v to `sorted`, by ascending position and with repeated entries summed.
template <class T>
void add_by_position(const SparseLines<T>& vectors, Index v, std::span<const Index> position,
                     SparseLines<T>& sorted) {
  std::vector<std::pair<Index, T>> entries;
  for (Offset e = vectors.offsets[v]; e < vectors.offsets[v + 1]; ++e)
    entries.emplace_back(position[vectors.indices[e]], vectors.values[e]);
  std::ranges::stable_sort(entries, {}, &std::pair<Index, T>::first);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    if (k > 0 && entries[k].first == entries[k - 1].first) {
      sorted.values.back() += entries[k].second;
    } else {
      sorted.add(entries[k].first, entries[k].second);
    }
  }
  sorted.close_line();
}

}  // namespace frond::detail
