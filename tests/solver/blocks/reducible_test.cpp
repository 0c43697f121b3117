// LU by the blocks of the triangular form, against dense LAPACK, and the patterns that need it.
#include <frond/front_tree.hpp>
#include <frond/profile.hpp>

#include <algorithm>
#include <cmath>

#include "support/devices.hpp"
#include "support/lapack.hpp"
#include "support/reducible.hpp"

namespace frond::test {
namespace {

constexpr Operation operations[] = {Operation::plain, Operation::transpose, Operation::adjoint};

class Reducible : public OnEachDevice {
 protected:
  static Options in_blocks(int seed) {
    return small_tree_options()
        .kind(Kind::lu)
        .block_triangular(Use::always)
        .fronts(seed % 2 == 0 ? Use::always : Use::automatic);
  }

  static double fill(const Factorization<double>& factors) {
    return static_cast<double>(factors.report().factor_nnz()) / factors.report().nnz();
  }
};
FROND_RUN_ON_EACH_DEVICE(Reducible);

TEST_P(Reducible, SolvesAndDeterminantsMatchLapack) {
  for_each_scalar([]<class T>(T) {
    for (int seed = 0; seed < seed_count(); ++seed) {
      Random random(seed);
      int block_count = 0;
      const Matrix<T> a = chain_of_blocks(random, 0, block_count).template matrix<T>();
      Factorization<T> f = analysed(a, in_blocks(seed));
      ASSERT_TRUE(succeeds(f.factor(a.values())));
      SCOPED_TRACE(testing::Message() << "seed " << seed << f.report());
      EXPECT_EQ(f.report().block_count(), block_count);
      for (const Operation operation : operations)
        EXPECT_TRUE(solves(f, a, random.pick({1, 2, 3, 9, 35}), operation));
      const Determinant<Complex> expected = lu_figures(to_dense(a)).determinant;
      const double slack = is_single<T> ? 1e-3 : 1e-11;
      EXPECT_NEAR(f.determinant().log_magnitude, expected.log_magnitude, slack);
      EXPECT_LE(std::abs(Complex(f.determinant().sign) - expected.sign), slack);
    }
  });
}

// A checked solve could hide a wrong operator behind refinement.
TEST_P(Reducible, NeedsNoRefinementInPlace) {
  for (int seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    int block_count = 0;
    const Matrix<Complex> a = chain_of_blocks(random, 0, block_count).matrix<Complex>();
    Factorization<Complex> f =
        analysed(a, in_blocks(seed).pivot_threshold(1).max_refinement_steps(0));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    for (const Operation operation : operations) {
      const auto b = random_block<Complex>(a.n(), random.pick({1, 2, 5, 35}));
      auto x = b;
      EXPECT_TRUE(succeeds(f.solve(x, x, operation))) << seed;
      EXPECT_LE(backward_error(a, b, x, operation), 1e-14) << seed;
    }
  }
}

TEST_P(Reducible, RankIsThatOfTheWholeAndNotTheSumOverTheBlocks) {
  int lifted = 0;
  for (int seed = 0; seed < 4 * seed_count(); ++seed) {
    Random random(seed);
    int block_count = 0;
    const Matrix<double> a = chain_of_blocks(random, 3, block_count).matrix();
    const std::vector<double> sizes = singular_values(to_dense(a));
    const auto above = [&](double size) {
      return std::ranges::count_if(sizes, [&](double s) { return s > size; });
    };
    if (above(1e-7) != above(1e-13)) continue;
    Factorization<double> f = analysed(a, in_blocks(seed));
    const Status status = f.factor(a.values());
    SCOPED_TRACE(testing::Message() << "seed " << seed << f.report());
    EXPECT_TRUE(is(status, above(1e-7) < a.n() ? StatusCode::singular : StatusCode::success));
    EXPECT_EQ(f.rank(), above(1e-7));
    for (const Operation operation : operations) EXPECT_TRUE(solves(f, a, 2, operation));
    lifted += f.report().reanalyses() > 0 ? 1 : 0;
  }
  EXPECT_GT(lifted, 10);
}

TEST_P(Reducible, ShiftHasRankOneLessThanItsOrder) {
  Entries entries{50};
  for (int i = 0; i < entries.n; ++i) {
    entries(i, i) = 0;
    if (i > 0) entries(i, i - 1) = 1;
  }
  const Matrix<double> a = entries.matrix();
  Factorization<double> f = analysed(a, in_blocks(1));
  EXPECT_TRUE(is(f.factor(a.values()), StatusCode::singular));
  EXPECT_EQ(f.rank(), 49);
}

TEST_P(Reducible, ShuffledTriangleDoesNotFill) {
  Random random(1);
  Entries entries = acyclic(30000, random);
  for (int j = 0; j < 29999; j += 7) entries(29999, j) = 1e-3;
  const Matrix<double> a = shuffled(entries, random).matrix();
  Factorization<double> f = analysed(a, {});
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_EQ(fill(f), 1);
  EXPECT_EQ(f.report().block_count(), a.n());
  EXPECT_EQ(f.report().device(), GetParam());
  for (const Operation operation : operations) EXPECT_TRUE(solves(f, a, 2, operation));
}

TEST_P(Reducible, SingularTriangleDoesNotFill) {
  for (const bool stored : {false, true}) {
    Random random(2);
    Entries entries = acyclic(30000, random);
    for (const int i : {40, 5000, 20000}) {
      entries(i, i) = 0;
      if (!stored) entries.values.erase({i, i});
    }
    const Matrix<double> a = entries.matrix();
    Factorization<double> f = analysed(a, {});
    EXPECT_TRUE(is(f.factor(a.values()), StatusCode::singular));
    EXPECT_LT(fill(f), 2);
    EXPECT_TRUE(solves(f, a));
  }
}

TEST_P(Reducible, TimeStepsAreFactoredOneByOne) {
  const Matrix<double> a = time_steps(12, 24).matrix();
  const Analysis analysis(a, in_blocks(0), context());
  Factorization<double> f(analysis);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_EQ(f.report().block_count(), 12);
  EXPECT_LT(f.report().largest_front(), 3 * 24);
  EXPECT_TRUE(solves(f, a, 4, Operation::transpose));

  const FrontTree tree(analysis);
  EXPECT_EQ(tree.front_count(), analysis.report().front_count());
  std::int64_t steps = 0;
  for (std::int64_t front = 0; front < tree.front_count(); ++front) {
    EXPECT_EQ(tree.first_pivot(front), steps);
    steps += tree.pivot_count(front);
    if (tree.parent(front) >= 0) {
      EXPECT_GE(tree.boundary(front).front(), tree.first_pivot(tree.parent(front)));
    }
  }
  EXPECT_EQ(steps, a.n());
  EXPECT_EQ(profile(a.view(), in_blocks(0), context()).refactor.fronts, tree.front_count());
}

TEST_P(Reducible, AnalysisForTheHostServesAnyDevice) {
  Random random(3);
  int block_count = 0;
  for (const Matrix<double>& a : {chain_of_blocks(random, 0, block_count).matrix(),
                                  path_laplacian(200, [](int) { return 1.0; }).matrix()}) {
    Factorization<double> f(Analysis(a, {}, Device::cpu), context());
    (void)f.factor(a.values());
    EXPECT_EQ(f.report().device(), GetParam());
    EXPECT_TRUE(solves(f, a));
  }
}

TEST_P(Reducible, OneSingularStepDoesNotSlowTheNextDown) {
  Random random(5);
  Entries entries = acyclic(1500, random);
  const Matrix<double> regular = entries.matrix();
  for (int i = 0; i < entries.n; i += 2) entries(i, i) = 0;
  Factorization<double> f = analysed(regular, in_blocks(1));
  EXPECT_TRUE(is(f.factor(entries.matrix().values()), StatusCode::singular));
  ASSERT_TRUE(succeeds(f.factor(regular.values())));
  if (!on_gpu()) {  // where a plan of this size costs little
    EXPECT_EQ(fill(f), 1);
  }
  EXPECT_TRUE(solves(f, regular));
}

// The generator of a Markov chain whose absorbing states have empty rows.
TEST_P(Reducible, EmptyRowsLeaveTheDiagonalMatched) {
  Random random(6);
  Entries entries = acyclic(30000, random);
  std::erase_if(entries.values, [](const auto& entry) { return entry.first.first % 100 == 0; });
  const Matrix<double> a = entries.matrix();
  Factorization<double> f = analysed(a, {});
  EXPECT_TRUE(is(f.factor(a.values()), StatusCode::singular));
  EXPECT_EQ(f.rank(), 29700);
  EXPECT_LT(fill(f), 1.01);
  EXPECT_TRUE(solves(f, a));
}

TEST_P(Reducible, MissingDiagonalEntriesArePivotedByValue) {
  for (int seed = 0; seed < 8; ++seed) {
    Random random(seed);
    Entries entries = acyclic(1000, random);
    for (int k = 0; k < 50; ++k) {
      const int i = random.below(entries.n);
      entries.values.erase({i, i});
    }
    const Matrix<double> a = entries.matrix();
    Factorization<double> f = analysed(a, {});
    EXPECT_TRUE(is(f.factor(a.values()), StatusCode::singular));
    EXPECT_TRUE(solves(f, a)) << seed;
  }
}

TEST_P(Reducible, GrowthAlongTheChainCostsNoRank) {
  Entries entries{6000};
  for (int k = 0; k < entries.n; k += 2) {
    for (int back = 0; back <= std::min(k, 2); back += 2) {
      const double weight = back == 0 ? 1 : -1.5;
      entries(k, k - back) = weight;
      entries(k, k - back + 1) = entries(k + 1, k - back) = -weight;
      entries(k + 1, k - back + 1) = weight * (1 + 1e-8);
    }
  }
  const Matrix<double> a = entries.matrix();
  Factorization<double> f = analysed(a, in_blocks(1));
  ASSERT_TRUE(succeeds(f.factor(a.values()))) << f.report();
  EXPECT_NEAR(f.determinant().log_magnitude / 3000, std::log(1e-8), 1e-4);
}

// Its inverse overflows. It is large and mostly symmetric, so the whole is planned at first.
TEST_P(Reducible, AChainOfRegularBlocksHasFullRankHoweverStrongItsCouplings) {
  constexpr int size = 6;
  const Matrix<double> a = strongly_coupled(11000, size).matrix();
  Factorization<double> f = analysed(a, {});
  ASSERT_TRUE(succeeds(f.factor(a.values()))) << f.report();
  EXPECT_NEAR(f.determinant().log_magnitude / 11000, std::log(2.0) + size * std::log(size), 1e-9);
}

TEST(ReducibleOnTheHost, ATriangleWithGapsInItsDiagonalStaysSparse) {
  const Context cpu(Device::cpu);
  for (const bool zeros_stored : {false, true}) {
    for (const int n : {500, 6000}) {
      const Matrix<double> a = triangle_with_gaps(n, zeros_stored).matrix();
      Factorization<double> f(Analysis(a, {}, cpu));
      ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
      EXPECT_LT(f.report().factor_nnz(), 4 * a.nnz()) << f.report();
      EXPECT_TRUE(solves(f, a));
      if (n > 500) continue;
      Factorization<double> whole(Analysis(a, Options().block_triangular(Use::never), cpu));
      ASSERT_TRUE(is(whole.factor(a.values()), StatusCode::singular));
      EXPECT_EQ(f.rank(), whole.rank());
    }
  }
}

TEST_P(Reducible, TheCouplingsOfAFullTriangleDoNotCountAsFill) {
  Entries entries{400};
  for (int i = 0; i < entries.n; ++i) {
    for (int j = 0; j <= i; ++j) entries(i, j) = i == j ? 1 : 1e-3;
  }
  const Matrix<double> a = entries.matrix();
  Factorization<double> f = analysed(a, {});
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_EQ(f.report().attempts(), 1) << f.report();
}

// Time steps, and three controls that three integrals determine.
TEST_P(Reducible, IntegralConstraintsOnAChainStaySparse) {
  constexpr int n = 10000;
  Entries entries{n + 3};
  for (int i = 0; i < n; ++i) {
    entries(i, i) = n + 1;
    if (i > 0) entries(i, i - 1) = -n;
    for (int k = 0; k < 3; ++k) {
      entries(i, n + k) = -std::cos(std::acos(-1.0) * k * i / n);
      entries(n + k, i) = -entries(i, n + k) / double{n};
    }
  }
  const Matrix<double> a = entries.matrix();
  Factorization<double> f = analysed(a, {});
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_LT(fill(f), 4) << f.report();
  EXPECT_TRUE(solves(f, a));
}

TEST(NearlyTriangular, DoesNotFill) {
  const Matrix<double> a = nearly_triangular().matrix();
  Factorization<double> f(Analysis(a, {}, Device::cpu));
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_EQ(f.report().ordering(), Ordering::markowitz);
  EXPECT_LT(f.report().factor_nnz(), 5 * a.nnz());
  EXPECT_TRUE(solves(f, a));
}

}  // namespace
}  // namespace frond::test
