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

// From pageable memory, which is free for use again on return.
template <class X>
void upload(X* to, const X* from, std::size_t count, cudaStream_t stream) {
  if (count == 0) return;
  check(cudaMemcpyAsync(to, from, count * sizeof(X), cudaMemcpyHostToDevice, stream));
}

// Waits for the stream.
template <class X>
void download(X* to, const X* from, std::size_t count, cudaStream_t stream) {
  if (count == 0) return;
  check(cudaMemcpyAsync(to, from, count * sizeof(X), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

// Makes a device current, and puts the caller's back.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int device_;
  int previous_ = 0;
};

}  // namespace frond::detail::gpu
