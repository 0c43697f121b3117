// Handing results from one thread to another without flags or fences: an entry in global memory is
// its own flag. Until it is known, all its bits are set.
#pragma once

#include "gpu/runtime/kernel.cuh"
#include "gpu/runtime/ptx_loads.cuh"

namespace frond::detail::gpu {

template <class S>
using BitsOf = std::conditional_t<sizeof(RealOf<S>) == 8, unsigned long long, unsigned>;

template <class S>
FROND_INLINE S unknown() {
  S x;
  memset(&x, 0xff, sizeof(S));
  return x;
}

// A NaN that looks unknown becomes another NaN, so that no reader waits for ever.
template <class Bits>
FROND_INLINE Bits as_known(Bits part) {
  return part == ~Bits{0} ? part >> 1 : part;
}

template <class S>
FROND_INLINE void publish_entry(S* place, S x) {
  using Bits = BitsOf<S>;
  Bits parts[sizeof(S) / sizeof(Bits)];
  memcpy(parts, &x, sizeof(S));
  auto* target = reinterpret_cast<volatile Bits*>(place);
#pragma unroll
  for (const Bits part : parts) *target++ = as_known(part);
}

// The same for neighbours, which must be aligned to their joint size.
template <int Count, class S>
FROND_INLINE void publish_entries(S* place, const S* entries) {
  if constexpr (Count * sizeof(S) == 16 && sizeof(RealOf<S>) == 8) {
    unsigned long long parts[2];
    memcpy(parts, entries, sizeof(parts));
    write_volatile(place, {as_known(parts[0]), as_known(parts[1])});
  } else {
#pragma unroll
    for (int k = 0; k < Count; ++k) publish_entry(place + k, entries[k]);
  }
}

// Returns whether it is known.
template <class S>
FROND_INLINE bool poll_entry(const S* place, S& x) {
  using Bits = BitsOf<S>;
  Bits parts[sizeof(S) / sizeof(Bits)];
  const auto* source = reinterpret_cast<const volatile Bits*>(place);
  bool known = true;
#pragma unroll
  for (Bits& part : parts) known &= (part = *source++) != ~Bits{0};
  memcpy(&x, parts, sizeof(S));
  if (!known) give_way();
  return known;
}

template <class S>
FROND_INLINE bool is_known(S x) {
  BitsOf<S> parts[sizeof(S) / sizeof(BitsOf<S>)];
  memcpy(parts, &x, sizeof(S));
  return parts[0] != ~BitsOf<S>{0} && parts[sizeof(S) / sizeof(BitsOf<S>) - 1] != ~BitsOf<S>{0};
}

}  // namespace frond::detail::gpu
