// The rows of each front, and where the matrix and the children's contributions go among them.
#pragma once

#include "core/pattern.hpp"
#include "symbolic/plan.hpp"
#include "symbolic/tree/forest.hpp"

namespace frond::detail {

// Fills the entry maps and the boundary and relative lists of a plan that has all else. `forest` is
// the plan's tree.
void map_fronts(const TwoWayPattern& pattern, const Forest& forest, Plan& plan);

}  // namespace frond::detail
