// CUDA does not promise that cudaMemcpyAsync has read pageable memory when it returns. So a small
// source is copied to a ring that outlives the transfer, and a large one is waited for.
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/staging.hpp"

namespace frond::detail::gpu {
namespace {

constexpr std::size_t ring_bytes = std::size_t{4} << 20;
// Beside the transfer of more, a wait costs little.
constexpr std::size_t largest_parcel = ring_bytes / 4;
constexpr std::size_t most_parcels = 256;
constexpr std::size_t alignment = 256;

class Outbox {
 public:
  Outbox() {
    void* block = nullptr;
    check(cudaMallocHost(&block, ring_bytes));
    memory_.reset(static_cast<std::byte*>(block));
  }

  // Returns false, with nothing done, if it would have to wait for any other work.
  bool send(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
    const std::unique_lock lease(mutex_, std::try_to_lock);
    if (!lease) return false;
    const std::size_t start =
        end_ % ring_bytes + bytes > ring_bytes ? round_up(end_, ring_bytes) : end_;
    Event event;
    while (!parcels_.empty() && (start + bytes > parcels_.front().start + ring_bytes ||
                                 parcels_.size() == most_parcels)) {
      const cudaError_t state = cudaEventQuery(parcels_.front().moved.get());
      if (state == cudaErrorNotReady) return false;
      check(state);
      event = std::move(parcels_.front().moved);
      parcels_.pop_front();
    }
    if (!event) {
      cudaEvent_t handle = nullptr;
      check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming));
      event.reset(handle);
    }
    std::byte* const place = memory_.get() + start % ring_bytes;
    std::memcpy(place, from, bytes);
    check(cudaMemcpyAsync(to, place, bytes, cudaMemcpyHostToDevice, stream));
    check(cudaEventRecord(event.get(), stream));
    parcels_.push_back({start, std::move(event)});
    end_ = round_up(start + bytes, alignment);
    return true;
  }

 private:
  using Event = Owner<cudaEvent_t, cudaEventDestroy>;
  struct Parcel {
    std::size_t start;  // counted over all turns of the ring
    Event moved;
  };

  std::mutex mutex_;
  Owner<std::byte*, cudaFreeHost> memory_;
  std::deque<Parcel> parcels_;
  std::size_t end_ = 0;
};

// Never destroyed, since CUDA may be gone by the time that statics are.
Outbox& current_outbox() {
  static std::mutex mutex;
  static auto* const outboxes = new std::map<int, Outbox>;
  int device = 0;
  check(cudaGetDevice(&device));
  const std::lock_guard guard(mutex);
  return (*outboxes)[device];
}

}  // namespace

void prepare_uploads() {
  current_outbox();
}

void upload_bytes(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  const bool pageable = type_of(from) == cudaMemoryTypeUnregistered;
  if (pageable && bytes <= largest_parcel && current_outbox().send(to, from, bytes, stream)) return;
  if (pageable && copy_staged(to, from, bytes, cudaMemcpyHostToDevice, stream)) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  if (pageable) check(cudaStreamSynchronize(stream));
}

}  // namespace frond::detail::gpu
