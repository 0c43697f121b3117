#include "numeric/dense/kernels/kernels.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/message.hpp"

namespace frond::detail::host {
namespace {

InstructionSet widest_present() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return InstructionSet::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::portable;
}

InstructionSet widest_allowed() {
  const char* value = std::getenv("FROND_INSTRUCTIONS");
  const std::string_view name = value != nullptr ? value : "";
  if (name.empty() || name == "avx512") return InstructionSet::avx512;
  if (name == "avx2") return InstructionSet::avx2;
  if (name == "portable") return InstructionSet::portable;
  refuse({"FROND_INSTRUCTIONS is '", name, "', but must be portable, avx2 or avx512"});
}

}  // namespace

InstructionSet best_instruction_set() {
  static const InstructionSet best = std::min(widest_present(), widest_allowed());
  return best;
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
