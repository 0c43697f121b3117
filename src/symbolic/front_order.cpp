#include "symbolic/front_order.hpp"

#include <algorithm>
#include <vector>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// Where a subtree lies in its parent's, or in the whole forest.
struct Placement {
  Index parent;
  Index first_front;
  Index sibling;  // how many children of the parent come before it
  Index child_count;
};

struct alignas(64) Scratch {
  Array<Index> children;
};

Index subtree_size(const Forest& forest, Index f) {
  return f - forest.first_descendant[f] + 1;
}

// The peak of the stack is least if children go by descending peak less contribution.
Array<Placement> place_children(const Fronts& fronts) {
  const Forest& forest = fronts.forest;
  const auto square = [](Index rows) { return static_cast<double>(rows) * rows; };
  Array<Placement> placements(fronts.size());
  Array<double> excess(fronts.size());  // a subtree's peak, less its contribution
  std::vector<Scratch> scratch(thread_count());
  forest.climb(row_grain, [&](Index f) {
    Array<Index>& children = scratch[thread_index()].children;
    children.clear();
    forest.for_each_child(f, [&](Index child) { children.push_back(child); });
    std::reverse(children.begin(), children.end());
    const auto sooner = [&](Index a, Index b) {
      return excess[a] != excess[b] ? excess[a] > excess[b] : a < b;
    };
    if (!std::is_sorted(children.begin(), children.end(), sooner)) {
      std::sort(children.begin(), children.end(), sooner);
    }
    double stack = 0;
    double peak = 0;
    Index fronts_before = 0;
    Index sibling = 0;
    for (const Index child : children) {
      placements[child] = {f, fronts_before, sibling++, placements[child].child_count};
      fronts_before += subtree_size(forest, child);
      stack += square(fronts.boundary_count[child]);
      peak = std::max(peak, stack + excess[child]);
    }
    placements[f] = {none, forest.first_descendant[f], 0, sibling};
    peak = std::max(peak, stack + square(fronts.own_count(f) + fronts.boundary_count[f]));
    excess[f] = peak - square(fronts.boundary_count[f]);
  });
  for (Index f = fronts.size() - 1; f >= 0; --f) {
    const Index parent = placements[f].parent;
    if (parent != none) placements[f].first_front += placements[parent].first_front;
  }
  return placements;
}

}  // namespace

OrderedFronts order_fronts(const Fronts& fronts, std::span<const Offset> rank) {
  const Index count = fronts.size();
  const Array<Placement> placements = place_children(fronts);
  const Array<Index> number = tabulate<Index>(count, [&](Index f) {
    return placements[f].first_front + subtree_size(fronts.forest, f) - 1;
  });
  const Array<Index> source = inverse_permutation(number);

  OrderedFronts ordered;
  AssemblyTree& tree = ordered.tree;
  tree.first = prefix_sums<Index>(count, [&](Index f) { return fronts.own_count(source[f]); });
  tree.child_offsets =
      prefix_sums<Index>(count, [&](Index f) { return placements[source[f]].child_count; });
  tree.boundary_offsets =
      prefix_sums<Offset>(count, [&](Index f) { return fronts.boundary_count[source[f]]; });
  tree.parent.resize(count);
  tree.child_list.resize(tree.child_offsets.back());
  ordered.forest.first_descendant.resize(count);
  ordered.nodes.resize(tree.n());
  for_each_index(count, row_grain / 4, [&](Index f) {
    const Placement& placement = placements[source[f]];
    ordered.forest.first_descendant[f] = placement.first_front;
    const Index parent = placement.parent == none ? none : number[placement.parent];
    tree.parent[f] = parent;
    if (parent != none) tree.child_list[tree.child_offsets[parent] + placement.sibling] = f;

    Index* nodes = ordered.nodes.data() + tree.first[f];
    std::copy_n(fronts.nodes.data() + fronts.node_offsets[source[f]], tree.own_count(f), nodes);
    std::sort(nodes, nodes + tree.own_count(f),
              [&](Index a, Index b) { return rank[a] < rank[b]; });
  });
  return ordered;
}

}  // namespace frond::detail
