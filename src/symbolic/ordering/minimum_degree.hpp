// Orders the leaves of a dissection.
#pragma once

#include <span>

#include "symbolic/ordering/subgraph.hpp"

namespace frond::detail {

// Writes `vertices` to `order` so as to cause little fill, given that their neighbours in the rest
// of `graph` come later.
void order_by_minimum_degree(const Subgraph& graph, std::span<const Index> vertices, Index* order);

}  // namespace frond::detail
