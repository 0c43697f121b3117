// Plans made on a GPU, against elimination done the slow way and against the host's orders.
#include <frond/gallery.hpp>

#include "core/input_pattern.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/multifrontal/schedule/crowds.hpp"
#include "gpu/multifrontal/schedule/update_slots.hpp"
#include "gpu/symbolic/front_lists.hpp"
#include "gpu/symbolic/symbolic.hpp"
#include "support/require_gpu.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/brute_force.hpp"
#include "symbolic/tree/column_counts.hpp"

namespace frond::detail::gpu {
namespace {

using brute_force::pattern_of;
using brute_force::Rows;

constexpr OrderingRequest for_gpu{.for_gpu = true};

Rows gallery_rows(const char* name, int size) {
  return std::visit(
      [](const auto& a) {
        Rows rows(a.n());
        for (Index i = 0; i < a.n(); ++i)
          rows[i].insert(&a.columns()[0] + a.offsets()[i], &a.columns()[0] + a.offsets()[i + 1]);
        return rows;
      },
      gallery(name, size));
}

void join(Rows& rows, Index i, Index j) {
  rows[i].insert(j);
  rows[j].insert(i);
}

void append(Rows& rows, const Rows& block) {
  const auto first = static_cast<Index>(rows.size());
  for (const auto& row : block) {
    auto& own = rows.emplace_back();
    for (const Index j : row) own.insert(first + j);
  }
}

struct DevicePlans : testing::Test {
  void SetUp() override { test::require_gpu(is_usable(0)); }

  static Plan plan_of(const TwoWayPattern& pattern, std::span<const Index> row_of_column = {},
                      const PivotConstraints& constraints = {}) {
    const Pattern& a = pattern.by_row;
    const auto there = read_pattern(csr(a.n(), a.offsets, a.columns), Context::gpu());
    Progress progress;
    return make_planner(*there)->plan(
        row_of_column, constraints, pattern.symmetric && row_of_column.empty(), for_gpu, progress);
  }

  static void expect_the_hosts_lists(const Plan& plan) {
    const DevicePlan& there = *plan.on_device;
    Buffer<Index> slots;
    Buffer<Index> starts;
    list_slots(there.device, there, slots, starts);
    const UpdateSlots wanted(plan.tree);
    EXPECT_TRUE(download(*there.device, slots) == wanted.slots);
    EXPECT_TRUE(download(*there.device, starts) == wanted.starts);

    const FrontTable table(plan.tree);
    if (table.crowded.empty()) return;
    Buffer<CrowdColumn> columns;
    list_crowds(there.device, there, table, starts, columns);
    const CrowdLists lists(plan.tree, table);
    EXPECT_TRUE(download(*there.device, starts) == lists.starts);
    EXPECT_TRUE(std::ranges::equal(download(*there.device, columns), lists.columns, {},
                                   &CrowdColumn::bits, &CrowdColumn::bits));
  }

  // Returns its flops over those of the host's order.
  static double expect_sound_and_repeatable(const Rows& rows) {
    const TwoWayPattern pattern = pattern_of(rows);
    const Plan plan = plan_of(pattern);
    EXPECT_FALSE(plan.lower.is_made() || plan.tree.boundary_list.is_made());
    brute_force::inverse_of(plan.column_order);
    brute_force::check_maps(pattern.by_row, plan);
    expect_the_hosts_lists(plan);
    const Plan again = plan_of(pattern);
    EXPECT_TRUE(again.column_order == plan.column_order && again.tree.first == plan.tree.first);

    const Graph graph = pattern_graph(pattern, {});
    FactorCost cost = factor_cost(graph, plan.column_order);
    Progress progress;
    const double ratio =
        cost.flops /
        factor_cost(graph, detail::order_graph(graph, for_gpu, progress, 1).order).flops;
    if (!plan.symmetric) cost = lu_cost_of_cholesky(cost, graph.n());
    EXPECT_LE(cost.nnz, plan.factor_nnz);  // a supernode's columns may be put in a better order
    EXPECT_GE(cost.flops, 0.97 * plan.factor_flops);
    return ratio;
  }
};

TEST_F(DevicePlans, RandomPatternsGetJustTheFrontsOfElimination) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 24; ++trial) {
    SCOPED_TRACE(trial);
    const Index n = 2 + static_cast<Index>(random() % (trial < 6 ? 12 : 700));
    Rows rows = brute_force::random_rows(n, n * (1 + trial % 4) / 2, 2 + random() % n,
                                         trial % 3 == 0, random);
    rows[0].insert(0);
    const TwoWayPattern pattern = pattern_of(rows);
    const Plan plan =
        plan_of(pattern, trial % 3 == 1 ? brute_force::shuffled(n, random) : Array<Index>());
    brute_force::check_plan(pattern, plan);
    expect_the_hosts_lists(plan);
  }
}

