// The weighted graph that nested dissection works on, and the parallel passes that build one.
#pragma once

#include <atomic>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/scan.hpp"
#include "symbolic/ordering/pooled_array.hpp"

namespace frond::detail {

// Vertices in one chunk of a parallel pass: some 20 microseconds of work, ten times its overhead.
inline constexpr Index vertex_grain = 4096;

// The same for a pass that walks the list of each vertex.
template <class AnyGraph>
Index list_grain(const AnyGraph& graph) {
  const Offset mean_degree = std::ssize(graph.targets) / std::max(graph.n(), 1);
  return static_cast<Index>(4 * vertex_grain / std::clamp<Offset>(mean_degree, 4, 1024));
}

// Passes that are serial by nature run in blocks of consecutive vertices: enough blocks to occupy
// the threads, and few enough that most edges lie within one.
inline constexpr Index most_blocks = 64;
constexpr Index block_size(Index n) {
  return std::max(vertex_grain / 2, n / most_blocks + 1);
}

// How far ahead in a list of vertices a pass asks for their memory.
inline constexpr Index lookahead = 8;

// Unlike in Graph, gaps may lie between the lists, so that threads can fill them in a single pass.
struct Subgraph {
  struct List {
    Index begin;
    Index end;
  };
  PooledArray<List> lists;
  PooledArray<Index> targets;
  PooledArray<Index> weights;
  Index total_weight = 0;

  [[nodiscard]] Index n() const { return static_cast<Index>(lists.size()); }
  // Whether a job on it lasts long enough for another thread to take up the next.
  [[nodiscard]] bool is_large() const { return targets.size() > 4 * vertex_grain; }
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
  for_each_index(n, vertex_grain, body);
}

// Calls `body(k)` for each k in [0, count), on this thread alone unless the work is `large`.
inline void each_of(Offset count, bool large, Callback<Offset> body) {
  if (large) return parallel_each(count, body);
  for (Offset k = 0; k < count; ++k) body(k);
}

inline PooledArray<Index> filled_buffer(Index n, Index value) {
  PooledArray<Index> array(n);
  for_each_index(n, [data = array.data(), value](Index i) { data[i] = value; });
  return array;
}

// The sum of `size(i)` over all i before each chunk of `grain`, and last over all of [0, n).
template <class Size>
std::vector<Index> chunk_offsets(Index n, const Size& size, Index grain = vertex_grain) {
  std::vector<Index> offsets(divide_up<Offset>(n, grain) + 1, 0);
  parallel_for(n, grain, [&](Index begin, Index end) {
    Index sum = 0;
    for (Index i = begin; i < end; ++i) sum += size(i);
    offsets[begin / grain + 1] = sum;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

// The i in [0, n) that pass the test, ascending.
template <class Test>
PooledArray<Index> select(Index n, const Test& test) {
  const std::vector<Index> offsets = chunk_offsets(n, [&](Index i) { return test(i) ? 1 : 0; });
  PooledArray<Index> chosen(offsets.back());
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
PooledArray<T> gather(const PooledArray<T>& values, const PooledArray<Index>& places) {
  PooledArray<T> result(places.size());
  for_each_index(static_cast<Index>(places.size()),
                 [&](Index k) { result[k] = values[places[k]]; });
  return result;
}

// Where each of [0, n) is in `kept`, or `none`.
PooledArray<Index> places_in(const PooledArray<Index>& kept, Index n);

// For each of `count` groups, the sum of `weights[v]` over the v with `group[v]` equal to it.
PooledArray<Index> sum_by_group(const PooledArray<Index>& weights, const PooledArray<Index>& group,
                                Index count);

// The graph among the vertices `kept`, numbered by their `place` there, with weights taken from
// `weights`, which like `place` is indexed by the vertices of `graph`.
template <class AnyGraph>
Subgraph induce(const AnyGraph& graph, const PooledArray<Index>& weights,
                const PooledArray<Index>& kept, const PooledArray<Index>& place) {
  const auto n = static_cast<Index>(kept.size());
  const Index grain = list_grain(graph);
  Subgraph part{PooledArray<Subgraph::List>(n), {}, PooledArray<Index>(n)};
  // Until they are copied, the lists are those of `graph`.
  const auto locate = [&](Index k) {
    const auto list = graph.neighbours(kept[k]);
    const auto begin = static_cast<Index>(list.data() - graph.targets.data());
    part.lists[k] = {begin, begin + static_cast<Index>(list.size())};
    part.weights[k] = weights[kept[k]];
    return static_cast<Index>(list.size());
  };
  const std::vector<Index> room = chunk_offsets(n, locate, grain);
  part.targets.resize(room.back());
  std::atomic<Index> total_weight = 0;
  parallel_for(n, grain, [&](Index begin, Index end) {
    const Index* sources = graph.targets.data();
    Index* targets = part.targets.data();
    Index next = room[begin / grain];
    for (Index k = begin; k < end; ++k) {
      __builtin_prefetch(sources + part.lists[std::min(k + lookahead, end - 1)].begin);
      const Subgraph::List list = part.lists[k];
      const Index first = next;
      for (Index e = list.begin; e < list.end; ++e) {
        const Index target = place[sources[e]];
        if (target != none) targets[next++] = target;
      }
      part.lists[k] = {first, next};
    }
    total_weight += std::reduce(part.weights.begin() + begin, part.weights.begin() + end);
  });
  part.total_weight = total_weight;
  return part;
}

}  // namespace frond::detail
