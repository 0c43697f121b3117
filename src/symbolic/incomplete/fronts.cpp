#include "symbolic/incomplete/fronts.hpp"

#include <algorithm>
#include <iterator>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// Adds the fronts' pivots and boundaries.
void gather_fronts(const IncompletePlan& plan, AssemblyTree& tree) {
  const Pattern columns = plan.symmetric ? Pattern() : transposed(plan.lower);
  std::vector<Index> last;
  std::vector<Index> own;
  tree.first.assign(1, 0);
  tree.boundary_offsets.assign(1, 0);
  const auto close = [&](Index end) {
    tree.first.push_back(end);
    tree.boundary_list.edit().insert(tree.boundary_list.edit().end(), last.begin(), last.end());
    tree.boundary_offsets.push_back(std::ssize(*tree.boundary_list));
  };
  for (Index k = 0; k < plan.n(); ++k, std::swap(last, own)) {
    own.clear();
    std::ranges::set_union(plan.upper.row(k),
                           plan.symmetric ? std::span<const Index>() : columns.row(k),
                           std::back_inserter(own));
    const bool nests =
        !last.empty() && last[0] == k && std::ranges::equal(std::span(last).subspan(1), own);
    if (k > 0 && !nests) close(k);
  }
  if (plan.n() > 0) close(plan.n());
}

}  // namespace

AssemblyTree find_fronts(const IncompletePlan& plan) {
  AssemblyTree tree;
  gather_fronts(plan, tree);
  const auto count = static_cast<Index>(tree.first.size()) - 1;
  tree.parent = filled(count, none);
  Array<Index> earliest = filled(plan.n(), count);  // of the fronts that each step depends on
  std::vector<Index> roots;
  for (Index f = 0; f < count; ++f) {
    const Index needed =
        *std::min_element(earliest.begin() + tree.first[f], earliest.begin() + tree.first[f + 1]);
    for (; !roots.empty() && roots.back() >= needed; roots.pop_back())
      tree.parent[roots.back()] = f;
    roots.push_back(f);
    for (const Index k : tree.boundary(f)) earliest[k] = std::min(earliest[k], f);
  }
  return tree;
}

}  // namespace frond::detail
