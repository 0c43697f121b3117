// Where the device's blocks lie, and when: layouts, the arena, batches and layout.
#include "gpu/multifrontal/schedule/front_layout.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "gpu/multifrontal/plans.hpp"
#include "gpu/multifrontal/schedule/memory_plan.hpp"

namespace frond::detail::test {
namespace {

using namespace gpu;

// Blocks in use, no two of which may overlap.
class LiveBlocks {
 public:
  void add(Address block, Offset bytes) {
    if (bytes == 0) return;
    const auto next = ends_.lower_bound(block);
    EXPECT_TRUE(next == ends_.end() || block + bytes <= next->first);
    EXPECT_TRUE(next == ends_.begin() || std::prev(next)->second <= block);
    ends_[block] = block + bytes;
  }
  void remove(Address block) { EXPECT_EQ(ends_.erase(block), 1); }

 private:
  std::map<Address, Address> ends_;
};

// Supplies an arena with chunks that lie far apart.
struct Chunks {
  std::vector<Offset> sizes;

  Address operator()(Offset bytes) {
    sizes.push_back(bytes);
    return sizes.size() << 40;
  }
  [[nodiscard]] bool hold(Address block, Offset bytes) const {
    return static_cast<Offset>(block % (Address{1} << 40)) + bytes <= sizes.at((block >> 40) - 1);
  }
};

Offset contribution_entries(const FrontTable& table, Range fronts) {
  Offset entries = 0;
  for (Index f = fronts.begin; f < fronts.end; ++f) {
    entries += ContributionLayout(table.fronts[f].boundary).size();
  }
  return entries;
}

TEST(ContributionLayout, ColumnsDoNotOverlapAndBlocksAreDense) {
  EXPECT_EQ(ContributionLayout(0).size(), 0);
  for (const Index rows : {1, 63, 64, 65, 200, 767, 768, 769, 1024, 1031, 70001}) {
    SCOPED_TRACE(rows);
    const ContributionLayout layout(rows);
    Offset end = 0;
    for (Index j = 0; j < rows; ++j) {
      const Index start = j - j % layout.block_columns();
      ASSERT_GE(layout.column(j) + start, end);
      ASSERT_EQ(layout.column(j), layout.column(start) + Offset{j - start} * layout.stride(j));
      if (rows >= ContributionLayout::wide_rows) {
        ASSERT_EQ(layout.column(j) % 16, 0);
      }
      end = layout.column(j) + rows;
    }
    EXPECT_LE(end, layout.size());
    EXPECT_LT(layout.size(), end + 16);
  }
}

TEST(TrapezoidTiles, AreThoseThatMeetTheLowerPart) {
  for (Index rows = 0; rows <= 300; ++rows) {
    for (Index columns = 0; columns <= rows; ++columns) {
      Index count = 0;
      for (Index j = 0; j < columns; j += tile_size) {
        for (Index i = j; i < rows; i += tile_size) ++count;
      }
      ASSERT_EQ(trapezoid_tiles(rows, columns), count) << rows << 'x' << columns;
    }
  }
}

std::vector<Address> request_at_random(Arena& arena, const Chunks& chunks, int seed) {
  std::mt19937 random(seed);
  LiveBlocks live;
  std::vector<Address> all, loans;
  for (int step = 0; step < 500; ++step) {
    const auto choice = random() % 5;
    if (choice < 2 && !loans.empty()) {
      std::swap(loans[random() % loans.size()], loans.back());
      arena.give_back(loans.back());
      live.remove(loans.back());
      loans.pop_back();
      continue;
    }
    const Offset bytes = 1 + random() % (Offset{1} << random() % 16);
    all.push_back(choice == 2 ? arena.keep(bytes) : arena.borrow(bytes));
    if (choice != 2) loans.push_back(all.back());
    live.add(all.back(), bytes);
    EXPECT_EQ(all.back() % Arena::alignment, 0);
    EXPECT_TRUE(chunks.hold(all.back(), bytes));
  }
  return all;
}

TEST(Arena, KeepsLiveBlocksApartAndRepeatsItsAddresses) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Chunks chunks;
    Arena arena(std::ref(chunks), 20000);
    const std::vector<Address> first = request_at_random(arena, chunks, seed);
    const std::size_t chunk_count = chunks.sizes.size();
    EXPECT_GT(chunk_count, 1);
    arena.reset();
    EXPECT_EQ(request_at_random(arena, chunks, seed), first);
    EXPECT_EQ(chunks.sizes.size(), chunk_count);
  }
}

class Levels : public testing::TestWithParam<Shape> {
 protected:
  static constexpr Offset budgets[] = {0, 20'000, 200'000, Offset{1} << 40};
  std::shared_ptr<const Plan> plan_ = plan_for(make_pattern(GetParam()), true);
  FrontTable table_{plan_->tree};
};

