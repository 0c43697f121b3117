#include "gpu/multifrontal/schedule/prediction.hpp"

#include "gpu/multifrontal/schedule/climb_plan.hpp"
#include "gpu/multifrontal/schedule/crowds.hpp"
#include "gpu/multifrontal/schedule/large_fronts.hpp"
#include "gpu/multifrontal/schedule/memory_plan.hpp"
#include "gpu/multifrontal/schedule/solve_schedule.hpp"
#include "gpu/symbolic/device_plan.hpp"

namespace frond::detail::gpu {

std::size_t resident_bytes(const Plan& plan) {
  const DevicePlan* there = plan.on_device.get();
  const auto rows = static_cast<std::size_t>(plan.tree.boundary_offsets.back());
  std::size_t indices = 2 * rows + (plan.symmetric ? 3 : 4) * plan.row_order.size();
  if (there != nullptr) {
    indices += there->bytes() / sizeof(Index);
  } else {
    indices += 2 * rows + (plan.symmetric ? 1 : 2) * plan.row_order.size();
    for (const EntryMap* map : {&*plan.lower, &*plan.upper})
      indices += map->offsets.size() + 2 * map->entry.size();
  }
  return indices * sizeof(Index) + plan.tree.front_count() * (sizeof(Front) + sizeof(Index));
}

PredictedBytes predict_device_bytes(const Plan& plan, Method method, std::size_t scalar_bytes,
                                    std::span<const Index> host_roots, const LibraryUse& library,
                                    double slowdown, Offset room) {
  FrontTable table(plan.tree);
  const Arithmetic arithmetic{method, static_cast<Offset>(scalar_bytes), library};
  const ImportedFronts imported(table, host_roots);
  const MemoryPlan whole = plan_memory(table, imported, arithmetic);
  const std::size_t from_host =
      place_imported(table, imported, arithmetic, 0) +
      InputList(plan, host_roots).items.size() * (sizeof(Index) + scalar_bytes);
  constexpr std::size_t mailbox_bytes = 9 << 10;  // of all the mailboxes
  const auto climb =
      host_roots.empty() ? plan_climb(plan, table, arithmetic, slowdown) : std::nullopt;
  const Offset fixed = from_host + resident_bytes(plan) +
                       SolveSchedule(table).tiles.size() * sizeof(SolveTile) +
                       library_workspace_bytes(table, library) * lane_count + findings_bytes +
                       mailbox_bytes + sizeof(Tally) + 3 * sizeof(Address);
  const Offset crowds = CrowdLists::bytes(table);
  const Offset program = crowds + whole.device_bytes(method);
  const Offset fronts = climb ? climb->bytes(arithmetic.scalar_bytes) : program;
  if (fixed + fronts <= room) return {std::size_t(fixed + fronts)};
  if (fixed + program <= room) return {std::size_t(fixed + program)};
  const Offset spare = (vectors_left_by_spills - vectors_left_free) * plan.tree.n() * scalar_bytes;
  const auto spilling = plan_spills(table, imported, arithmetic, room - fixed - crowds - spare);
  if (!spilling) return {std::size_t(fixed + fronts)};
  PredictedBytes bytes{std::size_t(fixed + crowds + spilling->device_bytes(method)),
                       std::size_t(MemoryPlan::with_slack(spilling->host_bytes, method))};
  for (const Index f : spilling->oversize) bytes.oversize.push_back(table.tree_index[f]);
  return bytes;
}

}  // namespace frond::detail::gpu
