// Takes the tasks of a schedule up the tree and down again, with no barrier: each waits only for
// its children's or its parents'. A thread has the same subtrees both ways, as far as the balance
// allows, and so finds some of their factors in its cache.
#pragma once

#include <cstddef>
#include <optional>

#include "core/tasks.hpp"
#include "numeric/multifrontal/schedule.hpp"

namespace frond::detail::host {

class TaskOrder {
 public:
  // Gets a task, and a number below the schedule's threads that no other running call has. It must
  // not throw.
  using Sweep = std::optional<Callback<Index, Index>>;

  TaskOrder(const AssemblyTree& tree, const Schedule& schedule);

  [[nodiscard]] std::size_t flag_bytes() const { return 2 * children_.size(); }

  // `flags` is scratch of that size.
  void run(const Sweep& up, const Sweep& down, std::byte* flags) const;

 private:
  Index count_;
  Index subtree_count_;  // the tasks of stage 0
  int threads_;
  // For each task, or empty for one thread.
  std::vector<std::vector<Index>> children_;
  std::vector<std::vector<Index>> parents_;
};

}  // namespace frond::detail::host
