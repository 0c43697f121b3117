#include "numeric/multifrontal/task_order.hpp"

#include <algorithm>
#include <atomic>
#include <memory>

#include "core/shares.hpp"

namespace frond::detail::host {

TaskOrder::TaskOrder(const AssemblyTree& tree, const Schedule& schedule)
    : count_(schedule.stage_offsets.back()),
      subtree_count_(schedule.stage(0).end),
      threads_(schedule.threads) {
  if (threads_ == 1) return;
  children_.resize(count_);
  parents_.resize(count_);
  for (const Index f : schedule.fronts) {
    const Index task = schedule.task_of[f];
    const Index above = tree.parent[f] != none ? schedule.task_of[tree.parent[f]] : none;
    if (above == none || above == task) continue;
    // A task's fronts are listed together, so a known edge is its parent's last.
    if (!children_[above].empty() && children_[above].back() == task) continue;
    children_[above].push_back(task);
    parents_[task].push_back(above);
  }
}

// A task is begun only after all that it needs have been, so a wait always ends.
void TaskOrder::run(const Sweep& up, const Sweep& down, std::byte* flags) const {
  const int threads = std::min({threads_, thread_count(), subtree_count_});
  if (threads <= 1) {
    for (Index t = 0; up && t < count_; ++t) (*up)(t, 0);
    for (Index t = count_ - 1; down && t >= 0; --t) (*down)(t, 0);
    return;
  }
  auto* const climbed = reinterpret_cast<std::atomic<bool>*>(flags);
  auto* const descended = climbed + count_;
  std::uninitialized_value_construct_n(climbed, 2 * count_);
  Shares rising(subtree_count_, threads);
  Shares falling(subtree_count_, threads);
  alignas(64) std::atomic<Index> next_up = subtree_count_;
  alignas(64) std::atomic<Index> next_down = count_ - 1;

  parallel_branches(threads, [&](Offset branch) {
    const auto climb = [&](Offset t) {
      for (const Index child : children_[t]) await_branch(climbed[child]);
      (*up)(static_cast<Index>(t), static_cast<Index>(branch));
      climbed[t].store(true, std::memory_order_release);
    };
    const auto descend = [&](Offset t) {
      for (const Index parent : parents_[t]) await_branch(descended[parent]);
      if (up) await_branch(climbed[t]);
      (*down)(static_cast<Index>(t), static_cast<Index>(branch));
      descended[t].store(true, std::memory_order_release);
    };
    if (up) {
      rising.take(false, climb);
      for (Index t = next_up++; t < count_; t = next_up++) climb(t);
    }
    if (down) {
      for (Index t = next_down--; t >= subtree_count_; t = next_down--) descend(t);
      falling.take(true, descend);
    }
  });
}

}  // namespace frond::detail::host
