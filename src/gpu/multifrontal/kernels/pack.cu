#include "gpu/multifrontal/kernels/pack.hpp"

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {
namespace {

__global__ void pack_kernel(const PackedBlock* blocks) {
  const PackedBlock block = blocks[blockIdx.x];
  for (Offset k = thread_id(); k < block.bytes / 4; k += block_threads()) {
    pointer<std::uint32_t>(block.to)[k] = pointer<const std::uint32_t>(block.from)[k];
  }
}

}  // namespace

void pack(const PackedBlock* blocks, Index count, Stream stream) {
  launch(pack_kernel, {dim3(count), 256}, stream, blocks);
}

}  // namespace frond::detail::gpu
