// The elimination tree of an ordered graph (Liu, 1990), in post-order.
#pragma once

#include <span>

#include "symbolic/forest.hpp"
#include "symbolic/graph.hpp"

namespace frond::detail {

// Node k stands for vertex `order[k]`. This order gives the same fill as the one it was made from.
// The child with the largest subtree comes last, just before its parent.
struct EliminationTree {
  Array<Index> order;
  Array<Index> node;    // of each vertex: the inverse of `order`
  Array<Index> parent;  // `none` at a root
  Forest forest;

  [[nodiscard]] Index size() const { return forest.size(); }
};

// Vertex `order[k]` is eliminated in step k.
EliminationTree elimination_tree(const Graph& graph, std::span<const Index> order);

}  // namespace frond::detail
