// The search that lets the elimination of a stalled root go on: see schedule/elimination.hpp.
#pragma once

#include "gpu/multifrontal/kernels/kernels.hpp"

namespace frond::detail::gpu {

// Writes a `Partner` for each column that is left to the task's scratch. A tile is one column.
template <class T>
void find_partners(const FactorJob& job, TaskList<FinishTask> list, Stream stream);

}  // namespace frond::detail::gpu
