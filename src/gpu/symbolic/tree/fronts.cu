// Groups the nodes of an elimination tree into fronts, by the rules of
// symbolic/tree/amalgamation.cpp, and numbers the fronts and their columns. A thread starts at each
// leaf supernode, and the last of a supernode's children to finish goes on with it.
#include "gpu/symbolic/tree/tree.cuh"
#include "symbolic/tree/amalgamation.hpp"
#include "symbolic/tree/chains.hpp"

namespace frond::detail::gpu {
namespace {

// Of a supernode's children, so many of the last may merge into it. Those are the heaviest.
constexpr int most_candidates = 64;
// One thread bundles so many tiny leaves.
constexpr Index bundling_stretch = 32;

struct Supernodes {
  Buffer<Index> of_node;
  Buffer<Index> tops;
  Buffer<Index> parent;
};

// As the host's `tie_nodes`, but never empty.
Buffer<std::uint8_t> tie_nodes(const DeviceMachine& machine, const NodeTree& tree,
                               const Buffer<Index>& order, const Buffer<Tie>& ties) {
  Buffer<std::uint8_t> tied = machine.zeros<std::uint8_t>(order.size() + 1);
  machine.each(std::max(length(ties) - 1, 0),
               [vertex = order.data(), node = tree.node.data(), parent = tree.parent.data(),
                tie = ties.data(), to = tied.data()] FROND_STEP(Index k) {
                 const Index own = node[vertex[k]];
                 to[own] = tie[k + 1] == Tie::to_previous && parent[own] == node[vertex[k + 1]];
               });
  return tied;
}

Supernodes find_supernodes(const DeviceMachine& machine, const NodeTree& tree, const Index* below,
                           const std::uint8_t* tied) {
  const Index n = length(tree.parent);
  const Index* parent = tree.parent.data();
  const auto is_top = [=] FROND_STEP(Index k) { return ends_supernode(parent, below, tied, k); };
  Supernodes found{offsets_of(machine, n, is_top), machine.select(n, is_top), {}};
  found.parent =
      table<Index>(machine, length(found.tops),
                   [=, top = found.tops.data(), of = found.of_node.data()] FROND_STEP(Index s) {
                     return parent[top[s]] == none ? none : of[parent[top[s]]];
                   });
  return found;
}

// Each array is indexed by supernode, and counts the descendants merged into it.
struct Groups {
  const Index* parent;
  const Index* first_descendant;
  const Index* boundary;
  const Index* later_rows;  // negative unless it is tied to its parent
  Index* waiting;           // children that have not finished
  volatile Index* own;
  volatile float* waste;
  volatile std::uint8_t* merged;

