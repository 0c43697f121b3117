// The device's view of a part of the assembly tree. Fronts are numbered breadth first from the
// roots, so that each level is a range of numbers, and so are the children of any range.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "gpu/multifrontal/schedule/descriptors.hpp"
#include "symbolic/tree/tree_part.hpp"

namespace frond::detail::gpu {

// Fronts in one chunk of a parallel pass over their descriptors: tens of microseconds of work.
inline constexpr Index front_grain = 2048;

struct FrontTable {
  // With no pivot delayed and no memory placed. A cut is a leaf with a boundary and no own rows.
  FrontTable(const AssemblyTree& tree, const TreePart& part);
  explicit FrontTable(const AssemblyTree& tree) : FrontTable(tree, whole_tree(tree)) {}

  [[nodiscard]] Index size() const { return static_cast<Index>(fronts.size()); }
  // Of a range that is not empty.
  [[nodiscard]] Range children(Range range) const {
    return {fronts[range.begin].child_begin, fronts[range.end - 1].child_end};
  }

  Array<Front> fronts;
  Array<Index> tree_index;    // each front's number in the tree
  Array<Index> table_index;   // the reverse; `none` for a front that the table lacks
  std::vector<Range> levels;  // by depth, the roots first
  // The fronts that have a crowd, ascending, and how many planned columns those before each have.
  std::vector<Index> crowded;
  std::vector<Index> first_crowd_list{0};
};

// Batches of fronts to factor together, children before parents. Each is a level of a group of
// subtrees, and the groups follow in post-order. They are as wide as can be without raising the
// peak of memory that the top fronts set, each alone. So the first are wide, while most of the
// factors' room is free. `copies_panels` says that a batch needs as much scratch as it has factors.
std::vector<Range> make_batches(const FrontTable& table, bool copies_panels);

// The same with a peak that may be higher by half of the factors, for work that narrow batches
// would hold up: a selected inverse, and a program that should wait for imports as late as it can.
std::vector<Range> make_wide_batches(const FrontTable& table);

// As wide as can be while the factors and contributions of two neighbouring batches hold at most
// `budget` entries.
std::vector<Range> make_narrow_batches(const FrontTable& table, Offset budget);

}  // namespace frond::detail::gpu
