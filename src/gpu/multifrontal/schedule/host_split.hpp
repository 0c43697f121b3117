// The fronts that a hybrid factorization leaves to the host: each has fewer rows than a threshold,
// as has every front below it.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu/multifrontal/schedule/front_table.hpp"

namespace frond::detail::gpu {

constexpr bool left_to_host(Offset rows, Offset front_threshold, bool children_on_host) {
  return children_on_host && rows < front_threshold;
}

struct HostSplit {
  HostSplit(const FrontTable& table, Index front_threshold);

  [[nodiscard]] bool has(Index f) const { return !fronts.empty() && marks[f] != 0; }

  std::vector<std::uint8_t> marks;
  std::vector<Index> fronts;
  std::vector<Index> roots;  // those of `fronts` that have no parent on the host
};

}  // namespace frond::detail::gpu
