// The set-up on the device gives just the host's patterns, orders and levels.
#include "gpu/incomplete/setup/setup.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "gpu/symbolic/symbolic.hpp"
#include "support/require_gpu.hpp"

namespace frond::detail::gpu {
namespace {

struct Shape {
  explicit Shape(Index n) : rows(n) {}

  Shape& join(Index i, Index j, bool both_ways = true) {
    rows[i].insert(j);
    if (both_ways) rows[j].insert(i);
    return *this;
  }
  [[nodiscard]] TwoWayPattern pattern() const {
    Pattern by_row;
    for (const std::set<Index>& row : rows) {
      by_row.columns.insert(by_row.columns.end(), row.begin(), row.end());
      by_row.offsets.push_back(static_cast<Index>(by_row.columns.size()));
    }
    return with_transpose(std::move(by_row));
  }

  std::vector<std::set<Index>> rows;
};

// Some rows are empty, and most lack the diagonal.
Shape scattered(Index n, Index entries, bool symmetric) {
  std::mt19937 random(n);
  std::uniform_int_distribution<Index> any(0, n - 1);
  Shape shape(n);
  for (Index k = 0; k < entries; ++k) {
    const Index i = any(random);
    shape.join(i, k % 8 == 0 ? i : any(random), symmetric);
  }
  return shape;
}

Shape grid(Index width, Index height) {
  Shape shape(width * height);
  for (Index i = 0; i < width * height; ++i) {
    shape.join(i, i);
    if (i % width > 0) shape.join(i, i - 1);
    if (i >= width) shape.join(i, i - width);
  }
  return shape;
}

// Each vertex becomes so many unknowns, which all meet those of its neighbours.
Shape with_unknowns(const Shape& vertices, Index count) {
  Shape shape(count * static_cast<Index>(vertices.rows.size()));
  for (Index i = 0; i < std::ssize(shape.rows); ++i) {
    for (const Index v : vertices.rows[i / count]) {
      for (Index k = 0; k < count; ++k) shape.join(i, v * count + k, false);
    }
  }
  return shape;
}

bool operator==(const Pattern& a, const Pattern& b) {
  return a.offsets == b.offsets && a.columns == b.columns;
}

class DeviceSetUp : public testing::Test {
 protected:
  void SetUp() override {
    test::require_gpu(is_usable(0));
    if (!IsSkipped() && !HasFatalFailure()) device = make_executor(Context::gpu());
  }

  [[nodiscard]] auto read(const Pattern& given) const {
    return read_pattern(csr(given.n(), given.offsets, given.columns), device->context());
  }

  // No row of a level needs one outside its own node, and no tile cuts a node or a level.
  void expect_sound(const RowSchedule& schedule, const IncompletePlan& plan) const {
    EXPECT_EQ(schedule.level_count, count_levels(plan));
    EXPECT_EQ(schedule.update_count, count_updates(plan));
    const Array<Index> firsts = download(*device, schedule.node_first);
    const auto node_of = [&](Index i) {
      return firsts.empty() ? i : std::ranges::upper_bound(firsts, i) - firsts.begin();
    };
    for (const TiledRows* part : {&schedule.lower, &schedule.upper}) {
      const Pattern rows = download(*device, part->rows);
      const Array<Index> tiles = download(*device, part->tile_first);
      ASSERT_EQ(std::ssize(part->level_first), schedule.node_levels() + 1);
      ASSERT_EQ(tiles[part->level_first.back()], plan.n());
      for (Index l = 0; l < schedule.node_levels(); ++l) {
        const Index begin = tiles[part->level_first[l]];
        const Index end = tiles[part->level_first[l + 1]];
        for (Index i = begin; i < end; ++i) {
          for (const Index j : rows.row(i))
            ASSERT_TRUE((part == &schedule.lower ? j < begin : j >= end) ||
                        node_of(j) == node_of(i));
        }
      }
      for (const Index i : tiles)
        ASSERT_TRUE(i == 0 || rows.nnz() == 0 || node_of(i - 1) != node_of(i));
      if (plan.symmetric) continue;
      const TiledRows& turned =
          part == &schedule.lower ? schedule.lower_transposed : schedule.upper_transposed;
      EXPECT_TRUE(download(*device, turned.rows) == transposed(rows));
    }
  }

