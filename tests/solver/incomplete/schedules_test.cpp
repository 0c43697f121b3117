// The orderings of incomplete factors expose the parallelism that they are for.
#include <frond/front_tree.hpp>

#include "numeric/incomplete/chunks.hpp"
#include "solver/incomplete/reference.hpp"
#include "solver/planning/planning.hpp"

namespace frond::test {
namespace {

Analysis analyse(const Matrix<double>& a, Ordering ordering, int threads = 1) {
  return Analysis(a, Options().fill_level(0).ordering(ordering),
                  Context::cpu().with_threads(threads));
}

int busy_threads(const Matrix<double>& a, Ordering ordering, int threads) {
  const Analysis analysis = analyse(a, ordering, threads);
  const detail::IncompletePlan& plan = *detail::data_of(analysis)->planning->incomplete->on_host();
  return detail::host::ChunkSchedule(plan, detail::find_supernodes(plan), threads).threads();
}

TEST(Schedules, AGridHasALevelForEachDiagonalOrColour) {
  const auto a = grid_laplacian(30, 1).matrix();
  EXPECT_EQ(analyse(a, Ordering::natural).report().tree_depth(), 59);
  EXPECT_EQ(analyse(a, Ordering::color).report().tree_depth(), 2);
}

TEST(Schedules, StripsKeepEachThreadBusyInAnyNumbering) {
  const Entries grid = grid_laplacian(260, 1);
  const std::vector<int> number = Random(1).permutation(grid.n);
  Entries shuffled{grid.n};
  for (const auto& [at, value] : grid.values) shuffled(number[at.first], number[at.second]) = value;
  EXPECT_EQ(busy_threads(grid.matrix(), Ordering::natural, 4), 1);
  EXPECT_EQ(busy_threads(grid.matrix(), Ordering::color, 4), 4);
  for (const auto& a : {grid.matrix(), shuffled.matrix()}) {
    EXPECT_EQ(busy_threads(a, Ordering::strips, 2), 2);
    EXPECT_EQ(busy_threads(a, Ordering::strips, 4), 4);
  }
}

TEST(Schedules, TheSubtreesOfAFillReducingOrderKeepEachThreadBusy) {
  const auto a = grid_laplacian(400, 1).matrix();
  for (const Ordering ordering : {Ordering::amd, Ordering::nd}) {
    EXPECT_EQ(busy_threads(a, ordering, 4), 4);
  }
}

TEST(Schedules, MinimumDegreeHasEachSubtreeInOnePiece) {
  const auto a = grid_laplacian(20, 1).matrix();
  const FrontTree tree(analyse(a, Ordering::amd).incomplete(a.n()));
  for (std::int64_t f = 0; f + 1 < tree.front_count(); ++f) {
    const std::int64_t parent = tree.parent(f);
    EXPECT_LT(tree.boundary(f).front() - tree.first_pivot(parent), tree.pivot_count(parent)) << f;
  }
}

}  // namespace
}  // namespace frond::test
