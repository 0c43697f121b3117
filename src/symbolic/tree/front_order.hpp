// Numbers the fronts, and the columns inside each.
#pragma once

#include <cstdint>
#include <span>

#include "symbolic/tree/amalgamation.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail {

struct OrderedFronts {
  AssemblyTree tree;  // with its boundary and relative lists still empty
  Forest forest;
  Array<Index> nodes;  // of the elimination tree, by position
};

// The key that sorts the nodes of a front, compared field by field.
struct NodeRank {
  Index supernode;
  Index group;
  std::uint32_t turn;
  bool operator<(const NodeRank& other) const {
    if (supernode != other.supernode) return supernode < other.supernode;
    return group != other.group ? group < other.group : turn < other.turn;
  }
};

// Children are ordered to keep the stack of contributions low (Liu, 1986), and the nodes of a front
// by ascending `rank`.
OrderedFronts order_fronts(const Fronts& fronts, std::span<const NodeRank> rank);

}  // namespace frond::detail
