#include "gpu/incomplete/schedule/row_schedule.hpp"

#include "core/scan.hpp"

namespace frond::detail::gpu {

Offset RowSchedule::bytes() const {
  std::size_t count =
      row_order.size() + column_order.size() + position.size() + place.size() + node_first.size();
  for (const TiledRows* part : {&lower, &upper, &lower_transposed, &upper_transposed}) {
    count += part->rows.offsets.size() + part->rows.columns.size() + part->tile_first.size();
  }
  return static_cast<Offset>(count * sizeof(Index) + node_width.size());
}

IncompletePlan download_plan(const RowSchedule& schedule) {
  Executor& device = *schedule.device;
  IncompletePlan plan{.row_order = download(device, schedule.row_order),
                      .column_order = {},
                      .lower = download(device, schedule.lower.rows),
                      .upper = download(device, schedule.upper.rows),
                      .symmetric = schedule.symmetric};
  plan.column_order = plan.row_order;
  if (schedule.place.size() > 0) plan = renumbered(plan, download(device, schedule.place));
  plan.natural = is_identity(plan.row_order);
  return plan;
}

Array<Index> download_order(const RowSchedule& schedule) {
  Array<Index> order = download(*schedule.device, schedule.row_order);
  if (schedule.place.size() == 0) return order;
  const Array<Index> place = download(*schedule.device, schedule.place);
  return tabulate<Index>(schedule.n(), [&](Index k) { return order[place[k]]; });
}

}  // namespace frond::detail::gpu
