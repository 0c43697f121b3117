#include "gpu/multifrontal/schedule/memory_plan.hpp"

#include <algorithm>

namespace frond::detail::gpu {
namespace {

// Two neighbouring batches take at most this part of the room, unless a single front needs more.
constexpr Offset batch_share = 4;
// Blocks below this part of the room are not worth a wait, or a trip to the host and back.
constexpr Offset least_waiting_share = 32;
// Each takes a pass over the whole plan, and beyond so many the device has little left to do.
constexpr std::size_t most_oversize_fronts = 256;

Arena boundless_arena() {
  return {[](Offset /*bytes*/) { return Address{Arena::alignment}; }, Offset{1} << 60};
}

}  // namespace

MemoryPlan plan_memory(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                       std::span<const Range> batches, SpillRule rule) {
  MemoryPlan plan{Batches(table, imported, batches), rule};
  Arena device = boundless_arena();
  Arena host = boundless_arena();
  FrontLayout layout(table, imported, arithmetic, {device, host, rule});
  for (const std::span<const Range> part : {plan.batches.early(), plan.batches.late()}) {
    for (const Range batch : part) {
      if (layout.open(batch).oversize) plan.oversize.push_back(batch.begin);
      layout.close(batch);
    }
    layout.spiller().land();
  }
  Arena::Bookings booked = device.book(arithmetic.method != Method::cholesky);
  plan.arena_bytes = booked.bytes;
  plan.places = std::move(booked.places);
  plan.host_bytes = host.high_water();
  // A front has a few tasks of 24 to 32 bytes, and a large one has more in proportion to its size.
  plan.task_bytes = 4096 + 64 * Offset{table.size()} + (plan.arena_bytes + plan.host_bytes) / 1024;
  return plan;
}

MemoryPlan plan_memory(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic) {
  return plan_memory(
      table, imported, arithmetic,
      imported.fronts.empty() ? make_batches(table, arithmetic.has_d()) : make_wide_batches(table));
}

namespace {

// If the plan fits with all factors spilled, as many of the last batches stay as there is room for.
std::optional<MemoryPlan> spill_least(FrontTable& table, const ImportedFronts& imported,
                                      Arithmetic arithmetic, Offset room, SpillRule rule) {
  const Offset entry_bytes = arithmetic.halves() * arithmetic.scalar_bytes;
  const std::vector<Range> batches =
      make_narrow_batches(table, std::min(rule.largest_waiting, room / batch_share) / entry_bytes);
  const auto plan_with = [&](Index spilled) {
    rule.batches = spilled;
    return plan_memory(table, imported, arithmetic, batches, rule);
  };
  auto enough = static_cast<Index>(batches.size());
  MemoryPlan best = plan_with(enough);
  if (best.device_bytes(arithmetic.method) > room || best.oversize.size() > most_oversize_fronts)
    return std::nullopt;
  for (Index too_few = -1; too_few + 1 < enough;) {
    const Index middle = too_few + (enough - too_few) / 2;
    if (MemoryPlan plan = plan_with(middle); plan.device_bytes(arithmetic.method) <= room) {
      best = std::move(plan);
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return best;
}

}  // namespace

// What waits on the device is halved until the plan fits, and after that its largest front is.
std::optional<MemoryPlan> plan_spills(FrontTable& table, const ImportedFronts& imported,
                                      Arithmetic arithmetic, Offset room) {
  const Offset least = room / least_waiting_share;
  if (least <= 0) return std::nullopt;
  for (Offset waiting = room; waiting >= least; waiting /= 2) {
    if (auto plan = spill_least(table, imported, arithmetic, room, {0, waiting})) return plan;
  }
  for (Offset front = room - 4 * least; front > 4 * least; front /= 2) {
    if (auto plan = spill_least(table, imported, arithmetic, room, {0, least, front})) return plan;
  }
  return std::nullopt;
}

}  // namespace frond::detail::gpu
