// The fronts of a table that come from elsewhere: the contributions of a part's cuts, or the whole
// subtrees that the host factors under `hybrid`.
#pragma once

#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::gpu {

struct ImportedFronts {
  // These fronts, numbered as in the tree, and all that the table has below them.
  ImportedFronts(const FrontTable& table, std::span<const Index> tree_roots);

  [[nodiscard]] bool has(Index f) const { return !fronts.empty() && marks[f] != 0; }
  // The least range that holds them all.
  [[nodiscard]] Range extent() const {
    return fronts.empty() ? Range{} : Range{fronts.front(), fronts.back() + 1};
  }

  std::vector<char> marks;
  std::vector<Index> fronts;  // ascending
  std::vector<Index> roots;   // in the order given
};

// The batches in which the device has work. The early ones need no imported front, so they can run
// while the host is still at work.
struct Batches {
  Batches(const FrontTable& table, const ImportedFronts& imported, std::span<const Range> batches);

  [[nodiscard]] std::span<const Range> early() const { return std::span(all).first(early_count); }
  [[nodiscard]] std::span<const Range> late() const { return std::span(all).subspan(early_count); }

  std::vector<Range> all;
  std::size_t early_count = 0;
};

// What the subtrees under some roots read of the matrix: entries, then scales of rows, and then,
// for LU, as many scales of columns.
struct InputList {
  InputList(const Plan& plan, std::span<const Index> tree_roots);

  Array<Index> items;
  Index entry_count = 0;
  Index row_count = 0;
};

}  // namespace frond::detail::gpu
