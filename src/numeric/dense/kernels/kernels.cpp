#include "numeric/dense/kernels/kernels.hpp"

namespace frond::detail::host {

InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::portable;
}

template <class T>
Kernels<T> kernels_for([[maybe_unused]] InstructionSet set) {
#if defined(__x86_64__)
  if (set == InstructionSet::avx512) return avx512_kernels<T>();
  if (set == InstructionSet::avx2) return avx2_kernels<T>();
#endif
  return portable_kernels<T>();
}

#define FROND_INSTANTIATE(T) template Kernels<T> kernels_for(InstructionSet);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
