// The steps of one large front, whatever their outcomes.
#include "gpu/multifrontal/schedule/elimination.hpp"

#include <optional>

#include "gpu/multifrontal/pivot_ledger.hpp"

namespace frond::detail::test {
namespace {

using namespace gpu;

void eliminate(Index columns, bool root, int failing_percent, int seed) {
  std::mt19937 random(seed);
  Elimination elimination(0, columns, root, 0);
  PivotLedger ledger(columns);
  bool spoilt = false;
  for (Index steps = 0; !testing::Test::HasFailure(); ++steps) {
    ASSERT_LE(steps, 20 * columns) << "it does not end";
    std::optional<StepTask> step;
    for (const Action& action : elimination.actions()) {
      ASSERT_FALSE(step) << "a step comes last";
      ASSERT_EQ(std::holds_alternative<RestoreTask>(action), std::exchange(spoilt, false));
      if (const auto* task = std::get_if<ColumnTask>(&action)) ledger.update(*task);
      if (const auto* task = std::get_if<SwapTask>(&action)) ledger.swap(*task);
      if (const auto* task = std::get_if<StepTask>(&action)) step = *task;
    }
    if (!step) break;
    draw_outcome(*step, failing_percent, random);
    ledger.step(*step);
    spoilt = step->accepted() < step->width;
    elimination.advance(*step);
  }
  EXPECT_FALSE(spoilt);
  ledger.expect_up_to_date();
  EXPECT_EQ(elimination.eliminated(), ledger.eliminated());
  EXPECT_TRUE(failing_percent > 0 || elimination.eliminated() == columns);
}

TEST(Elimination, AppliesEachPivotToEachColumnOnceAndEnds) {
  for (const Index columns : {1, 2, 32, 33, 128, 129, 512, 513, 1400}) {
    for (const int percent : {0, 5, 50, 100}) {
      for (int seed = 0; seed < 10 && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << columns << " columns, " << percent << "%, " << seed);
        eliminate(columns, seed % 2 == 0, percent, seed);
      }
    }
  }
}

TEST(Elimination, EndsWhenNoPivotPasses) {
  for (const bool root : {false, true}) {
    Elimination elimination(0, 700, root, 0);
    Index tried = 0;
    while (tried <= 700 && std::holds_alternative<StepTask>(elimination.actions().back())) {
      StepTask step = std::get<StepTask>(elimination.actions().back());
      tried += step.width;
      step.pivots = 0;
      elimination.advance(step);
    }
    EXPECT_EQ(tried, 700);
    EXPECT_EQ(elimination.eliminated(), 0);
  }
}

}  // namespace
}  // namespace frond::detail::test
