// The set-up of incomplete factors on a GPU, free of CUDA's headers. Each call blocks, and gives
// just what the host's would.
#pragma once

#include "gpu/incomplete/schedule/row_schedule.hpp"
#include "numeric/incomplete/planner.hpp"

namespace frond::detail::gpu {

// Each level of fill keeps the patterns of all lower ones, and multiplies them in pairs.
inline constexpr int highest_planned_level = 4;

struct PlannedRows {
  std::shared_ptr<const RowSchedule> schedule;
  Ordering ordering;
};

// The request has no matching. The host finds any ordering but `natural`, `color` and `given`, and
// the colours of a long chain.
PlannedRows plan_rows(const DevicePattern& pattern, const IncompleteRequest& request,
                      Progress& progress);

// For a plan from the host.
std::shared_ptr<const RowSchedule> schedule_rows(const std::shared_ptr<Executor>& device,
                                                 const IncompletePlan& plan);

}  // namespace frond::detail::gpu
