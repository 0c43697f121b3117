// The arrays of a `Plan` in the memory of the GPU that made it.
#pragma once

#include "gpu/symbolic/device_rows.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

struct DevicePlan {
  struct Entries {
    Buffer<Index> offsets;
    Buffer<Index> entry;
    Buffer<Index> place;
  };

  std::shared_ptr<Executor> device;
  Buffer<Index> row_order;  // empty if it is that of the columns
  Buffer<Index> column_order;
  Buffer<Index> first;
  Buffer<Index> parent;
  Buffer<Index> boundary_offsets;
  Buffer<Index> boundary_list;
  Buffer<Index> relative_list;
  Entries lower;
  Entries upper;

  [[nodiscard]] Offset bytes() const {
    std::size_t count = 0;
    for (const Buffer<Index>* array :
         {&row_order, &column_order, &first, &parent, &boundary_offsets, &boundary_list,
          &relative_list, &lower.offsets, &lower.entry, &lower.place, &upper.offsets, &upper.entry,
          &upper.place})
      count += array->size();
    return static_cast<Offset>(count * sizeof(Index));
  }
};

// The plan's arrays, if they lie where work under `context` can use them.
inline const DevicePlan* resident_plan(const Plan& plan, const Context& context) {
  const DevicePlan* there = plan.on_device.get();
  return there != nullptr && share_arrays(there->device->context(), context) ? there : nullptr;
}

}  // namespace frond::detail
