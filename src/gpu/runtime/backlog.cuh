// Launching the kernels that a backlog (backlog.hpp) may hold.
#pragma once

#include <span>

#include "gpu/runtime/backlog.hpp"
#include "gpu/runtime/entry.cuh"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

template <class X>
void add_argument(HeldLaunch& launch, X argument) {
  // Padding that differs would cost a needless update of the graph.
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);
#endif
  const auto bytes = std::as_bytes(std::span<const X>(&argument, 1));
  launch.starts.push_back(launch.arguments.size());
  launch.arguments.insert(launch.arguments.end(), bytes.begin(), bytes.end());
}

// Returns false if no backlog takes the launch. The kernel's limit on shared memory stays as it is,
// so it must already allow for the grid.
template <class... Parameters, class... Arguments>
bool try_to_hold(void (*kernel)(Parameters...), Grid grid, Stream stream, Arguments... arguments) {
  if (!Backlog::takes(stream)) return false;
  if (grid.blocks.x == 0 || grid.blocks.y == 0) return true;
  HeldLaunch launch{entry_of(kernel),
                    {grid.blocks.x, grid.blocks.y, grid.blocks.z},
                    static_cast<unsigned>(grid.threads),
                    static_cast<unsigned>(grid.shared_bytes)};
  launch.arguments.reserve((sizeof(Parameters) + ...));
  launch.starts.reserve(sizeof...(Parameters));
  (add_argument<Parameters>(launch, arguments), ...);
  Backlog::hold(std::move(launch));
  return true;
}

template <class Kernel, class... Arguments>
void launch_or_hold(Kernel* kernel, Grid grid, Stream stream, Arguments... arguments) {
  if (!try_to_hold(kernel, grid, stream, arguments...)) launch(kernel, grid, stream, arguments...);
}

}  // namespace frond::detail::gpu
