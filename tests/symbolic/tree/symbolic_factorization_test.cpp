#include "symbolic/tree/symbolic_factorization.hpp"

#include <gtest/gtest.h>

#include "core/input_pattern.hpp"
#include "core/tasks.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/brute_force.hpp"
#include "symbolic/tree/chains.hpp"
#include "symbolic/tree/column_counts.hpp"

namespace frond::detail::brute_force {
namespace {

Plan plan_of(const TwoWayPattern& pattern, const PivotSequence& pivots,
             const FrontCostModel& cost = host_front_cost, int threads = 1) {
  Plan plan;
  Progress progress;
  with_threads(threads, [&] {
    const Graph graph = pattern_graph(pattern, pivots.row_of_column);
    plan = factor_symbolically(pattern, pivots, count_factors(graph, pivots), cost, progress, 1);
  });
  return plan;
}

void expect_cost(const Plan& plan, const Rows& below) {
  Offset nnz = 0;
  double flops = 0;
  for (const auto& column : below) {
    const auto b = static_cast<Offset>(column.size());
    nnz += plan.symmetric ? b + 1 : 2 * b + 1;
    flops += static_cast<double>(plan.symmetric ? (b + 1) * (b + 1) : 2 * b * b + b);
  }
  EXPECT_EQ(plan.factor_nnz, nnz);
  EXPECT_EQ(plan.factor_flops, flops);
}

TEST(Transpose, ListsEveryEntryByColumn) {
  std::mt19937 random(1);
  for (const Index n : {0, 1, 2, 50, 9000}) {
    for (const bool symmetric : {false, true}) {
      const Rows rows = random_rows(n, 3 * n, n, symmetric, random);
      Rows columns(n);
      for (Index i = 0; i < n; ++i) {
        for (const Index j : rows[i]) columns[j].insert(i);
      }
      TwoWayPattern pattern;
      with_threads(3, [&] { pattern = pattern_of(rows); });
      ASSERT_EQ(pattern.symmetric, rows == columns);
      const Pattern& t = pattern.by_column();
      for (Index j = 0; j < n; ++j) {
        ASSERT_TRUE(std::ranges::equal(t.row(j), columns[j]));
        for (Index k = t.offsets[j]; k < t.offsets[j + 1]; ++k) {
          const Index i = t.columns[k];
          ASSERT_EQ(pattern.row_entry[k],
                    pattern.by_row.offsets[i] + std::distance(rows[i].begin(), rows[i].find(j)));
        }
      }
    }
  }
}

// Each node has one to four rows with the same columns. `first` is the first row of each node.
Rows with_twins(const Rows& nodes, Array<Index>& first, std::mt19937& random) {
  first.assign(1, 0);
  while (first.size() <= nodes.size())
    first.push_back(first.back() + 1 + static_cast<Index>(random() % 4));
  Rows rows(first.back());
  for (Index a = 0; a < std::ssize(nodes); ++a) {
    for (const Index b : nodes[a]) {
      for (Index j = first[b]; j < first[b + 1]; ++j) rows[first[a]].insert(j);
    }
    std::fill(rows.begin() + first[a] + 1, rows.begin() + first[a + 1], rows[first[a]]);
  }
  return rows;
}

TEST(Transpose, FindsOneMovedEntryAmongEqualRowsOrInAStencil) {
  std::mt19937 random(2);
  Array<Index> first;
  Rows stencil(5000);
  for (Index i = 0; i < 5000; ++i) {
    for (const Index j : {i - 70, i - 1, i, i + 1, i + 70}) {
      if (j >= 0 && j < 5000) stencil[i].insert(j);
    }
  }
  for (Rows rows :
       {stencil, with_twins(random_rows(2000, 4000, 2000, true, random), first, random)}) {
    with_threads(3, [&] {
      const TwoWayPattern whole = pattern_of(rows);
      const Pattern& a = whole.by_row;
      ASSERT_TRUE(whole.symmetric);
      for (Index k = 0; k < a.nnz(); ++k)
        ASSERT_EQ(whole.row_entry[k], a.find(a.columns[k], row_of_entry(a, k)));
      for (int trial = 0; trial < 40; ++trial) {
        const auto k = static_cast<Index>(random() % a.nnz());
        const Index i = row_of_entry(a, k);
        const Index j = a.columns[k];
        const Index moved = (j + 2) % a.n();
        if (i == j || rows[i].contains(moved)) continue;
        const std::set<Index> row = rows[i];
        rows[i].erase(j);
        EXPECT_FALSE(pattern_of(rows).symmetric);
        rows[i].insert(moved);
        EXPECT_FALSE(pattern_of(rows).symmetric);
        rows[i] = row;
      }
    });
  }
}

TEST(Transpose, ATriangleIsNotSymmetric) {
  EXPECT_FALSE(pattern_of({{0, 1}, {1}}).symmetric);
  EXPECT_FALSE(pattern_of({{0}, {0, 1}}).symmetric);
}

TEST(SymbolicFactorization, AgreesWithBruteForce) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto n = static_cast<Index>(seed < 5 ? seed : random() % 120);
    const bool symmetric = seed % 2 == 0;
    const TwoWayPattern pattern =
        pattern_of(random_rows(n, n * static_cast<Index>(seed % 5) / 2, n, symmetric, random));
    const Array<Index> order = shuffled(n, random);
    const Array<Index> rows = seed % 4 == 1 ? shuffled(n, random) : Array<Index>();
    const Plan plan = plan_of(pattern, {order, rows, {}, symmetric},
                              seed % 3 == 0 ? gpu_front_cost(0) : host_front_cost);
    check_plan(pattern, plan);
    Array<Index> row_order = order;
    for (Index& row : row_order) row = rows.empty() ? row : rows[row];
    expect_cost(plan, eliminate(pattern.by_row, row_order, order));
  }
}

