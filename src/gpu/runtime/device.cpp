// Finding a GPU, and its memory.
#include <frond/error.hpp>

#include <map>
#include <mutex>

#include "gpu/cards/library_use.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "gpu/runtime/backlog.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/lanes.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/runtime/staging.hpp"

namespace frond::detail::gpu {
namespace {

// Returns the context's GPU, if it can be used.
int checked_device(const Context& context) {
  const std::string reason = obstacle(context.gpu_index());
  if (!reason.empty()) throw Error(ErrorCode::device_fault, "no GPU can be used: " + reason);
  return context.gpu_index();
}

// Frond's own pool on a device. Unlike cudaFree, giving a block back to it waits for nothing. This
// also changes the number of its holds.
cudaMemPool_t pool_of(int device, int new_holds = 0) {
  static std::mutex mutex;
  static std::map<int, std::pair<cudaMemPool_t, int>> pools;
  const std::lock_guard guard(mutex);
  auto& [pool, holds] = pools[device];
  if (pool != nullptr && new_holds == 0) return pool;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  if (pool == nullptr) check(cudaMemPoolCreate(&pool, &properties));
  holds += new_holds;
  constexpr std::uint64_t idle_bytes = 64 << 20;  // for the next small problem
  std::uint64_t kept_bytes = holds > 0 ? UINT64_MAX : idle_bytes;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  return pool;
}

class DeviceExecutor final : public Executor {
 public:
  DeviceExecutor(const Context& context, std::size_t limit)
      : Executor(Memory::device, context, limit),
        device_(checked_device(context)),
        stream_(context.stream()) {}

  void copy(void* to, std::size_t to_stride, const void* from, std::size_t from_stride,
            std::size_t bytes, std::size_t count) override {
    if (bytes == 0 || count == 0) return;
    const DeviceScope scope(device_);
    if (count == 1 && Backlog::hold_copy(to, from, bytes, stream_)) return;
    const cudaMemoryType target = type_of(to);
    const cudaMemoryType source = type_of(from);
    if (count == 1 || (to_stride == bytes && from_stride == bytes)) {
      const bool up = source == cudaMemoryTypeUnregistered && target == cudaMemoryTypeDevice;
      const bool down = source == cudaMemoryTypeDevice && target == cudaMemoryTypeUnregistered;
      if (down && copy_staged(to, from, bytes * count, cudaMemcpyDeviceToHost, stream_)) return;
      if (up) return upload_bytes(to, from, bytes * count, stream_);
      check(cudaMemcpyAsync(to, from, bytes * count, cudaMemcpyDefault, stream_));
    } else {
      check(cudaMemcpy2DAsync(to, to_stride, from, from_stride, bytes, count, cudaMemcpyDefault,
                              stream_));
    }
    const bool from_host = source == cudaMemoryTypeHost || source == cudaMemoryTypeUnregistered;
    if (from_host || target != cudaMemoryTypeDevice) synchronize();
  }

  void clear(void* block, std::size_t bytes) override {
    const DeviceScope scope(device_);
    if (bytes > 0) check(cudaMemsetAsync(block, 0, bytes, stream_));
  }

  void synchronize() override {
    const DeviceScope scope(device_);
    check(cudaStreamSynchronize(stream_));
  }

 private:
  void* acquire(std::size_t bytes) override {
    const DeviceScope scope(device_);
    if (context().allocator()) return context().allocator()->allocate(bytes, stream_);
    void* block = nullptr;
    const cudaError_t error = cudaMallocFromPoolAsync(&block, bytes, pool_of(device_), stream_);
    if (error != cudaErrorMemoryAllocation) {
      check(error);
      return block;
    }
    cudaGetLastError();
    return nullptr;
  }

  void release(void* block, std::size_t bytes) noexcept override {
    try {
      const DeviceScope scope(device_);
      if (context().allocator()) return context().allocator()->deallocate(block, bytes, stream_);
      check(cudaFreeAsync(block, stream_));
    } catch (const std::exception&) {  // the device is lost, or the process is ending
    }
  }

  int device_;
  Stream stream_;
};

}  // namespace

PoolHold::PoolHold(const Context& context) : device_(checked_device(context)) {
  const DeviceScope scope(device_);
  pool_of(device_, 1);
}

PoolHold::~PoolHold() {
  try {
    const DeviceScope scope(device_);
    pool_of(device_, -1);
  } catch (const std::exception&) {  // the device is lost
  }
}

void initialize(const Context& context) {
  const DeviceScope scope(checked_device(context));
  running_architecture();
  pool_of(context.gpu_index());
  prepare_staging();
  prepare_uploads();
  const LaneLease lease(context.gpu_index());
  const LibraryUse use = library_use(context.gpu_index(), true);
  if (use.rows != LibraryUse::never && use.load()) lease->load_library();
}

std::size_t free_bytes(const Context& context) {
  const DeviceScope scope(checked_device(context));
  running_architecture();  // the driver has the last word on whether there is code for the card
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  cudaMemPool_t pool = pool_of(context.gpu_index());
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  return free + (reserved - used);
}

std::shared_ptr<Executor> make_executor(const Context& context, std::size_t limit) {
  return std::make_shared<DeviceExecutor>(context, limit);
}

}  // namespace frond::detail::gpu
