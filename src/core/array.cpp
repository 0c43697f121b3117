#include "core/array.hpp"

#include <sys/mman.h>

#include <new>

namespace frond::detail {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

std::size_t alignment_for(std::size_t bytes) {
  return bytes >= huge_page ? huge_page : cache_line;
}

}  // namespace

void* allocate_aligned(std::size_t bytes) {
  void* block = ::operator new(bytes, std::align_val_t(alignment_for(bytes)));
  if (bytes >= huge_page) madvise(block, bytes, MADV_HUGEPAGE);  // advice: failure is harmless
  return block;
}

void free_aligned(void* block, std::size_t bytes) noexcept {
  ::operator delete(block, std::align_val_t(alignment_for(bytes)));
}

}  // namespace frond::detail
