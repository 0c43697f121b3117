#include "gpu/multifrontal/schedule/imported_fronts.hpp"

namespace frond::detail::gpu {

ImportedFronts::ImportedFronts(const FrontTable& table, std::span<const Index> tree_roots) {
  if (tree_roots.empty()) return;
  marks.resize(table.size());
  for (const Index root : tree_roots) marks[roots.emplace_back(table.table_index[root])] = 1;
  for (Index f = 0; f < table.size(); ++f) {
    const Index parent = table.fronts[f].parent;
    if (parent != none && marks[parent] != 0) marks[f] = 1;
    if (marks[f] != 0) fronts.push_back(f);
  }
}

Batches::Batches(const FrontTable& table, const ImportedFronts& imported,
                 std::span<const Range> batches) {
  std::vector<char> waits(imported.marks.size());
  for (const Index root : imported.roots) {
    if (table.fronts[root].parent != none) waits[table.fronts[root].parent] = 1;
  }
  bool late = false;
  for (const Range batch : batches) {
    bool has_work = waits.empty();
    for (Index f = batch.begin; !waits.empty() && f < batch.end; ++f) {
      has_work = has_work || !imported.has(f);
      late = late || waits[f] != 0;
    }
    if (has_work) all.push_back(batch);
    if (!late) early_count = all.size();
  }
}

InputList::InputList(const Plan& plan, std::span<const Index> tree_roots) {
  if (tree_roots.empty()) return;
  const AssemblyTree& tree = plan.tree;
  for (const EntryMap* map : {&*plan.lower, &*plan.upper}) {
    if (map->entry.empty()) continue;
    for (const Index root : tree_roots) {
      Index leaf = root;  // in post-order, a subtree begins at its first leaf
      while (!tree.children(leaf).empty()) leaf = tree.children(leaf).front();
      items.insert(items.end(), map->entry.begin() + map->offsets[tree.first[leaf]],
                   map->entry.begin() + map->offsets[tree.first[root + 1]]);
    }
  }
  entry_count = static_cast<Index>(items.size());

  const Array<Index> positions = positions_of(tree, {{tree_roots.begin(), tree_roots.end()}});
  row_count = static_cast<Index>(positions.size());
  for (const Index k : positions) items.push_back(plan.row_order[k]);
  if (plan.symmetric) return;
  for (const Index k : positions) items.push_back(plan.column_order[k]);
}

}  // namespace frond::detail::gpu
