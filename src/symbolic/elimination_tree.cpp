// Liu's algorithm: step k adopts the root of each tree that holds an earlier neighbour. Ranges of
// steps run in parallel, and a step that depends on anything outside its range waits.
#include "symbolic/elimination_tree.hpp"

#include <cstdint>
#include <utility>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// By step.
struct Subtrees {
  Array<Index> parent;
  Array<Index> size;
  Array<Index> start;  // how many of the parent's descendants precede it in post-order

  // Makes k the parent of a chain of roots, linked through `parent` and ending in a loop.
  void join(Index k, Index chain) {
    Index largest = none;
    Index before = 0;
    for (Index next = chain; next != none;) {
      Index child = next;
      next = parent[child] == child ? none : parent[child];
      parent[child] = k;
      if (largest == none || size[child] > size[largest]) std::swap(child, largest);
      if (child != none) start[child] = std::exchange(before, before + size[child]);
    }
    if (largest != none) start[largest] = std::exchange(before, before + size[largest]);
    size[k] = before + 1;
  }
};

Subtrees find_subtrees(const Graph& graph, std::span<const Index> order, const Array<Index>& step) {
  Subtrees subtrees{Array<Index>(graph.n()), Array<Index>(graph.n()), Array<Index>(graph.n())};
  Array<Index>& parent = subtrees.parent;
  Array<Index> ancestor(graph.n());  // a root is its own
  // The last round in which a step waited, or in which a waiting step wanted to adopt this root.
  Array<std::int8_t> blocked(graph.n());

  for_each_index(graph.n(), item_grain, [&](Index k) {
    parent[k] = none;
    subtrees.size[k] = 1;
    ancestor[k] = k;
    blocked[k] = none;
  });

  const auto root_of = [&](Index j) {
    while (ancestor[j] != j) j = ancestor[j] = ancestor[ancestor[j]];
    return j;
  };
  // No other step can want a vertex that comes before its only neighbour.
  const auto is_pendant = [&](Index v) { return graph.neighbours(v).size() == 1; };
  const auto adopt = [&](Index k, Index begin, int round) {
    if (round == 0) prefetch_neighbours(graph, order, k, step);
    // Adopted roots are chained through `parent`, so that a wait can let them go.
    Index adopted = none;
    bool waits = false;
    for (const Index v : graph.neighbours(order[k])) {
      const Index j = step[v];
      if (j >= k) continue;
      if (j < begin && !is_pendant(v)) {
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
    for (Index next = adopted; next != none;) {
      const Index root = next;
      next = parent[root] == root ? none : parent[root];
      if (waits) {
        parent[root] = none;
      } else {
        ancestor[root] = k;
      }
    }
    if (waits) {
      blocked[k] = static_cast<std::int8_t>(round);
    } else if (adopted != none) {
      subtrees.join(k, adopted);
    }
    return !waits;
  };
  in_widening_ranges(graph.n(), row_grain, adopt);
  return subtrees;
}

// Turns each start into the place in the post-order at which the subtree begins.
void place_subtrees(Subtrees& subtrees) {
  const auto n = static_cast<Index>(subtrees.parent.size());
  const Array<Index> roots = indices_where(n, [&](Index k) { return subtrees.parent[k] == none; });
  const auto count = static_cast<Index>(roots.size());
  const auto starts = prefix_sums<Index>(count, [&](Index r) { return subtrees.size[roots[r]]; });
  for_each_index(count, item_grain, [&](Index r) { subtrees.start[roots[r]] = starts[r]; });
  add_ancestors(subtrees.parent, subtrees.start);
}

}  // namespace

EliminationTree elimination_tree(const Graph& graph, std::span<const Index> order) {
  const Index n = graph.n();
  EliminationTree tree;
  tree.node = inverse_permutation(order);
  Subtrees subtrees = find_subtrees(graph, order, tree.node);
  place_subtrees(subtrees);
  const auto place = [&](Index k) { return subtrees.start[k] + subtrees.size[k] - 1; };

  tree.order.resize(n);
  tree.parent.resize(n);
  tree.forest.first_descendant.resize(n);
  for_each_index(n, item_grain, [&](Index k) {
    const Index node = tree.node[order[k]] = place(k);
    tree.order[node] = order[k];
    tree.parent[node] = subtrees.parent[k] == none ? none : place(subtrees.parent[k]);
    tree.forest.first_descendant[node] = subtrees.start[k];
  });
  return tree;
}

}  // namespace frond::detail