TEST_P(Levels, PutChildrenFirstAndKeepToTheBudget) {
  for (const Offset budget : budgets) {
    SCOPED_TRACE(budget);
    std::vector<int> visits(table_.size());
    for (const Range batch : make_narrow_batches(table_, budget)) {
      const Range children = table_.children(batch);
      for (Index c = children.begin; c < children.end; ++c) ASSERT_EQ(visits[c], 1);
      for (Index f = batch.begin; f < batch.end; ++f) ++visits[f];
      if (batch.size() == 1) continue;  // a family cannot be divided
      EXPECT_LE(contribution_entries(table_, batch) + contribution_entries(table_, children),
                budget);
    }
    EXPECT_EQ(visits, std::vector<int>(table_.size(), 1));
  }
  EXPECT_TRUE(std::ranges::equal(make_narrow_batches(table_, Offset{1} << 40),
                                 std::vector(table_.levels.rbegin(), table_.levels.rend())));
}

void place_in_one_chunk(FrontTable& table, const ImportedFronts& imported,
                        std::span<const Range> batches, Arithmetic arithmetic) {
  Chunks chunks;
  Arena arena(std::ref(chunks), 0);
  const MemoryPlan plan = plan_memory(table, imported, arithmetic, batches);
  arena.follow(plan.places);
  arena.add_chunk(plan.arena_bytes);
  FrontLayout layout(table, imported, arithmetic, Spiller(arena));
  LiveBlocks live;
  const auto panel_bytes = [&](const Front& front) {
    return Offset{front.stride} * front.summed * arithmetic.scalar_bytes;
  };
  const auto add_factors = [&](const Front& front) {
    live.add(front.lower, panel_bytes(front));
    live.add(front.rows, front.summed * sizeof(Index));
    if (arithmetic.has_d()) live.add(front.inverse_d, 2 * front.summed * arithmetic.scalar_bytes);
    if (!arithmetic.lu()) return;
    live.add(front.upper, panel_bytes(front));
    live.add(front.columns, front.summed * sizeof(Index));
  };
  const auto add_contribution = [&](Index f) {
    live.add(table.fronts[f].contribution, contribution_entries(table, {f, f + 1}) *
                                               arithmetic.halves() * arithmetic.scalar_bytes);
  };

  place_imported(table, imported, arithmetic, Address{1} << 60);
  for (const Index f : imported.fronts) add_factors(table.fronts[f]);
  for (const Index f : imported.roots) add_contribution(f);
  for (const Range batch : plan.batches.all) {
    const PlacedBatch placed = layout.open(batch);
    std::vector<Address> ending;
    for (const LargeFront& large : placed.large) {
      live.add(ending.emplace_back(large.step_scratch), sizeof(StepScratch));
    }
    for (Index f = batch.begin; f < batch.end; ++f) {
      if (imported.has(f)) continue;
      const Front& front = table.fronts[f];
      add_factors(front);
      add_contribution(f);
      if (arithmetic.has_d() && front.upper != front.lower) {
        live.add(ending.emplace_back(front.upper), panel_bytes(front));
      }
      for (Index c = front.child_begin; c < front.child_end; ++c) {
        ending.push_back(table.fronts[c].contribution);
      }
    }
    layout.close(batch);
    for (const Address block : ending) live.remove(block);
  }
  EXPECT_EQ(chunks.sizes.size(), 1);
}

TEST_P(Levels, FitInThePlannedArenaWithNoOverlap) {
  for (const Offset budget : budgets) {
    for (const Index threshold : {0, 100, 1 << 20}) {
      for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
        SCOPED_TRACE(testing::Message() << budget << ' ' << threshold << ' ' << int(method));
        place_in_one_chunk(table_, ImportedFronts(table_, small_subtrees(plan_->tree, threshold)),
                           make_narrow_batches(table_, budget),
                           {method, method == Method::ldlh ? 16 : 4});
      }
    }
  }
}

// Runs a plan that spills, in one chunk of each memory. No block may be overwritten while it is
// read or copied, and every front must find its children's blocks where their descriptors point.
void follow_spills(FrontTable& table, Arithmetic arithmetic, const MemoryPlan& plan) {
  Chunks chunks;
  Arena device(std::ref(chunks), 0);
  Arena host(std::ref(chunks), 0);
  device.follow(plan.places);
  device.add_chunk(plan.arena_bytes);
  host.add_chunk(plan.host_bytes + 1);
  const ImportedFronts imported(table, {});
  FrontLayout layout(table, imported, arithmetic, {device, host, plan.rule});
  LiveBlocks live;
  const auto for_each_block = [&](Range fronts, const auto& visit) {
    for (const Front& front : std::span(table.fronts).subspan(fronts.begin, fronts.size())) {
      visit(front.lower, Offset{front.stride} * front.summed * arithmetic.scalar_bytes);
      visit(front.rows, front.summed * Offset{sizeof(Index)});
      if (front.boundary == 0) continue;
      visit(front.contribution,
            ContributionLayout(front.boundary).size() * arithmetic.scalar_bytes);
    }
  };
  const auto follow = [&](const std::vector<Move>& moves) {
    for (const Move& move : moves) {
      if (move.step != Move::Step::land) continue;
      for_each_block(move.fronts, [&](Address block, Offset bytes) {
        if (block < move.device || block >= move.device + move.bytes) return;
        live.remove(block);
        live.add(block - move.device + move.host, bytes);
      });
      for (Index f = move.fronts.begin; f < move.fronts.end; ++f) move.redirect(table.fronts[f]);
    }
  };
  for (const Range batch : plan.batches.all) {
    const bool oversize = layout.open(batch).oversize;
    EXPECT_EQ(std::ranges::count(plan.oversize, batch.begin), oversize ? 1 : 0);
    for_each_block(batch, [&](Address block, Offset bytes) {
      EXPECT_EQ(block >> 40, oversize ? 2 : 1) << "a batch works in its own memory";
      live.add(block, bytes);
    });
    const Range children = table.children(batch);
    for (Index c = children.begin; c < children.end; ++c) {
      live.remove(table.fronts[c].contribution);
      table.fronts[c].contribution = 0;
    }
    follow(layout.close(batch));
  }
  follow(layout.spiller().land());
  EXPECT_EQ(chunks.sizes.size(), 2);
}