TEST_F(DevicePlans, PairsShareAFrontAndDependentsFollowASupporter) {
  const Rows rows = gallery_rows("poisson2d", 24);
  const auto n = static_cast<Index>(rows.size());
  PivotConstraints constraints{Array<Role>(n, Role::free), Array<Index>(n, none), {}};
  for (Index v = 0; v < n; v += 6) {
    constraints.role[v] = constraints.role[v + 1] = Role::paired;
    constraints.role[v + 3] = Role::dependent;
    constraints.mate[constraints.mate[v + 1] = v] = v + 1;
    constraints.mate[v + 3] = v + 4;
  }
  constraints.supported = collect_lists(n, [](Index v, const auto& emit) {
    if (v % 6 == 4) emit(v - 1);
  });
  const TwoWayPattern pattern = pattern_of(rows);
  const Plan plan = plan_of(pattern, {}, constraints);
  brute_force::check_plan(pattern, plan);
  const Array<Index> position = brute_force::inverse_of(plan.column_order);
  for (Index v = 0; v < n; v += 6) {
    EXPECT_EQ(position[v + 1], position[v] + 1);
    EXPECT_FALSE(std::ranges::binary_search(plan.tree.first, position[v + 1]));
    EXPECT_GT(position[v + 3], position[v + 4]);
  }
}

TEST_F(DevicePlans, MeshesAndNetworksAreOrderedAboutAsWellAsOnTheHost) {
  for (const auto& [name, size] :
       {std::pair("poisson2d", 120), {"poisson3d", 24}, {"tetrahedra", 10000}, {"circuit", 40000}})
    EXPECT_LT(expect_sound_and_repeatable(gallery_rows(name, size)), 1.25) << name;
}

TEST_F(DevicePlans, ComponentsHubsCliquesAndCrowdsInOneMatrix) {
  Rows rows = gallery_rows("poisson2d", 100);
  append(rows, gallery_rows("elasticity", 8));
  append(rows, Rows(500));
  const auto first = static_cast<Index>(rows.size());
  rows.resize(first + 700);
  std::mt19937 random(3);
  for (Index i = first; i < first + 400; ++i) {  // which no separator parts
    for (int k = 0; k < 150; ++k) join(rows, i, first + random() % 400);
  }
  for (Index i = first + 400; i < first + 699; ++i) {
    for (int k = 0; k < 12; ++k) join(rows, i, first + random() % 40);
  }
  for (Index i = 0; i < 10000; i += 3) join(rows, i, first + 699);
  EXPECT_LT(expect_sound_and_repeatable(rows), 1.5);
}

TEST_F(DevicePlans, ChainsArrowsDiagonalsAndRandomGraphsStaySmall) {
  constexpr Index n = 12000;
  std::mt19937 random(4);
  std::vector<Rows> shapes(4, Rows(n));
  for (Index i = 1; i < n; ++i) {
    join(shapes[0], i, i - 1);
    join(shapes[1], i, 0);
    join(shapes[2], i, i);
    for (Index j = std::max(0, i - 9); j < i; ++j) join(shapes[3], i, j);
  }
  for (const Rows& rows : shapes) {
    EXPECT_LT(expect_sound_and_repeatable(rows), 8);
    EXPECT_LT(plan_of(pattern_of(rows)).tree.front_count(), n / 3);
  }
  // Its root is wide enough to become a chain.
  const Rows tangle = brute_force::random_rows(n, 5 * n, n, true, random);
  EXPECT_LT(expect_sound_and_repeatable(tangle), 1.2);
  const AssemblyTree tree = plan_of(pattern_of(tangle)).tree;
  for (Index f = 0; f < tree.front_count(); ++f) EXPECT_LE(tree.own_count(f), 4096);
  EXPECT_GT(tree.own_count(tree.front_count() - 2), 2048);
}

}  // namespace
}  // namespace frond::detail::gpu
