// A pattern that lies in a GPU's memory.
#pragma once

#include <frond/context.hpp>

#include "core/on_demand.hpp"
#include "core/pattern.hpp"

namespace frond::detail {

// The arrays of a `Pattern` in device memory.
struct RowsView {
  Index n = 0;
  Index nnz = 0;
  const Index* offsets = nullptr;
  const Index* columns = nullptr;

  [[nodiscard]] constexpr Index length(Index i) const { return offsets[i + 1] - offsets[i]; }
};

// Whether arrays that were made under one context can be used under the other. What is derived
// from them is allocated under the first.
inline bool share_arrays(const Context& a, const Context& b) {
  return a.gpu_index() == b.gpu_index() && a.stream() == b.stream() &&
         a.allocator() == b.allocator();
}

// The arrays are those of a `TwoWayPattern` and an `InputPattern`. Safe to share between threads.
struct DevicePattern {
  Context context;
  std::shared_ptr<const void> owner;  // of the arrays
  RowsView by_row;
  RowsView by_column;
  OnDemand<const Index*> row_entry;
  const Index* sources = nullptr;  // null if the host has them, or if the values are in order
  bool full_diagonal = false;      // whether all of it is stored

  OnDemand<TwoWayPattern> on_host;
  OnDemand<Array<Index>> sources_on_host;

  [[nodiscard]] bool symmetric() const { return by_row.columns == by_column.columns; }
  [[nodiscard]] Offset bytes() const {
    const Offset one_way = Offset{by_row.n} + 1 + by_row.nnz;
    const Offset maps = (row_entry.is_made() ? 1 : 0) + (sources != nullptr ? 1 : 0);
    return ((symmetric() ? 1 : 2) * one_way + maps * by_row.nnz) * Offset{sizeof(Index)};
  }
};

}  // namespace frond::detail
