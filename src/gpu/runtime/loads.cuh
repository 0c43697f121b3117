// Loads of a scalar from global memory, by what they ask of the caches.
#pragma once

#include "gpu/runtime/ptx_loads.cuh"

namespace frond::detail::gpu {

template <class S, class Load>
FROND_INLINE S load_whole(const S* place, Load load) {
  if constexpr (std::is_arithmetic_v<S>) {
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

// `read_only` if it is wanted, and else `otherwise`.
template <class X>
FROND_INLINE X read_only_if(bool wanted, const X* place, X otherwise = {}) {
  read_if<Read::constant>(wanted, place, otherwise);
  return otherwise;
}

// Neighbouring scalars that one instruction moves.
template <class S, int Count>
struct alignas(Count * sizeof(S)) Pack {
  S at[Count];
};

}  // namespace frond::detail::gpu
