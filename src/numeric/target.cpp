#include "numeric/target.hpp"

namespace frond::detail {

template <class T>
Target<T>::Target(TargetParts<T> parts) : parts_(std::move(parts)), memory_(executor()->memory()) {
  if (memory_ == Memory::device) device_ = executor();
}

template <class T>
std::size_t Target<T>::peak_bytes(Memory memory) const {
  if (memory == Memory::host) return parts_.host->peak_bytes();
  return memory_ == Memory::device ? device_->peak_bytes() : 0;
}

template <class T>
Executor& Target<T>::device_executor() const {
  const std::lock_guard guard(mutex_);
  if (!device_) device_ = parts_.open_device(parts_.host->context(), 0);
  return *device_;
}

template <class T>
void Target<T>::copy(DenseView<T> to, DenseView<const T> from) const {
  if (to.rows() == 0 || to.columns() == 0) return;
  const bool on_host = to.memory() == Memory::host && from.memory() == Memory::host;
  Executor& mover = on_host ? *parts_.host : device_executor();
  mover.copy(to.data(), to.stride() * sizeof(T), from.data(), from.stride() * sizeof(T),
             to.rows() * sizeof(T), to.columns());
  if (memory_ == Memory::host && to.memory() == Memory::device) mover.synchronize();
}

#define FROND_INSTANTIATE(T) template class Target<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
