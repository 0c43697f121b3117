#include "gpu/multifrontal/program_memory.hpp"

#include "gpu/gpu.hpp"

namespace frond::detail::gpu {

Offset room_on(const Executor& device, Offset wanted) {
  const auto allowed = static_cast<Offset>(device.room());
  if (!is_card_asked(device.context(), wanted)) return allowed;
  return std::min(allowed, static_cast<Offset>(free_bytes(device.context())));
}

ProgramMemory::ProgramMemory(std::shared_ptr<Executor> device, std::shared_ptr<Executor> host,
                             MemoryPlan plan, Method method)
    : device_(std::move(device)),
      host_(std::move(host)),
      plan_(std::move(plan)),
      arena_([this](Offset bytes) { return obtain(bytes); }, plan_.arena_bytes / 8),
      host_arena_([this](Offset bytes) { return pinned_.emplace_back(host_, bytes).address(); },
                  plan_.host_bytes / 8),
      program_([this](Offset bytes) { return obtain(bytes); }, plan_.task_bytes) {
  arena_.follow(plan_.places);
  arena_.add_chunk(MemoryPlan::with_slack(plan_.arena_bytes, method));
  if (plan_.host_bytes > 0) host_arena_.add_chunk(MemoryPlan::with_slack(plan_.host_bytes, method));
}

// Device memory is freed in the order of the stream, but host memory at once.
ProgramMemory::~ProgramMemory() {
  try {
    if (spills()) device_->synchronize();
  } catch (const std::exception&) {  // the device is lost, or the process is ending
  }
}

Address ProgramMemory::obtain(Offset bytes) {
  const Address base = address_of(chunks_.emplace_back(device_, bytes).data());
  device_->synchronize();  // other streams will use it
  return base;
}

}  // namespace frond::detail::gpu