TEST(Chains, AreNarrowAndHandOnOnlyWhatTheyHaveTouched) {
  Index links = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto n = static_cast<Index>(20 + random() % 150);
    const bool symmetric = seed % 2 == 0;
    const TwoWayPattern pattern =
        pattern_of(random_rows(n, n * static_cast<Index>(2 + seed % 5) / 2, n, symmetric, random));
    const Array<Index> order = shuffled(n, random);
    Plan plan = plan_of(pattern, {order, {}, {}, symmetric}, gpu_front_cost(0));
    const Index width = seed % 3 == 0 ? 8 : 16;
    links -= plan.tree.front_count();
    with_threads(2, [&] { split_wide_fronts(plan, width); });
    links += plan.tree.front_count();
    for (Index f = 0; f < plan.tree.front_count(); ++f) EXPECT_LE(plan.tree.own_count(f), width);
    check_tree(plan.tree, eliminate(pattern.by_row, plan.row_order, plan.column_order), true);
    check_maps(pattern.by_row, plan);
  }
  EXPECT_GT(links, 200);
}

TEST(SymbolicFactorization, IsTheSameOnAnyNumberOfThreads) {
  const Index n = 30000;
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const bool symmetric = seed % 2 == 0;
    const TwoWayPattern pattern = pattern_of(random_rows(n, 2 * n, 12, symmetric, random));
    // Multiples of higher powers of two come later in their block, as under dissection.
    Array<Index> order = identity(n);
    const Index block = seed < 2 ? 700 : 5000;
    const auto key = [&](Index v) { return std::pair(v / block, (v / 8) & -(v / 8)); };
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key(a) < key(b); });
    const PivotSequence pivots{order, {}, {}, symmetric};
    const Plan serial = plan_of(pattern, pivots);
    const Plan parallel = plan_of(pattern, pivots, host_front_cost, 3);
    check_plan(pattern, parallel);
    expect_cost(parallel, eliminate(pattern.by_row, order, order));
    EXPECT_EQ(serial.column_order, parallel.column_order);
    EXPECT_EQ(serial.tree.first, parallel.tree.first);
    EXPECT_EQ(serial.lower->entry, parallel.lower->entry);
  }
}

// Nodes without a diagonal block have rows that are equal but not adjacent, and some more edges
// make rows that are nearly equal.
TEST(SymbolicFactorization, AgreesWithBruteForceOnTwins) {
  constexpr Index nodes = 2500;
  std::mt19937 random(3);
  Array<Index> first;
  Rows rows = with_twins(random_rows(nodes, 3 * nodes, 8, true, random), first, random);
  const Rows extra = random_rows(first.back(), nodes / 4, 8, true, random);
  for (Index i = 0; i < first.back(); ++i) rows[i].insert(extra[i].begin(), extra[i].end());
  const TwoWayPattern pattern = pattern_of(rows);
  Array<Index> node_order = identity(nodes);
  for (Index k = 0; k < nodes; k += 50) std::shuffle(&node_order[k], &node_order[k] + 50, random);
  Array<Index> order;
  for (const Index a : node_order) {
    for (Index i = first[a]; i < first[a + 1]; ++i) order.push_back(i);
  }
  const PivotSequence pivots{order, {}, {}, true, true};
  const Plan serial = plan_of(pattern, pivots);
  const Plan parallel = plan_of(pattern, pivots, host_front_cost, 3);
  check_plan(pattern, parallel);
  expect_cost(serial, eliminate(pattern.by_row, order, order));
  EXPECT_EQ(serial.factor_flops, parallel.factor_flops);
  EXPECT_EQ(serial.column_order, parallel.column_order);
}

