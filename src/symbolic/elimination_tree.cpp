// Liu's algorithm: step k adopts the root of each tree that holds an earlier neighbour. Ranges of
// steps run in parallel, and a step that depends on anything outside its range waits.
#include "symbolic/elimination_tree.hpp"

#include <cstdint>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// The parent of each step.
Array<Index> find_parents(const Graph& graph, std::span<const Index> order,
                          const Array<Index>& step) {
  Array<Index> parent(graph.n());
  Array<Index> ancestor(graph.n());  // a root is its own
  // The last round in which a step waited, or in which a waiting step wanted to adopt this root.
  Array<std::int8_t> blocked(graph.n());

  const auto root_of = [&](Index j) {
    while (ancestor[j] != j) j = ancestor[j] = ancestor[ancestor[j]];
    return j;
  };
  const auto adopt = [&](Index k, Index begin, int round) {
    if (round == 0) {
      parent[k] = none;
      ancestor[k] = k;
      blocked[k] = none;
    }
    // Adopted roots are chained through `parent`, so that a wait can let them go.
    Index adopted = none;
    bool waits = false;
    for (const Index v : graph.neighbours(order[k])) {
      const Index j = step[v];
      if (j >= k) continue;
      if (j < begin) {
        waits = true;
        continue;
      }
      const Index root = root_of(j);
      if (blocked[root] == round) {
        waits = waits || parent[root] == none;
        continue;
      }
      blocked[root] = static_cast<std::int8_t>(round);
      parent[root] = adopted == none ? root : adopted;
      adopted = root;
    }
    while (adopted != none) {
      const Index root = adopted;
      adopted = parent[root] == root ? none : parent[root];
      parent[root] = waits ? none : k;
      if (!waits) ancestor[root] = k;
    }
    if (waits) blocked[k] = static_cast<std::int8_t>(round);
    return !waits;
  };
  in_widening_ranges(graph.n(), row_grain, adopt);
  return parent;
}

struct Subtree {
  Index size;
  Index largest_child;
};

Array<Subtree> measure_subtrees(const Array<Index>& parent) {
  const auto n = static_cast<Index>(parent.size());
  Array<Subtree> subtrees = filled(n, Subtree{1, none});
  for (Index k = 0; k < n; ++k) {
    if (parent[k] == none) continue;
    Subtree& above = subtrees[parent[k]];
    above.size += subtrees[k].size;
    if (above.largest_child == none || subtrees[k].size >= subtrees[above.largest_child].size) {
      above.largest_child = k;
    }
  }
  return subtrees;
}

// Each step's place in the post-order. Children fill their parent's run from its end.
Array<Index> post_order(const Array<Index>& parent, const Array<Subtree>& subtrees) {
  const auto n = static_cast<Index>(parent.size());
  Array<Index> place(n);
  Array<Index> free_end(n);
  Index roots_end = n;
  for (Index k = n - 1; k >= 0; --k) {
    if (parent[k] != none && subtrees[parent[k]].largest_child == k) {
      place[k] = place[parent[k]] - 1;
    } else {
      Index& end = parent[k] == none ? roots_end : free_end[parent[k]];
      place[k] = end - 1;
      end -= subtrees[k].size;
    }
    const Index largest = subtrees[k].largest_child;
    free_end[k] = place[k] - (largest == none ? 0 : subtrees[largest].size);
  }
  return place;
}

}  // namespace

EliminationTree elimination_tree(const Graph& graph, std::span<const Index> order) {
  const Index n = graph.n();
  EliminationTree tree;
  tree.node = inverse_permutation(order);
  const Array<Index> parent = find_parents(graph, order, tree.node);
  const Array<Subtree> subtrees = measure_subtrees(parent);
  const Array<Index> place = post_order(parent, subtrees);

  tree.order.resize(n);
  tree.parent.resize(n);
  tree.forest.first_descendant.resize(n);
  for_each_index(n, item_grain, [&](Index k) {
    tree.order[place[k]] = order[k];
    tree.parent[place[k]] = parent[k] == none ? none : place[parent[k]];
    tree.forest.first_descendant[place[k]] = place[k] - subtrees[k].size + 1;
  });
  for_each_index(n, item_grain, [&](Index v) { tree.node[v] = place[tree.node[v]]; });
  return tree;
}

}  // namespace frond::detail
