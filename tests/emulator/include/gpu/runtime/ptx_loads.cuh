// The meaning of the instructions in src/gpu/runtime/ptx_loads.cuh.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "gpu/runtime/native.cuh"

namespace frond::detail::gpu {

enum class Read { constant, latest };

template <Read How, class X>
void read_if(bool wanted, const X* place, X& x) {
  if (!wanted) return;
  if (reinterpret_cast<std::uintptr_t>(place) % sizeof(X) != 0) std::abort();
  using Word = std::conditional_t<sizeof(X) == 4, unsigned, unsigned long long>;
  Word words[sizeof(X) / sizeof(Word)];
  const auto* source = reinterpret_cast<const volatile Word*>(place);
  for (Word& word : words) word = *source++;
  std::memcpy(&x, words, sizeof(X));
}

inline void write_volatile(void* place, const unsigned long long (&words)[2]) {
  for (int k = 0; k < 2; ++k) static_cast<volatile unsigned long long*>(place)[k] = words[k];
}

}  // namespace frond::detail::gpu