TEST(EliminationTree, IsTheSameOnAnyNumberOfThreadsInAnyOrder) {
  const Index n = 40000;
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph =
        pattern_graph(pattern_of(random_rows(n, n * (1 + seed) / 2, 50, true, random)));
    Array<Index> order = identity(n);
    // A wider shuffle would send the whole tree to one thread.
    for (Index k = 0; seed % 2 == 1 && k < n; k += n / 10) {
      std::shuffle(order.begin() + k, order.begin() + k + n / 10, random);
    }
    std::stable_partition(order.begin(), order.end(),
                          [&](Index v) { return graph.neighbours(v).size() == 1; });
    const EliminationTree serial = elimination_tree(graph, order);
    for (const int threads : {2, 5}) {
      EliminationTree parallel;
      with_threads(threads, [&] { parallel = elimination_tree(graph, order); });
      EXPECT_EQ(serial.order, parallel.order);
      EXPECT_EQ(serial.parent, parallel.parent);
    }
  }
}

TEST(SymbolicFactorization, RearrangesColumnsIntoRunsWithoutFill) {
  // Two halves of a path each touch every other vertex of a clique that is ordered last.
  const Index half = 200;
  const Index n = 4 * half;
  Rows rows(n);
  const auto link = [&](Index i, Index j) {
    rows[i].insert(j);
    rows[j].insert(i);
  };
  for (Index i = 0; i < 2 * half; ++i) {
    if (i % half > 0) link(i, i - 1);
    link(i, 2 * half + 2 * (i % half) + i / half);
    for (Index j = 0; j < i; ++j) link(2 * half + i, 2 * half + j);
  }
  const TwoWayPattern pattern = pattern_of(rows);
  const Array<Index> order = identity(n);
  const auto count_runs = [&](bool rearrange) {
    const Plan plan = plan_of(pattern, {order, {}, {}, true, rearrange});
    check_plan(pattern, plan);
    expect_cost(plan, eliminate(pattern.by_row, plan.row_order, plan.column_order));
    const Array<Index>& places = *plan.tree.relative_list;
    Index runs = 1;
    for (Index k = 1; k < places.size(); ++k) runs += places[k] != places[k - 1] + 1 ? 1 : 0;
    return runs;
  };
  EXPECT_LT(4 * count_runs(true), count_runs(false));
}

TEST(FactorCost, CountsAWeightedVertexAsSoManyEqualOnes) {
  std::mt19937 random(2);
  const Index n = 60;
  const Rows rows = random_rows(n, 2 * n, n, true, random);
  Graph graph = pattern_graph(pattern_of(rows));
  std::vector<Index> first{0};
  for (Index v = 0; v < n; ++v) {
    graph.weights.push_back(1 + v % 3);
    first.push_back(first.back() + graph.weights[v]);
  }
  Rows expanded(first.back());
  for (Index v = 0; v < n; ++v) {
    for (Index i = first[v]; i < first[v + 1]; ++i) {
      for (Index j = first[v]; j < first[v + 1]; ++j) expanded[i].insert(j);
      for (const Index u : rows[v]) {
        for (Index j = first[u]; j < first[u + 1]; ++j) expanded[i].insert(j);
      }
    }
  }
  const FactorCost cost = factor_cost(graph, identity(n));
  Plan plan;
  plan.symmetric = true;
  plan.factor_nnz = cost.nnz;
  plan.factor_flops = cost.flops;
  const Array<Index> order = identity(first.back());
  expect_cost(plan, eliminate(pattern_of(expanded).by_row, order, order));
}

// Vertex `hub` touches all others.
Rows arrow(Index n, Index hub) {
  Rows rows(n);
  for (Index i = 0; i < n; ++i) {
    rows[i].insert({i, hub});
    rows[hub].insert(i);
  }
  return rows;
}

TEST(SymbolicFactorization, CountsPastTwoToThe31) {
  const Index n = 100000;
  const Array<Index> order = identity(n);
  const Plan plan = plan_of(pattern_of(arrow(n, 0)), {order, {}, {}, true});
  EXPECT_EQ(plan.factor_nnz, Offset{n} * (n + 1) / 2);
  EXPECT_EQ(plan.tree.front_count(), 1);
}

TEST(Amalgamation, KeepsDegenerateShapesSparse) {
  const Index n = 20000;
  Rows diagonal(n);
  Rows tridiagonal(n);
  for (Index i = 0; i < n; ++i) {
    diagonal[i] = {i};
    tridiagonal[i] = {std::max(i - 1, 0), i, std::min(i + 1, n - 1)};
  }
  const Array<Index> order = identity(n);
  for (const Rows& rows : {diagonal, tridiagonal, arrow(n, n - 1)}) {
    const TwoWayPattern pattern = pattern_of(rows);
    for (const FrontCostModel& cost : {host_front_cost, gpu_front_cost(0)}) {
      const Plan plan = plan_of(pattern, {order, {}, {}, true}, cost, 2);
      check_plan(pattern, plan);
      Offset stored = 0;
      for (Index f = 0; f < plan.tree.front_count(); ++f) {
        const Offset own = plan.tree.own_count(f);
        stored += own * (own + plan.tree.boundary_count(f));
      }
      EXPECT_LT(stored, 70 * n);
      EXPECT_LT(plan.tree.front_count(), n / 7);
    }
  }
}

}  // namespace
}  // namespace frond::detail::brute_force
