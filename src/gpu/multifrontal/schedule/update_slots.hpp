// Where the updates of a forward sweep go. Every boundary row of every front has a slot, and the
// slots that one row of a parent must add up lie side by side, in the order of its children.
// The leaves come first, so that a long list of theirs is added while the other children still
// work.
#pragma once

#include "core/array.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail::gpu {

struct UpdateSlots {
  explicit UpdateSlots(const AssemblyTree& tree);

  Array<Index> slots;  // for each entry of the tree's boundary list
  // Planned row i of front f adds slots [starts[r], starts[r + 1]), where r is
  // first[f] + boundary_offsets[f] + i.
  Array<Index> starts;
};

}  // namespace frond::detail::gpu
