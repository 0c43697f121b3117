// Orders the leaves of a dissection.
#pragma once

#include <span>

#include "symbolic/graph.hpp"

namespace frond::detail {

// Reorders `vertices` in place for little fill, given that their neighbours in the rest of `graph`
// come later. Vertices of weight 0 are taken not to exist.
void order_by_minimum_fill(const Graph& graph, const Array<Index>& weights,
                           std::span<Index> vertices);

}  // namespace frond::detail
