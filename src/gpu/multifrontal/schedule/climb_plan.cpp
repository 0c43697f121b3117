#include "gpu/multifrontal/schedule/climb_plan.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// The model is of an H100, in microseconds, and is fitted to the public matrices.
constexpr double multiprocessors = 132;
constexpr double launch_time = 3;
constexpr double front_time = 4;
constexpr double child_time = 0.05;
constexpr double column_time = 0.33;
constexpr double shared_flop_time = 1e-5;  // with a multiprocessor to itself, in shared memory
constexpr double global_flop_time = 2.7e-5;
// A recorded program: a level, a child, a crowd and a column on the longest path, and a flop
// anywhere.
constexpr double program_level_time = 30;
constexpr double program_child_time = 1.5;
constexpr double program_crowd_time = 20;
constexpr double program_column_time = 0.6;
constexpr double program_flop_time = 1e-7;
// Where pivots can fail, a program has more steps, and must now and then be mended.
constexpr double program_pivoting_factor = 1.15;

// The threads of a block, its shared memory, and how many such blocks a multiprocessor holds.
struct BlockShape {
  int threads;
  Offset shared_bytes;
  int resident;
};
constexpr BlockShape block_shapes[] = {{64, 48 << 10, 4}, {128, 104 << 10, 2}, {256, 219 << 10, 1}};
constexpr int last_shape = std::size(block_shapes) - 1;
// What every card has for a front.
constexpr Offset certain_shared_bytes = 91 << 10;
// Where pivots can fail, a block is chosen with room for so many delayed ones.
constexpr Index expected_delays = 4;

// A climb keeps every contribution, where a program uses their memory again.
constexpr Offset always_affordable_bytes = 64 << 20;
constexpr Offset affordable_factors = 5;

constexpr double never = std::numeric_limits<double>::infinity();

std::atomic<int> bans = 0;

Offset contribution_count(const Front& front, const Arithmetic& arithmetic) {
  const Offset rows = front.boundary;
  return arithmetic.lu() ? rows * rows : rows * (rows + 1) / 2;
}

// A complex product counts four times, and one in single precision half.
double flops_of(const Front& front, const Arithmetic& arithmetic) {
  const double own = front.own;
  const double width = static_cast<double>(arithmetic.scalar_bytes) / sizeof(double);
  return width * width * arithmetic.halves() * own *
         (own * own / 3 + 1.0 * front.boundary * front.size());
}

double time_of(const Front& front, const Arithmetic& arithmetic, double slowdown) {
  const SquareLayout square(front.size(), front.own, arithmetic.scalar_bytes);
  const double flop_time =
      square.bytes <= block_shapes[last_shape].shared_bytes ? shared_flop_time : global_flop_time;
  return front_time + child_time * (front.child_end - front.child_begin) + column_time * front.own +
         slowdown * flop_time * flops_of(front, arithmetic);
}

// The tree alone, which the model's many passes read far quicker than whole descriptors.
class Paths {
 public:
  explicit Paths(const FrontTable& table)
      : parents_(tabulate<Index>(
            table.size(), [&](Index f) { return table.fronts[f].parent; }, front_grain)) {}

  [[nodiscard]] Index size() const { return static_cast<Index>(parents_.size()); }
  [[nodiscard]] Index parent(Index f) const { return parents_[f]; }

  // For each front, the largest sum of `weight` along a path from it down to a leaf.
  template <class Weight>
  [[nodiscard]] Array<double> heights(const Weight& weight) const {
    Array<double> height(size(), 0.0);
    for (Index f = size() - 1; f >= 0; --f) {
      height[f] += weight(f);
      if (parent(f) != none) height[parent(f)] = std::max(height[parent(f)], height[f]);
    }
    return height;
  }
  template <class Weight>
  [[nodiscard]] double longest(const Weight& weight) const {
    return std::ranges::max(heights(weight));
  }

 private:
  Array<Index> parents_;
};

double program_time(const FrontTable& table, const Paths& paths, const Arithmetic& arithmetic,
                    double slowdown) {
  const auto flops = [&](Index f) { return flops_of(table.fronts[f], arithmetic); };
  const double chain = paths.longest([&](Index f) {
    const Front& front = table.fronts[f];
    return program_level_time + program_child_time * (front.crowd_begin - front.child_begin) +
           (front.crowded() ? program_crowd_time : 0) + program_column_time * front.own;
  });
  return (arithmetic.method == Method::cholesky ? 1 : program_pivoting_factor) *
         (chain +
          slowdown * program_flop_time * sum_over<double>(table.size(), flops, front_grain));
}

