// What one rank knows of the plan: its own subtrees, and the shared fronts above them in which it
// takes part, numbered afresh. Its size falls with the number of ranks.
#pragma once

#include <algorithm>
#include <array>

#include "distributed/mapping.hpp"
#include "distributed/ranks.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::mpi {

struct SharedPlace {
  Index front;
  Index turn;  // the front's number in the whole tree
  Range ranks;

  [[nodiscard]] ColumnBlocks blocks(const AssemblyTree& tree) const {
    return {tree.own_count(front), tree.own_count(front) + tree.boundary_count(front), ranks.size(),
            turn};
  }
};

struct LocalTree {
  // Its orders are the identity. Its entries are those of the whole matrix, and of a shared front
  // it has those in this rank's columns alone.
  Plan plan;
  // The row and the column of A at each position. A symmetric plan has only the first.
  std::array<Array<Index>, 2> labels;
  Array<Index> roots;         // of the subtrees
  Array<SharedPlace> shared;  // in the order in which they are factored

  // Whether some root has no columns, and only sums its children. A GPU cannot factor that.
  [[nodiscard]] bool has_summing_front() const {
    return std::ranges::any_of(roots, [&](Index f) { return plan.tree.own_count(f) == 0; });
  }
};

// Gives each rank its part of the first rank's plan, or all of it to the `holder` unless that is
// none. Collective.
void deal_out(Ranks& ranks, const Plan* plan, int holder, bool has_gpu, LocalTree& local);

}  // namespace frond::detail::mpi
