// Decides the steps that eliminate the fully summed columns of one large front, with a-posteriori
// threshold pivoting (Duff, Hogg and Lopez, 2020).
//
// A step factors a block of columns and is told how many of them stood the test. The columns to its
// right lie in nested windows: the innermost is updated after each step, and each outer one when
// the window inside it is used up, so most of the arithmetic is in wide products.
//
//   | eliminated | block ...  parked |  ...  parked |  ...  parked |
//                 <-- innermost ---->
//
// A column that fails is parked at the end of its window, and moves outwards as windows close.
// Parked columns are tried again in later rounds, and are delayed if they never pass.
//
// A root cannot delay. If many of its columns find no pivot in their blocks, each is brought next
// to its partner, the row of its largest entry, before another round. The largest of all then
// passes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

// Where a column that is left of a root has its largest entry, counted from the first of them.
struct Partner {
  Index row;
  std::uint32_t key;  // which orders as the sizes of the entries do
};

// Puts back the columns of a step that were not accepted.
struct RestoreTask : StepTask {};

// `first_tile` is left unset.
using Action = std::variant<RestoreTask, ColumnTask, SwapTask, StepTask>;

class Elimination {
 public:
  // Products over 512 pivots run near the peak of cuBLAS; 128 keeps the inner updates in cache.
  static constexpr std::array<Index, 2> window_widths{128, 512};

  Elimination(Index front, Index summed, bool root, Address step_scratch);

  // What is to be done next, in order. A step comes last; without one, the elimination ends.
  [[nodiscard]] std::span<const Action> actions() const { return actions_; }
  // Goes on from the outcome of that step.
  void advance(const StepTask& step);

  // Once the elimination has ended: whether it would go on, given the partners of the other
  // columns.
  [[nodiscard]] bool wants_partners() const;
  void pair(std::span<const Partner> partners);

  [[nodiscard]] Index front() const { return front_; }
  [[nodiscard]] Address step_scratch() const { return step_scratch_; }
  [[nodiscard]] Index eliminated() const { return eliminated_; }

 private:
  struct Window {
    Index end = 0;
    Index parked = 0;
    Index applied = 0;  // the pivots that its columns beyond the next inner window have met

    [[nodiscard]] Index active_end() const { return end - parked; }
  };

  void update(Index column_begin, Window& window);
  void park(std::span<const Index> columns, Window& window);
  void open_inside(std::size_t level);
  bool another_round();
  void start_round();
  void plan_step();

  Index front_;
  bool root_;
  Address step_scratch_;
  std::array<Window, window_widths.size() + 1> windows_;  // the last is the whole front
  Index eliminated_ = 0;
  Index round_start_ = 0;
  Index paired_at_ = none;  // how many were eliminated when partners were last given
  int rounds_ = 1;
  std::vector<Action> actions_;
};

}  // namespace frond::detail::gpu