// Gives each front a block shape, which is never smaller than those of its children.
class Stager {
 public:
  Stager(const FrontTable& table, const Paths& paths, const Arithmetic& arithmetic,
         Array<double> front_times)
      : times(std::move(front_times)), shapes(table.size(), 0), paths_(paths) {
    const Index delays = arithmetic.method == Method::cholesky ? 0 : expected_delays;
    for (Index f = table.size() - 1; f >= 0; --f) {
      const Front& front = table.fronts[f];
      const SquareLayout square(front.size() + delays, front.own + delays, arithmetic.scalar_bytes);
      while (shapes[f] < last_shape && square.bytes > block_shapes[shapes[f]].shared_bytes) {
        ++shapes[f];
      }
      if (front.parent != none) shapes[front.parent] = std::max(shapes[front.parent], shapes[f]);
    }
    for (int shape = 0; shape < last_shape; ++shape) end_stage(shape);
  }

  [[nodiscard]] double time() const {
    double sum = 0;
    for (int shape = 0; shape <= last_shape; ++shape) {
      sum += launch_of(shape, [&](Index f) { return shapes[f] == shape; });
    }
    return sum;
  }

  Array<double> times;
  Array<int> shapes;

 private:
  // A launch lasts as long as its longest path, or as its work shared among the resident blocks.
  template <class Member>
  [[nodiscard]] double launch_of(int shape, const Member& member) const {
    double work = 0;
    const double longest = paths_.longest([&](Index f) {
      work += member(f) ? times[f] : 0;
      return member(f) ? times[f] : 0;
    });
    const double blocks = multiprocessors * block_shapes[shape].resident;
    return work == 0 ? 0 : launch_time + std::max(longest, work / blocks);
  }

  // The next stage waits for all of this one, so this one leaves it the fronts that would end late.
  void end_stage(int shape) {
    const Array<double> ends =
        paths_.heights([&](Index f) { return shapes[f] == shape ? times[f] : 0; });
    double best_end = 0;
    double best_time = never;
    for (const double end : {0.0, 8.0, 16.0, 32.0, 64.0, never}) {
      const auto early = [&](Index f) { return shapes[f] == shape && ends[f] <= end; };
      const double time = launch_of(shape, early) + launch_of(last_shape, [&](Index f) {
                            return shapes[f] >= shape && !early(f);
                          });
      if (time < best_time) best_end = end;
      best_time = std::min(best_time, time);
      if (end == 0 && is_bound_by_its_path(shape, time)) break;
    }
    for (Index f = 0; f < paths_.size(); ++f) {
      if (shapes[f] == shape && ends[f] > best_end) ++shapes[f];
    }
  }

  // Whether one launch of all that is left is as quick as its longest path.
  [[nodiscard]] bool is_bound_by_its_path(int shape, double time) const {
    return time <=
           launch_time + paths_.longest([&](Index f) { return shapes[f] >= shape ? times[f] : 0; });
  }

  const Paths& paths_;
};

void list_stages(const FrontTable& table, const Stager& stager, ClimbPlan& climb) {
  Array<double> to_go(table.size());
  Array<char> is_start(table.size(), 1);
  for (Index f = 0; f < table.size(); ++f) {
    const Index parent = table.fronts[f].parent;
    const bool goes_on = parent != none && stager.shapes[parent] == stager.shapes[f];
    to_go[f] = stager.times[f] + (goes_on ? to_go[parent] : 0);
    if (goes_on) is_start[parent] = 0;
  }
  for (int shape = 0; shape <= last_shape; ++shape) {
    const auto begin = static_cast<Index>(climb.starts.size());
    for (Index f = 0; f < table.size(); ++f) {
      if (stager.shapes[f] != shape) continue;
      climb.fronts[f].stage = static_cast<Index>(climb.stages.size());
      if (is_start[f] != 0) climb.starts.push_back(f);
    }
    const Range starts{begin, static_cast<Index>(climb.starts.size())};
    if (starts.size() == 0) continue;
    std::stable_sort(climb.starts.begin() + begin, climb.starts.end(),
                     [&](Index f, Index g) { return to_go[f] > to_go[g]; });
    climb.stages.push_back({block_shapes[shape].threads, block_shapes[shape].shared_bytes, starts});
  }
}

