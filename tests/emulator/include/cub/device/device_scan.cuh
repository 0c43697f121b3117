// CUB's scan, by the standard library.
#pragma once

#include <numeric>

namespace cub {

struct DeviceScan {
  template <class X>
  static cudaError_t ExclusiveSum(void* scratch, std::size_t& bytes, X* items, int count,
                                  cudaStream_t stream) {
    bytes = 1;
    if (scratch == nullptr) return cudaSuccess;
    return emulator::enqueue(stream, [=] {
      std::exclusive_scan(items, items + count, items, std::make_unsigned_t<X>{});
    });
  }
};

}  // namespace cub
