// The plan of a solve on the device. An item listed before one that it waits for could hang it.
#include "gpu/multifrontal/schedule/solve_schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "gpu/multifrontal/plans.hpp"
#include "gpu/multifrontal/schedule/update_slots.hpp"

namespace frond::detail::test {
namespace {

using namespace gpu;

void delay_at_random(FrontTable& table) {
  std::mt19937 random;
  for (Index f = table.size() - 1; f >= 0; --f) {
    Front& front = table.fronts[f];
    for (Index c = front.child_begin; c < front.child_end; ++c) {
      front.summed += table.fronts[c].delayed();
    }
    const bool delays = front.boundary > 0 && random() % 4 == 0;
    front.eliminated = delays ? random() % (front.summed + 1) / 8 * 8 : front.summed;
  }
}

std::span<const SolveTile> items(const SolveSchedule& schedule, Range list) {
  return std::span(schedule.tiles).subspan(list.begin, list.size());
}

void check_forward(const FrontTable& table, const SolveSchedule& schedule) {
  std::vector<Index> rows_done(table.size());
  const auto take = [&](SolveTile tile, Index end) {
    const Front& front = table.fronts[tile.front];
    for (Index c = front.child_begin; c < front.child_end; ++c) {
      ASSERT_EQ(rows_done[c], table.fronts[c].size());
    }
    ASSERT_EQ(rows_done[tile.front], tile.begin);
    ASSERT_LT(tile.begin, end);
    rows_done[tile.front] = end;
  };
  for (const SolveTile tile : items(schedule, schedule.small)) {
    if (tile.is_padding()) continue;
    ASSERT_LE(table.fronts[tile.front].eliminated, tile_size);
    take(tile, table.fronts[tile.front].size());
  }
  for (const SolveTile tile : items(schedule, schedule.forward)) {
    const Front& front = table.fronts[tile.front];
    take(tile, std::min(tile_end(tile.begin),
                        tile.begin < front.eliminated ? front.eliminated : front.size()));
  }
  for (Index f = 0; f < table.size(); ++f) ASSERT_EQ(rows_done[f], table.fronts[f].size());
}

void check_backward(const FrontTable& table, const SolveSchedule& schedule) {
  std::vector<Index> pivots_left;
  for (const Front& front : table.fronts) pivots_left.push_back(front.eliminated);
  const auto take = [&](SolveTile tile) {
    if (tile.is_padding()) return;
    const Front& front = table.fronts[tile.front];
    for (Index f = front.parent; f != none; f = table.fronts[f].parent) {
      ASSERT_EQ(pivots_left[f], 0);
    }
    ASSERT_EQ(pivots_left[tile.front], std::min(tile.begin + tile_size, front.eliminated));
    pivots_left[tile.front] = tile.begin;
  };
  for (const SolveTile tile : items(schedule, schedule.backward)) take(tile);
  const auto small = items(schedule, schedule.small);
  std::for_each(small.rbegin(), small.rend(), take);
  EXPECT_EQ(pivots_left, std::vector<Index>(table.size(), 0));
}

void check_blocks(const FrontTable& table, const SolveSchedule& schedule, Index n) {
  std::vector<int> visits(n);
  for (std::size_t k = 0; k < block_classes.size(); ++k) {
    for (const SolveTile tile : items(schedule, schedule.blocks[k])) {
      const Index pivots = std::min(table.fronts[tile.front].eliminated - tile.begin, tile_size);
      ASSERT_LE(pivots, block_classes[k]);
      for (Index i = 0; i < pivots; ++i) ++visits.at(tile.pivot_offset + tile.begin + i);
    }
  }
  EXPECT_EQ(visits, std::vector<int>(n, 1));
}

// A front that waited for another in its warp would wait for ever.
void check_shared_warps(const FrontTable& table, const SolveSchedule& schedule) {
  ASSERT_EQ(schedule.tiny_count % tiny_fronts_in_a_warp, 0);
  std::vector<Index> warps(table.size(), none);
  for (Index k = 0; k < schedule.tiny_count; ++k) {
    const SolveTile tile = items(schedule, schedule.small)[k];
    if (tile.is_padding()) continue;
    const Front& front = table.fronts[tile.front];
    ASSERT_LE(front.eliminated, tiny_pivots);
    warps[tile.front] = k / tiny_fronts_in_a_warp;
    for (Index c = front.child_begin; c < front.child_end; ++c)
      ASSERT_LT(warps[c], warps[tile.front]);
  }
}

SolveSchedule check_schedules(const Shape& shape) {
  SCOPED_TRACE(shape);
  const auto plan = plan_for(make_pattern(shape), true);
  FrontTable table(plan->tree);
  for (const bool delays : {false, true}) {
    if (delays) delay_at_random(table);
    const SolveSchedule schedule(table);
    check_forward(table, schedule);
    check_backward(table, schedule);
    check_shared_warps(table, schedule);
    check_blocks(table, schedule, plan->tree.n());
  }
  return SolveSchedule(table);
}

TEST(SolveSchedule, CoversEachRowOnceAfterWhatItWaitsFor) {
  check_schedules({1, 1, 1, 1});
  check_schedules({500, 1, 1, 1});
  check_schedules({10, 9, 8, 3});
  EXPECT_GT(check_schedules({300, 300, 1, 1}).small.size(), 0);
  EXPECT_GT(check_schedules({600, 600, 1, 1}).tiny_count, 0);
}

TEST(UpdateSlots, ARowAddsItsChildrensUpdatesInOrderWithTheLeavesFirst) {
  for (const Shape shape : {Shape{1, 1, 1, 1}, Shape{40, 30, 1, 1}, Shape{7, 6, 5, 2}}) {
    const auto plan = plan_for(make_pattern(shape), true);
    const AssemblyTree& tree = plan->tree;
    const UpdateSlots found(tree);
    Index slot = 0;
    std::size_t row = 0;
    for (Index f = 0; f < tree.front_count(); ++f) {
      for (Index i = 0; i < tree.own_count(f) + tree.boundary_count(f); ++i) {
        const Index own = tree.own_count(f);
        const Index position = i < own ? tree.first[f] + i : tree.boundary(f)[i - own];
        ASSERT_EQ(found.starts.at(row++), slot);
        std::vector<Index> children(tree.children(f).begin(), tree.children(f).end());
        std::stable_partition(children.begin(), children.end(),
                              [&](Index c) { return tree.children(c).empty(); });
        for (const Index child : children) {
          for (Offset k = tree.boundary_offsets[child]; k < tree.boundary_offsets[child + 1]; ++k) {
            if ((*tree.boundary_list)[k] != position) continue;
            ASSERT_EQ(found.slots[k], slot++);
          }
        }
      }
    }
    EXPECT_EQ(found.starts.at(row), slot);
    EXPECT_EQ(found.slots.size(), slot);
  }
}

}  // namespace
}  // namespace frond::detail::test
