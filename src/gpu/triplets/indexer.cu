// The work on indices, compiled for the device.
#include "gpu/triplets/assembly.hpp"
#include "gpu/triplets/machine.cuh"
#include "triplets/indexer.hpp"

namespace frond::detail::gpu {

std::unique_ptr<triplets::Indexer> make_indexer(std::shared_ptr<Executor> device) {
  return std::make_unique<triplets::IndexerOn<DeviceMachine>>(DeviceMachine{{std::move(device)}});
}

}  // namespace frond::detail::gpu
