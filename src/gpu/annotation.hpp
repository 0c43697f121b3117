// An NVTX range in the domain "frond", for tools such as Nsight Systems.
#pragma once

#include <cstdint>

namespace frond::detail::gpu {

// Lasts as long as its scope. It needs no GPU, and does nothing unless a tool is attached.
class Annotation {
 public:
  explicit Annotation(const char* name, std::int64_t payload = 0);
  Annotation(const Annotation&) = delete;
  Annotation& operator=(const Annotation&) = delete;
  ~Annotation();  // NOLINT(performance-trivially-destructible): it is only without CUDA
};

}  // namespace frond::detail::gpu
