// Arrays for a dissection, which makes and drops many times the memory that it ever holds.
//
// Fresh pages are slow to get and to give back, and threads queue for them in the kernel. So large
// buffers are cut from slabs, which belong to one call and go back to the system at its end.
#pragma once

#include "core/array.hpp"
#include "core/tasks.hpp"

namespace frond::detail {

// Runs `body` with slabs of its own, from which the current team's buffers come. None of them may
// outlive it, and none made before may be dropped in it. Inside another such call it shares that
// one's slabs; outside any, buffers come from the heap.
void with_array_pool(Callback<> body);

// Throws std::bad_alloc.
void* allocate_pooled(std::size_t bytes);
void free_pooled(void* block, std::size_t bytes) noexcept;

template <class T>
struct PoolAllocator : ArrayAllocator<T> {
  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_pooled(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_pooled(block, count * sizeof(T)); }
};

// As in an Array, the elements start unset.
template <class T>
using PooledArray = std::vector<T, PoolAllocator<T>>;

}  // namespace frond::detail
