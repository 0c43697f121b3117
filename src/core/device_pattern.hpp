// A pattern that was read in a GPU's memory, and stays there until the host asks for it.
#pragma once

#include <frond/context.hpp>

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

// Whether arrays that were made under one context can be used under the other, in its stream.
inline bool share_a_stream(const Context& a, const Context& b) {
  return a.gpu_index() == b.gpu_index() && a.stream() == b.stream();
}

// The members are those of a `TwoWayPattern`. Safe to share between threads.
class DevicePattern {
 public:
  virtual ~DevicePattern() = default;

  // The first call downloads it.
  [[nodiscard]] virtual const TwoWayPattern& on_host() const = 0;
  [[nodiscard]] virtual const Context& context() const = 0;

  [[nodiscard]] bool symmetric() const { return by_row.columns == by_column.columns; }
  [[nodiscard]] Offset bytes() const {
    const Offset one_way = Offset{by_row.n} + 1 + by_row.nnz;
    return ((symmetric() ? 1 : 2) * one_way + by_row.nnz) * Offset{sizeof(Index)};
  }

  RowsView by_row;
  RowsView by_column;
  const Index* row_entry = nullptr;
};

}  // namespace frond::detail
