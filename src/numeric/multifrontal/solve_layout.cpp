#include "numeric/multifrontal/solve_layout.hpp"

#include <algorithm>
#include <array>

#include "core/costs.hpp"

namespace frond::detail::host {
namespace {

// Keeps the stacks of two threads out of one cache line, and of the next, which is fetched with it.
constexpr Offset stack_gap = 32;

// Vectors at least this long begin at a multiple of it, which is a whole number of cache lines.
constexpr Index aligned_rows = 16;

}  // namespace

SolveLayout::SolveLayout(const AssemblyTree& tree, std::span<const char> members, int threads)
    : schedule_(make_schedule(tree, members, cost::core_solve_time, threads)),
      places_(tree.front_count(), 0) {
  place_vectors(tree, {});
}

void SolveLayout::place_vectors(const AssemblyTree& tree, std::span<const Index> delayed) {
  const auto size = [&](Index f) {
    return tree.own_count(f) + tree.boundary_count(f) + (delayed.empty() ? 0 : delayed[f]);
  };
  Array<char> odd(tree.front_count());
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    odd[f] = static_cast<char>(tree.parent[f] != none && odd[tree.parent[f]] == 0);
  }
  const auto room = [&](Index f) { return round_up(size(f), aligned_rows); };
  // The even stack grows up from the base, and the odd one down.
  std::array<Offset, 2> used{};
  std::array<Offset, 2> peak{};
  Offset end = tree.n();
  for (const Index f : schedule_.fronts) {
    const Index parent = tree.parent[f];
    const int stack = odd[f] != 0 ? 1 : 0;
    if (parent != none && schedule_.task_of[parent] != schedule_.task_of[f]) {
      if (size(f) >= aligned_rows) end = round_up<Offset>(end, aligned_rows);
      places_[f] = 2 * end;
      end += size(f);
    } else {
      places_[f] = 2 * (stack == 0 ? used[0] : -used[1] - room(f)) + 1;
      peak[stack] = std::max(peak[stack], used[stack] + room(f));
      if (parent != none) used[stack] += room(f);
    }
    for (const Index child : tree.children(f))
      used[1 - stack] -= (places_[child] & 1) * room(child);
  }
  end = round_up<Offset>(end, aligned_rows);
  first_stack_ = end + stack_gap + peak[1];
  thread_rows_ = stack_gap + peak[0] + peak[1];
  rows_ = std::max(rows_, end + schedule_.threads * thread_rows_);
}

}  // namespace frond::detail::host
