// A GPU factors a tree level by level, from the deepest. Below any depth it takes as long as its
// longest path of launches, and then as long as its arithmetic. A core takes a small front in a
// fraction of a launch, so the host saves most by taking the subtrees with the longest paths.
//
// For each depth, the subtrees rooted there go to the host one by one, the longest path first. The
// two sides work at once until that depth, and the choice with which they reach it soonest is kept.
#include "solver/planning/host_split.hpp"

#include <algorithm>

#include "core/costs.hpp"
#include "core/scan.hpp"
#include "gpu/multifrontal/schedule/front_table.hpp"

namespace frond::detail {
namespace {

struct Subtree {
  FrontWork work;
  // Seconds along the longest path from a leaf.
  double device_path;
  double host_path;
};

Array<Subtree> measure_subtrees(const Workload& work) {
  const AssemblyTree& tree = work.plan.tree;
  Array<Subtree> subtrees(tree.front_count(), Subtree{});
  for (Index f = 0; f < tree.front_count(); ++f) {
    const FrontWork own = work_of_front(work.plan, f);
    Subtree& subtree = subtrees[f];
    subtree.work += own;
    subtree.device_path +=
        cost::device_seconds_per_low_level + tree.own_count(f) * cost::device_seconds_per_column;
    subtree.host_path += host_seconds(work, own);
    if (tree.parent[f] == none) continue;
    Subtree& parent = subtrees[tree.parent[f]];
    parent.work += subtree.work;
    parent.device_path = std::max(parent.device_path, subtree.device_path);
    parent.host_path = std::max(parent.host_path, subtree.host_path);
  }
  return subtrees;
}

// Replaces `best` if some of the subtrees under `level` save more. It reorders `level`.
void try_level(const Workload& work, std::span<const Subtree> subtrees, std::span<Index> level,
               bool overlapping, HostSplit& best) {
  const auto shorter = [&](Index f, Index g) {
    return std::pair(subtrees[f].device_path, f) < std::pair(subtrees[g].device_path, g);
  };
  double arithmetic = 0;
  for (const Index f : level) arithmetic += device_seconds(work, subtrees[f].work);
  std::make_heap(level.begin(), level.end(), shorter);
  const double alone = subtrees[level[0]].device_path + arithmetic;

  FrontWork taken;
  double host_path = 0;
  auto best_begin = level.end();
  for (auto end = level.end(); end != level.begin();) {
    std::pop_heap(level.begin(), end--, shorter);
    taken += subtrees[*end].work;
    host_path = std::max(host_path, subtrees[*end].host_path);
    arithmetic -= device_seconds(work, subtrees[*end].work);
    const double host =
        std::max(host_seconds(work, taken), host_path) +
        taken.entries * static_cast<double>(work.scalar_bytes) * cost::handover_seconds_per_byte;
    if (alone - host - cost::handover_seconds <= best.saved_seconds) break;

    const double device = end == level.begin() ? 0 : subtrees[level[0]].device_path + arithmetic;
    const double saved =
        alone - (overlapping ? std::max(host, device) : host + device) - cost::handover_seconds;
    if (saved <= best.saved_seconds) continue;
    best.saved_seconds = saved;
    best.host_seconds = host + cost::handover_seconds;
    best_begin = end;
  }
  if (best_begin != level.end()) best.roots.assign(best_begin, level.end());
}

HostSplit search(const Workload& work, std::span<const Subtree> subtrees, bool overlapping) {
  const AssemblyTree& tree = work.plan.tree;
  HostSplit best{{}, cost::least_hybrid_gain * factor_seconds(work, Device::gpu)};
  Array<Index> next;
  for (Array<Index> level = whole_tree(tree).roots; !level.empty(); level.swap(next)) {
    try_level(work, subtrees, level, overlapping, best);
    next.clear();
    for (const Index f : level)
      next.insert(next.end(), tree.children(f).begin(), tree.children(f).end());
  }
  std::ranges::sort(best.roots);
  return best.roots.empty() ? HostSplit{} : best;
}

Array<Index> roots_of_small_subtrees(const AssemblyTree& tree, Offset front_threshold) {
  Array<char> small(tree.front_count(), 1);
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (tree.own_count(f) + tree.boundary_count(f) >= front_threshold) small[f] = 0;
    if (small[f] == 0 && tree.parent[f] != none) small[tree.parent[f]] = 0;
  }
  return indices_where(tree.front_count(), [&](Index f) {
    return small[f] != 0 && (tree.parent[f] == none || small[tree.parent[f]] == 0);
  });
}

}  // namespace

HostSplit best_host_split(const Workload& work) {
  const Array<Subtree> subtrees = measure_subtrees(work);
  HostSplit split = search(work, subtrees, true);
  if (split.roots.empty()) return split;
  // To save memory the device may take a tree in groups, and the first may soon need the host's.
  const gpu::FrontTable table(work.plan.tree);
  if (gpu::make_wide_batches(table).size() == table.levels.size()) return split;
  return search(work, subtrees, false);
}

Array<Index> host_roots(const Workload& work, Offset front_threshold) {
  if (front_threshold < 0) return best_host_split(work).roots;
  return roots_of_small_subtrees(work.plan.tree, front_threshold);
}

}  // namespace frond::detail
