// The elimination tree of any order, in a number of passes that grows with log n.
//
// The parent of step k is the first later step that is adjacent to k's component among the steps up
// to k. Those components depend only on a minimum spanning forest, in which an edge weighs as much
// as its later end, so that is found first (Boruvka, 1926).
//
// Then the steps are halved again and again (after Zmijewski and Gilbert, Parallel Comput. 7,
// 1988). Each component of a lower half finds the parent of its last step in the upper half, and
// hands its other edges into that half to the parent. The two halves are then independent.
#include "gpu/symbolic/tree/tree.cuh"

namespace frond::detail::gpu {
namespace {

// Within ranges of so many bits, each edge climbs the tree by itself.
constexpr int climbed_bits = 7;

constexpr Sum no_edge = ~Sum{0};

FROND_INLINE Sum edge_between(Index a, Index b) {
  return Sum(max(a, b)) << 32 | Sum(min(a, b));
}
FROND_INLINE Index later_end(Sum edge) {
  return Index(edge >> 32);
}
FROND_INLINE Index earlier_end(Sum edge) {
  return Index(edge & 0xffffffff);
}

Buffer<Sum> list_edges(const DeviceMachine& machine, GraphView g, const Index* step) {
  const Buffer<Index> once =
      machine.select(g.edges, [g] FROND_STEP(Index e) { return g.from[e] < g.to[e]; });
  return table<Sum>(machine, length(once), [=, at = once.data()] FROND_STEP(Index k) {
    return edge_between(step[g.from[at[k]]], step[g.to[at[k]]]);
  });
}

// It has n places, of which the spare ones hold `no_edge`.
Buffer<Sum> spanning_forest(const DeviceMachine& machine, Index n, Buffer<Sum> edges) {
  Buffer<Sum> forest = filled_with(machine, n, no_edge);
  const Buffer<Index> links = identity(machine, n);
  const Sets sets{links.data()};
  const Buffer<Index> roots = identity(machine, n);
  Index* root = roots.data();
  while (edges.size() > 0) {
    const Sum* edge = edges.data();
    const Buffer<Sum> lightest = filled_with(machine, n, no_edge);
    Sum* best = lightest.data();
    machine.each(length(edges), [=] FROND_STEP(Index k) {
      lower_to(best + root[later_end(edge[k])], edge[k]);
      lower_to(best + root[earlier_end(edge[k])], edge[k]);
    });
    machine.each(n, [=, to = forest.data()] FROND_STEP(Index v) {
      if (best[v] == no_edge) return;
      const Index joined = sets.join(later_end(best[v]), earlier_end(best[v]));
      if (joined != none) to[joined] = best[v];
    });
    machine.each(n, [=] FROND_STEP(Index v) { root[v] = sets.root(root[v]); });
    edges = gathered(machine, edge, machine.select(length(edges), [=] FROND_STEP(Index k) {
      return root[later_end(edge[k])] != root[earlier_end(edge[k])];
    }));
  }
  return forest;
}

// By step, with n at a root.
Buffer<Index> find_parents(const DeviceMachine& machine, const Buffer<Sum>& forest) {
  const Index n = length(forest);
  Sum* edge = forest.data();
  Buffer<Index> parents = filled_with(machine, n, n);
  Index* parent = parents.data();
  // Both ends of an edge always agree in the bits above the one that halves their range.
  for (int bit = bits_for(n) - 1; bit >= climbed_bits; --bit) {
    const Buffer<Index> links = identity(machine, n);
    const Sets sets{links.data()};
    machine.each(n, [=] FROND_STEP(Index k) {
      if (edge[k] != no_edge && (later_end(edge[k]) >> bit & 1) == 0)
        sets.join(later_end(edge[k]), earlier_end(edge[k]));
    });
    machine.each(n, [=] FROND_STEP(Index k) {
      if (edge[k] == no_edge || (later_end(edge[k]) ^ earlier_end(edge[k])) >> bit == 0) return;
      const Index last = sets.root(earlier_end(edge[k]));
      lower_to(parent + last, later_end(edge[k]));
      edge[k] = edge_between(later_end(edge[k]), last);
    });
    machine.each(n, [=] FROND_STEP(Index k) {
      if (edge[k] == no_edge || (later_end(edge[k]) ^ earlier_end(edge[k])) >> bit == 0) return;
      const Index heir = parent[earlier_end(edge[k])];
      edge[k] = heir == later_end(edge[k]) ? no_edge : edge_between(heir, later_end(edge[k]));
    });
  }
  // Of two later neighbours of a step, the earlier is its parent so far, and inherits the other.
  machine.each(n, [=] FROND_STEP(Index k) {
    if (edge[k] == no_edge) return;
    for (Index low = earlier_end(edge[k]), high = later_end(edge[k]); low != high && high != n;) {
      const Index before = atomicMin(parent + low, high);
      low = min(before, high);
      high = max(before, high);
    }
  });
  return parents;
}

}  // namespace

NodeTree elimination_tree(const DeviceMachine& machine, GraphView g, const Buffer<Index>& order) {
  const Buffer<Index> steps = inverse_of(machine, order);
  const Buffer<Index> parents =
      find_parents(machine, spanning_forest(machine, g.n, list_edges(machine, g, steps.data())));
  machine.each(g.n, [n = g.n, parent = parents.data()] FROND_STEP(Index k) {
    if (parent[k] == n) parent[k] = none;
  });
  PostOrder post = post_order(machine, parents, Heaviest::last);
  Buffer<Index> node = gathered(machine, post.number.data(), steps);
  return {inverse_of(machine, node), std::move(node), std::move(post.parent),
          std::move(post.first_descendant)};
}

}  // namespace frond::detail::gpu
