#include "numeric/multifrontal/solve_layout.hpp"

#include <algorithm>
#include <array>

#include "core/costs.hpp"
#include "core/scan.hpp"

namespace frond::detail::host {
namespace {

// Keeps the stacks of two threads out of one cache line, and of the next, which is fetched with it.
constexpr Offset stack_gap = 32;

// The boundaries of a flock have together at least so many times as many rows as the parent, which
// pays for clearing and adding their sum. Fewer leaves gained nothing on public matrices.
constexpr Offset least_flock_share = 8;

}  // namespace

SolveLayout::SolveLayout(const AssemblyTree& tree, std::span<const char> members, int threads)
    : schedule_(make_schedule(tree, members, cost::core_solve_time, threads)),
      order_(tree, schedule_),
      places_(tree.front_count(), 0) {
  place_vectors(tree, {});
}

// Returns the rows that each front needs. The first of a flock has those of all.
Array<Index> SolveLayout::find_flocks(const AssemblyTree& tree, std::span<const Index> delayed) {
  const auto inherited = [&](Index f) { return delayed.empty() ? 0 : delayed[f]; };
  Array<Index> rows = tabulate<Index>(tree.front_count(), [&](Index f) {
    return tree.own_count(f) + tree.boundary_count(f) + inherited(f);
  });
  in_flock_.assign(tree.front_count(), InFlock::no);
  for (Index first = 0, end = 0; first < tree.front_count(); first = std::max(end, first + 1)) {
    const Index parent = tree.parent[first];
    if (!schedule_.has(first) || parent == none || !schedule_.has(parent) || inherited(parent) > 0)
      continue;
    Offset boundaries = 0;
    Index longest = 0;
    for (end = first; tree.parent[end] == parent && tree.children(end).empty() &&
                      schedule_.task_of[end] == schedule_.task_of[first];
         ++end) {
      boundaries += tree.boundary_count(end);
      longest = std::max(longest, rows[end]);
    }
    if (boundaries < least_flock_share * rows[parent]) continue;
    std::fill(&in_flock_[first], &in_flock_[end], InFlock::later);
    std::fill(&rows[first], &rows[end], 0);
    in_flock_[first] = InFlock::first;
    rows[first] = round_up(rows[parent], aligned_rows) + longest;
  }
  return rows;
}

void SolveLayout::place_vectors(const AssemblyTree& tree, std::span<const Index> delayed) {
  const Array<Index> size = find_flocks(tree, delayed);
  Array<char> odd(tree.front_count());
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    odd[f] = static_cast<char>(tree.parent[f] != none && odd[tree.parent[f]] == 0);
  }
  const auto room = [&](Index f) { return round_up(size[f], aligned_rows); };
  // The even stack grows up from the base, and the odd one down.
  std::array<Offset, 2> used{};
  std::array<Offset, 2> peak{};
  Offset end = tree.n();
  for (const Index f : schedule_.fronts) {
    const Index parent = tree.parent[f];
    const int stack = odd[f] != 0 ? 1 : 0;
    if (in_flock_[f] == InFlock::later) {
      places_[f] = places_[f - 1];
    } else if (parent != none && schedule_.task_of[parent] != schedule_.task_of[f]) {
      if (size[f] >= aligned_rows) end = round_up<Offset>(end, aligned_rows);
      places_[f] = 2 * end;
      end += size[f];
    } else {
      places_[f] = 2 * (stack == 0 ? used[0] : -used[1] - room(f)) + 1;
      peak[stack] = std::max(peak[stack], used[stack] + room(f));
      if (parent != none) used[stack] += room(f);
    }
    if (in_flock_[f] == InFlock::first) places_[f] += 2 * room(parent);
    for (const Index child : tree.children(f))
      used[1 - stack] -= (places_[child] & 1) * room(child);
  }
  end = round_up<Offset>(end, aligned_rows);
  first_stack_ = end + stack_gap + peak[1];
  thread_rows_ = stack_gap + peak[0] + peak[1];
  end += schedule_.threads * thread_rows_;
  const auto flag_rows = divide_up<Offset>(order_.flag_bytes(), sizeof(float));
  first_flags_ = end + (flag_rows > 0 ? stack_gap : 0);
  rows_ = std::max(rows_, first_flags_ + flag_rows);
}

}  // namespace frond::detail::host
