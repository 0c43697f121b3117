#include "symbolic/tree/amalgamation.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

struct Group : MergeSize {
  Index next;  // the group's supernodes form a ring
  bool merged;
  bool tied;  // its last column must share a front with its parent

  void absorb(Group& other) {
    std::swap(next, other.next);
    other.merged = true;
  }
};

struct Candidate {
  double gain;
  Index child;
};

struct alignas(64) Scratch {
  Array<Candidate> candidates;
};

// Merges into supernode s those children for which the cost model predicts a gain. The best go
// first, since each merge widens the front and so adds more zeros to the next child.
void merge_children(const Forest& forest, Index s, Index later_rows, const FrontCostModel& cost,
                    Array<Group>& groups, Array<Candidate>& candidates) {
  Group& group = groups[s];
  const auto gain = [&](const Group& child) {
    return merging_gain(cost, group, later_rows, child);
  };
  const auto merge = [&](Group& child) {
    static_cast<MergeSize&>(group) = merged_size(cost, group, later_rows, child);
    group.absorb(child);
  };
  candidates.clear();
  forest.for_each_child(s, [&](Index child) {
    if (groups[child].tied) return merge(groups[child]);
    if (const double saved = gain(groups[child]); saved > 0) candidates.push_back({saved, child});
  });
  const auto better = [](const Candidate& a, const Candidate& b) {
    return a.gain != b.gain ? a.gain > b.gain : a.child > b.child;
  };
  if (!std::is_sorted(candidates.begin(), candidates.end(), better)) {
    std::sort(candidates.begin(), candidates.end(), better);
  }
  for (const Candidate& candidate : candidates) {
    if (gain(groups[candidate.child]) > 0) merge(groups[candidate.child]);
  }
}

// Bundles tiny leaves that are siblings, or roots, into one block-diagonal front. Only leaves with
// at most one boundary row qualify. That row is the parent of the leaf's last column, so the
// bundle's boundary can be counted without reading the pattern.
void bundle_leaves(const EliminationTree& tree, const Selection& tops, const Selection& heads,
                   const Forest& fronts, Array<Group>& groups) {
  Array<Index> parent = filled(fronts.size(), none);
  for_each_index(fronts.size(), row_grain, [&](Index f) {
    fronts.for_each_child(f, [&](Index child) { parent[child] = f; });
  });
  parallel_for(fronts.size(), item_grain, [&](Index begin, Index end) {
    Group* bundle = nullptr;
    Index bundle_parent = none;
    std::array<Index, bundle_width> rows{};
    for (Index f = begin; f < end; ++f) {
      Group& leaf = groups[heads.chosen[f]];
      if (fronts.first_descendant[f] != f || leaf.boundary_count > 1 ||
          leaf.own_count >= bundle_width)
        continue;
      const Index row = tree.parent[tops.chosen[heads.chosen[f]]];
      if (bundle == nullptr || parent[f] != bundle_parent ||
          bundle->own_count + leaf.own_count > bundle_width) {
        bundle = &leaf;
        bundle_parent = parent[f];
        rows[0] = row;
        continue;
      }
      bundle->own_count += leaf.own_count;
      bundle->absorb(leaf);
      const auto known = rows.begin() + bundle->boundary_count;
      if (row != none && std::find(rows.begin(), known, row) == known)
        rows[bundle->boundary_count++] = row;
    }
  });
}

}  // namespace

Selection find_supernodes(const EliminationTree& tree, std::span<const Index> below,
                          std::span<const std::uint8_t> tied) {
  return select_indices(tree.size(), [&](Index k) {
    return ends_supernode(tree.parent.data(), below.data(), tied.empty() ? nullptr : tied.data(),
                          k);
  });
}

Fronts amalgamate(const EliminationTree& tree, std::span<const Index> below, const Selection& tops,
                  std::span<const std::uint8_t> tied, const FrontCostModel& cost) {
  const auto first_node = [&](Index s) { return s == 0 ? 0 : tops.chosen[s - 1] + 1; };
  const Forest supernodes = tree.forest.contracted(tops);

  Array<Group> groups(supernodes.size());
  std::vector<Scratch> scratch(thread_count());
  supernodes.climb(row_grain, [&](Index s) {
    const Index top = tops.chosen[s];
    groups[s] = {
        {top + 1 - first_node(s), below[top], 0}, s, false, !tied.empty() && tied[top] != 0};
    if (supernodes.first_descendant[s] == s) return;
    const Index later_rows = groups[s].tied ? below[tree.parent[top]] + 1 - below[top] : 0;
    merge_children(supernodes, s, later_rows, cost, groups, scratch[thread_index()].candidates);
  });

  const auto is_head = [&](Index s) { return !groups[s].merged; };
  Selection heads = select_indices(supernodes.size(), is_head);
  bundle_leaves(tree, tops, heads, supernodes.contracted(heads), groups);
  heads = select_indices(supernodes.size(), is_head);
  Fronts fronts;
  fronts.forest = supernodes.contracted(heads);
  fronts.node_offsets =
      prefix_sums<Index>(fronts.size(), [&](Index f) { return groups[heads.chosen[f]].own_count; });
  fronts.nodes.resize(tree.size());
  fronts.boundary_count.resize(fronts.size());
  for_each_index(fronts.size(), row_grain, [&](Index f) {
    Index s = heads.chosen[f];
    fronts.boundary_count[f] = groups[s].boundary_count;
    for (Index place = fronts.node_offsets[f]; place < fronts.node_offsets[f + 1];) {
      s = groups[s].next;
      for (Index k = first_node(s); k <= tops.chosen[s]; ++k) fronts.nodes[place++] = k;
    }
  });
  return fronts;
}

}  // namespace frond::detail
