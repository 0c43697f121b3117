// Copies many small blocks in one launch.
#pragma once

#include <frond/context.hpp>

#include "core/types.hpp"
#include "gpu/runtime/address.hpp"

namespace frond::detail::gpu {

// All three are multiples of four.
struct PackedBlock {
  Address from;
  Address to;
  Offset bytes;
};

void pack(const PackedBlock* blocks, Index count, Stream stream);

}  // namespace frond::detail::gpu
