// One list of indices for each vertex, built in parallel.
#pragma once

#include <span>

#include "core/scan.hpp"

namespace frond::detail {

struct Lists {
  Array<Index> offsets;
  Array<Index> items;

  [[nodiscard]] std::span<const Index> operator[](Index v) const {
    return {items.data() + offsets[v], items.data() + offsets[v + 1]};
  }
};

// `list(v, emit)` calls `emit` on each item of v. It is called twice, first to count them.
template <class List>
Lists collect_lists(Index count, const List& list) {
  const auto size = [&](Index v) {
    Index items = 0;
    list(v, [&](Index /*item*/) { ++items; });
    return items;
  };
  Lists lists{prefix_sums<Index>(count, size, row_grain), {}};
  lists.items.resize(lists.offsets.back());
  for_each_index(count, row_grain, [&](Index v) {
    if (lists.offsets[v] == lists.offsets[v + 1]) return;
    Index* next = lists.items.data() + lists.offsets[v];
    list(v, [&](Index item) { *next++ = item; });
  });
  return lists;
}

}  // namespace frond::detail
