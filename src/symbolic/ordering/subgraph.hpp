// The weighted graph that nested dissection works on, and the parallel passes that build one.
#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/tasks.hpp"

namespace frond::detail {

// Vertices in one chunk of a parallel pass: some 50 microseconds of work, ten times its overhead.
inline constexpr Index vertex_grain = 4096;

// Unlike in Graph, gaps may lie between the lists, so that threads can fill them in a single pass.
struct Subgraph {
  struct List {
    Index begin;
    Index end;
  };
  Array<List> lists;
  Array<Index> targets;
  Array<Index> weights;
  Index total_weight = 0;

  [[nodiscard]] Index n() const { return static_cast<Index>(lists.size()); }
  [[nodiscard]] std::span<const Index> neighbours(Index v) const {
    return {targets.data() + lists[v].begin, targets.data() + lists[v].end};
  }
};

// The finalizer of SplitMix64: the only source of randomness, so there is no state to share.
constexpr std::uint64_t scramble(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Calls `body(i)` for each i in [0, n), in parallel.
template <class Body>
void for_each_index(Index n, const Body& body) {
  parallel_for(n, vertex_grain, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

inline Array<Index> filled(Index n, Index value) {
  Array<Index> array(n);
  for_each_index(n, [data = array.data(), value](Index i) { data[i] = value; });
  return array;
}

// The sum of `size(i)` over all i before each chunk of `vertex_grain`, and last over all of [0, n).
template <class Size>
std::vector<Index> chunk_offsets(Index n, const Size& size) {
  std::vector<Index> offsets(divide_up<Offset>(n, vertex_grain) + 1, 0);
  parallel_for(n, vertex_grain, [&](Index begin, Index end) {
    Index sum = 0;
    for (Index i = begin; i < end; ++i) sum += size(i);
    offsets[begin / vertex_grain + 1] = sum;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

// The i in [0, n) that pass the test, ascending.
template <class Test>
Array<Index> select(Index n, const Test& test) {
  const std::vector<Index> offsets = chunk_offsets(n, [&](Index i) { return test(i) ? 1 : 0; });
  Array<Index> chosen(offsets.back());
  parallel_for(n, vertex_grain, [&](Index i, Index /*end*/) {
    Index* out = chosen.data() + offsets[i / vertex_grain];
    for (const Index* last = chosen.data() + offsets[i / vertex_grain + 1]; out != last; ++i) {
      *out = i;
      out += test(i) ? 1 : 0;
    }
  });
  return chosen;
}

// `values[places[k]]` for each k.
template <class T>
Array<T> gather(const Array<T>& values, const Array<Index>& places) {
  Array<T> result(places.size());
  for_each_index(static_cast<Index>(places.size()),
                 [&](Index k) { result[k] = values[places[k]]; });
  return result;
}

// Where each of [0, n) is in `kept`, or `none`.
Array<Index> places_in(const Array<Index>& kept, Index n);

// For each of `count` groups, the sum of `weights[v]` over the v with `group[v]` equal to it.
Array<Index> sum_by_group(const Array<Index>& weights, const Array<Index>& group, Index count);

// The graph among the vertices `kept`, numbered by their `place` there, with weights taken from
// `weights`, which like `place` is indexed by the vertices of `graph`.
template <class AnyGraph>
Subgraph induce(const AnyGraph& graph, const Array<Index>& weights, const Array<Index>& kept,
                const Array<Index>& place) {
  const auto n = static_cast<Index>(kept.size());
  const std::vector<Index> room = chunk_offsets(
      n, [&](Index k) { return static_cast<Index>(graph.neighbours(kept[k]).size()); });
  Subgraph part{Array<Subgraph::List>(n), Array<Index>(room.back()), Array<Index>(n)};
  std::atomic<Index> total_weight = 0;
  parallel_for(n, vertex_grain, [&](Index begin, Index end) {
    Index* targets = part.targets.data();
    Index next = room[begin / vertex_grain];
    Index weight = 0;
    for (Index k = begin; k < end; ++k) {
      const Index first = next;
      for (const Index u : graph.neighbours(kept[k])) {
        const Index target = place[u];
        targets[next] = target;
        next += target != none ? 1 : 0;
      }
      part.lists[k] = {first, next};
      weight += part.weights[k] = weights[kept[k]];
    }
    total_weight += weight;
  });
  part.total_weight = total_weight;
  return part;
}

}  // namespace frond::detail
