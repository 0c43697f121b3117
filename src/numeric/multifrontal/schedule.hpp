// Shares the fronts of a tree among threads (after Geist and Ng, 1989).
//
// The tasks of stage 0 are sets of whole subtrees, cheap enough to balance. A task of a later stage
// is a path of the fronts above them, and needs only earlier stages.
#pragma once

#include <span>

#include "core/array.hpp"
#include "numeric/dense/trapezoid.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail::host {

// Nanoseconds for a front with so many own and boundary rows.
using FrontTime = double (*)(double own, double boundary);

struct Schedule {
  Array<Index> fronts;  // task by task, ascending in each
  Array<Index> task_offsets;
  Array<Index> stage_offsets;
  Array<Index> task_of;  // for each front of the tree; `none` if it is outside the part
  double time = 0;       // of all the tasks
  int threads = 1;       // as many as are worth waking

  [[nodiscard]] Index stage_count() const { return static_cast<Index>(stage_offsets.size()) - 1; }
  [[nodiscard]] Range stage(Index s) const { return {stage_offsets[s], stage_offsets[s + 1]}; }
  [[nodiscard]] std::span<const Index> task(Index t) const {
    return {fronts.data() + task_offsets[t], fronts.data() + task_offsets[t + 1]};
  }
  [[nodiscard]] bool has(Index f) const { return task_of[f] != none; }
  [[nodiscard]] bool above_subtrees(Index f) const { return task_of[f] >= stage_offsets[1]; }
};

// For the fronts of a part of the tree, as `members_of` marks them.
Schedule make_schedule(const AssemblyTree& tree, std::span<const char> members, FrontTime time,
                       int threads);

}  // namespace frond::detail::host
