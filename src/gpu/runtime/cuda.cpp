#include "gpu/runtime/cuda.hpp"

#include <cuda.h>
#include <frond/error.hpp>

#include <array>
#include <atomic>

#include "core/message.hpp"
#include "gpu/cards/shared_library.hpp"
#include "gpu/runtime/backlog.hpp"

namespace frond::detail::gpu {
namespace {

// The runtime numbers its errors as the driver does.
void check_driver(CUresult result) {
  check(static_cast<cudaError_t>(result));
}

// Devices are switched through the driver, since cudaSetDevice cannot go back to no device, and
// since CUDA 12 creates a context on the one that it goes back to.
struct Driver {
  explicit Driver(const SharedLibrary& library)
      : get_device(library.find<decltype(cuDeviceGet)>("cuDeviceGet")),
        retain(library.find<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")),
        get_current(library.find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")),
        set_current(library.find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent")) {
    check_driver(library.find<decltype(cuInit)>("cuInit")(0));
  }

  decltype(cuDeviceGet)* get_device;
  decltype(cuDevicePrimaryCtxRetain)* retain;
  decltype(cuCtxGetCurrent)* get_current;
  decltype(cuCtxSetCurrent)* set_current;
};

const Driver& driver() {
  static const Driver instance(load_library("libcuda.so.1"));
  return instance;
}

std::atomic<CUcontext> last_opened = nullptr;

// The context that the runtime uses on a device. The process keeps it.
CUcontext primary_context(int device) {
  static std::array<std::atomic<CUcontext>, most_devices> contexts{};
  if (contexts.at(device) == nullptr) {
    CUdevice handle = 0;
    CUcontext context = nullptr;
    check_driver(driver().get_device(&handle, device));
    check_driver(driver().retain(&context, handle));
    contexts[device] = last_opened = context;
  }
  return contexts[device];
}

}  // namespace

void fail(cudaError_t error) {
  cudaGetLastError();  // so that the caller's own checks do not find it
  throw Error(
      error == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::device_fault,
      message({"a CUDA call failed: ", cudaGetErrorString(error)}));
}

DeviceScope::DeviceScope(int device) {
  Backlog::interrupt();
  CUcontext current = nullptr;
  check_driver(driver().get_current(&current));
  if (current != nullptr) {
    int current_device = 0;
    check(cudaGetDevice(&current_device));
    if (current_device == device) return;
  }
  check_driver(driver().set_current(primary_context(device)));
  previous_ = current;
  switched_ = true;
}

DeviceScope::DeviceScope() noexcept {
  CUcontext current = nullptr;
  switched_ = last_opened != nullptr && driver().get_current(&current) == CUDA_SUCCESS &&
              current == nullptr && driver().set_current(last_opened) == CUDA_SUCCESS;
}

DeviceScope::~DeviceScope() {
  if (switched_) driver().set_current(static_cast<CUcontext>(previous_));
}

}  // namespace frond::detail::gpu
