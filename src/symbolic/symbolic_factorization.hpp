// From an ordered pattern to a plan.
#pragma once

#include <span>

#include "core/pattern.hpp"
#include "core/progress.hpp"
#include "symbolic/front_cost.hpp"
#include "symbolic/graph.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

struct PivotSequence {
  std::span<const Index> order;          // column `order[k]` is eliminated in step k
  std::span<const Index> row_of_column;  // for LU; empty if pivots are on the diagonal
  // For LDL^T: each column's partner, or `none`; or empty. Partners keep their order, and those
  // that are consecutive in `order` stay so, in one front.
  std::span<const Index> mate;
  bool symmetric = false;
};

// `graph` is `pattern_graph(pattern, pivots.row_of_column)`. It advances `progress` by `share`.
Plan factor_symbolically(const TwoWayPattern& pattern, const Graph& graph,
                         const PivotSequence& pivots, const FrontCostModel& cost,
                         Progress& progress, double share);

}  // namespace frond::detail
