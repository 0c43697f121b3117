// The parts of `Context` that need the CUDA back end.
#include <frond/context.hpp>

#include "gpu/gpu.hpp"

namespace frond {

bool gpu_available() {
  return detail::gpu::device_count() > 0;
}

void Context::initialize_gpu() const {
  detail::gpu::initialize(*this);
}

}  // namespace frond
