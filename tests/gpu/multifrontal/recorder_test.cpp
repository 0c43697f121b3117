// Whole recordings, on a mock of the device.
#include <set>

#include "gpu/multifrontal/mock_device.hpp"
#include "gpu/multifrontal/plans.hpp"
#include "gpu/multifrontal/schedule/memory_plan.hpp"

namespace frond::detail::test {
namespace {

using namespace gpu;

// Only the sizes, of fronts large enough for cuBLAS and of small ones beside them.
AssemblyTree tall_tree() {
  struct Node {
    Index own;
    Index boundary;
    Index parent;
  };
  constexpr Node nodes[] = {{300, 2100, 2}, {10, 20, 2},     {2300, 2200, 5}, {1500, 100, 5},
                            {20, 150, 5},   {3100, 0, none}, {2200, 0, none}};
  AssemblyTree tree;
  for (Index f = 0; f < std::ssize(nodes); ++f) {
    tree.first.push_back(tree.first.back() + nodes[f].own);
    tree.boundary_offsets.push_back(tree.boundary_offsets.back() + nodes[f].boundary);
    tree.parent.push_back(nodes[f].parent);
    for (Index c = 0; c < f; ++c) {
      if (nodes[c].parent == f) tree.child_list.push_back(c);
    }
    tree.child_offsets.push_back(static_cast<Index>(tree.child_list.size()));
  }
  return tree;
}

// Each must be a graph of its own, and each front must be in one group.
void check_sections(const std::vector<Section>& sections, std::span<const Command> commands,
                    std::size_t front_count) {
  std::set<std::vector<Index>> groups;
  std::size_t end = 0;
  for (const Section& section : sections) {
    EXPECT_EQ(section.begin, std::exchange(end, section.end));
    groups.insert(section.fronts);
    std::set<int> forked;
    for (const Command& command : commands.subspan(section.begin, end - section.begin)) {
      int lane = main_lane;
      if (const auto* launch = std::get_if<Launch>(&command)) lane = launch->lane;
      if (const auto* product = std::get_if<Product>(&command)) lane = product->lane;
      if (const auto* product = std::get_if<SplitProduct>(&command)) lane = product->lane;
      ASSERT_TRUE(lane == main_lane || forked.contains(lane));
      const auto* wait = std::get_if<Wait>(&command);
      if (wait && wait->lane == main_lane) forked.erase(wait->other);
      if (wait && wait->lane != main_lane) forked.insert(wait->lane);
    }
    EXPECT_TRUE(forked.empty());
  }
  for (const Command& command : commands.subspan(end)) {
    EXPECT_TRUE(std::holds_alternative<Checkpoint>(command));
  }
  std::multiset<Index> fronts;
  for (const std::vector<Index>& group : groups) fronts.insert(group.begin(), group.end());
  EXPECT_EQ(fronts.size(), front_count);
  EXPECT_EQ(std::ranges::adjacent_find(fronts), fronts.end());
}

// Returns how many products went to cuBLAS.
Index record(const AssemblyTree& tree, Method method, int failing_percent, Index front_threshold,
             bool in_sections, const LibraryUse& library) {
  SCOPED_TRACE(testing::Message() << "method " << int(method) << ", " << failing_percent
                                  << "% fail, threshold " << front_threshold << ", sections "
                                  << in_sections);
  FrontTable table(tree);
  const ImportedFronts imported(table, small_subtrees(tree, front_threshold));
  const Arithmetic arithmetic{method, library.split ? 4 : 8, library};
  const MemoryPlan memory = plan_memory(table, imported, arithmetic);
  const Batches& batches = memory.batches;
  Address chunks = 0;
  Arena arena([&](Offset /*bytes*/) { return ++chunks << 40; }, 0);
  arena.follow(memory.places);
  arena.add_chunk(memory.arena_bytes);
  FrontLayout layout(table, imported, arithmetic, Spiller(arena));

  MockDevice device(table, arithmetic, failing_percent, front_threshold + (in_sections ? 1 : 0));
  std::vector<Section> sections;
  Recorder recorder(layout, batches, device.program(), device, method != Method::cholesky,
                    in_sections ? &sections : nullptr);
  EXPECT_TRUE(recorder.record_early());
  for (const Range batch : batches.early()) {
    for (const Index root : imported.roots) {
      EXPECT_FALSE(table.fronts[root].parent >= batch.begin &&
                   table.fronts[root].parent < batch.end);
    }
  }
  place_imported(table, imported, arithmetic, Address{1} << 60);
  EXPECT_TRUE(recorder.record_late());
  EXPECT_EQ(recorder.fingerprint() == 0, failing_percent == 0);
  EXPECT_TRUE(failing_percent > 0 || chunks == 1);

  Index pivots = 0;
  for (const Front& front : table.fronts) {
    Index inherited = 0;
    for (Index c = front.child_begin; c < front.child_end; ++c) {
      inherited += table.fronts[c].delayed();
    }
    EXPECT_EQ(front.inherited(), inherited);
    pivots += front.eliminated;
  }
  EXPECT_EQ(pivots, tree.n());
  if (in_sections) {
    check_sections(sections, device.program().commands(), table.size() - imported.fronts.size());
  }
  return device.check(imported);
}

// Returns the fewest products of any.
Index record_every_way(const AssemblyTree& tree, const LibraryUse& library = {}) {
  Index fewest = INT32_MAX;
  for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
    for (const int percent : {0, 10, 40}) {
      if (method == Method::cholesky && percent > 0) continue;
      for (const Index threshold : {0, 100}) {
        for (const bool in_sections : {false, true}) {
          fewest = std::min(fewest, record(tree, method, percent, threshold, in_sections, library));
        }
      }
    }
  }
  return fewest;
}

TEST(Recorder, EliminatesEachColumnOfAMeshOnce) {
  record_every_way(plan_for(make_pattern({14, 13, 12, 2}), true)->tree);
}

TEST(Recorder, GivesUpBeforeAFrontThatItCannotPayFor) {
  const auto plan = plan_for(make_pattern({14, 13, 12, 2}), true);
  for (const auto& [percent, allowance, ends] :
       {std::tuple(0, 1.0, true), {40, 1.001, false}, {40, 1e6, true}}) {
    FrontTable table(plan->tree);
    const ImportedFronts imported(table, small_subtrees(plan->tree, 0));
    const Arithmetic arithmetic{Method::ldlh, 8, {}};
    const Batches batches(table, imported, make_batches(table, true));
    Address chunks = 0;
    Arena arena([&](Offset /*bytes*/) { return ++chunks << 40; }, 0);
    FrontLayout layout(table, imported, arithmetic, Spiller(arena));
    MockDevice device(table, arithmetic, percent, 0);
    Recorder recorder(layout, batches, device.program(), device, true);
    DelayBudget budget(planned_time(plan->tree), allowance);
    recorder.pay_from(budget);
    EXPECT_EQ(recorder.record_early(), ends) << allowance;
    EXPECT_EQ(recorder.too_costly(), !ends) << allowance;
    EXPECT_EQ(table.fronts[0].lower != 0, ends) << "whether the root has memory, at " << allowance;
  }
}

TEST(Recorder, NoProductRacesWithAnotherLane) {
  EXPECT_GT(record_every_way(tall_tree()), 0);
}

TEST(Recorder, NoSplitCopyIsOverwrittenWhileItIsRead) {
  EXPECT_GT(record_every_way(tall_tree(), {.split = true}), 0);
  const LibraryUse forced{
      .rows = 1, .pivots = 1, .contribution_pivots = 1, .panel_rows = 1, .split = true};
  EXPECT_GT(record_every_way(plan_for(make_pattern({14, 13, 12, 2}), true)->tree, forced), 0);
}

TEST(Recorder, PanelsGoToTheLibraryFromAnySize) {
  const LibraryUse forced{.rows = 1, .pivots = 1, .contribution_pivots = 1, .panel_rows = 1};
  EXPECT_GT(record_every_way(plan_for(make_pattern({14, 13, 12, 2}), true)->tree, forced), 0);
  const auto products = [](const LibraryUse& library) {
    return record(tall_tree(), Method::cholesky, 0, 0, false, library);
  };
  // One TRSM for each window of 512 pivots that has 2000 rows below it.
  EXPECT_EQ(products({.panel_rows = 2000}) - products({}), 4 + 2);
  EXPECT_GT(products(forced), products({.panel_rows = 2000}));
}

TEST(Recorder, WithoutTheLibraryTheKernelsDoAll) {
  const LibraryUse missing{.panel_rows = 1, .load = [] { return false; }};
  for (const Method method : {Method::cholesky, Method::lu}) {
    EXPECT_EQ(record(tall_tree(), method, 0, 0, false, missing), 0);
  }
}

}  // namespace
}  // namespace frond::detail::test
