// A GPU keeps a front's pivot block as a square, of which half is waste, and for LDL^T a second
// copy of all its columns while it works. Both shrink if a wide front becomes a chain of narrower
// links, each of which hands the other rows that it has touched to the next:
//
//   [a      ]         [a]
//   [a b    ]   ->    [a]  [b]
//   [a b c  ]         [a]  [b]  [c]
//   [a b c .]         [a]  [b]  [c]
//
// The front's children go to the first link.
#pragma once

#include "symbolic/plan.hpp"

namespace frond::detail {

// Whether a front could be a link, other than the last, of a chain of such a width. The boundary of
// a link need not be a clique in the factor.
inline bool may_be_link(const AssemblyTree& tree, Index f, Index width) {
  return tree.own_count(f) >= width / 2 && tree.parent[f] != none &&
         tree.children(tree.parent[f]).size() == 1;
}

// The columns of each link but the last, in a front of `own` columns.
constexpr Index link_width(Index own, Index width) {
  return round_up(divide_up(own, divide_up(own, width)), width / 4);
}

// Leaves no front with more than `width` columns, which is a multiple of 4.
void split_wide_fronts(Plan& plan, Index width);

}  // namespace frond::detail
