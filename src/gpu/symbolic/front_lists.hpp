// The lists that a GPU factors and solves by, made where the plan lies. Each is just what the host
// would make and upload.
#pragma once

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "gpu/symbolic/device_plan.hpp"

namespace frond::detail::gpu {

// The arrays of `UpdateSlots`.
void list_slots(const std::shared_ptr<Executor>& device, const DevicePlan& plan,
                Buffer<Index>& slots, Buffer<Index>& starts);

// The arrays of `CrowdLists`.
void list_crowds(const std::shared_ptr<Executor>& device, const DevicePlan& plan,
                 const FrontTable& table, Buffer<Index>& starts, Buffer<CrowdColumn>& columns);

}  // namespace frond::detail::gpu
