// The parts of a dissection: separators, the ways to improve them, and their memory.
#include <gtest/gtest.h>

#include <thread>

#include "core/team_pool.hpp"
#include "symbolic/ordering/band.hpp"
#include "symbolic/ordering/graphs.hpp"
#include "symbolic/ordering/hierarchy.hpp"

namespace frond::detail {
namespace {

using namespace graphs;

Subgraph subgraph_of(const Edges& edges) {
  const PooledArray<Index> all = select(edges.n, [](Index) { return true; });
  return induce(edges.graph(), filled_buffer(edges.n, 1), all, all);
}

void expect_valid(const Subgraph& graph, const Separator& separator) {
  SideWeights weights{};
  PooledArray<Index> in_middle;
  for (Index v = 0; v < graph.n(); ++v) {
    const Side side = separator.sides[v];
    weights[side] += graph.weights[v];
    if (side == middle) in_middle.push_back(v);
    for (const Index u : graph.neighbours(v)) {
      ASSERT_FALSE(side == left && separator.sides[u] == right) << v << " joins " << u;
    }
  }
  EXPECT_EQ(separator.weights, weights);
  PooledArray<Index> listed = separator.vertices;
  std::ranges::sort(listed);
  EXPECT_EQ(listed, in_middle);
}

// Three layers across the middle of a grid that is `length` long.
Separator thick_slab(Index n, Index length) {
  const Index layer = n / length;
  const Index first = length / 2 - 1;
  return make_separator(n, {first * layer, (length - first - 3) * layer, 3 * layer}, [=](Index v) {
    return v % length < first ? left : v % length < first + 3 ? middle : right;
  });
}

TEST(Separator, MovesThinASlabToAPlane) {
  const Subgraph graph = subgraph_of(grid(21, 8, 9));
  Separator separator = thick_slab(graph.n(), 21);
  refine_by_moves(graph, separator, 100);
  expect_valid(graph, separator);
  EXPECT_EQ(separator.weights[middle], 8 * 9);
}

TEST(Separator, FlowThinsASlabToAPlane) {
  const Subgraph graph = subgraph_of(grid(21, 8, 9));
  Separator separator = thick_slab(graph.n(), 21);
  EXPECT_TRUE(refine_by_flow(graph, separator, 1));
  expect_valid(graph, separator);
  EXPECT_EQ(separator.weights[middle], 8 * 9);
}

TEST(Separator, FlowInPatchesLeavesAValidOne) {
  const Subgraph graph = subgraph_of(bricks(36));
  Separator separator = thick_slab(graph.n(), 36);
  const Band band = make_band(graph, separator, 1);
  ASSERT_GT(band.patches.size(), 4);
  for (const PooledArray<Index>& patch : band.patches) {
    for (const Index v : patch) {
      for (const Index u : graph.neighbours(v)) {
        ASSERT_TRUE(band.place[u] == none || patch.at(band.place[u]) == u);
      }
    }
  }
  with_threads(3, [&] { EXPECT_TRUE(refine_by_flow(graph, separator, 1)); });
  expect_valid(graph, separator);
  EXPECT_LT(separator.weights[middle], 2 * 36 * 36);
}

TEST(Separator, FromAnInheritedHierarchyIsValid) {
  for (const Edges& edges : {scattered(9000), random_edges(3000, 5000), random_tree(4000)}) {
    Subgraph graph = subgraph_of(edges);
    Hierarchy hierarchy = coarsen(graph, 1);
    for (int depth = 0; depth < 3; ++depth) {
      Separator separator = multilevel_separator(graph, hierarchy, 4, 50, depth);
      expect_valid(graph, separator);
      refine_by_flow(graph, separator, depth);
      expect_valid(graph, separator);
      const Halves halves = split(separator.sides);
      graph = induce(graph, graph.weights, halves.kept[left], halves.place);
      hierarchy = restrict_to(hierarchy, graph, halves.kept[left]);
    }
  }
}

void hold_and_drop(Offset job) {
  std::mt19937 random(job);
  std::vector<PooledArray<Offset>> held(12);
  for (Offset round = 0; round < 300; ++round) {
    PooledArray<Offset>& buffer = held[random() % held.size()];
    ASSERT_TRUE(std::ranges::all_of(buffer, [&](Offset x) { return x == buffer.front(); }));
    buffer = PooledArray<Offset>(random() % (Offset{1} << (10 + round % 8)), 4 * round + job);
  }
}

TEST(PooledArray, NeverOverlapsAnother) {
  with_threads(
      4, [] { with_array_pool([] { parallel_each(4, [](Offset job) { hold_and_drop(job); }); }); });
}

TEST(PooledArray, APoolBelongsToOneCall) {
  with_threads(4, [] {
    with_array_pool([] {
      const auto* const own = team_pool();
      ASSERT_NE(own, nullptr);
      parallel_each(64, [&](Offset) { EXPECT_EQ(team_pool(), own); });
      with_array_pool([&] { EXPECT_EQ(team_pool(), own); });
      std::jthread([&] {
        EXPECT_EQ(team_pool(), nullptr);
        with_array_pool([&] { EXPECT_NE(team_pool(), own); });
      }).join();
    });
    EXPECT_EQ(team_pool(), nullptr);
  });
}

}  // namespace
}  // namespace frond::detail
