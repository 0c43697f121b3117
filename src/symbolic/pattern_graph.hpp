// The graphs that are made from a pattern in order to be ordered.
#pragma once

#include <span>

#include "core/pattern.hpp"
#include "symbolic/graph.hpp"

namespace frond::detail {

// The graph of B + B', where row j of B is row `row_of_column[j]` of A; B is A if that is empty.
Graph pattern_graph(const TwoWayPattern& pattern, std::span<const Index> row_of_column = {});

}  // namespace frond::detail
