// The back end for a device.
#pragma once

#include "core/settings.hpp"
#include "gpu/gpu.hpp"
#include "numeric/target.hpp"
#include "solver/planning/host_split.hpp"

namespace frond::detail {

// Makes the executors and the back end for `device`, which must not be `automatic`.
template <class T>
TargetParts<T> open_target(const Context& context, Device device, const Settings& settings = {}) {
  const auto host = make_host_executor(context, settings.host_memory_limit);
  if (device == Device::cpu) return {host, make_host_backend<T>(host), gpu::make_executor};
  gpu::HostRoots roots;
  if (device == Device::hybrid) {
    roots = [context, threshold = settings.gpu_front_threshold](const Plan& plan) {
      return host_roots(workload<T>(plan, context), threshold);
    };
  }
  return {host,
          gpu::make_backend<T>(gpu::make_executor(context, settings.device_memory_limit), host,
                               std::move(roots)),
          gpu::make_executor};
}

}  // namespace frond::detail
