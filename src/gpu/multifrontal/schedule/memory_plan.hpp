// The batches of a recorded program and the memory that they take, if no pivot is delayed.
#pragma once

#include <optional>

#include "gpu/multifrontal/schedule/front_layout.hpp"

namespace frond::detail::gpu {

struct MemoryPlan {
  Batches batches;
  SpillRule rule = {};
  Offset arena_bytes = 0;
  Offset host_bytes = 0;  // of the arena in pinned memory
  Offset task_bytes = 0;
  std::vector<Arena::Loan> places = {};  // for the device's arena to follow
  std::vector<Index> oversize = {};      // the fronts that are left to the host

  // With room for a few delayed pivots, which should not cost a chunk as large as a whole level.
  [[nodiscard]] static Offset with_slack(Offset bytes, Method method) {
    return method == Method::cholesky ? bytes : bytes + bytes / 32;
  }
  [[nodiscard]] Offset device_bytes(Method method) const {
    return with_slack(arena_bytes, method) + task_bytes;
  }
};

// All three leave the table's fronts with their planned sizes.

MemoryPlan plan_memory(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                       std::span<const Range> batches, SpillRule rule = {});

// For a device that holds everything.
MemoryPlan plan_memory(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic);

// For one that has only `room` bytes, with as little spilled as can be. Fronts are left to the
// host only if nothing else helps. Returns nothing if too many would be.
std::optional<MemoryPlan> plan_spills(FrontTable& table, const ImportedFronts& imported,
                                      Arithmetic arithmetic, Offset room);

}  // namespace frond::detail::gpu
