// Finds the fronts that the vectors of a border reach, and gives them their memory.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "gpu/open/schedule/border_front.hpp"
#include "symbolic/lists.hpp"

namespace frond::detail::gpu {

struct BorderPlan {
  std::vector<BorderFront> fronts;  // the top, and then in the order of the table
  std::vector<Range> levels;        // the top first
  Array<Index> lists;
  Offset bytes = 0;

  // Moves the addresses, which count from zero, into a block of `bytes`.
  void move_to(Address block);
};

// `starts` has, for each vector of side 0 and perhaps of side 1, the table's fronts that own its
// entries. Without side 1, that is the mirror image of side 0. The shapes of the table's fronts
// must be set. Returns nothing if sweeps of the factors would take less time.
std::optional<BorderPlan> plan_border(const FrontTable& table, const Arithmetic& arithmetic,
                                      std::span<const Lists> starts);

}  // namespace frond::detail::gpu
