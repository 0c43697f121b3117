#include "gpu/open/schedule/inverse_plan.hpp"

#include <algorithm>

#include "core/scan.hpp"
#include "gpu/multifrontal/schedule/arena.hpp"

namespace frond::detail::gpu {

InversePlan::InversePlan(const FrontTable& table, std::span<const Front> fronts,
                         const InverseRules& rules)
    : batches(make_wide_batches(table)), places(table.size()) {
  std::ranges::reverse(batches);
  const auto sums_of = [&](auto size) {
    return prefix_sums<Offset>(
        table.size(), [&](Index f) { return (rules.*size)(fronts[f]); }, front_grain);
  };
  const Array<Offset> z_before = sums_of(&InverseRules::z_bytes);
  const Array<Offset> y_before = sums_of(&InverseRules::y_bytes);

  // Loans hang from the top of an arena that has no end.
  constexpr Offset top = Offset{1} << 60;
  Arena arena([](Offset /*bytes*/) { return Address{Arena::alignment}; }, top);
  struct Kept {
    Range children;
    Index unread;
    Address z;
  };
  std::vector<Kept> kept;
  for (const Range batch : batches) {
    const auto borrow = [&](const Array<Offset>& before) {
      return arena.borrow(std::max<Offset>(1, before[batch.end] - before[batch.begin]));
    };
    const Address z = borrow(z_before);
    const Address y = borrow(y_before);
    for_each_index(batch.size(), item_grain, [&](Index k) {
      const Index f = batch.begin + k;
      places[f] = {z + z_before[f] - z_before[batch.begin],
                   y + y_before[f] - y_before[batch.begin]};
    });
    arena.give_back(y);
    kept.push_back({table.children(batch), table.children(batch).size(), z});
    for (Kept& block : kept) {
      if (batch.begin >= block.children.begin && batch.end <= block.children.end)
        block.unread -= batch.size();
      if (block.unread == 0) arena.give_back(block.z);
    }
    std::erase_if(kept, [](const Kept& block) { return block.unread == 0; });
  }
  bytes = arena.high_water();
  move_to(bytes - top - Arena::alignment);
}

void InversePlan::move_to(Address block) {
  for_each_index(static_cast<Index>(places.size()), item_grain, [&](Index f) {
    places[f] = {places[f].z + block, places[f].y + block};
  });
}

}  // namespace frond::detail::gpu
