// Liu's algorithm: step k adopts the root of each tree that holds an earlier neighbour. Ranges of
// steps run in parallel, and a step that depends on anything outside its range waits.
#include "symbolic/tree/elimination_tree.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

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

// Remembers, for some nodes, the last step that was joined to them. A later step that is joined to
// that one needs no edge of its own to the node, and the tree stays the same.
class RecentLinks {
 public:
  explicit RecentLinks(std::size_t steps)
      : links_(std::bit_ceil(std::min(4 * steps + 64, most_links)), Link{none, none}) {}

  // The node that step k must list to reach `node`, or k itself if it reaches that already.
  Index join(Index node, Index k) {
    while (node != k) {
      Link& link = links_[node & (links_.size() - 1)];
      const Link old = std::exchange(link, {node, k});
      if (old.node != node) break;
      node = old.step;
    }
    return node;
  }

 private:
  static constexpr std::size_t most_links = 1 << 15;  // which stay in the cache
  struct Link {
    Index node;
    Index step;
  };
  Array<Link> links_;
};

class TreeBuilder {
 public:
  TreeBuilder(const Graph& graph, std::span<const Index> order, const Array<Index>& step)
      : graph_(graph),
        order_(order),
        step_(step),
        subtrees_{filled(graph.n(), none), filled(graph.n(), 1), Array<Index>(graph.n())},
        ancestor_(tabulate<Index>(graph.n(), [](Index k) { return k; })),
        blocked_(filled<std::int8_t>(graph.n(), none)) {}

  Subtrees run() && {
    const auto step = [&](Index k, Index begin, int round) {
      return round == 0 ? adopt_neighbours(k, begin) : adopt_listed(k, begin, round);
    };
    in_widening_ranges(graph_.n(), row_grain, step,
                       [&](const auto& waiting) { list_roots(waiting); });
    return std::move(subtrees_);
  }

 private:
  // The roots that a step has found so far are chained through `parent`, so that it can let them
  // go.
  struct Adoption {
    Index chain = none;
    bool waits = false;
  };

  // Threads may halve one path at once: each stores an ancestor.
  Index root_of(Index j) {
    const auto above = [&](Index k) {
      return std::atomic_ref(ancestor_[k]).load(std::memory_order_relaxed);
    };
    for (Index next = above(j); next != j; next = above(j)) {
      const Index skip = above(next);
      if (skip == next) return next;
      std::atomic_ref(ancestor_[j]).store(skip, std::memory_order_relaxed);
      j = skip;
    }
    return j;
  }

  // No other step can want a vertex whose only neighbour is that of step k.
  [[nodiscard]] bool is_pendant(Index v, Index k) const {
    return graph_.neighbours(v).size() == 1 && graph_.neighbours(v)[0] == order_[k];
  }

  bool adopt_neighbours(Index k, Index begin) {
    prefetch_neighbours(graph_, order_, k, step_);
    Adoption adoption;
    for (const Index v : graph_.neighbours(order_[k])) {
      const Index j = step_[v];
      if (j >= k) continue;
      if (j >= begin || is_pendant(v, k)) {
        take(root_of(j), 0, adoption);
      } else {
        adoption.waits = true;
      }
    }
    return finish(k, 0, adoption);
  }

  // The late rounds have few ranges, so the long lists of separators are cut down first, in
  // parallel.
  void list_roots(const std::vector<Array<Index>>& waiting) {
    list_.resize(graph_.n());
    roots_.resize(waiting.size());
    parallel_each(std::ssize(waiting), [&](Offset range) {
      Array<Index> roots;
      std::vector<Index> starts;
      RecentLinks recent(waiting[range].size());
      for (const Index k : waiting[range]) {
        starts.push_back(static_cast<Index>(roots.size()));
        for (const Index v : graph_.neighbours(order_[k])) {
          if (step_[v] >= k) continue;
          if (const Index node = recent.join(root_of(step_[v]), k); node != k)
            roots.push_back(node);
        }
        roots.push_back(none);
      }
      roots_[range] = std::move(roots);
      for (std::size_t w = 0; w < starts.size(); ++w)
        list_[waiting[range][w]] = &roots_[range][starts[w]];
    });
  }

  bool adopt_listed(Index k, Index begin, int round) {
    Adoption adoption;
    for (const Index* j = list_[k]; *j != none; ++j) {
      if (*j >= begin || is_pendant(order_[*j], k)) {
        take(root_of(*j), round, adoption);
      } else {
        adoption.waits = true;
      }
    }
    return finish(k, round, adoption);
  }

  void take(Index root, int round, Adoption& adoption) {
    Index& link = subtrees_.parent[root];
    if (blocked_[root] == round) {
      adoption.waits = adoption.waits || link == none;
      return;
    }
    blocked_[root] = static_cast<std::int8_t>(round);
    link = adoption.chain == none ? root : adoption.chain;
    adoption.chain = root;
  }

  bool finish(Index k, int round, Adoption adoption) {
    Array<Index>& parent = subtrees_.parent;
    for (Index next = adoption.chain; next != none;) {
      const Index root = next;
      next = parent[root] == root ? none : parent[root];
      if (adoption.waits) {
        parent[root] = none;
      } else {
        ancestor_[root] = k;
      }
    }
    if (adoption.waits) {
      blocked_[k] = static_cast<std::int8_t>(round);
    } else if (adoption.chain != none) {
      subtrees_.join(k, adoption.chain);
    }
    return !adoption.waits;
  }

  const Graph& graph_;
  std::span<const Index> order_;
  const Array<Index>& step_;
  Subtrees subtrees_;
  Array<Index> ancestor_;  // a root is its own
  // The last round in which a step waited, or in which a waiting step wanted to adopt this root.
  Array<std::int8_t> blocked_;
  // For a step that waits, a node of each tree that it touches, up to a `none`.
  Array<const Index*> list_;
  std::vector<Array<Index>> roots_;
};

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
  Subtrees subtrees = TreeBuilder(graph, order, tree.node).run();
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
