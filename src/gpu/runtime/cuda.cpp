#include "gpu/runtime/cuda.hpp"

#include <frond/error.hpp>

#include "core/message.hpp"

namespace frond::detail::gpu {

void fail(cudaError_t error) {
  cudaGetLastError();  // so that the caller's own checks do not find it
  throw Error(
      error == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_fault,
      message({"a CUDA call failed: ", cudaGetErrorString(error)}));
}

DeviceScope::DeviceScope(int device) : device_(device) {
  check(cudaGetDevice(&previous_));
  if (previous_ != device_) check(cudaSetDevice(device_));
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

}  // namespace frond::detail::gpu
