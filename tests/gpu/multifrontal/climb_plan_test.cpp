// Climbs are followed on the host, with their blocks in random orders and with random delays.
#include "gpu/multifrontal/schedule/climb_plan.hpp"

#include <gtest/gtest.h>

#include <random>

#include "gpu/multifrontal/plans.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"

namespace frond::detail::test {
namespace {

using namespace gpu;

// A forest of so many copies of a grid.
Pattern copies_of(const Shape& shape, Index count) {
  const Pattern one = make_pattern(shape);
  Pattern all;
  for (Index i = 0; i < count * one.n(); ++i) {
    for (const Index j : one.row(i % one.n())) all.columns.push_back(i - i % one.n() + j);
    all.offsets.push_back(static_cast<Index>(all.columns.size()));
  }
  return all;
}

struct Case {
  Case(const Shape& shape, Index copies, Method method)
      : arithmetic{method, sizeof(double)},
        plan(plan_for(copies_of(shape, copies), method != Method::lu)),
        table(plan->tree),
        climb(plan_climb(*plan, table, arithmetic)) {}

  Arithmetic arithmetic;
  std::shared_ptr<const Plan> plan;
  FrontTable table;
  std::optional<ClimbPlan> climb;
};

template <class Check>
void for_each_climb(const Check& check) {
  for (const auto& [shape, copies] : {std::pair{Shape{1, 1, 1, 6}, 1},
                                      {{40, 30, 1, 1}, 1},
                                      {{4, 4, 3, 4}, 1},
                                      {{70, 60, 1, 1}, 20}}) {
    for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
      SCOPED_TRACE(testing::Message() << shape << " x " << copies << ", method " << int(method));
      Case each(shape, copies, method);
      ASSERT_TRUE(each.climb);
      check(each, *each.climb);
    }
  }
}

TEST(ClimbPlan, EachFrontIsFactoredOnceAfterItsChildren) {
  std::mt19937 random(1);
  for_each_climb([&](Case& each, const ClimbPlan& climb) {
    const Index count = each.table.size();
    std::vector<Index> arrived(count), inherited(count), eliminated(count, none);
    const auto is_ready = [&](Index f) {
      const Front& front = climb.fronts[f].front;
      return arrived[f] == front.child_end - front.child_begin;
    };
    for (Index stage = 0; stage < std::ssize(climb.stages); ++stage) {
      const Range starts = climb.stages[stage].starts;
      std::vector<Index> blocks(&climb.starts[starts.begin], climb.starts.data() + starts.end);
      for (const Index f : blocks) ASSERT_TRUE(is_ready(f));
      while (!blocks.empty()) {
        std::swap(blocks[random() % blocks.size()], blocks.back());
        const Index f = blocks.back();
        blocks.pop_back();
        ASSERT_EQ(climb.fronts[f].stage, stage);
        ASSERT_EQ(eliminated[f], none);
        const Front& front = climb.fronts[f].front;
        const Index delayed = front.parent == none ? 0 : static_cast<Index>(random() % 2);
        eliminated[f] = front.own + inherited[f] - delayed;
        if (front.parent == none) continue;
        inherited[front.parent] += delayed;
        ++arrived[front.parent];
        if (climb.fronts[front.parent].stage == stage && is_ready(front.parent)) {
          blocks.push_back(front.parent);
        }
      }
    }
    ASSERT_EQ(std::ranges::count(eliminated, none), 0);
    set_shapes(each.table, eliminated);
    for (Index f = 0; f < count; ++f) ASSERT_EQ(each.table.fronts[f].inherited(), inherited[f]);
  });
}

TEST(ClimbPlan, NoTwoFrontsShareMemory) {
  for_each_climb([](const Case& each, const ClimbPlan& climb) {
    const bool lu = each.arithmetic.lu();
    Address factors_end = 0;
    Offset contributions_end = 0;
    Offset entries = 0;
    for (const ClimbFront& planned : climb.fronts) {
      const Front& front = planned.front;
      // The kernel places the front again from its first address.
      Front again = front;
      Cursor cursor{front.lower};
      each.arithmetic.factor_layout().place(again, cursor);
      ASSERT_GE(front.lower, factors_end);
      ASSERT_EQ(again.columns, front.columns);
      factors_end = cursor.next;

      for (Index j = 0; j < front.boundary; ++j) {
        ASSERT_EQ(planned.contribution_column(j, lu) + (lu ? 0 : j), contributions_end);
        contributions_end = planned.contribution_column(j, lu) + front.boundary;
      }
      if (front.parent != none) {
        ASSERT_GE(planned.contribution, climb.fronts[front.parent].children_begin);
        ASSERT_LE(contributions_end, climb.fronts[front.parent].children_end);
      }
      entries += planned.entry_end - planned.entry_begin;
    }
    EXPECT_LE(factors_end, climb.factor_bytes);
    EXPECT_EQ(contributions_end, climb.contribution_count);
    EXPECT_EQ(entries, each.plan->lower->entry.size() + each.plan->upper->entry.size());
    EXPECT_GE(predict_device_bytes(*each.plan, each.arithmetic.method, sizeof(double), {}).device,
              climb.bytes(sizeof(double)));
  });
}

TEST(ClimbPlan, OnlyManyFrontsAreWorthSmallBlocks) {
  const ClimbPlan one = Case({70, 60, 1, 1}, 1, Method::lu).climb.value();
  const ClimbPlan many = Case({70, 60, 1, 1}, 20, Method::lu).climb.value();
  EXPECT_EQ(one.stages.size(), 1);
  EXPECT_GT(many.stages.size(), 1);
  EXPECT_LT(many.stages[0].threads, one.stages[0].threads);
}

TEST(ClimbPlan, LargeFrontsAreLeftToAProgram) {
  EXPECT_FALSE(Case({1, 1, 1, 700}, 1, Method::lu).climb);
  const Case moderate({1, 1, 1, 100}, 1, Method::lu);
  EXPECT_TRUE(moderate.climb);
  EXPECT_FALSE(plan_climb(*moderate.plan, moderate.table, moderate.arithmetic, 50));
}

TEST(ClimbPlan, APlaceKeepsItsPartsApart) {
  const Place place = Place::of(Place::most_rows - 1, 7, Place::rounds + 3);
  EXPECT_EQ(place.row(), Place::most_rows - 1);
  EXPECT_EQ(place.column(), 7);
  EXPECT_EQ(place.round(), 3);
}

}  // namespace
}  // namespace frond::detail::test
