// Loads that only some lanes make, without a branch. The compiler puts the first use of a guarded
// load into its branch, so that several wait for one another; these are all in flight at once. The
// emulator in tests/emulator has a file in its place.
#pragma once

#include <cstring>

#include "gpu/runtime/native.cuh"

namespace frond::detail::gpu {

enum class Read {
  constant,  // no running kernel writes it
  latest,    // past the multiprocessor's own cache, as a volatile access
};

// A `latest` load tells the compiler that it reads memory, so that no store overtakes it.
#define FROND_READ_IF(form, guard, ...)                                                           \
  if constexpr (How == Read::constant) {                                                          \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " guard ", 0; @p ld.global.nc." form "; }"       \
                 : __VA_ARGS__                                                                    \
                 : "l"(place), "r"(int{wanted}));                                                 \
  } else {                                                                                        \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " guard ", 0; @p ld.volatile.global." form "; }" \
                 : __VA_ARGS__                                                                    \
                 : "l"(place), "r"(int{wanted})                                                   \
                 : "memory");                                                                     \
  }

// Leaves x as it is unless `wanted`. It has 4, 8 or 16 bytes, and `place` is aligned to them.
template <Read How, class X>
FROND_INLINE void read_if(bool wanted, const X* place, X& x) {
  std::conditional_t<sizeof(X) == 4, unsigned, unsigned long long> words[(sizeof(X) + 7) / 8];
  memcpy(words, &x, sizeof(X));
  if constexpr (sizeof(X) == 4) {
    FROND_READ_IF("b32 %0, [%1]", "%2", "+r"(words[0]))
  } else if constexpr (sizeof(X) == 8) {
    FROND_READ_IF("b64 %0, [%1]", "%2", "+l"(words[0]))
  } else {
    FROND_READ_IF("v2.b64 {%0, %1}, [%2]", "%3", "+l"(words[0]), "+l"(words[1]))
  }
  memcpy(&x, words, sizeof(X));
}

#undef FROND_READ_IF

// A volatile store of 16 bytes, aligned to them.
FROND_INLINE void write_volatile(void* place, const unsigned long long (&words)[2]) {
  asm volatile("st.volatile.global.v2.b64 [%0], {%1, %2};"
               :
               : "l"(place), "l"(words[0]), "l"(words[1])
               : "memory");
}

}  // namespace frond::detail::gpu
