// Groups the nodes of an elimination tree into fronts: first into supernodes, which adds no zeros,
// then by merging children into parents where a cost model gains by it (Ashcraft and Grimes, 1989),
// and last by bundling tiny leaves.
#pragma once

#include <span>

#include "symbolic/tree/elimination_tree.hpp"
#include "symbolic/tree/forest.hpp"
#include "symbolic/tree/front_cost.hpp"

namespace frond::detail {

// The most columns in a bundle of leaves. The host pads every front to 8 rows, so a narrower front
// costs as much.
inline constexpr Index bundle_width = 8;

// Whether a front of this shape could be a bundle whose leaves touch different rows.
constexpr bool may_be_mixed_bundle(Index own, Index boundary) {
  return 1 < boundary && boundary <= own && own <= bundle_width;
}

// A supernode, together with the descendants merged into it so far.
struct MergeSize {
  Index own_count;
  Index boundary_count;
  float waste;  // the cost of the explicit zeros that merging has added to it
};

// The cost of the zeros that a child gains in its parent. `later_rows` are those that the parent is
// sure to gain, because it is tied to its own parent.
constexpr double padding(const FrontCostModel& cost, const MergeSize& parent, Index later_rows,
                         const MergeSize& child) {
  return cost.of_columns(child.own_count, parent.own_count + parent.boundary_count + later_rows) -
         cost.of_columns(child.own_count, child.boundary_count);
}

// Along a chain, a small parent could as well start the next front, so merging it saves less than
// one front's overhead. The gain is therefore reduced by the cost of the zeros that the child
// already holds. A front then stops growing where that cost equals the overhead of a front, which
// minimizes the cost of the chain.
constexpr double merging_gain(const FrontCostModel& cost, const MergeSize& parent, Index later_rows,
                              const MergeSize& child) {
  const double smallness = std::max(0.0, 1 - double(parent.own_count) / child.own_count);
  return cost.of_handover(child.boundary_count) - padding(cost, parent, later_rows, child) -
         smallness * child.waste;
}

constexpr MergeSize merged_size(const FrontCostModel& cost, const MergeSize& parent,
                                Index later_rows, const MergeSize& child) {
  return {
      parent.own_count + child.own_count, parent.boundary_count,
      parent.waste + (child.waste + static_cast<float>(padding(cost, parent, later_rows, child)))};
}

// Whether node k is the last of its supernode: see `find_supernodes`. `tied` may be null.
constexpr bool ends_supernode(const Index* parent, const Index* below, const std::uint8_t* tied,
                              Index k) {
  const auto ends_run = [&](Index j) { return parent[j] != j + 1 || below[j] != below[j + 1] + 1; };
  return ends_run(k) || (tied != nullptr && tied[k + 1] != 0 && ends_run(k + 1));
}

// Fronts in some post-order, each with its nodes in no particular order.
struct Fronts {
  Forest forest;
  Array<Index> node_offsets;
  Array<Index> nodes;
  Array<Index> boundary_count;

  [[nodiscard]] Index size() const { return forest.size(); }
  [[nodiscard]] Index own_count(Index f) const { return node_offsets[f + 1] - node_offsets[f]; }
};

// A supernode is a run of consecutive nodes whose columns of L have the same pattern below the run.
// Returns the last node of each, called its top. `below` has the column counts.
//
// `tied` is empty, or is nonzero for each node that must share a front with its parent. Such a node
// stands alone if it would end a run. Otherwise a chain of runs, each from the second half of one
// 2x2 pivot to the first half of the next, would be tied into one dense front.
Selection find_supernodes(const EliminationTree& tree, std::span<const Index> below,
                          std::span<const std::uint8_t> tied);

// Merges the supernodes, given by their `tops`, into fronts.
Fronts amalgamate(const EliminationTree& tree, std::span<const Index> below, const Selection& tops,
                  std::span<const std::uint8_t> tied, const FrontCostModel& cost);

}  // namespace frond::detail
