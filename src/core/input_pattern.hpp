// The caller's pattern, checked and brought to the one form that the layers below see.
#pragma once

#include <frond/sparse.hpp>

#include <memory>

#include "core/device_pattern.hpp"

namespace frond::detail {

struct InputPattern {
  TwoWayPattern pattern;  // under `on_device`, it tells only whether it is symmetric
  // Which of the caller's values make up each entry, as in a ValueMap. `source_offsets` is empty if
  // each entry has one source, and `sources` too if the values are already in order.
  Array<Index> source_offsets;
  Array<Index> sources;

  Index value_count = 0;  // how many values the caller gives
  Index nnz = 0;          // distinct entries, without those that `pad_to_symmetric` adds
  int base = 0;
  Storage storage = Storage::full;
  bool lone_triangle = false;  // padded from a pattern with one empty triangle

  // Only an incomplete analysis leaves a pattern there. Its values are in order.
  std::shared_ptr<const DevicePattern> on_device = nullptr;

  [[nodiscard]] Index n() const { return on_device ? on_device->by_row.n : pattern.n(); }
  // With the entries that `pad_to_symmetric` adds.
  [[nodiscard]] Index padded_nnz() const { return on_device ? nnz : pattern.by_row.nnz(); }
  // The pattern, which this fetches if it lies on a device.
  [[nodiscard]] const TwoWayPattern& on_host() const {
    return on_device ? on_device->on_host() : pattern;
  }
  [[nodiscard]] bool in_order() const { return sources.empty(); }
};

// The checks that read no array. Throws `invalid_argument`.
void check_sizes(const PatternView& view);

// From arrays in host memory whose sizes have been checked. Throws `invalid_argument`.
InputPattern read_pattern(const PatternView& view);

// Makes `pattern` whole, and lets go of the device.
void move_to_host(InputPattern& input);

// Adds a zero entry opposite each entry that has none.
void pad_to_symmetric(InputPattern& input);

Index row_of_entry(const Pattern& pattern, Index entry);

}  // namespace frond::detail
