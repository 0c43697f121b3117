// What delayed pivots have made of the planned fronts.
#pragma once

#include <vector>

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "numeric/delays.hpp"
#include "numeric/factors.hpp"

namespace frond::detail::gpu {

struct GrownFronts {
  GrownFronts() = default;
  GrownFronts(const FrontTable& table, Method method);

  // Whether they keep within the budget, as a recording would have to.
  [[nodiscard]] bool fit(const FrontTable& table, DelayBudget budget) const;

  std::vector<Index> heirs;  // the fronts that inherited pivots
  FactorSummary summary;     // what follows from the shapes alone
  double growth = 1;         // of the entries in the panels
};

// How many pivots each front eliminated, and zero for a cut. These decide the plan of a solve.
Array<Index> pivot_counts(const FrontTable& table);

}  // namespace frond::detail::gpu
