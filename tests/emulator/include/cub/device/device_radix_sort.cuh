// CUB's radix sort, by the standard library.
#pragma once

#include <numeric>
#include <vector>

namespace cub {

template <class X>
struct DoubleBuffer {
  DoubleBuffer(X* first, X* second) : current(first), other(second) {}
  X* Current() const { return current; }

  X* current;
  X* other;
};

struct DeviceRadixSort {
  template <class Key, class Item>
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Item>& items, int count, int low_bit, int high_bit,
                               cudaStream_t stream) {
    bytes = 1;
    if (scratch == nullptr) return cudaSuccess;
    std::swap(keys.current, keys.other);
    std::swap(items.current, items.other);
    return emulator::enqueue(stream, [=] {
      const int above = std::min<int>(8 * sizeof(Key) - high_bit, 8 * sizeof(Key) - 1);
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      using Bits = std::make_unsigned_t<Key>;
      std::ranges::stable_sort(
          order, {}, [&](int k) { return Bits(Bits(keys.other[k]) << above) >> above >> low_bit; });
      for (int k = 0; k < count; ++k) {
        keys.current[k] = keys.other[order[k]];
        items.current[k] = items.other[order[k]];
      }
    });
  }

  // Frond's keys have no bits outside the range.
  template <class Key>
  static cudaError_t SortKeys(void* scratch, std::size_t& bytes, DoubleBuffer<Key>& keys, int count,
                              int /*low_bit*/, int high_bit, cudaStream_t stream) {
    bytes = 1;
    if (scratch == nullptr) return cudaSuccess;
    std::swap(keys.current, keys.other);
    return emulator::enqueue(stream, [=] {
      std::ranges::copy_n(keys.other, count, keys.current);
      std::sort(keys.current, keys.current + count);
      if (keys.current[count - 1] >> high_bit != 0) emulator::fault("a key has too many bits");
    });
  }
};

}  // namespace cub