void place_fronts(const Plan& plan, const FrontTable& table, const Arithmetic& arithmetic,
                  ClimbPlan& climb) {
  const Array<Offset> before = prefix_sums<Offset>(
      table.size(), [&](Index f) { return contribution_count(table.fronts[f], arithmetic); },
      front_grain);
  const auto entries_before = [&](Index k) {
    return plan.lower->offsets[k] + (arithmetic.lu() ? plan.upper->offsets[k] : 0);
  };
  climb.fronts.resize(table.size());
  Cursor factors;
  Cursor squares;
  for (Index f = 0; f < table.size(); ++f) {
    Front front = table.fronts[f];
    arithmetic.factor_layout().place(front, factors);
    climb.fronts[f] = {front,
                       before[f],
                       before[front.child_begin],
                       before[front.child_end],
                       entries_before(front.first),
                       entries_before(front.first + front.own),
                       0};
    const SquareLayout square(front.size(), front.own, arithmetic.scalar_bytes);
    if (square.bytes > certain_shared_bytes) squares.take(square.bytes + cache_line, cache_line);
  }
  climb.contribution_count = before.back();
  climb.entry_count = entries_before(plan.tree.n());
  climb.factor_bytes = round_up(factors.measured(), cache_line);

  // A front that inherits a pivot moves whole, and the largest fronts inherit most often.
  constexpr Offset little = 16 << 20;
  const Offset moved = climb.factor_bytes + squares.measured() / 2;
  const Offset for_delays = std::max(moved / 4, std::min(moved, little)) + (16 << 10);
  climb.spare_bytes = squares.measured() + (arithmetic.method == Method::cholesky ? 0 : for_delays);
  climb.most_spare_bytes = always_affordable_bytes + 2 * (climb.factor_bytes + climb.spare_bytes);
}

}  // namespace

Offset ClimbPlan::bytes(Offset scalar_bytes) const {
  const Offset each_front = sizeof(ClimbFront) + sizeof(Offset);
  return factor_bytes + spare_bytes + contribution_count * (scalar_bytes + Offset{sizeof(Place)}) +
         entry_count * Offset{sizeof(ClimbEntry)} + std::ssize(fronts) * each_front +
         std::ssize(starts) * Offset{sizeof(Index)};
}

std::optional<ClimbPlan> plan_climb(const Plan& plan, const FrontTable& table,
                                    const Arithmetic& arithmetic, double slowdown) {
  Index rows = 0;
  for (const Front& front : table.fronts) rows = std::max(rows, front.size());
  if (bans > 0 || rows == 0 || rows > Place::most_rows) return {};
  // These bounds spare a large tree the search for its stages.
  const auto bytes_of = [&](Index f) {
    const Front& front = table.fronts[f];
    Front placed = front;
    Cursor factors;
    arithmetic.factor_layout().place(placed, factors);
    return contribution_count(front, arithmetic) *
               (arithmetic.scalar_bytes + Offset{sizeof(Place)}) -
           (affordable_factors - 1) * round_up(factors.measured(), cache_line);
  };
  if (sum_over<Offset>(table.size(), bytes_of, front_grain) > always_affordable_bytes) return {};
  const Paths paths(table);
  const double rival = program_time(table, paths, arithmetic, slowdown);
  Array<double> times = tabulate<double>(
      table.size(), [&](Index f) { return time_of(table.fronts[f], arithmetic, slowdown); },
      front_grain);
  if (paths.longest([&](Index f) { return times[f]; }) > rival) return {};
  const Stager stager(table, paths, arithmetic, std::move(times));
  if (stager.time() > rival) return {};

  ClimbPlan climb;
  place_fronts(plan, table, arithmetic, climb);
  list_stages(table, stager, climb);
  // A thread block takes about as long for a front of this size as a program does for a level.
  constexpr Index always_allowed_rows = 384;
  climb.most_rows = std::max(always_allowed_rows, rows + rows / 2);
  const Offset affordable = always_affordable_bytes + affordable_factors * climb.factor_bytes;
  if (climb.bytes(arithmetic.scalar_bytes) > affordable) return {};
  return climb;
}

ClimbBan::ClimbBan() {
  ++bans;
}
ClimbBan::~ClimbBan() {
  --bans;
}

void set_shapes(FrontTable& table, std::span<const Index> eliminated) {
  for (Front& front : table.fronts) front.summed = front.own;
  for (Index f = table.size() - 1; f >= 0; --f) {
    Front& front = table.fronts[f];
    front.eliminated = eliminated[f];
    if (front.parent != none) table.fronts[front.parent].summed += front.delayed();
  }
}

}  // namespace frond::detail::gpu
