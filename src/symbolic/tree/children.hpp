// The lists of children of a tree that has only its parents.
#pragma once

#include <numeric>

#include "core/scan.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail {

inline void list_children(AssemblyTree& tree) {
  tree.child_offsets = filled(tree.front_count() + 1, Index{0});
  for (const Index parent : tree.parent) {
    if (parent != none) ++tree.child_offsets[parent];
  }
  std::partial_sum(tree.child_offsets.begin(), tree.child_offsets.end(),
                   tree.child_offsets.begin());
  tree.child_list.resize(tree.child_offsets.back());
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    if (tree.parent[f] != none) tree.child_list[--tree.child_offsets[tree.parent[f]]] = f;
  }
}

}  // namespace frond::detail
