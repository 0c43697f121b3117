// The device's scan and radix sort, which are CUB's, and the end of a selection.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/triplets/machine.cuh"

namespace frond::detail::gpu {
namespace {

using triplets::Key;
using triplets::length;

// Makes a call of CUB's twice: for the size of its scratch memory, and for its work.
template <class Call>
void with_scratch(const DeviceMachine& machine, const Call& call) {
  const Context& context = machine.executor->context();
  const DeviceScope scope(context.gpu_index());
  std::size_t bytes = 0;
  check(call(nullptr, bytes, context.stream()));
  const Buffer<char> scratch = machine.array<char>(bytes);
  check(call(scratch.data(), bytes, context.stream()));
}

__global__ void list_votes_kernel(Index count, const unsigned* votes, const Index* offsets,
                                  Index* chosen) {
  const Offset word = grid_thread_id() / warp_size;
  if (word >= count || (votes[word] >> lane_id() & 1) == 0) return;
  chosen[offsets[word] + __popc(votes[word] & ((1U << lane_id()) - 1))] = Index(grid_thread_id());
}

}  // namespace

void DeviceMachine::scan(Index* counts, Index count) const {
  with_scratch(*this, [&](void* scratch, std::size_t& bytes, Stream stream) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, counts, count, stream);
  });
}

template <class K>
void DeviceMachine::sort(Buffer<K>& keys, Buffer<Index>& items, int bits) const {
  const Index count = length(keys);
  if (count == 0) return;
  Buffer<K> other_keys = array<K>(count);
  Buffer<Index> other_items = array<Index>(count);
  cub::DoubleBuffer<K> both_keys(keys.data(), other_keys.data());
  cub::DoubleBuffer<Index> both_items(items.data(), other_items.data());
  with_scratch(*this, [&](void* scratch, std::size_t& bytes, Stream stream) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_items, count, 0, bits,
                                           stream);
  });
  if (both_keys.Current() != keys.data()) std::swap(keys, other_keys);
  if (both_items.Current() != items.data()) std::swap(items, other_items);
}

void DeviceMachine::sort(Buffer<Key>& keys, int bits) const {
  const Index count = length(keys);
  if (count == 0) return;
  Buffer<Key> other = array<Key>(count);
  cub::DoubleBuffer<Key> both(keys.data(), other.data());
  with_scratch(*this, [&](void* scratch, std::size_t& bytes, Stream stream) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, both, count, 0, bits, stream);
  });
  if (both.Current() != keys.data()) std::swap(keys, other);
}

template void DeviceMachine::sort(Buffer<Key>&, Buffer<Index>&, int) const;
template void DeviceMachine::sort(Buffer<Index>&, Buffer<Index>&, int) const;

Buffer<Index> DeviceMachine::list_votes(const Buffer<unsigned>& votes,
                                        const Buffer<Index>& counts) const {
  const Index words = length(votes);
  scan(counts.data(), words + 1);
  Buffer<Index> chosen = array<Index>(read(counts, words));
  run(list_votes_kernel, cover(Offset{words} * warp_size, threads), words, votes.data(),
      counts.data(), chosen.data());
  return chosen;
}

}  // namespace frond::detail::gpu
