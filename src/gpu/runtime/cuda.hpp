// CUDA's errors as exceptions, its copies typed, and its handles as owners.
#pragma once

#include <cuda_runtime.h>
#include <frond/context.hpp>

#include <memory>
#include <type_traits>

#include "core/types.hpp"
#include "gpu/runtime/address.hpp"

namespace frond::detail::gpu {

// Throws `out_of_memory` or `device_fault`.
[[noreturn]] void fail(cudaError_t error);

inline void check(cudaError_t error) {
  if (error != cudaSuccess) fail(error);
}

template <class X>
X* at(Address address) {
  return reinterpret_cast<X*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline Address address_of(const void* place) {
  return reinterpret_cast<Address>(place);
}

// To the current device. Pageable memory is free for use again on return; pinned memory must stay
// as it is until the stream has read it.
void upload_bytes(void* to, const void* from, std::size_t bytes, cudaStream_t stream);
template <class X>
void upload(X* to, const X* from, std::size_t count, cudaStream_t stream) {
  upload_bytes(to, from, count * sizeof(X), stream);
}

// Waits for the stream.
template <class X>
void download(X* to, const X* from, std::size_t count, cudaStream_t stream) {
  if (count == 0) return;
  check(cudaMemcpyAsync(to, from, count * sizeof(X), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
}

inline constexpr int most_devices = 256;

// Makes a device current, and puts back what the thread had, even if that was nothing. Each call of
// the CUDA runtime needs one: without a current device, it would create a context on GPU 0.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  // Any device that is in use already, for calls whose handle says where they act.
  DeviceScope() noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* previous_ = nullptr;  // a CUcontext
  bool switched_ = false;
};

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const {
    const DeviceScope scope;
    Destroy(handle);
  }
};
template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

// The architecture for which the code that runs on the current device was compiled: 80 where an
// H100 runs the PTX of 8.0. Throws `device_fault` if the driver finds no code for it.
int running_architecture();
int multiprocessor_count();  // of the current device

}  // namespace frond::detail::gpu
