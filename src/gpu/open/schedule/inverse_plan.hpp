// The order and the memory of a selected inverse. It takes the batches of a factorization in
// reverse, and keeps the Z of each until its fronts' children have read it.
#pragma once

#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "gpu/open/schedule/front_inverse.hpp"

namespace frond::detail::gpu {

struct InversePlan {
  // `fronts` are those of the table, as they were placed.
  InversePlan(const FrontTable& table, std::span<const Front> fronts, const InverseRules& rules);

  // Moves the places, which count from zero, into a block of `bytes`.
  void move_to(Address block);

  std::vector<Range> batches;
  Array<InversePlace> places;
  Offset bytes = 0;
};

}  // namespace frond::detail::gpu
