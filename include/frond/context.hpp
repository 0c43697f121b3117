// Where work runs: the device, the stream, the thread count and the device allocator.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

struct CUstream_st;

namespace frond {

namespace detail {
struct ContextData;
}

using Stream = CUstream_st*;  // a cudaStream_t

enum class Device {
  automatic,  // whichever of the others is predicted to be fastest
  cpu,
  gpu,
  hybrid,  // subtrees on the CPU where that saves time; the rest, and all solves, on the GPU
};

std::string_view to_string(Device device);

// Whether this build has CUDA and the machine has a GPU. It creates no CUDA context.
bool gpu_available();

// The caller's source of device memory. Blocks must be aligned to 256 bytes.
class DeviceAllocator {
 public:
  virtual ~DeviceAllocator() = default;
  // Returns null when there is no room.
  virtual void* allocate(std::size_t bytes, Stream stream) = 0;
  virtual void deallocate(void* block, std::size_t bytes, Stream stream) noexcept = 0;
};

// An immutable value, cheap to copy.
class Context {
 public:
  Context();  // automatic, with GPU 0 and its default stream
  Context(Device device, int gpu_index = 0, Stream stream = nullptr);
  static Context cpu() { return {Device::cpu}; }
  static Context gpu(int index = 0, Stream stream = nullptr) {
    return {Device::gpu, index, stream};
  }
  static Context hybrid(int index = 0, Stream stream = nullptr) {
    return {Device::hybrid, index, stream};
  }

  // Zero threads, the default, follows the affinity mask and OMP_NUM_THREADS.
  [[nodiscard]] Context with_threads(int threads) const;
  [[nodiscard]] Context with_allocator(std::shared_ptr<DeviceAllocator> allocator) const;

  // Creates the CUDA context and the library handles now, which the first use of the GPU would
  // otherwise do. Throws `device_fault` where there is no GPU.
  void initialize_gpu() const;

  [[nodiscard]] Device device() const;
  [[nodiscard]] int gpu_index() const;
  [[nodiscard]] Stream stream() const;
  [[nodiscard]] int threads() const;  // at least 1
  [[nodiscard]] const std::shared_ptr<DeviceAllocator>& allocator() const;

 private:
  std::shared_ptr<const detail::ContextData> data_;
};

}  // namespace frond
