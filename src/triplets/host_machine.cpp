// The host's scan and radix sort, and the work on indices over them.
#include "triplets/host_machine.hpp"

#include <numeric>

#include "triplets/indexer.hpp"

namespace frond::detail::triplets {

void HostMachine::scan(Index* counts, Index count) const {
  const Array<Index> sums = prefix_sums<Index>(count, [&](Index i) { return counts[i]; });
  executor->copy(counts, sums.data(), count);
}

// A radix sort, least significant digit first. Each thread counts and moves its own stretch of
// keys.
void HostMachine::sort(Buffer<Key>& keys, Buffer<Index>& items, int bits) const {
  constexpr int widest_digit = 11;  // so that a pass's write positions fit in the L2 cache
  const Index count = length(keys);
  if (count == 0) return;
  const int digit_bits = divide_up(bits, divide_up(bits, widest_digit));
  const Index digits = 1 << digit_bits;
  const Index grain = std::max<Offset>(item_grain, divide_up<Offset>(count, thread_count()));
  const Index stretches = divide_up<Offset>(count, grain);
  Buffer<Key> other_keys = array<Key>(count);
  Buffer<Index> other_items = array<Index>(count);

  for (int shift = 0; shift < bits; shift += digit_bits) {
    const Key* from = keys.data();
    const auto digit = [=](Index k) { return from[k] >> shift & (digits - 1); };
    Array<Index> places(stretches * digits, 0);
    parallel_for(count, grain, [&](Index begin, Index end) {
      Index* sizes = &places[begin / grain * digits];
      for (Index k = begin; k < end; ++k) ++sizes[digit(k)];
    });
    for (Index d = 0, next = 0; d < digits; ++d) {
      for (Index s = 0; s < stretches; ++s) next += std::exchange(places[s * digits + d], next);
    }
    parallel_for(count, grain, [&](Index begin, Index end) {
      Index* next = &places[begin / grain * digits];
      for (Index k = begin; k < end; ++k) {
        const Index place = next[digit(k)]++;
        other_keys.data()[place] = from[k];
        other_items.data()[place] = items.data()[k];
      }
    });
    std::swap(keys, other_keys);
    std::swap(items, other_items);
  }
}

std::unique_ptr<Indexer> make_host_indexer(std::shared_ptr<Executor> host) {
  return std::make_unique<IndexerOn<HostMachine>>(HostMachine{{std::move(host)}});
}

}  // namespace frond::detail::triplets
