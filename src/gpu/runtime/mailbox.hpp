// How a few findings of kernels reach the host. One tiny kernel moves them to pinned memory and
// clears them for the next time, which takes half as long as a memset before and a copy after.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>

#include "numeric/executor.hpp"

namespace frond::detail::gpu {

// Its calls need the executor's device to be current, and act on the executor's stream.
class Mailbox {
 public:
  static constexpr std::size_t capacity = 1024;

  // The findings start as `blank`, followed by zeros.
  explicit Mailbox(const std::shared_ptr<Executor>& device, std::span<const std::byte> blank = {});

  // Where kernels leave their findings.
  template <class X>
  [[nodiscard]] X* findings() const {
    return reinterpret_cast<X*>(words_.data());
  }
  // Enqueues the move of so many bytes.
  void post(std::size_t bytes) const;
  // The device's copy of what was last posted.
  template <class X>
  [[nodiscard]] const X* posted() const {
    return reinterpret_cast<const X*>(words_.data() + 2 * capacity);
  }
  // Waits for what was posted.
  template <class X>
  void collect(std::span<X> found) const {
    device_.synchronize();
    read(found);
  }
  // The same, if the stream has been waited for since the post.
  template <class X>
  void read(std::span<X> found) const {
    std::memcpy(static_cast<void*>(found.data()), slot_.get(), found.size_bytes());
  }

 private:
  struct GiveBack {
    void operator()(std::byte* slot) const;
  };

  Executor& device_;
  Buffer<std::byte> words_;  // the findings, their blank, and what was last posted
  std::unique_ptr<std::byte, GiveBack> slot_;
};

}  // namespace frond::detail::gpu
