// The shapes of right-hand sides, and the escalation of a solve.
#include <thread>

#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

class Solve : public OnEachDevice {
 protected:
  static constexpr double small_pivot = 0x1p-12;

  // A grid, and three blocks [1 1; 1 1 + `small_pivot`].
  static Matrix<double> with_small_pivots() {
    Entries a = grid_laplacian(20, 1);
    for (const int i : {400, 402, 404}) {
      a(i, i) = a(i, i + 1) = a(i + 1, i) = 1;
      a(i + 1, i + 1) = 1 + small_pivot;
    }
    a.n += 6;
    return a.matrix();
  }

  // Factors in which each small pivot is too large by the relative `error`.
  static Factorization<double> perturbed(const Matrix<double>& a, double error, int steps = 60) {
    auto f = analysed(a, small_tree_options()
                             .kind(Kind::ldlt)
                             .ordering(Ordering::natural)
                             .null_pivot_tolerance(2 * small_pivot)
                             .pivot_perturbation(small_pivot * (1 + error))
                             .max_refinement_steps(steps));
    EXPECT_TRUE(succeeds(f.factor(a.values())));
    EXPECT_EQ(f.report().perturbed_pivots(), 3) << f.report();
    return f;
  }
};
FROND_RUN_ON_EACH_DEVICE(Solve);

TEST_P(Solve, AnEmptyMatrixSucceeds) {
  const Matrix<double> a;
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  std::vector<double> x;
  EXPECT_TRUE(succeeds(f.solve(x, x)));
  Workspace workspace = f.workspace();
  f.apply(x, x, workspace);
  EXPECT_EQ(f.inertia(), Inertia());
  EXPECT_EQ(f.determinant().sign, 1);
  EXPECT_EQ(f.null_space().columns(), 0);
  EXPECT_EQ(f.report().factor_nnz(), 0);
  EXPECT_TRUE(solve(a, x, {}, context()).empty());
}

TEST_P(Solve, AnyNumberOfRightHandSidesInTurn) {
  for (const auto& [kind, a] : one_of_each_kind(23)) {
    auto f = analysed(a);
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    EXPECT_EQ(f.report().kind(), kind);
    for (const int columns : {1, 33, 2, 65, 0}) EXPECT_TRUE(solves(f, a, columns));
    EXPECT_TRUE(solves(f, a, 5, Operation::transpose));
  }
}

TEST_P(Solve, AZeroRightHandSideGivesZero) {
  const auto a = grid_flow(9).matrix();
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  const std::vector<double> zero(a.n());
  EXPECT_EQ(solution(f, zero), zero);
}

TEST_P(Solve, OddSizesStridesAndAlignmentLeaveTheGapsAlone) {
  const auto a = grid_flow(13).matrix<float>();
  const int n = 169;
  const int stride = n + 2;
  std::vector<float> values(a.nnz() + 1);
  std::copy(a.values().begin(), a.values().end(), values.begin() + 1);
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(std::span(values).subspan(1))));

  const auto b_storage = random_block<float>(1 + 3 * stride);
  std::vector<float> x_storage(1 + 3 * stride, -7);
  const DenseView<const float> b(&b_storage(1, 0), n, 3, stride);
  const DenseView<float> x(&x_storage[1], n, 3, stride);
  EXPECT_TRUE(succeeds(f.solve(b, x)));
  EXPECT_LE(backward_error(a, b, x), 5e-5);
  EXPECT_EQ(std::count(x_storage.begin(), x_storage.end(), -7), 1 + 3 * 2);
}

TEST_P(Solve, RefinementInPlaceGivesTheSameBits) {
  const auto a = with_small_pivots();
  const auto f = perturbed(a, 1e-3);
  const auto b = random_block(a.n(), 3);
  std::vector<double> x(b.view().data(), b.view().data() + 3 * a.n());
  const Status status = f.solve(dense(x.data(), a.n(), 3), dense(x.data(), a.n(), 3));
  EXPECT_TRUE(succeeds(status));
  EXPECT_GT(status.refinement_steps(), 0);
  EXPECT_EQ(x, solution(f, b));
  EXPECT_FALSE(f.has_inertia());
}

