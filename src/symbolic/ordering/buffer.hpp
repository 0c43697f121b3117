// Arrays for a dissection, which makes and drops many times the memory that it ever holds.
//
// Fresh pages are slow to get and to give back, and threads queue for them in the kernel. So large
// buffers are cut from slabs, which go back to the system when their last buffer is dropped.
#pragma once

#include "core/array.hpp"

namespace frond::detail {

// Throws std::bad_alloc.
void* allocate_buffer(std::size_t bytes);
void free_buffer(void* block, std::size_t bytes) noexcept;

template <class T>
struct BufferAllocator : ArrayAllocator<T> {
  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_buffer(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_buffer(block, count * sizeof(T)); }
};

// As in an Array, the elements start unset.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace frond::detail
