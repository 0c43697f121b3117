// The start of an assignment: levels that no entry exceeds, and a matching of entries that meet
// them.
#pragma once

#include <span>

#include "numeric/matching/path_search.hpp"

namespace frond::detail {

struct GreedyMatching {
  Array<ColumnState> columns;
  Array<Index> free_rows;  // ascending
};

GreedyMatching match_greedily(const TwoWayPattern& pattern, std::span<const Weight> weights);

// The least under which no entry is too heavy; 0 for a row that has none.
Array<Level> least_row_levels(const Pattern& pattern, std::span<const Weight> weights,
                              std::span<const ColumnState> columns);

}  // namespace frond::detail
