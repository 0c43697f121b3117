#include "api/site.hpp"

#include <algorithm>
#include <limits>

#include "gpu/gpu.hpp"

namespace frond::detail {

template <class T>
Site<T>::Site(const Context& context, Device device, const Settings& settings)
    : memory_(device == Device::cpu ? Memory::host : Memory::device),
      host_(make_host_executor(context, settings.host_memory_limit)) {
  if (device == Device::cpu) {
    backend_ = make_host_backend<T>(host_);
    return;
  }
  const auto threshold = static_cast<Index>(
      std::min<Offset>(settings.gpu_front_threshold, std::numeric_limits<Index>::max()));
  device_ = gpu::make_executor(context, settings.device_memory_limit);
  backend_ = gpu::make_backend<T>(device_, host_, device == Device::hybrid ? threshold : 0);
}

template <class T>
std::size_t Site<T>::peak_bytes(Memory memory) const {
  if (memory == Memory::host) return host_->peak_bytes();
  return memory_ == Memory::device ? device_->peak_bytes() : 0;
}

template <class T>
Executor& Site<T>::device_executor() const {
  const std::lock_guard guard(mutex_);
  if (!device_) device_ = gpu::make_executor(host_->context());
  return *device_;
}

template <class T>
void Site<T>::copy(DenseView<T> to, DenseView<const T> from) const {
  if (to.rows() == 0 || to.columns() == 0) return;
  const bool on_host = to.memory() == Memory::host && from.memory() == Memory::host;
  Executor& mover = on_host ? *host_ : device_executor();
  mover.copy(to.data(), to.stride() * sizeof(T), from.data(), from.stride() * sizeof(T),
             to.rows() * sizeof(T), to.columns());
  if (memory_ == Memory::host && to.memory() == Memory::device) mover.synchronize();
}

#define FROND_INSTANTIATE(T) template class Site<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
