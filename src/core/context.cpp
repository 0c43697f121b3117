#include <frond/context.hpp>
#include <frond/error.hpp>

#include <string>
#include <utility>

#include "core/tasks.hpp"

namespace frond {

// More threads than this are a mistake, and would end the process inside OpenMP.
constexpr int max_threads = 1024;

struct detail::ContextData {
  Device device;
  int gpu_index;
  Stream stream;
  int threads;
  std::shared_ptr<DeviceAllocator> allocator;
};

std::string_view to_string(Device device) {
  constexpr std::string_view names[] = {"auto", "cpu", "gpu", "hybrid"};
  return names[static_cast<int>(device)];
}

Context::Context() : Context(Device::automatic) {}

Context::Context(Device device, int gpu_index, Stream stream)
    : data_(std::make_shared<detail::ContextData>(
          detail::ContextData{device, gpu_index, stream, 0, nullptr})) {
  if (gpu_index < 0) {
    throw Error(ErrorCode::invalid_argument,
                "the GPU index is " + std::to_string(gpu_index) + ", but cannot be negative");
  }
}

Context Context::with_threads(int threads) const {
  if (threads < 0 || threads > max_threads) {
    throw Error(ErrorCode::invalid_argument, "the thread count is " + std::to_string(threads) +
                                                 ", but must be from 0 to " +
                                                 std::to_string(max_threads));
  }
  auto data = std::make_shared<detail::ContextData>(*data_);
  data->threads = threads;
  Context copy = *this;
  copy.data_ = std::move(data);
  return copy;
}

Context Context::with_allocator(std::shared_ptr<DeviceAllocator> allocator) const {
  auto data = std::make_shared<detail::ContextData>(*data_);
  data->allocator = std::move(allocator);
  Context copy = *this;
  copy.data_ = std::move(data);
  return copy;
}

Device Context::device() const {
  return data_->device;
}

int Context::gpu_index() const {
  return data_->gpu_index;
}

Stream Context::stream() const {
  return data_->stream;
}

int Context::threads() const {
  return data_->threads > 0 ? data_->threads : detail::default_thread_count();
}

const std::shared_ptr<DeviceAllocator>& Context::allocator() const {
  return data_->allocator;
}

}  // namespace frond
