// Frond's own nested dissection, as a whole.
#include <gtest/gtest.h>

#include <cmath>

#include "symbolic/ordering/graphs.hpp"
#include "symbolic/tree/column_counts.hpp"

namespace frond::detail {
namespace {

using namespace graphs;

double flops(const Graph& graph, Ordering method, int effort = 1) {
  const Array<Index> order = order_with(graph, {.method = method, .effort = effort}).order;
  EXPECT_TRUE(is_permutation(order, graph.n()));
  return factor_cost(graph, order).flops;
}

TEST(Dissection, IsTheSameOnAnyNumberOfThreads) {
  for (const Edges& edges :
       {renumbered(grid(42, 40, 41)), with_hub(triangles(260), 20), random_edges(9000, 14000),
        renumbered(repeated(grid(7, 9), 600).add(grid(40000)))}) {
    const Graph graph = edges.graph();
    const Array<Index> serial = order_by(graph, Ordering::nd);
    EXPECT_TRUE(is_permutation(serial, graph.n()));
    for (const int threads : {2, 5}) EXPECT_EQ(order_by(graph, Ordering::nd, threads), serial);
  }
}

TEST(Dissection, CostsAboutWhatMetisDoesHoweverNumbered) {
  double product = 1;
  for (const Edges& edges : {grid(120, 120), grid(22, 22, 22), triangles(120), grid(90, 12, 12)}) {
    for (const Graph& graph : {edges.graph(), renumbered(edges).graph()}) {
      const double ratio = flops(graph, Ordering::nd) / flops(graph, Ordering::metis);
      EXPECT_LE(ratio, 1.25) << "n = " << graph.n();
      product *= ratio;
    }
  }
  EXPECT_LE(std::pow(product, 1.0 / 8), 1.05);
}

TEST(Dissection, FindsThePlanesOfAShuffledWideStencil) {
  const Graph graph = renumbered(bricks(20)).graph();
  EXPECT_LE(flops(graph, Ordering::nd), 1.1 * flops(graph, Ordering::metis));
}

TEST(Dissection, BuysLessFillWithMoreEffort) {
  const Graph graph = scattered(12000).graph();
  const double quick = flops(graph, Ordering::nd);
  EXPECT_LE(quick, 1.05 * flops(graph, Ordering::metis));
  EXPECT_LT(flops(graph, Ordering::nd, 2), quick);
  EXPECT_LT(flops(graph, Ordering::nd, 3), 0.95 * quick);
}

TEST(Dissection, GivesAPathAShallowTree) {
  const Graph path = renumbered(grid(70000)).graph();
  EXPECT_LT(height(path, order_by(path, Ordering::nd)), 500);
}

TEST(Dissection, KeepsIndistinguishableVerticesTogether) {
  const Edges mesh = triangles(40);
  const Array<Index> order = order_by(with_copies(mesh, 3).graph(), Ordering::nd);
  ASSERT_TRUE(is_permutation(order, 3 * mesh.n));
  for (Index k = 0; k < 3 * mesh.n; ++k) ASSERT_EQ(order[k] % mesh.n, order[k - k % 3] % mesh.n);
}

TEST(Dissection, PutsDenseRowsLastAndIsNotMisledByThem) {
  const Edges mesh = triangles(80);
  Array<Index> order = order_by(with_hub(with_hub(mesh, 1), 3).graph(), Ordering::nd);
  EXPECT_EQ(order[mesh.n], mesh.n + 1);
  EXPECT_EQ(order[mesh.n + 1], mesh.n);
  order.resize(mesh.n);
  EXPECT_LE(factor_cost(mesh.graph(), order).flops, 1.1 * flops(mesh.graph(), Ordering::nd));
}

TEST(Dissection, OrdersManyComponentsAsWellAsEachAlone) {
  const Edges large = triangles(70);
  const Edges small = triangles(9);
  const Graph graph = renumbered(repeated(small, 200).add(large).add(Edges{300})).graph();
  const double apart =
      200 * flops(small.graph(), Ordering::nd) + flops(large.graph(), Ordering::nd) + 300;
  EXPECT_LE(flops(graph, Ordering::nd), 1.15 * apart);
}

TEST(Dissection, IsNoWorseThanMinimumDegreeWithoutGoodSeparators) {
  for (const Edges& edges : {random_edges(3000, 6000), random_edges(1000, 20000), clique(400)}) {
    const Graph graph = edges.graph();
    EXPECT_LE(flops(graph, Ordering::nd), 1.1 * flops(graph, Ordering::amd)) << graph.n();
  }
}

TEST(Dissection, LeavesNoFillWhereNoneIsNeeded) {
  for (const Edges& edges : {with_hub(Edges{800}, 1), repeated(clique(7), 100), random_tree(60)}) {
    const Graph graph = renumbered(edges).graph();
    EXPECT_EQ(brute_force_fill(graph, order_by(graph, Ordering::nd)), 0) << graph.n();
  }
}

TEST(Dissection, IsNearTheBestOfAllOrdersOnTinyGraphs) {
  Offset found = 0;
  Offset least = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Graph graph = random_edges(6, 11, seed).graph();
    found += brute_force_fill(graph, order_by(graph, Ordering::nd));
    Array<Index> order = order_by(graph, Ordering::natural);
    Offset best = brute_force_fill(graph, order);
    while (best > 0 && std::next_permutation(order.begin(), order.end())) {
      best = std::min(best, brute_force_fill(graph, order));
    }
    least += best;
  }
  EXPECT_GT(least, 0);
  EXPECT_LE(found, least + 2);
}

TEST(Dissection, StopsWhenCancelled) {
  const Graph graph = triangles(100).graph();
  for (const int threads : {1, 3}) {
    Progress progress(Phase::analyse, [](Phase, double fraction) { return fraction < 0.3; });
    const auto order = [&] { order_graph(graph, {.method = Ordering::nd}, progress, 1); };
    EXPECT_THROW(with_threads(threads, order), Error);
  }
}

}  // namespace
}  // namespace frond::detail
