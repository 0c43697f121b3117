// Stand-ins for the kernels of a large front: random outcomes for its steps, and a count of the
// pivots that each column has met.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::test {

// Makes so many steps in a hundred fail: in their block, below it, or both.
inline void draw_outcome(gpu::StepTask& step, int percent, std::mt19937& random) {
  if (random() % 100 >= percent) return;
  if (random() % 2 == 0) step.pivots = random() % (step.width + 1);
  const auto violations = random() % 3 == 0 ? random() : random() % 2 << random() % step.width;
  step.violations = violations & ((std::uint64_t{1} << step.pivots) - 1);
}

// Fails unless each column meets the pivots before it once each, in order.
class PivotLedger {
 public:
  explicit PivotLedger(Index columns) : met_(columns) {}

  [[nodiscard]] Index eliminated() const { return eliminated_; }

  void step(const gpu::StepTask& task) {
    ASSERT_EQ(task.begin, eliminated_);
    ASSERT_TRUE(task.width > 0 && task.width <= gpu::block_width);
    expect_met(task.begin, task.begin + task.width, task.begin);
    eliminated_ += task.accepted();
  }

  void update(const gpu::ColumnTask& task) {
    ASSERT_LE(task.pivot_end, eliminated_);
    ASSERT_GE(task.column_begin, eliminated_);
    expect_met(task.column_begin, task.column_end, task.pivot_begin);
    for (Index j = task.column_begin; j < task.column_end; ++j) met_.at(j) = task.pivot_end;
  }

  // In a trapezoid, a swap also moves entries of the columns between the two.
  void swap(const gpu::SwapTask& task) {
    ASSERT_EQ(task.eliminated, eliminated_);
    std::vector<Index> moved(task.from, task.from + task.count);
    moved.insert(moved.end(), task.to, task.to + task.count);
    std::ranges::sort(moved);
    ASSERT_EQ(std::ranges::adjacent_find(moved), moved.end());
    ASSERT_GE(moved.at(0), eliminated_);
    expect_met(moved.front(), moved.back() + 1, eliminated_);
  }

  void expect_up_to_date() const { expect_met(eliminated_, std::ssize(met_), eliminated_); }

 private:
  void expect_met(Index begin, Index end, Index pivots) const {
    for (Index j = begin; j < end; ++j) ASSERT_EQ(met_.at(j), pivots) << "column " << j;
  }

  std::vector<Index> met_;
  Index eliminated_ = 0;
};

}  // namespace frond::detail::test
