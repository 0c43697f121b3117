// Factors in device memory.
#pragma once

#include <memory>

#include "numeric/executor.hpp"
#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::gpu {

// The executors and the threshold are as for `make_backend`.
template <class T>
std::unique_ptr<Factors<T>> make_device_factors(const std::shared_ptr<Executor>& device,
                                                const std::shared_ptr<Executor>& host,
                                                const std::shared_ptr<const Plan>& plan,
                                                Method method, Index front_threshold);

}  // namespace frond::detail::gpu
