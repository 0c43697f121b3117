// Raising maxima in device memory, a struct of doubles at a time. Every lane must call these.
#pragma once

#include <bit>

#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

// All the fields go in one access, since a warp waits for each.
template <class Maxima>
FROND_INLINE void raise_fields(Maxima& maxima, const Maxima& found) {
  constexpr int count = sizeof(Maxima) / sizeof(double);
  constexpr int most = std::bit_floor(unsigned{count});
  double values[count];
  std::memcpy(values, &found, sizeof(Maxima));
  auto* fields = reinterpret_cast<double*>(&maxima);
  raise_each(fields, reinterpret_cast<double(&)[most]>(values));
  if constexpr (most < count) {
    raise_each(fields + most, reinterpret_cast<double(&)[count - most]>(values[most]));
  }
}

// Each lane raises the maxima of its own component, unless that is `none`.
template <class Maxima>
FROND_INLINE void raise_by_components(Maxima* maxima, Index component, const Maxima& found) {
  for (unsigned waiting = __ballot_sync(all_lanes, component != none); waiting != 0;) {
    const Index next = from_lane(component, __ffs(static_cast<int>(waiting)) - 1);
    raise_fields(maxima[next], component == next ? found : Maxima{});
    waiting &= ~__ballot_sync(all_lanes, component == next);
  }
}

}  // namespace frond::detail::gpu
