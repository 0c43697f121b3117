// Parallel prefix sums, and the lists that are built with them.
#pragma once

#include <atomic>
#include <numeric>

#include "core/array.hpp"
#include "core/tasks.hpp"
#include "core/types.hpp"

namespace frond::detail {

// Items in one chunk of a loop that spends nanoseconds on each, and of one that walks a sparse row
// for each: tens of microseconds of work, against about one to hand a chunk out.
inline constexpr Index item_grain = 16384;
inline constexpr Index row_grain = 1024;

// Calls `body(i)` for each i in [0, count).
template <class Body>
void for_each_index(Index count, Index grain, const Body& body) {
  parallel_for(count, grain, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// The array of `value(i)` for i in [0, count).
template <class T, class Value>
Array<T> tabulate(Index count, const Value& value, Index grain = item_grain) {
  Array<T> table(count);
  for_each_index(count, grain, [&](Index i) { table[i] = value(i); });
  return table;
}

template <class T>
Array<T> filled(Index count, T value) {
  return tabulate<T>(count, [&](Index) { return value; });
}

// The sum of `term(i)`, added in an order that does not depend on the number of threads.
template <class T, class Term>
T sum_over(Index count, const Term& term, Index grain = item_grain) {
  Array<T> parts(divide_up<Offset>(count, grain));
  parallel_for(count, grain, [&](Index begin, Index end) {
    T sum{};
    for (Index i = begin; i < end; ++i) sum += term(i);
    parts[begin / grain] = sum;
  });
  return std::accumulate(parts.begin(), parts.end(), T{});
}

// Whether `test(i)` is true for each i in [0, count). It stops soon after one that is false.
template <class Test>
bool holds_for_all(Index count, Index grain, const Test& test) {
  std::atomic<bool> holds = true;
  parallel_for(count, grain, [&](Index begin, Index end) {
    if (!holds.load(std::memory_order_relaxed)) return;
    for (Index i = begin; i < end; ++i) {
      if (!test(i)) return holds.store(false, std::memory_order_relaxed);
    }
  });
  return holds;
}

// `count + 1` sums, of which the i-th adds `term(j)` over j < i.
template <class T, class Term>
Array<T> prefix_sums(Index count, const Term& term, Index grain = item_grain) {
  Array<T> sums(std::size_t(count) + 1);
  Array<T> before(divide_up<Offset>(count, grain) + 1);
  sums[0] = before[0] = 0;
  parallel_for(count, grain, [&](Index begin, Index end) {
    T sum = 0;
    for (Index i = begin; i < end; ++i) sums[i + 1] = sum += term(i);
    before[begin / grain + 1] = sum;
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  parallel_for(count, grain, [&](Index begin, Index end) {
    const T shift = before[begin / grain];
    for (Index i = begin; i < end; ++i) sums[i + 1] += shift;
  });
  return sums;
}

// Some of the indices below a count.
struct Selection {
  Array<Index> chosen;  // ascending
  Array<Index> rank;    // how many are chosen below each index, and below the count
};

template <class Predicate>
Selection select_indices(Index count, const Predicate& wanted) {
  Selection selection;
  selection.rank = prefix_sums<Index>(count, [&](Index i) { return wanted(i) ? 1 : 0; });
  selection.chosen.resize(selection.rank.back());
  for_each_index(count, item_grain, [&](Index i) {
    if (selection.rank[i] != selection.rank[i + 1]) selection.chosen[selection.rank[i]] = i;
  });
  return selection;
}

// `item(i)` for each i below `count` that is wanted, in order. `wanted` is asked twice.
template <class Predicate, class Item>
Array<Index> collect(Index count, const Predicate& wanted, const Item& item) {
  Array<Index> before(divide_up<Offset>(count, item_grain) + 1, 0);
  parallel_for(count, item_grain, [&](Index begin, Index end) {
    Index found = 0;
    for (Index i = begin; i < end; ++i) found += wanted(i) ? 1 : 0;
    before[begin / item_grain + 1] = found;
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  Array<Index> items(before.back());
  parallel_for(count, item_grain, [&](Index begin, Index /*end*/) {
    const Index last = before[begin / item_grain + 1];
    for (Index i = begin, k = before[begin / item_grain]; k < last; ++i) {
      if (wanted(i)) items[k++] = item(i);
    }
  });
  return items;
}

template <class Predicate>
Array<Index> indices_where(Index count, const Predicate& wanted) {
  return collect(count, wanted, [](Index i) { return i; });
}

template <class Predicate>
Array<Index> filter(const Array<Index>& items, const Predicate& wanted) {
  return collect(
      static_cast<Index>(items.size()), [&](Index k) { return wanted(items[k]); },
      [&](Index k) { return items[k]; });
}

template <class Indices>
Array<Index> inverse_permutation(const Indices& order) {
  Array<Index> inverse(order.size());
  for_each_index(static_cast<Index>(order.size()), item_grain,
                 [&](Index k) { inverse[order[k]] = k; });
  return inverse;
}

}  // namespace frond::detail
