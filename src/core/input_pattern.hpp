// The caller's pattern, checked and brought to the one form that the layers below see.
#pragma once

#include <frond/sparse.hpp>

#include <memory>

#include "core/device_pattern.hpp"

namespace frond::detail {

struct InputPattern {
  OnDemand<TwoWayPattern> pattern;
  // Which of the caller's values make up each entry, as in a ValueMap. `source_offsets` is empty if
  // each entry has one source, and `sources` too if the values are already in order.
  Array<Index> source_offsets;
  OnDemand<Array<Index>> sources;

  Index value_count = 0;  // how many values the caller gives
  Index nnz = 0;          // distinct entries, without those that `pad_to_symmetric` adds
  int base = 0;
  Storage storage = Storage::full;
  bool lone_triangle = false;  // padded from a pattern with one empty triangle

  // The same pattern on a GPU. If it was read there, `pattern` and `sources` fetch it when they are
  // first read, which the questions below do not.
  std::shared_ptr<const DevicePattern> on_device = nullptr;

  [[nodiscard]] Index n() const { return on_device ? on_device->by_row.n : pattern->n(); }
  // With the entries that `pad_to_symmetric` adds.
  [[nodiscard]] Index padded_nnz() const {
    return on_device ? on_device->by_row.nnz : pattern->by_row.nnz();
  }
  [[nodiscard]] bool symmetric() const {
    return on_device ? on_device->symmetric() : pattern->symmetric;
  }
  [[nodiscard]] Index source_count() const {
    return on_device && on_device->sources != nullptr ? padded_nnz()
                                                      : static_cast<Index>(sources.so_far().size());
  }
  [[nodiscard]] bool in_order() const { return source_count() == 0; }
};

// The checks that read no array. Throws `invalid_argument`.
void check_sizes(const PatternView& view);

// From arrays in host memory whose sizes have been checked. Throws `invalid_argument`.
InputPattern read_pattern(const PatternView& view);

// For arrays that a GPU has read.
InputPattern read_on_device(const PatternView& view, std::shared_ptr<const DevicePattern> pattern);

// Adds a zero entry opposite each entry that has none.
void pad_to_symmetric(InputPattern& input);

Index row_of_entry(const Pattern& pattern, Index entry);

}  // namespace frond::detail
