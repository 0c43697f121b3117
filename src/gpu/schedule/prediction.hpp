// What a factorization on the device will take, worked out without one.
#pragma once

#include <cstddef>

#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::gpu {

// The peak that the device's factors take from their executor if no pivot is delayed.
std::size_t predict_device_bytes(const Plan& plan, Method method, std::size_t scalar_bytes);

}  // namespace frond::detail::gpu
