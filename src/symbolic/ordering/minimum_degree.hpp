// Minimum degree, for the leaves of a dissection and for whole graphs.
#pragma once

#include <span>

#include "symbolic/ordering/subgraph.hpp"
#include "symbolic/tree/column_counts.hpp"

namespace frond::detail {

// Writes `vertices` to `order` so as to cause little fill, given that their neighbours in the rest
// of `graph` come later.
void order_by_minimum_degree(const Subgraph& graph, std::span<const Index> vertices, Index* order);

// The same for each of some ranges of `order`, in place and in parallel. The graph has weights.
void order_ranges_by_minimum_degree(const Graph& graph, std::span<const Range> ranges,
                                    Array<Index>& order);

// Orders a whole graph, and writes `names[v]` for vertex v. Returns the cost of its columns, if
// each has `outside` more rows.
FactorCost order_by_minimum_degree(Subgraph graph, std::span<const Index> names, Index outside,
                                   Index* order);

}  // namespace frond::detail
