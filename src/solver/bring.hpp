// The caller's arrays in the memory of a back end.
#pragma once

#include "gpu/gpu.hpp"
#include "numeric/executor.hpp"

namespace frond::detail {

// The array itself if it lies in the executor's memory, or else its copy in `storage`.
template <class U>
const U* bring(const std::shared_ptr<Executor>& executor, const void* array, Offset size,
               Memory memory, Buffer<U>& storage) {
  if (memory == executor->memory() || size == 0) return static_cast<const U*>(array);
  storage = Buffer<U>(executor, size);
  const auto mover = memory == Memory::host ? executor : gpu::make_executor(executor->context());
  mover->copy(storage.data(), static_cast<const U*>(array), size);
  return storage.data();
}

}  // namespace frond::detail
