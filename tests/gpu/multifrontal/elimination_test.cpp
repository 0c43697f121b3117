// The steps of one large front, whatever their outcomes.
#include "gpu/multifrontal/schedule/elimination.hpp"

#include <numeric>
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

// A column's one pivot is with its partner, and is found only if the two stand side by side.
TEST(Elimination, AStalledRootBringsPartnersTogether) {
  constexpr Index size = 1000;
  const auto partner_of = [](Index column) { return (column + size / 2) % size; };
  std::vector<Index> columns(size);
  std::iota(columns.begin(), columns.end(), 0);
  Elimination elimination(0, size, true, 0);
  int searches = 0;
  for (;;) {
    std::optional<StepTask> step;
    for (const Action& action : elimination.actions()) {
      const auto* swap = std::get_if<SwapTask>(&action);
      for (Index k = 0; swap != nullptr && k < swap->count; ++k) {
        ASSERT_LT(swap->from[k], swap->to[k]);
        std::swap(columns[swap->from[k]], columns[swap->to[k]]);
      }
      if (const auto* task = std::get_if<StepTask>(&action)) step = *task;
    }
    if (step) {
      const Index* block = &columns[step->begin];
      Index& k = step->pivots = 0;
      while (k + 1 < step->width && block[k + 1] == partner_of(block[k])) k += 2;
      elimination.advance(*step);
      continue;
    }
    if (!elimination.wants_partners()) break;
    const auto rest = std::span(columns).subspan(elimination.eliminated());
    std::vector<Partner> partners;
    for (const Index column : rest)
      partners.push_back({Index(std::ranges::find(rest, partner_of(column)) - rest.begin()), 1});
    elimination.pair(partners);
    ASSERT_EQ(++searches, 1);
  }
  EXPECT_EQ(elimination.eliminated(), size);
}

}  // namespace
}  // namespace frond::detail::test
