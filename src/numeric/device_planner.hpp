// What a GPU can do of an analysis: all of it but the matching, for one pattern in its memory.
#pragma once

#include <atomic>
#include <span>

#include "symbolic/ordering/ordering.hpp"
#include "symbolic/pivot_constraints.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

// Both calls throw `out_of_memory` if the device has no room.
class DevicePlanner {
 public:
  virtual ~DevicePlanner() = default;

  // Orders the pattern as it stands, while the host looks for a matching. `plan` uses that order
  // unless rows move or form pairs. It stops early once `abandoned` is set.
  virtual void order_ahead(const OrderingRequest& request, const std::atomic<bool>& abandoned) = 0;

  // One tree of fronts. The first two arguments may be empty. It makes all the progress that a
  // matching leaves.
  virtual Plan plan(std::span<const Index> row_of_column, const PivotConstraints& constraints,
                    bool symmetric, const OrderingRequest& request, Progress& progress) = 0;
};

}  // namespace frond::detail
