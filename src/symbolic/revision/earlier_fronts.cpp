#include "symbolic/revision/earlier_fronts.hpp"

#include <algorithm>

#include "symbolic/tree/amalgamation.hpp"
#include "symbolic/tree/chains.hpp"

namespace frond::detail {

EarlierFronts::EarlierFronts(const AssemblyTree& earlier)
    : tree(earlier),
      forest{Array<Index>(earlier.front_count())},
      front_at(earlier.n()),
      fates(filled(earlier.front_count(), FrontFate::kept)) {
  for (Index f = 0; f < tree.front_count(); ++f) {
    const std::span<const Index> children = tree.children(f);
    forest.first_descendant[f] = children.empty() ? f : forest.first_descendant[children[0]];
  }
  for_each_index(tree.front_count(), row_grain, [&](Index f) {
    std::fill(front_at.begin() + tree.first[f], front_at.begin() + tree.first[f + 1], f);
  });
}

// The boundary of a kept subtree is taken for a clique in the factor. That of a bundle or of a
// link is not one.
void EarlierFronts::find_roots() {
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (fates[f] != FrontFate::kept && tree.parent[f] != none) touch(tree.parent[f]);
  }
  roots.clear();
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    if (may_be_mixed_bundle(tree.own_count(f), tree.boundary_count(f)) ||
        may_be_link(tree, f, widest_gpu_front))
      touch(f);
    if (fates[f] != FrontFate::kept) continue;
    roots.push_back(f);
    f = forest.first_descendant[f];
  }
  std::ranges::reverse(roots);
}

}  // namespace frond::detail
