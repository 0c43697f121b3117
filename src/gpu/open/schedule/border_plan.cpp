#include "gpu/open/schedule/border_plan.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// Round figures for an H100, as the flops that could be done meanwhile.
constexpr double flops_per_move = 200;        // of an entry from a child to its parent
constexpr double flops_per_visit = 3e5;       // of the host to a front, for one vector
constexpr double flops_per_level = 2e9;       // for its launches
constexpr double flops_per_pass = 1e10;       // of the sweeps, whatever their size
constexpr double pass_flops_per_entry = 300;  // of the factors
constexpr double pass_flops_per_row = 1.5e4;
constexpr Index vectors_per_pass = 32;

double flops_of_sweeps(const FrontTable& table, const Arithmetic& arithmetic, Index vectors) {
  const auto flops = [&](Index f) {
    const Front& front = table.fronts[f];
    return front.eliminated *
           (pass_flops_per_row + pass_flops_per_entry * arithmetic.halves() * front.size());
  };
  return divide_up(vectors, vectors_per_pass) *
         (flops_per_pass + sum_over<double>(table.size(), flops, front_grain));
}

// Calls `visit(front, vector)` along the paths of one vector after another, while that is true.
template <class Visit>
bool follow_paths(const FrontTable& table, const Lists& starts, const Visit& visit) {
  Array<Index> last_vector = filled(table.size(), none);
  for (Index v = 0; v + 1 < std::ssize(starts.offsets); ++v) {
    for (Index f : starts[v]) {
      for (; f != none && std::exchange(last_vector[f], v) != v; f = table.fronts[f].parent) {
        if (!visit(f, v)) return false;
      }
    }
  }
  return true;
}

// The levels take turns at the two ends of the block, since each reads only the one below it.
void place(const FrontTable& table, const Arithmetic& arithmetic, int sides, BorderPlan& plan) {
  std::vector<Offset> sizes;
  for (const Range level : plan.levels) {
    Cursor cursor;
    for (BorderFront& front : std::span(plan.fronts).subspan(level.begin, level.size())) {
      const auto take = [&](int side, Index columns) {
        return cursor.take(Offset{front.stride(side)} * columns * arithmetic.scalar_bytes,
                           cache_line);
      };
      const Front shape = front.front == none ? Front{} : table.fronts[front.front];
      front.w[0] = take(0, shape.size());
      front.w[1] = sides == 2 ? take(1, shape.size()) : front.w[0];
      front.divided = arithmetic.has_d() ? take(0, shape.eliminated) : front.w[0];
      front.g = take(0, front.counts[1]);
    }
    sizes.push_back(round_up(cursor.measured(), cache_line));
    plan.bytes = std::max(plan.bytes, sizes.back() + (sizes.size() > 1 ? sizes.end()[-2] : 0));
  }
  for (std::size_t k = 1; k < plan.levels.size(); k += 2) {
    for (Index f = plan.levels[k].begin; f < plan.levels[k].end; ++f) {
      plan.fronts[f].move_by(plan.bytes - sizes[k]);
    }
  }
}

}  // namespace

void BorderPlan::move_to(Address block) {
  for (BorderFront& front : fronts) front.move_by(block);
}

std::optional<BorderPlan> plan_border(const FrontTable& table, const Arithmetic& arithmetic,
                                      std::span<const Lists> starts) {
  const auto sides = static_cast<int>(starts.size());
  const auto total = [&](int side) { return static_cast<Index>(starts[side].offsets.size()) - 1; };
  double budget = flops_of_sweeps(table, arithmetic, std::min(total(0), total(sides - 1))) -
                  flops_per_move * total(0) * total(sides - 1);
  std::array<Array<Index>, 2> counts;
  for (int side = 0; side < sides; ++side) {
    counts[side] = filled(table.size(), 0);
    const auto pay = [&](Index f, Index /*vector*/) {
      ++counts[side][f];
      const Front& front = table.fronts[f];
      budget -= flops_per_visit + (flops_per_move + 2.0 * front.eliminated) * front.size();
      return budget > 0;
    };
    if (!follow_paths(table, starts[side], pay)) return {};
  }

  const Selection reached = select_indices(
      table.size(), [&](Index f) { return counts[0][f] + counts[sides - 1][f] > 0; });
  const auto renumbered = [&](Range range) {
    return Range{1 + reached.rank[range.begin], 1 + reached.rank[range.end]};
  };
  BorderPlan plan;
  Offset listed = 0;
  const auto add = [&](Index f, Range children, Index first_count, Index second_count) {
    const Offset second = listed + (sides == 2 ? first_count : 0);
    plan.fronts.push_back(
        {f, children.begin, children.end, {first_count, second_count}, {listed, second}, {}, 0, 0});
    listed = second + second_count;
  };
  add(none, renumbered(table.levels.front()), total(0), total(sides - 1));
  plan.levels.push_back({0, 1});
  for (const Index f : reached.chosen) {
    add(f, renumbered(table.children({f, f + 1})), counts[0][f], counts[sides - 1][f]);
    budget -=
        (flops_per_move + sides * table.fronts[f].eliminated) * counts[0][f] * counts[sides - 1][f];
  }
  for (const Range level : table.levels) {
    if (renumbered(level).size() > 0) plan.levels.push_back(renumbered(level));
  }
  if (budget < flops_per_level * static_cast<double>(plan.levels.size() - 1)) return {};

  plan.lists.resize(listed);
  for (int side = 0; side < sides; ++side) {
    for (Index v = 0; v < total(side); ++v) plan.lists[plan.fronts[0].lists[side] + v] = v;
    follow_paths(table, starts[side], [&](Index f, Index v) {
      const BorderFront& front = plan.fronts[1 + reached.rank[f]];
      plan.lists[front.lists[side] + front.counts[side] - counts[side][f]--] = v;
      return true;
    });
  }
  place(table, arithmetic, sides, plan);
  return plan;
}

}  // namespace frond::detail::gpu