  [[nodiscard]] FROND_INLINE MergeSize size(Index s) const {
    return {own[s], boundary[s], waste[s]};
  }
};

// Tied children have joined it already.
FROND_INLINE void merge_children(const Groups& groups, Index s, const FrontCostModel& cost) {
  const Index later_rows = max(groups.later_rows[s], 0);
  MergeSize size = groups.size(s);
  Index candidates[most_candidates];
  float gains[most_candidates];
  int count = 0;
  Index child = s - 1;
  for (int seen = 0; seen < most_candidates && child >= groups.first_descendant[s]; ++seen) {
    const auto gain = static_cast<float>(merging_gain(cost, size, later_rows, groups.size(child)));
    if (gain > 0 && groups.later_rows[child] < 0) {
      int place = count++;
      for (; place > 0 && gains[place - 1] < gain; --place) {
        gains[place] = gains[place - 1];
        candidates[place] = candidates[place - 1];
      }
      gains[place] = gain;
      candidates[place] = child;
    }
    child = groups.first_descendant[child] - 1;
  }
  for (int k = 0; k < count; ++k) {
    const MergeSize other = groups.size(candidates[k]);
    if (merging_gain(cost, size, later_rows, other) <= 0) continue;
    size = merged_size(cost, size, later_rows, other);
    groups.merged[candidates[k]] = 1;
  }
  groups.own[s] = size.own_count;
  groups.waste[s] = size.waste;
}

struct Merged {
  Buffer<Index> head;  // of each supernode: the one that names its front
  Buffer<Index> own;   // the columns of each head's front
};

Merged merge_supernodes(const DeviceMachine& machine, const NodeTree& tree, const Index* below,
                        const std::uint8_t* tied, const Supernodes& supernodes,
                        const FrontCostModel& cost) {
  const Index count = length(supernodes.tops);
  const Index* top = supernodes.tops.data();
  const Index* parent = supernodes.parent.data();
  const Buffer<Index> first_descendant = table<Index>(
      machine, count,
      [=, of = supernodes.of_node.data(),
       first = tree.first_descendant.data()] FROND_STEP(Index s) { return of[first[top[s]]]; });
  const Buffer<Index> boundary = gathered(machine, below, supernodes.tops);
  const Buffer<Index> waiting = machine.zeros<Index>(count);
  const Buffer<Index> later_rows = table<Index>(
      machine, count, [=, above = tree.parent.data(), to = waiting.data()] FROND_STEP(Index s) {
        if (parent[s] != none) atomicAdd(to + parent[s], 1);
        return tied[top[s]] != 0 ? below[above[top[s]]] + 1 - below[top[s]] : -1;
      });
  Buffer<Index> own = table<Index>(
      machine, count, [=] FROND_STEP(Index s) { return top[s] - (s == 0 ? -1 : top[s - 1]); });
  const Buffer<float> waste = machine.zeros<float>(count);
  const Buffer<std::uint8_t> merged = machine.zeros<std::uint8_t>(count);
  const Groups groups{parent,          first_descendant.data(),
                      boundary.data(), later_rows.data(),
                      waiting.data(),  own.data(),
                      waste.data(),    merged.data()};
  machine.each(count, [=] FROND_STEP(Index s) {
    if (groups.first_descendant[s] != s) return;
    for (; parent[s] != none; merge_children(groups, s = parent[s], cost)) {
      if (groups.later_rows[s] >= 0) {
        groups.merged[s] = 1;
        atomicAdd(const_cast<Index*>(groups.own) + parent[s], Index{groups.own[s]});
      }
      __threadfence();
      if (atomicAdd(groups.waiting + parent[s], -1) != 1) return;
      __threadfence();
    }
  });
  // A head is the root of a set, since parents have the greater numbers.
  const Buffer<Index> links = table<Index>(
      machine, count, [=] FROND_STEP(Index s) { return groups.merged[s] != 0 ? parent[s] : s; });
  return {table<Index>(machine, count,
                       [sets = Sets{links.data()}] FROND_STEP(Index s) { return sets.root(s); }),
          std::move(own)};
}

// Tiny leaves with at most one boundary row join an earlier sibling.
void bundle_leaves(const DeviceMachine& machine, const Index* below, const Supernodes& supernodes,
                   Merged& fronts) {
  const Index count = length(supernodes.tops);
  const Index* parent = supernodes.parent.data();
  const Index* head = fronts.head.data();
  Index* own = fronts.own.data();
  const Buffer<std::uint8_t> flags = machine.zeros<std::uint8_t>(count);
  std::uint8_t* has_child = flags.data();
  machine.each(count, [=] FROND_STEP(Index s) {
    if (head[s] == s && parent[s] != none) has_child[head[parent[s]]] = 1;
  });
  const Buffer<Index> leaves =
      machine.select(count, [=, top = supernodes.tops.data()] FROND_STEP(Index s) {
        return head[s] == s && has_child[s] == 0 && below[top[s]] <= 1 && own[s] < bundle_width;
      });
  const Buffer<Index> bundles = identity(machine, count);
  machine.each(
      divide_up(length(leaves), bundling_stretch),
      [=, leaf = leaves.data(), total = length(leaves), to = bundles.data()] FROND_STEP(Index t) {
        Index bundle = none;
        Index bundle_parent = none;
        for (Index k = t * bundling_stretch; k < min((t + 1) * bundling_stretch, total); ++k) {
          const Index s = leaf[k];
          const Index above = parent[s] == none ? none : head[parent[s]];
          if (bundle != none && above == bundle_parent && own[bundle] + own[s] <= bundle_width) {
            own[to[s] = bundle] += own[s];
          } else {
            bundle = s;
            bundle_parent = above;
          }
        }
      });
  fronts.head = gathered(machine, bundles.data(), fronts.head);
}

// The nodes in ascending order of the `group` and the `turn` of their `NodeRank`. A tied node takes
// the supernode of its parent, which is set in `supernode`.
Buffer<Index> rank_nodes(const DeviceMachine& machine, const NodeTree& tree,
                         const NodeCounts& counts, const Buffer<Index>& order,
                         const Buffer<Tie>& ties, const std::uint8_t* tied, Index* supernode) {
  const Index n = length(order);
  const PairKeys pair{bits_for(2 * Offset{n})};
  Buffer<Key> keys =
      table<Key>(machine, n, [=, group = counts.first_in_row.data()] FROND_STEP(Index k) {
        return pair(group[k], 2 * k + 1);
      });
  machine.each(length(ties), [=, vertex = order.data(), node_of = tree.node.data(),
                              tie = ties.data(), key = keys.data()] FROND_STEP(Index k) {
    const Index node = node_of[vertex[k]];
    const Index leader = tie[k] == Tie::to_previous ? k - 1 : k;
    if (tied[node] != 0) return;
    if (tie[leader] == Tie::late) key[node] = pair(n, 2 * node + 1);
    const Index first = node_of[vertex[leader]];
    if (tied[first] == 0) return;
    key[first] = key[node] - 1;
    supernode[first] = supernode[node];
  });
  return sorted_by(machine, std::move(keys), 2 * pair.low_bits);
}

// As the host's `split_wide_fronts`, before there are boundaries.
void split_fronts(const DeviceMachine& machine, Index widest, DevicePlan& plan) {
  const Index count = length(plan.parent);
  const Index* first = plan.first.data();
  const Buffer<Index> numbers = offsets_of(machine, count, [=] FROND_STEP(Index f) {
    const Index own = first[f + 1] - first[f];
    return divide_up(own, link_width(own, widest));
  });
  const Index* number = numbers.data();
  const Index links = machine.read(numbers, count);
  if (links == count) return;
  Buffer<Index> parents = machine.array<Index>(links);
  plan.first = table<Index>(
      machine, links + 1,
      [=, parent = plan.parent.data(), to = parents.data()] FROND_STEP(Index k) {
        if (k == links) return first[count];
        const Index f = row_of(number, count, k);
        to[k] = k + 1 < number[f + 1] ? k + 1 : parent[f] == none ? none : number[parent[f]];
        return first[f] + (k - number[f]) * link_width(first[f + 1] - first[f], widest);
      });
  plan.parent = std::move(parents);
}

}  // namespace

void find_fronts(const DeviceMachine& machine, const NodeTree& tree, const NodeCounts& counts,
                 const Buffer<Index>& order, const Buffer<Tie>& ties, const FrontCostModel& cost,
                 Index widest, DevicePlan& plan) {
  const Index n = length(order);
  const Index* below = counts.below.data();
  const Buffer<std::uint8_t> tied = tie_nodes(machine, tree, order, ties);
  const Supernodes supernodes = find_supernodes(machine, tree, below, tied.data());
  Merged merged = merge_supernodes(machine, tree, below, tied.data(), supernodes, cost);
  bundle_leaves(machine, below, supernodes, merged);

  const Index* head = merged.head.data();
  const Buffer<Index> heads =
      machine.select(length(merged.head), [=] FROND_STEP(Index s) { return head[s] == s; });
  const Buffer<Index> places = places_in(machine, heads, length(merged.head));
  const Index* place = places.data();
  PostOrder post = post_order(
      machine,
      table<Index>(machine, length(heads),
                   [=, at = heads.data(), parent = supernodes.parent.data()] FROND_STEP(Index f) {
                     return parent[at[f]] == none ? none : place[head[parent[at[f]]]];
                   }),
      Heaviest::first);

  Index* supernode = supernodes.of_node.data();
  Buffer<Index> nodes = rank_nodes(machine, tree, counts, order, ties, tied.data(), supernode);
  const PairKeys pair{bits_for(length(merged.head))};
  Buffer<Key> keys = table<Key>(
      machine, n, [=, node = nodes.data(), number = post.number.data()] FROND_STEP(Index k) {
        return pair(number[place[head[supernode[node[k]]]]], supernode[node[k]]);
      });
  machine.sort(keys, nodes, pair.low_bits + bits_for(length(heads)));
  plan.column_order = gathered(machine, tree.order.data(), nodes);
  plan.first = table<Index>(machine, length(heads) + 1, [=, key = keys.data()] FROND_STEP(Index f) {
    return rank_of(key, n, pair(f, 0));
  });
  plan.parent = std::move(post.parent);
  split_fronts(machine, widest, plan);
}

}  // namespace frond::detail::gpu
