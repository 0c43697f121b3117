// A place in device memory, for code that plans without CUDA.
#pragma once

#include <cstdint>

namespace frond::detail::gpu {

using Address = std::uintptr_t;

}  // namespace frond::detail::gpu
