// A kernel's address, as CUDA's untyped calls take it. The tests' emulator replaces this file.
#pragma once

namespace frond::detail::gpu {

template <class... Parameters>
const void* entry_of(void (*kernel)(Parameters...)) {
  return reinterpret_cast<const void*>(kernel);
}

}  // namespace frond::detail::gpu
