// Lets the compiler vectorize plain loops with more than the baseline's instructions.
#pragma once

#include "numeric/dense/kernels/kernels.hpp"

namespace frond::detail::host {

#if defined(__x86_64__)
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Body& body) {
  body();
}
#endif

// Calls a copy of `body`, and of all that it calls, compiled for this processor.
template <class Body>
void vectorized(const Body& body) {
#if defined(__x86_64__)
  if (best_instruction_set() != InstructionSet::portable) return with_avx2(body);
#endif
  body();
}

}  // namespace frond::detail::host
