#include "numeric/multifrontal/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "core/costs.hpp"

namespace frond::detail::host {
namespace {

// Enough tasks of subtrees that the last to end leaves the other threads idle only briefly.
constexpr double tasks_per_thread = 12;

// For each member, the time of the members in its subtree, and zero for the other fronts.
Array<double> subtree_times(const AssemblyTree& tree, std::span<const char> members, FrontTime time,
                            double& total) {
  Array<double> times(tree.front_count(), 0.0);
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (members[f] == 0) continue;
    times[f] += time(tree.own_count(f), tree.boundary_count(f));
    const Index parent = tree.parent[f];
    (parent != none && members[parent] != 0 ? times[parent] : total) += times[f];
  }
  return times;
}

// Sets `task_of`, and returns each task's stage. Tasks are numbered as they arise.
Array<Index> cut_into_tasks(const AssemblyTree& tree, std::span<const double> times, double limit,
                            Array<Index>& task_of) {
  Array<Index> stages;
  const auto new_task = [&](Index stage) {
    stages.push_back(stage);
    return static_cast<Index>(stages.size()) - 1;
  };
  const auto is_member = [&](Index f) { return times[f] > 0; };
  const auto above = [&](Index f) {
    return times[f] > limit && std::ranges::any_of(tree.children(f), is_member);
  };
  Index open_task = none;
  double open_time = 0;
  for (Index f = 0; f < tree.front_count(); ++f) {
    const Index parent = tree.parent[f];
    if (above(f)) {
      Index paths = 0;
      Index stage = 0;
      for (const Index child : tree.children(f)) {
        if (!above(child)) continue;
        ++paths;
        task_of[f] = task_of[child];
        stage = std::max(stage, stages[task_of[child]]);
      }
      if (paths != 1) task_of[f] = new_task(stage + 1);
    } else if (is_member(f) && (parent == none || !is_member(parent) || above(parent))) {
      if (open_task == none || open_time + times[f] > limit) {
        open_task = new_task(0);
        open_time = 0;
      }
      open_time += times[f];
      task_of[f] = open_task;
    }
  }
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    if (is_member(f) && task_of[f] == none) task_of[f] = task_of[tree.parent[f]];
  }
  return stages;
}

// A counting sort of the indices whose key is not `none`.
void group_by_key(std::span<const Index> keys, Index key_count, Array<Index>& offsets,
                  Array<Index>& members) {
  offsets.assign(key_count + 1, 0);
  for (const Index key : keys) offsets[key + 1] += key != none ? 1 : 0;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  members.resize(offsets.back());
  Array<Index> next = offsets;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (keys[i] != none) members[next[keys[i]]++] = i;
  }
}

}  // namespace

Schedule make_schedule(const AssemblyTree& tree, std::span<const char> members, FrontTime time,
                       int threads) {
  Schedule schedule;
  const Array<double> times = subtree_times(tree, members, time, schedule.time);
  schedule.threads =
      static_cast<int>(std::clamp<double>(schedule.time / cost::time_per_thread, 1, threads));
  const double limit =
      schedule.threads == 1 ? schedule.time : schedule.time / (tasks_per_thread * schedule.threads);
  schedule.task_of.assign(tree.front_count(), none);
  const Array<Index> stages = cut_into_tasks(tree, times, limit, schedule.task_of);

  Array<Index> by_stage;
  group_by_key(stages, stages.empty() ? 1 : std::ranges::max(stages) + 1, schedule.stage_offsets,
               by_stage);
  const auto task_count = static_cast<Index>(stages.size());
  Array<Index> renumbered(task_count);
  for (Index t = 0; t < task_count; ++t) renumbered[by_stage[t]] = t;
  for (Index& task : schedule.task_of) task = task != none ? renumbered[task] : none;
  group_by_key(schedule.task_of, task_count, schedule.task_offsets, schedule.fronts);
  return schedule;
}

}  // namespace frond::detail::host
