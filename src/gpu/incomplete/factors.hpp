// The way to the device's incomplete factors, free of CUDA's headers.
#pragma once

#include "gpu/incomplete/schedule/row_schedule.hpp"
#include "numeric/incomplete/factors.hpp"

namespace frond::detail::gpu {

// The schedule lies on the same GPU, and was made in the same stream.
template <class T>
std::unique_ptr<IncompleteFactors<T>> make_incomplete_factors(
    const std::shared_ptr<Executor>& device, const std::shared_ptr<const RowSchedule>& schedule,
    Inversion inversion);

}  // namespace frond::detail::gpu
