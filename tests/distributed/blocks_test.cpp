// Reducible and very sparse matrices: blocks and rows without fronts, across the ranks.
#include "distributed/comparison.hpp"
#include "support/devices.hpp"
#include "support/lapack.hpp"
#include "support/reducible.hpp"

namespace frond::test {
namespace {

Options in_blocks(int seed) {
  return Options()
      .kind(Kind::lu)
      .block_triangular(Use::always)
      .fronts(seed % 2 == 0 ? Use::always : Use::automatic);
}

double fill(const Report& report) {
  return static_cast<double>(report.factor_nnz()) / static_cast<double>(report.nnz());
}

TEST(Blocks, ChainsInEveryScalar) {
  for_each_scalar([]<class T>(T) {
    for (int seed = 0; seed < seed_count() / 3; ++seed) {
      SCOPED_TRACE(seed);
      const EagerSharing eager(seed % 4 == 0);
      Random random(seed);
      int count = 0;
      const Matrix<T> a = chain_of_blocks(random, 0, count).template matrix<T>();
      const Trial trial{
          .options = in_blocks(seed), .split = Split(seed % 3), .columns = 1 + seed % 7};
      EXPECT_EQ(compare(a, trial).block_count(), count);
    }
  });
}

// Refinement would hide a fault in the factors. Every row of the last needs another column.
TEST(Blocks, TheFactorsAloneAreAccurate) {
  const EagerSharing eager;
  for (int seed = 0; seed <= seed_count(); ++seed) {
    Random random(seed);
    int count = 0;
    const bool last = seed == seed_count();
    const Entries entries =
        last ? shuffled(grid_flow(9), random) : chain_of_blocks(random, 0, count);
    const Matrix<Complex> a = entries.matrix<Complex>();
    const Spread<Complex> spread(a);
    Options options =
        last ? Options().fronts(Use::never).matching(Matching::none) : in_blocks(seed);
    distributed::Factorization<Complex> factors(MPI_COMM_WORLD, spread.view(),
                                                options.pivot_threshold(0.9));
    EXPECT_TRUE(factors.factor(spread.values));
    for (const Operation operation : operations)
      EXPECT_LE(error_of_apply(a, spread, factors, operation), 1e-14) << seed;
    const Determinant<Complex> found = factors.determinant();
    const Determinant<Complex> expected = lu_figures(to_dense(a)).determinant;
    EXPECT_NEAR(found.log_magnitude, expected.log_magnitude, 1e-10);
    EXPECT_LE(std::abs(found.sign - expected.sign), 1e-10);
  }
}

TEST(Blocks, SingularBlocksAreJoined) {
  const EagerSharing eager;
  int joined = 0;
  for (int seed = 0; seed < seed_count(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    int count = 0;
    const Matrix<double> a = chain_of_blocks(random, 3, count).matrix();
    joined += compare(a, {.options = in_blocks(seed), .columns = 1}).reanalyses() > 0 ? 1 : 0;
  }
  EXPECT_GT(joined, 2);
}

TEST(Blocks, TrianglesDoNotFill) {
  Random random(1);
  Entries entries = acyclic(30000, random);
  EXPECT_EQ(fill(compare(shuffled(entries, random).matrix())), 1);
  for (int k = 0; k < 300; ++k)
    entries(15000 + random.below(100), 15000 + random.below(100)) += 0.05;
  EXPECT_LT(fill(compare(shuffled(entries, random).matrix())), 1.1);
  for (const bool zeros_stored : {false, true})
    EXPECT_LT(fill(compare(triangle_with_gaps(3000, zeros_stored).matrix(), {.columns = 1})), 4);
}

TEST(Blocks, ANearlyTriangularBlockDoesNotFill) {
  const Matrix<double> a = nearly_triangular().matrix();
  const Report report = compare(a);
  EXPECT_EQ(report.ordering(), Ordering::markowitz);
  EXPECT_LT(fill(report), 5);
}

TEST(Blocks, EachTimeStepIsATreeOfItsOwn) {
  for (const bool shares : {false, true}) {
    const EagerSharing eager(shares);
    const Report report =
        compare(time_steps(7, 24).matrix(), {.options = in_blocks(0), .columns = 6});
    EXPECT_EQ(report.block_count(), 7);
    EXPECT_LT(report.largest_front(), 3 * 24);
  }
}

// The whole is planned at first, and the first rank has let go of the pattern by the time that it
// turns to the blocks.
TEST(Blocks, AChainOfRegularBlocksHasFullRank) {
  const Spread<double> spread(strongly_coupled(11000, 6).matrix());
  distributed::Factorization<double> factors(MPI_COMM_WORLD, spread.view());
  EXPECT_TRUE(factors.factor(spread.values));
  EXPECT_NEAR(factors.determinant().log_magnitude / 11000, std::log(2.0) + 6 * std::log(6.0), 1e-9);
}

TEST(Blocks, RefactoringLeavesTheBlocksAndComesBack) {
  Random random(5);
  Entries entries = acyclic(1500, random);
  const Matrix<double> a = entries.matrix();
  for (int i = 0; i < entries.n; i += 2) entries(i, i) = 0;
  const Spread<double> regular(a);
  const Spread<double> singular(entries.matrix());
  distributed::Factorization<double> factors(MPI_COMM_WORLD, regular.view());
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(factors.factor(singular.values).code(), StatusCode::singular);
    EXPECT_TRUE(factors.factor(regular.values));
    EXPECT_LE(fill(factors.report()), 1.01);
    EXPECT_LE(error_of_apply(a, regular, factors, Operation::plain), 1e-15);
  }
}

class BlocksOnGpu : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }
};

TEST_F(BlocksOnGpu, FrontalBlocksHaveTheirSubtreesThere) {
  const EagerSharing eager;
  const Trial trial{.options = in_blocks(0), .device = Device::gpu};
  EXPECT_GT(compare(time_steps(3, 24).matrix(), trial).peak_device_bytes(), 0);
}

}  // namespace
}  // namespace frond::test
