// Sums over subtrees and over ancestors by pointer jumping (Wyllie, 1979), which takes a step for
// each doubling of the forest's height.
#include "gpu/symbolic/tree/tree.cuh"

namespace frond::detail::gpu {
namespace {

enum class Along { descendants, ancestors };

// Adds to each node's value those of all the nodes along its way. After step s, a node has those
// within 2^s edges, and points 2^s edges up.
Buffer<Index> accumulated(const DeviceMachine& machine, const Buffer<Index>& parent,
                          Buffer<Index> values, Along along) {
  const Index n = length(parent);
  Buffer<Index> jumps;
  for (bool open = true; open;) {
    const Index* jump = jumps.size() > 0 ? jumps.data() : parent.data();
    const Index* value = values.data();
    Buffer<Index> sums = table<Index>(machine, n, [=] FROND_STEP(Index v) {
      return value[v] + (along == Along::ancestors && jump[v] != none ? value[jump[v]] : 0);
    });
    Buffer<Index> further = machine.array<Index>(n);
    open =
        holds_for_any(machine, n, [=, sum = sums.data(), to = further.data()] FROND_STEP(Index v) {
          if (along == Along::descendants && jump[v] != none) atomicAdd(sum + jump[v], value[v]);
          to[v] = jump[v] == none ? none : jump[jump[v]];
          return to[v] != none;
        });
    values = std::move(sums);
    jumps = std::move(further);
  }
  return values;
}

}  // namespace

PostOrder post_order(const DeviceMachine& machine, const Buffer<Index>& parents,
                     Heaviest heaviest) {
  const Index n = length(parents);
  const Index* parent = parents.data();
  const Buffer<Index> sizes =
      accumulated(machine, parents, filled_with<Index>(machine, n, 1), Along::descendants);
  const Index* size = sizes.data();

  const PairKeys pair{bits_for(n)};
  Buffer<Key> keys = table<Key>(machine, n, [=] FROND_STEP(Index v) {
    return pair(parent[v] + 1, heaviest == Heaviest::last ? size[v] : n - size[v]);
  });
  Buffer<Index> siblings = identity(machine, n);
  machine.sort(keys, siblings, 2 * pair.low_bits);
  const Index* sibling = siblings.data();
  // These sums may wrap around, but their differences within a family stay right.
  const Buffer<Index> sums =
      offsets_of(machine, n, [=] FROND_STEP(Index k) { return size[sibling[k]]; });
  Buffer<Index> elder_sizes = machine.array<Index>(n);
  machine.each(
      n, [=, key = keys.data(), sum = sums.data(), to = elder_sizes.data()] FROND_STEP(Index k) {
        const Index eldest = rank_of(key, k, pair(pair.high(key[k]), 0));
        to[sibling[k]] = Index(unsigned(sum[k]) - unsigned(sum[eldest]));
      });
  const Buffer<Index> starts =
      accumulated(machine, parents, std::move(elder_sizes), Along::ancestors);

  PostOrder result{{}, machine.array<Index>(n), machine.array<Index>(n)};
  result.number = table<Index>(machine, n,
                               [=, start = starts.data(), first = result.first_descendant.data(),
                                above = result.parent.data()] FROND_STEP(Index v) {
                                 const Index number = start[v] + size[v] - 1;
                                 const Index p = parent[v];
                                 first[number] = start[v];
                                 above[number] = p == none ? none : start[p] + size[p] - 1;
                                 return number;
                               });
  return result;
}

}  // namespace frond::detail::gpu
