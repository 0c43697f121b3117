// The kernels that prepare split products.
#pragma once

#include <frond/context.hpp>

#include "gpu/multifrontal/schedule/split_products.hpp"

namespace frond::detail::gpu {

// Enqueues the copy. The upper panel is conjugated in it if `conjugated`.
void split_panels(const Split& split, bool conjugated, Stream stream);

}  // namespace frond::detail::gpu
