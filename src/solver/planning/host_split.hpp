// Which subtrees the host factors under `hybrid`.
#pragma once

#include "solver/planning/cost_model.hpp"

namespace frond::detail {

struct HostSplit {
  Array<Index> roots;        // ascending
  double saved_seconds = 0;  // beside the device alone
  double host_seconds = 0;   // with the handover
};

// The split that the cost model expects to save the most time. It is empty if none saves enough.
HostSplit best_host_split(const Workload& work);

// For the option `gpu_front_threshold`: the largest subtrees whose fronts all have fewer rows, or
// those of the best split if it is negative.
Array<Index> host_roots(const Workload& work, Offset front_threshold);

}  // namespace frond::detail
