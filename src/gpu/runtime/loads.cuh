// Loads of a scalar from global memory, by what they ask of the caches.
#pragma once

#include "gpu/runtime/native.cuh"

namespace frond::detail::gpu {

template <class S, class Load>
FROND_INLINE S load_whole(const S* place, Load load) {
  if constexpr (std::floating_point<S>) {
    return load(place);
  } else {
    using Pair = std::conditional_t<sizeof(S) == 16, double2, float2>;
    const Pair parts = load(reinterpret_cast<const Pair*>(place));
    return {parts.x, parts.y};
  }
}

// Of what no running kernel writes, so that the compiler may start it ahead of any store.
template <class S>
FROND_INLINE S read_only(const S* place) {
  return load_whole(place, [](const auto* word) { return __ldg(word); });
}

// The line is then the first to leave the caches.
template <class S>
FROND_INLINE S read_once(const S* place) {
  return load_whole(place, [](const auto* word) { return __ldcs(word); });
}

// Past the SM's own cache, which may be out of date in a kernel that did not wait for the last.
template <class S>
FROND_INLINE S read_latest(const S* place) {
  return load_whole(place, [](const auto* word) { return __ldcg(word); });
}

}  // namespace frond::detail::gpu
