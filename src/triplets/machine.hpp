// The parallel steps over which the work on indices is written once. A machine has the members of
// `MachineMemory`, and these:
//
//   each(count, body)        calls `body(i)` for each i below `count`
//   select(count, wanted)    returns the i below `count` that are `wanted(i)`, ascending
//   scan(counts, count)      replaces each count by the sum of those before it
//   sort(keys, items, bits)  sorts both buffers by keys of so many bits, stably
//
// Bodies are lambdas marked FROND_STEP that capture by value.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "triplets/backend.hpp"

#ifdef __CUDACC__
#define FROND_STEP __device__
#else
#define FROND_STEP
#endif

namespace frond::detail::triplets {

struct MachineMemory {
  std::shared_ptr<Executor> executor;

  template <class X>
  [[nodiscard]] Buffer<X> array(Offset size) const {
    return {executor, static_cast<std::size_t>(size)};
  }
  template <class X>
  [[nodiscard]] Buffer<X> zeros(Offset size) const {
    Buffer<X> buffer = array<X>(size);
    executor->clear(buffer.data(), size * sizeof(X));
    return buffer;
  }
  template <class X>
  [[nodiscard]] X read(const Buffer<X>& buffer, Offset k) const {
    X x{};
    executor->copy(&x, buffer.data() + k, 1);
    return x;
  }
};

template <class X>
Index length(const Buffer<X>& buffer) {
  return static_cast<Index>(buffer.size());
}

// How many of the ascending `values` are below `bound`. In device code, nvcc 13.0 accepts
// std::lower_bound but drops its search.
template <class X>
constexpr Index rank_of(const X* values, Index count, std::type_identity_t<X> bound) {
  Index rank = 0;
  while (count > 0) {
    const Index half = count / 2;
    const bool below = values[rank + half] < bound;
    rank += below ? count - half : 0;
    count = half;
  }
  return rank;
}

// The array of `value(i)` for i below `count`.
template <class X, class Machine, class Value>
Buffer<X> table(const Machine& machine, Index count, Value value) {
  Buffer<X> buffer = machine.template array<X>(count);
  machine.each(count, [value, to = buffer.data()] FROND_STEP(Index i) { to[i] = value(i); });
  return buffer;
}

template <class Machine>
Buffer<Index> identity(const Machine& machine, Index count) {
  return table<Index>(machine, count, [] FROND_STEP(Index i) { return i; });
}

// `count + 1` sums, of which the i-th adds `size(j)` over j < i.
template <class Machine, class Size>
Buffer<Index> offsets_of(const Machine& machine, Index count, Size size) {
  Buffer<Index> offsets = table<Index>(
      machine, count + 1, [count, size] FROND_STEP(Index i) { return i < count ? size(i) : 0; });
  machine.scan(offsets.data(), count + 1);
  return offsets;
}

// Sorts the items 0, 1, ... by their keys, and groups those with equal keys. Two keys join no
// group: `skipped`, and `skipped + 1`, which marks a bad index. No key may be greater.
template <class Machine>
Groups group(const Machine& machine, Buffer<Key> keys, Key skipped) {
  const Index count = length(keys);
  Groups groups;
  groups.map.sources = identity(machine, count);
  machine.sort(keys, groups.map.sources, std::bit_width(skipped + 1));

  const Key* sorted = keys.data();
  const Buffer<Index> ends = table<Index>(
      machine, 2, [=] FROND_STEP(Index i) { return rank_of(sorted, count, skipped + i); });
  const Index kept = machine.read(ends, 0);
  if (const Index allowed = machine.read(ends, 1); allowed < count) {
    groups.first_refused = machine.read(groups.map.sources, allowed);
  }
  groups.map.offsets = machine.select(kept + 1, [=] FROND_STEP(Index i) {
    return i == 0 || i == kept || sorted[i] != sorted[i - 1];
  });
  const Index* heads = groups.map.offsets.data();
  groups.keys = table<Key>(machine, groups.map.entry_count(),
                           [=] FROND_STEP(Index k) { return sorted[heads[k]]; });
  return groups;
}

}  // namespace frond::detail::triplets
