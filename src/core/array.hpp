// Host memory for large flat arrays: aligned, on huge pages where the system offers them, and not
// cleared, since touching fresh pages costs as much as the work done on them.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace frond::detail {

// Aligned to 64 bytes. Throws std::bad_alloc.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block, std::size_t bytes) noexcept;

template <class T>
struct ArrayAllocator {
  using value_type = T;
  ArrayAllocator() = default;
  template <class U>
  ArrayAllocator(const ArrayAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_aligned(block, count * sizeof(T)); }
  template <class U>
  void construct(U* /*place*/) {
    static_assert(std::is_trivially_copyable_v<U>);
  }
  bool operator==(const ArrayAllocator&) const = default;
};

// `Array<T>(n)` and `resize(n)` leave the elements unset; `Array<T>(n, value)` sets them.
template <class T>
using Array = std::vector<T, ArrayAllocator<T>>;

}  // namespace frond::detail
