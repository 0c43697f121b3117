#include "gpu/runtime/mailbox.hpp"

#include <mutex>
#include <utility>

#include "gpu/runtime/backlog.cuh"

namespace frond::detail::gpu {
namespace {

using Word = unsigned long long;
constexpr int capacity_words = Mailbox::capacity / sizeof(Word);

// Pinning a page takes a millisecond, and freeing one waits for the whole device. So the pages are
// kept, with a list of their free slots.
union Slot {
  Slot* next;
  std::byte bytes[Mailbox::capacity];
};
constexpr int page_slots = 64;
std::mutex mutex;
Slot* free_slots = nullptr;

std::byte* take_slot() {
  const std::lock_guard guard(mutex);
  if (free_slots == nullptr) {
    void* page = nullptr;
    check(cudaHostAlloc(&page, page_slots * sizeof(Slot),
                        cudaHostAllocPortable | cudaHostAllocMapped));
    for (int k = 0; k < page_slots; ++k) {
      free_slots = new (static_cast<Slot*>(page) + k) Slot{free_slots};
    }
  }
  return std::exchange(free_slots, free_slots->next)->bytes;
}

__global__ void post_kernel(Word* findings, Word* slot) {
  const int k = thread_id();
  const Word blank = findings[capacity_words + k];
  slot[k] = findings[2 * capacity_words + k] = findings[k];
  findings[k] = blank;
}

}  // namespace

Mailbox::Mailbox(const std::shared_ptr<Executor>& device, std::span<const std::byte> blank)
    : device_(*device), words_(device, 3 * capacity), slot_(take_slot()) {
  device->clear(words_.data(), words_.size());
  for (const std::size_t start : {std::size_t{0}, capacity}) {
    upload(words_.data() + start, blank.data(), blank.size(), device->context().stream());
  }
}

void Mailbox::post(std::size_t bytes) const {
  launch_or_hold(post_kernel, {dim3(1), static_cast<int>(divide_up(bytes, sizeof(Word)))},
                 device_.context().stream(), findings<Word>(),
                 reinterpret_cast<Word*>(slot_.get()));
}

void Mailbox::GiveBack::operator()(std::byte* slot) const {
  const std::lock_guard guard(mutex);
  free_slots = new (slot) Slot{free_slots};
}

}  // namespace frond::detail::gpu
