// The steps that work on patterns is made of. It has a thread for each entry, or sorts all entries
// at once, so that a long row holds up nothing. Sums that threads share are of integers, so that
// their order does not matter.
#pragma once

#include "gpu/symbolic/device_rows.hpp"
#include "gpu/triplets/machine.cuh"

namespace frond::detail::gpu {

using triplets::identity;
using triplets::Key;
using triplets::length;
using triplets::offsets_of;
using triplets::rank_of;
using triplets::table;

using Sum = unsigned long long;  // what CUDA's atomics take; it wraps around like a signed one

FROND_INLINE Index row_of(const Index* offsets, Index n, Index entry) {
  return rank_of(offsets + 1, n, entry + 1);
}

// The entry (i, j), or `none`.
FROND_INLINE Index find_in(const Index* offsets, const Index* columns, Index i, Index j) {
  const Index entry = offsets[i] + rank_of(columns + offsets[i], offsets[i + 1] - offsets[i], j);
  return entry < offsets[i + 1] && columns[entry] == j ? entry : none;
}

// Most calls on a busy place would change nothing, and need only read it.
template <class X>
FROND_INLINE void lower_to(X* place, std::type_identity_t<X> x) {
  if (x < *static_cast<volatile X*>(place)) atomicMin(place, x);
}

// The bits that hold any index up to `most`.
inline int bits_for(Offset most) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most)));
}

// Two indices as one key, which sorts by the first and then by the second.
struct PairKeys {
  int low_bits;

  [[nodiscard]] constexpr Key operator()(Index high, Index low) const {
    return Key(high) << low_bits | Key(low);
  }
  [[nodiscard]] constexpr Index high(Key key) const { return Index(key >> low_bits); }
  [[nodiscard]] constexpr Index low(Key key) const {
    return Index(key & ((Key{1} << low_bits) - 1));
  }
};

template <class X>
Buffer<X> filled_with(const DeviceMachine& machine, Index count, X value) {
  return table<X>(machine, count, [value] FROND_STEP(Index) { return value; });
}

template <class X>
Buffer<X> uploaded(const DeviceMachine& machine, const Array<X>& array) {
  return {machine.executor, std::span<const X>(array)};
}

// `values[places[k]]` for each k.
template <class X>
Buffer<X> gathered(const DeviceMachine& machine, const X* values, const Buffer<Index>& places) {
  return table<X>(machine, length(places),
                  [values, at = places.data()] FROND_STEP(Index k) { return values[at[k]]; });
}

// Where the run of each value from 0 to `count` would begin among the ascending `values`.
Buffer<Index> starts_of(const DeviceMachine& machine, const Buffer<Index>& values, Index count);

// Where each index below `count` is in `list`, or `none`.
Buffer<Index> places_in(const DeviceMachine& machine, const Buffer<Index>& list, Index count);

inline Buffer<Index> inverse_of(const DeviceMachine& machine, const Buffer<Index>& order) {
  return places_in(machine, order, length(order));
}

// The row of each entry.
Buffer<Index> rows_of_entries(const DeviceMachine& machine, const Index* offsets, Index n,
                              Index count);

// The indices of `keys`, sorted stably by those keys of so many bits.
template <class K>
Buffer<Index> sorted_by(const DeviceMachine& machine, Buffer<K> keys, int bits) {
  Buffer<Index> items = identity(machine, length(keys));
  machine.sort(keys, items, bits);
  return items;
}

// Whether `holds(i)` for any i below `count`.
template <class Holds>
bool holds_for_any(const DeviceMachine& machine, Index count, Holds holds) {
  const Buffer<int> found = machine.zeros<int>(1);
  machine.each(count, [holds, to = found.data()] FROND_STEP(Index i) {
    if (holds(i)) *to = 1;
  });
  return machine.read(found, 0) != 0;
}

template <class Term>
__global__ void total_kernel(Index count, Term term, Sum* total) {
  Offset sum = 0;
  for (Offset i = grid_thread_id(); i < count; i += Offset{gridDim.x} * blockDim.x)
    sum += term(Index(i));
  sum = sum_lanes(sum);
  if (lane_id() == 0 && sum > 0) atomicAdd(total, static_cast<Sum>(sum));
}

// The sum of the counts `term(i)` for i below `count`.
template <class Term>
Offset total_of(const DeviceMachine& machine, Index count, Term term) {
  constexpr Index terms_for_a_thread = 16;
  const Buffer<Sum> total = machine.zeros<Sum>(1);
  machine.run(total_kernel<Term>,
              cover(divide_up<Offset>(count, terms_for_a_thread), DeviceMachine::threads), count,
              term, total.data());
  return static_cast<Offset>(machine.read(total, 0));
}

// Sum `Width * g + k` adds `term(i, k)` over the items i of group g. Groups come in runs, so a
// thread adds up a stretch of items before it touches a shared sum.
template <int Width, class Term>
Buffer<Sum> sums_by_group(const DeviceMachine& machine, const Buffer<Index>& group_of, Index groups,
                          Term term) {
  const Index count = length(group_of);
  const Index stretch = count < 1 << 16 ? 4 : 16;  // few items need all threads that they can get
  Buffer<Sum> sums = machine.zeros<Sum>(Offset{groups} * Width);
  const auto threads = static_cast<Index>(divide_up<Offset>(count, stretch) * Width);
  machine.each(threads, [=, group = group_of.data(), to = sums.data()] FROND_STEP(Index t) {
    const Index first = t / Width * stretch;
    const Index end = first + min(stretch, count - first);
    Sum sum = 0;
    for (Index i = first; i < end; ++i) {
      sum += static_cast<Sum>(term(i, t % Width));
      if (i + 1 < end && group[i + 1] == group[i]) continue;
      if (sum != 0) atomicAdd(to + Offset{group[i]} * Width + t % Width, sum);
      sum = 0;
    }
  });
  return sums;
}

// Disjoint sets that threads join at once (Jaiganesh and Burtscher, HPDC 2018). The root of a set
// is its greatest member, whatever their timing.
struct Sets {
  Index* link;  // at first the identity

  // All paths end at one link, which only an SM's own cache can serve so often. What that holds may
  // be out of date while sets are joined, but is still a member of the set.
  [[nodiscard]] FROND_INLINE Index root(Index v) const {
    for (Index above = link[v];; above = link[v]) {
      const Index next = above == v ? v : link[above];
      if (next == above) return above;
      link[v] = next;
      v = next;
    }
  }

  // Returns the root that has ceased to be one, or `none` if the two were in one set.
  FROND_INLINE Index join(Index a, Index b) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      if (a > b) exchange(a, b);
      const Index above = atomicCAS(link + a, a, b);
      if (above == a) return a;
      a = above;
    }
    return none;
  }
};

// Index `order[k]` becomes k, which is its `position`. Both are empty for the identity.
struct Renumbering {
  Buffer<Index> order;
  Buffer<Index> position;
};

// The transpose of a pattern whose rows and columns are renumbered. Its rows come out sorted, even
// if the given ones are not.
DeviceRows transposed(const DeviceMachine& machine, RowsView rows, const Renumbering& numbers = {});

}  // namespace frond::detail::gpu