  void expect_the_hosts_plan(const Shape& shape, Ordering ordering, int level,
                             Sides sides = Sides::both) const {
    SCOPED_TRACE(testing::Message() << to_string(ordering) << ", level " << level);
    const TwoWayPattern pattern = shape.pattern();
    Array<Index> order(ordering == Ordering::given ? pattern.n() : 0);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937(level));
    IncompleteRequest request;
    request.level = level;
    request.symmetric = pattern.symmetric;
    request.ordering = {.method = ordering, .for_gpu = true};
    request.given_order = order;
    request.sides = sides;
    Progress progress;
    const IncompletePlan wanted = plan_incomplete(pattern, request, progress);
    const PlannedRows found = plan_rows(*read(pattern.by_row), request, progress);
    const IncompletePlan plan = download_plan(*found.schedule);
    EXPECT_EQ(found.ordering, wanted.ordering);
    EXPECT_TRUE(plan.row_order == wanted.row_order && plan.column_order == wanted.column_order);
    EXPECT_TRUE(download_order(*found.schedule) == wanted.column_order);
    EXPECT_TRUE(plan.lower == wanted.lower && plan.upper == wanted.upper);
    EXPECT_TRUE(plan.symmetric == wanted.symmetric && plan.natural == wanted.natural);
    expect_sound(*found.schedule, wanted);
    expect_sound(*schedule_rows(device, wanted), wanted);
  }

  std::shared_ptr<Executor> device;
};

TEST_F(DeviceSetUp, EachLevelHasTheHostsFill) {
  for (const Shape& shape :
       {grid(37, 31), scattered(600, 1100, true), scattered(600, 1800, false)}) {
    for (int level = 0; level <= highest_planned_level; ++level)
      expect_the_hosts_plan(shape, Ordering::natural, level);
  }
}

TEST_F(DeviceSetUp, EachOrderingIsTheHosts) {
  for (const Shape& shape : {grid(40, 30), scattered(900, 4000, true), scattered(900, 4000, false),
                             Shape(1).join(0, 0), Shape(300).join(7, 7)}) {
    for (const Ordering ordering :
         {Ordering::automatic, Ordering::color, Ordering::given, Ordering::rcm}) {
      for (const int level : {0, 1}) expect_the_hosts_plan(shape, ordering, level);
    }
    expect_the_hosts_plan(shape, Ordering::color, 0, Sides::lower);
    expect_the_hosts_plan(shape, Ordering::natural, 0, Sides::upper);
  }
}

// Colours part the rows of a vertex, and six are too many for one node.
TEST_F(DeviceSetUp, TheUnknownsOfAVertexFormNodes) {
  constexpr Index side = 20;
  for (const Index unknowns : {3, 6}) {
    const Shape shape = with_unknowns(grid(side, side), unknowns);
    for (const auto& [ordering, levels] :
         {std::pair(Ordering::natural, 2 * side - 1), {Ordering::color, 2}}) {
      expect_the_hosts_plan(shape, ordering, 0);
      IncompleteRequest request;
      request.symmetric = true;
      request.ordering = {.method = ordering, .for_gpu = true};
      Progress progress;
      const auto schedule = plan_rows(*read(shape.pattern().by_row), request, progress).schedule;
      EXPECT_EQ(schedule->node_first.size(), side * side * unknowns / 3 + 1);
      EXPECT_EQ(schedule->node_levels(), levels * unknowns / 3);
    }
  }
  for (const Sides sides : {Sides::both, Sides::lower, Sides::upper})
    expect_the_hosts_plan(with_unknowns(scattered(300, 1500, false), 4), Ordering::natural, 0,
                          sides);
}

TEST_F(DeviceSetUp, ACliqueNeedsSeveralPalettes) {
  Shape shape = grid(20, 15);
  for (Index i = 0; i < 300; i += 2) {
    for (Index j = 0; j < i; j += 2) shape.join(i, j);
  }
  expect_the_hosts_plan(shape, Ordering::color, 0);
}

TEST_F(DeviceSetUp, HubsOutgrowTheTablesOrComeLast) {
  for (const bool both_ways : {true, false}) {
    Shape shape = grid(30, 30);
    for (Index j = 0; j < 900; ++j)
      shape.join(20, j, both_ways || j % 4 == 0).join(899, j, both_ways);
    expect_the_hosts_plan(shape, Ordering::natural, 1);
    expect_the_hosts_plan(shape, Ordering::automatic, 2);
  }
}

TEST_F(DeviceSetUp, AChainPassesThroughManyThreadBlocks) {
  for (const Ordering ordering : {Ordering::natural, Ordering::color})
    expect_the_hosts_plan(grid(5000, 1), ordering, 1);
}

}  // namespace
}  // namespace frond::detail::gpu
