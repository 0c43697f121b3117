// The undirected graph that orderings and elimination trees are computed from.
#pragma once

#include <span>

#include "core/array.hpp"
#include "core/types.hpp"

namespace frond::detail {

// Each edge is listed from both ends, in any order, with no loops and no duplicates.
struct Graph {
  Array<Index> offsets = Array<Index>(1, 0);
  Array<Index> targets;
  Array<Index> weights;  // how many unknowns each vertex stands for; empty if all stand for one

  [[nodiscard]] Index n() const { return static_cast<Index>(offsets.size()) - 1; }
  [[nodiscard]] std::span<const Index> neighbours(Index v) const {
    return {targets.data() + offsets[v], targets.data() + offsets[v + 1]};
  }
};

}  // namespace frond::detail
