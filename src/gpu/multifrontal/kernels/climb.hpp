// The kernels of a climb (schedule/climb_plan.hpp), as functions that enqueue them.
#pragma once

#include "gpu/multifrontal/kernels/kernels.hpp"
#include "gpu/multifrontal/proviso.hpp"
#include "gpu/multifrontal/schedule/climb_descriptors.hpp"

namespace frond::detail::gpu {

// The tally is a `ClimbTally`.
struct ClimbJob : FactorJob {
  const void* values;  // in place of those of `input`, so that no upload is needed when they move
  const ClimbFront* planned;
  Front* factored;  // `fronts`, which a climb writes
  ClimbEntry* entries;
  Address contributions;
  Place* places;  // of the contributions' values in their parents
  // For each front: how many children are done, and in the upper half how many pivots they delayed.
  // A finished climb leaves these zero.
  Address arrivals;
  Address factors;
  Address spare;
  Offset spare_bytes;
  Offset shared_bytes;  // for a front, in the present stage
  Index most_rows;
  Condition condition;
};

// Fills `entries` and `places`, once for all factorizations.
void map_climb(const ClimbJob& job, Stream stream);

template <class T>
struct ClimbKernels {
  // The most shared memory that a front can have on the current device.
  static Offset prepare(bool lu);
  static void climb(ClimbJob job, const Index* starts, const ClimbStage& stage, Stream stream);
};

}  // namespace frond::detail::gpu
