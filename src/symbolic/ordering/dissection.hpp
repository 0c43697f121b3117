// Frond's own nested dissection. See docs/orderings.md.
#pragma once

#include "core/progress.hpp"
#include "symbolic/ordering/reduction.hpp"

namespace frond::detail {

// Runs on the current team of threads, and advances `progress` by `share` in all.
Array<Index> order_by_dissection(const Graph& graph, const Reduction& reduction, int effort,
                                 Progress& progress, double share);

}  // namespace frond::detail