TEST(Spills, FitTheirRoomWithNoOverlapAndGrowAsItShrinks) {
  const auto plan = plan_for(make_pattern({20, 20, 20, 3}), true);
  FrontTable table(plan->tree);
  const ImportedFronts imported(table, {});
  for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
    const Arithmetic arithmetic{method, 8};
    const Offset whole = plan_memory(table, imported, arithmetic).device_bytes(method);
    Offset spilled = 0;
    for (const Offset percent : {70, 50, 33, 8}) {
      SCOPED_TRACE(testing::Message() << int(method) << ' ' << percent);
      const Offset room = whole * percent / 100;
      const std::optional<MemoryPlan> tight = plan_spills(table, imported, arithmetic, room);
      if (!tight) FAIL() << "no plan fits";
      EXPECT_LE(tight->device_bytes(method), room);
      EXPECT_GE(tight->host_bytes, spilled);
      EXPECT_EQ(tight->oversize.empty(), percent > 8);
      spilled = tight->host_bytes;
      follow_spills(table, arithmetic, *tight);
    }
    EXPECT_GT(spilled, 0);
    EXPECT_FALSE(plan_spills(table, imported, arithmetic, whole / 1000));
    EXPECT_FALSE(plan_spills(table, imported, arithmetic, -1));
  }
}

// Only the sizes: they shrink from a front to its two children as in a cube.
void add_cube_fronts(AssemblyTree& tree, Index own, Index boundary) {
  std::vector<Index> children;
  for (int k = 0; k < 2 && own > 40; ++k) {
    add_cube_fronts(tree, own / 2, boundary == 0 ? own : (own + boundary) * 2 / 3);
    children.push_back(tree.front_count() - 1);
  }
  for (const Index child : children) tree.parent[child] = tree.front_count();
  tree.child_list.insert(tree.child_list.end(), children.begin(), children.end());
  tree.child_offsets.push_back(static_cast<Index>(tree.child_list.size()));
  tree.first.push_back(tree.first.back() + own);
  tree.boundary_offsets.push_back(tree.boundary_offsets.back() + boundary);
  tree.parent.push_back(none);
}

TEST(Batches, TakeLittleMoreMemoryThanSingleFrontsAndAreFew) {
  AssemblyTree tree;
  add_cube_fronts(tree, 12000, 0);
  FrontTable table(tree);
  const ImportedFronts imported(table, {});
  for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
    const auto arena = [&](std::span<const Range> batches) {
      return plan_memory(table, imported, {method, 8}, batches).arena_bytes;
    };
    const MemoryPlan chosen = plan_memory(table, imported, {method, 8});
    EXPECT_LE(chosen.arena_bytes, arena(make_narrow_batches(table, 0)) * 6 / 5);
    EXPECT_LT(chosen.arena_bytes, arena(make_narrow_batches(table, Offset{1} << 40)));
    EXPECT_LT(std::ssize(chosen.batches.all), table.size() / 8);
  }
}

// The second loan outlives the first, and would leave a gap above it that the factors cannot use.
TEST(Arena, BooksTheLastLoansAtTheTop) {
  constexpr Offset unit = Arena::alignment;
  const auto use = [](Arena& arena) {
    const Address early = arena.borrow(10 * unit);
    const Address late = arena.borrow(unit);
    arena.give_back(early);
    arena.keep(10 * unit);
    arena.give_back(late);
  };
  Chunks chunks;
  Arena rehearsal(std::ref(chunks), 100 * unit);
  use(rehearsal);
  EXPECT_EQ(rehearsal.high_water(), 21 * unit);
  const Arena::Bookings booked = rehearsal.book(false);
  EXPECT_EQ(booked.bytes, 11 * unit);
  Arena arena(std::ref(chunks), 0);
  arena.follow(booked.places);
  arena.add_chunk(booked.bytes);
  use(arena);
  EXPECT_EQ(chunks.sizes.size(), 2);
}

INSTANTIATE_TEST_SUITE_P(, Levels,
                         testing::Values(Shape{1, 1, 1, 1}, Shape{500, 1, 1, 1},
                                         Shape{60, 50, 1, 1}, Shape{12, 11, 10, 3}));

}  // namespace
}  // namespace frond::detail::test