TEST_P(Solve, OnlyTheColumnsThatNeedItAreRefined) {
  const auto a = with_small_pivots();
  auto f = perturbed(a, 1e-3);
  auto b = random_block(a.n(), 23);
  for (const int j : {0, 3, 4, 8}) std::fill(&b(400, j), &b(405, j) + 1, 0);
  // For fewer columns, the first check then has room to store its residuals.
  for (const int columns : {23, 5}) {
    const auto some = dense(&b(0, 0), a.n(), columns);
    std::vector<double> x = solution(f, some);
    EXPECT_LE(backward_error(a, some, dense(x.data(), a.n(), columns)), 1e-13);
  }
  EXPECT_EQ(f.solve(dense(&b(0, 3), a.n(), 2), dense(&b(0, 3), a.n(), 2)).refinement_steps(), 0);
}

TEST_P(Solve, GmresRescuesFactorsThatRefinementCannot) {
  const auto a = with_small_pivots();
  const auto f = perturbed(a, 1000);
  EXPECT_TRUE(solves(f, a, 2));
  EXPECT_TRUE(solves(f, a, 1, Operation::transpose));
}

TEST_P(Solve, AFailureSaysWhatWasReachedAndRefactoringCuresIt) {
  const auto a = with_small_pivots();
  auto f = perturbed(a, 1e-4, 0);
  const auto b = random_block(a.n());
  DenseMatrix<double> x(a.n(), 1);
  const Status status = f.solve(b, x);
  EXPECT_TRUE(is(status, StatusCode::inaccurate));
  EXPECT_GE(status.backward_error(), backward_error(a, b, x));  // which is normwise
  EXPECT_LE(status.backward_error(), 1e-4);

  x = b;
  f.set_options(Options(f.options()).null_pivot_tolerance(0));
  EXPECT_TRUE(succeeds(solve_or_refactor(f, a.values(), x, x)));
  EXPECT_LE(backward_error(a, b, x), 1e-13);
  EXPECT_EQ(f.report().perturbed_pivots(), 0);
}

TEST_P(Solve, TolerancesCanChangeBetweenCalls) {
  const auto a = with_small_pivots();
  auto f = perturbed(a, 1e-6, 0);
  auto x = random_block(a.n());
  EXPECT_TRUE(is(f.solve(x, x), StatusCode::inaccurate));
  f.set_options(Options(f.options()).backward_error_tolerance(1e-5));
  EXPECT_TRUE(succeeds(f.solve(x, x)));
}

TEST_P(Solve, QualityRisesOnlySoOften) {
  const auto a = grid_kkt(10).matrix();
  auto f = analysed(a);
  int rises = 0;
  for (; rises < 10 && f.increase_quality(); ++rises) {
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    EXPECT_TRUE(solves(f, a));
  }
  EXPECT_EQ(rises, 2);
}

TEST_P(Solve, OneCallSolvesOrThrows) {
  const auto a = grid_kkt(10).matrix();
  const auto b = random_block(a.n(), 2);
  const std::vector<double> x = solve(a, b, {}, context());
  EXPECT_LE(backward_error(a, b, dense(x.data(), a.n(), 2)), 1e-13);

  const auto singular = grid_laplacian(10, 0).matrix();
  const std::vector<double> ones(100, 1);
  EXPECT_TRUE(throws(ErrorCode::numerical, "outside its range",
                     [&] { (void)solve(singular, ones, {}, context()); }));
}

TEST_P(Solve, TwoFactorizationsInTurnGiveWhatEachGivesAlone) {
  const auto a = grid_kkt(16).matrix();
  auto tripled = a;
  for (double& value : tripled.values()) value *= 3;
  const auto b = random_block(a.n(), 2);
  const Analysis analysis(a, small_tree_options(), context());
  const auto alone = [&](const Matrix<double>& matrix) {
    Factorization<double> f(analysis);
    EXPECT_TRUE(succeeds(f.factor(matrix.values())));
    return solution(f, b);
  };
  Factorization<double> first(analysis);
  Factorization<double> second(analysis);
  ASSERT_TRUE(succeeds(first.factor(a.values())));
  ASSERT_TRUE(succeeds(second.factor(tripled.values())));
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_EQ(solution(first, b), alone(a));
    EXPECT_EQ(solution(second, b), alone(tripled));
  }
}

TEST_P(Solve, EightThreadsShareOneFactorization) {
  const auto a = grid_flow(30).matrix();
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  const auto answer = [&](int k) { return solution(f, random_block(a.n(), 1 + k % 3, k)); };
  std::vector<std::vector<double>> answers(8);
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int k = 0; k < 8; ++k) {
    threads.emplace_back([&, k] {
      for (int repeat = 0; repeat < 5; ++repeat) answers[k] = answer(k);
    });
  }
  threads.clear();
  for (int k = 0; k < 8; ++k) EXPECT_EQ(answers[k], answer(k)) << "thread " << k;
}

}  // namespace
}  // namespace frond::test
