// The back end for a device.
#pragma once

#include <algorithm>
#include <limits>

#include "core/settings.hpp"
#include "gpu/gpu.hpp"
#include "numeric/target.hpp"

namespace frond::detail {

// `device` is not `automatic`.
template <class T>
TargetParts<T> open_target(const Context& context, Device device, const Settings& settings = {}) {
  const auto host = make_host_executor(context, settings.host_memory_limit);
  if (device == Device::cpu) return {host, make_host_backend<T>(host), gpu::make_executor};
  const auto threshold = static_cast<Index>(
      std::min<Offset>(settings.gpu_front_threshold, std::numeric_limits<Index>::max()));
  return {host,
          gpu::make_backend<T>(gpu::make_executor(context, settings.device_memory_limit), host,
                               device == Device::hybrid ? threshold : 0),
          gpu::make_executor};
}

}  // namespace frond::detail
