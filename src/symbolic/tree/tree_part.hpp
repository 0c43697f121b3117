// A part of an assembly tree: the subtrees under some roots, less the subtrees under some cuts.
//
//           .
//         .-+-.             R  a root, which keeps its boundary
//         R   .             o  the other fronts of the part
//       .-+-.               C  a cut: it is outside the part, and its parent is inside
//       o   C
//     .-+-. |
//     o   o .
//
// A root's boundary lies outside the part, since no root lies below another.
#pragma once

#include "core/array.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail {

struct TreePart {
  Array<Index> roots;
  Array<Index> cuts = {};
};

TreePart whole_tree(const AssemblyTree& tree);
bool is_whole(const AssemblyTree& tree, const TreePart& part);

// For each front, 1 if it is in the part and 0 if not. Throws `invalid_argument` if a root lies
// below another, a cut has no parent in the part, or a front is named twice or does not exist.
Array<char> members_of(const AssemblyTree& tree, const TreePart& part);

// The same for a part that must lie within `outer`.
Array<char> members_within(const AssemblyTree& tree, const TreePart& part, const TreePart& outer);

// The boundaries of the part's roots together, ascending.
Array<Index> boundary_of(const AssemblyTree& tree, const TreePart& part);
// The own positions of the part's fronts and then that boundary, which are all that it touches.
Array<Index> positions_of(const AssemblyTree& tree, const TreePart& part);

}  // namespace frond::detail
