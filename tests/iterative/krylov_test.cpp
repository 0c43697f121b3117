#include "iterative/support.hpp"

namespace frond::test {
namespace {

using enum KrylovMethod;
constexpr KrylovMethod methods[] = {cg, gmres, bicgstab, chebyshev};

class Krylov : public OnEachDevice {
 protected:
  // Leaves the answer in `x`.
  Status solve(const Matrix<double>& a, const DenseMatrix<double>& b, const Options& options) {
    x = DenseMatrix<double>(b.rows(), b.columns());
    return KrylovSolver<double>(a, {}, options, context()).solve(b, x);
  }

  const Matrix<double> definite = grid_laplacian(12, 0.2).matrix();
  const DenseMatrix<double> rhs = random_block(definite.n());
  DenseMatrix<double> x{definite.n(), 1};
};
FROND_RUN_ON(Krylov, Device::cpu, Device::gpu);

Options with(KrylovMethod method) {
  return Options().krylov_method(method);
}

TEST_P(Krylov, EachMethodMeetsTheToleranceInEachScalar) {
  for_each_scalar([&]<class T>(T) {
    for (const KrylovMethod method : methods) {
      SCOPED_TRACE(to_string(method));
      const bool general = method == gmres || method == bicgstab;
      const Matrix<T> a = twisted<T>(general ? grid_flow(18) : grid_laplacian(18, 0.2));
      const auto b = random_block<T>(a.n());
      for (const auto& m : {Operator<T>(), Operator<T>(Jacobi(a, {}, context()))}) {
        DenseMatrix<T> found = random_block<T>(a.n(), 1, 3);
        const Status status = KrylovSolver<T>(a, m, with(method), context()).solve(b, found);
        EXPECT_TRUE(succeeds(status));
        EXPECT_LE(status.relative_residual(), is_single<T> ? 1e-4 : 1e-8);
        EXPECT_NEAR(residual(a, b, found), status.relative_residual(), rounding<T>);
      }
    }
  });
}

TEST_P(Krylov, TakesAsManyStepsAsThereAreDistinctEigenvalues) {
  std::vector<double> values(100);
  for (int i = 0; i < 100; ++i) values[i] = 1 + i % 5;
  for (const KrylovMethod method : {cg, gmres, bicgstab}) {
    const Status status = solve(diagonal(values).matrix(), random_block(100), with(method));
    EXPECT_TRUE(succeeds(status));
    EXPECT_EQ(status.iterations(), 5) << to_string(method);
  }
}

TEST_P(Krylov, ChebyshevWithTrueBoundsTakesThePromisedSteps) {
  const Options options = with(chebyshev).min_eigenvalue(1).max_eigenvalue(9);
  const Status status = solve(diagonal({1, 9, 1, 9}).matrix(), random_block(4), options);
  EXPECT_TRUE(succeeds(status));
  EXPECT_EQ(status.iterations(), 28);  // the first k with 2 / (2^k + 2^-k) < 1e-8
}

TEST_P(Krylov, ChebyshevLowersAnEstimateThatWasTooHigh) {
  std::vector<double> values(200);
  for (int i = 0; i < 200; ++i) values[i] = 1 + i * i / 16.0;
  const Status status = solve(diagonal(values).matrix(), random_block(200), with(chebyshev));
  EXPECT_TRUE(succeeds(status));
  EXPECT_LT(status.iterations(), 1.5 * 476);  // what the true bounds promise
}

TEST_P(Krylov, ChebyshevEstimatesTheBoundsOfAnUnsymmetricOperator) {
  const auto a = std::get<Matrix<double>>(gallery("upwind", 20));
  const auto b = random_block(a.n());
  const Status status = solve(a, b, with(chebyshev).max_iterations(300));
  EXPECT_TRUE(succeeds(status));
  EXPECT_LE(residual(a, b, x), 1e-8);
}

// Classical Gram-Schmidt alone loses the basis's orthogonality here, and stalls.
TEST_P(Krylov, GmresKeepsItsBasisOrthogonal) {
  // The eigenvalues span five decades. They are mixed in pairs, so that no row scaling helps.
  Entries entries{80};
  for (int i = 0; i < 40; ++i) {
    const double low = std::pow(10, i / 16.0);
    const double high = std::pow(10, (79 - i) / 16.0);
    entries(i, i) = entries(i + 40, i + 40) = (high + low) / 2;
    entries(i, i + 40) = entries(i + 40, i) = (high - low) / 2;
  }
  const Options options = with(gmres).restart(80).relative_tolerance(1e-10);
  const Status status = solve(entries.matrix(), random_block(80), options);
  EXPECT_TRUE(succeeds(status));
  EXPECT_LE(status.iterations(), 80);
}

TEST_P(Krylov, ExactFactorsNeedOneStepAndMayBeRefactored) {
  for (auto& [kind, a] : one_of_each_kind(8)) {
    Factorization<double> factors = analysed(a);
    KrylovSolver<double> solver(a, factors, with(gmres), context());
    const auto b = random_block(a.n());
    DenseMatrix<double> found(a.n(), 1);
    for (int round = 0; round < 2; ++round) {
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      const Status status = solver.solve(b, found);
      EXPECT_TRUE(succeeds(status));
      EXPECT_EQ(status.iterations(), 1);
      EXPECT_LE(residual(a, b, found), 1e-8);
      for (double& value : a.values()) value *= 3;
      solver.set_operator(SparseOperator(a, context()));
    }
  }
}

TEST_P(Krylov, GmresTakesFunctionsAndAPreconditionerThatVaries) {
  const Matrix<double> a = grid_flow(12).matrix();
  const SparseOperator matrix(a, context());
  Workspace workspace = matrix.workspace();
  KrylovSolver<double> inner(matrix, {}, with(gmres).max_iterations(4));
  const auto multiply = [&](auto v, auto y, Stream) { matrix.apply(v, y, workspace); };
  const auto roughly_solve = [&](auto r, auto z, Stream) { (void)inner.solve(r, z); };
  KrylovSolver<double> solver({matrix.memory(), multiply}, {matrix.memory(), roughly_solve},
                              with(gmres));
  const Status status = solver.solve(rhs, x);
  EXPECT_TRUE(succeeds(status));
  EXPECT_LE(residual(a, rhs, x), 1e-8);
  EXPECT_LT(2 * status.iterations(), solve(a, rhs, with(gmres)).iterations());
}

// Factors of a nearly singular matrix magnify rounding so much that they are not linear.
TEST_P(Krylov, GmresTurnsFlexibleUnderUnstableFactors) {
  const Matrix<float> a = grid_laplacian(12, 0.2).matrix<float>();
  const Matrix<float> other = grid_laplacian(12, 1e-6).matrix<float>();
  auto factors = analysed(other, small_tree_options().null_pivot_tolerance(1e-30));
  ASSERT_TRUE(succeeds(factors.factor(other.values())));
  KrylovSolver<float> solver(a, factors, with(gmres).relative_tolerance(1e-5));
  const std::int64_t bytes = solver.peak_bytes();
  const auto b = random_block<float>(a.n());
  DenseMatrix<float> found(a.n(), 1);
  EXPECT_TRUE(succeeds(solver.solve(b, found)));
  EXPECT_GE(solver.peak_bytes() - bytes, (30 - 3) * a.n() * sizeof(float));  // more directions
}

TEST_P(Krylov, AutomaticUsesCgOnlyWhereItWorks) {
  const auto chosen = [&](const Entries& entries) {
    KrylovSolver<double> solver(entries.matrix(), {}, Options().restart(144), context());
    EXPECT_TRUE(succeeds(solver.solve(rhs, x)));
    EXPECT_LE(residual(entries.matrix(), rhs, x), 1e-8);
    return solver.method();
  };
  EXPECT_EQ(chosen(grid_laplacian(12, 0.2)), cg);
  EXPECT_EQ(chosen(grid_flow(12)), gmres);
  EXPECT_EQ(chosen(grid_laplacian(12, -0.2)), gmres);
}

TEST_P(Krylov, EachFailureHasItsStatus) {
  constexpr int n = 40;
  Entries rotation{n};
  for (int i = 0; i < n; ++i) rotation((i + 1) % n, i) = 1;
  DenseMatrix<double> unit(n, 1);
  unit(0, 0) = 1;
  EXPECT_TRUE(is(solve(rotation.matrix(), unit, with(gmres)), StatusCode::stagnated));
  EXPECT_TRUE(is(solve(rotation.matrix(), unit, with(bicgstab)), StatusCode::breakdown));
  EXPECT_TRUE(is(solve(grid_laplacian(12, -1).matrix(), rhs, with(cg)), StatusCode::breakdown));
  EXPECT_TRUE(is(solve(definite, rhs, with(chebyshev).max_eigenvalue(1)), StatusCode::breakdown));

  Matrix<double> spoiled = definite;
  spoiled.values()[7] = std::nan("");
  DenseMatrix<double> infinite = rhs;
  infinite(5, 0) = HUGE_VAL;
  for (const KrylovMethod method : methods) {
    SCOPED_TRACE(to_string(method));
    EXPECT_TRUE(is(solve(spoiled, rhs, with(method)), StatusCode::not_finite));
    EXPECT_TRUE(is(solve(definite, infinite, with(method)), StatusCode::not_finite));
    EXPECT_FALSE(solve(diagonal({1, 0, 2}).matrix(), random_block(3), with(method)));
    const Status cut = solve(definite, rhs, with(method).max_iterations(7));
    EXPECT_TRUE(is(cut, StatusCode::not_converged));
    EXPECT_EQ(cut.iterations(), 7);
    EXPECT_NEAR(residual(definite, rhs, x), cut.relative_residual(), 1e-12);
  }
}

// The recurrences go on falling, but the true residual cannot.
TEST_P(Krylov, AToleranceBelowRoundingIsNotCalledMet) {
  for (const KrylovMethod method : {cg, gmres, bicgstab}) {
    const Status status = solve(definite, rhs, with(method).relative_tolerance(1e-18));
    EXPECT_TRUE(is(status, StatusCode::stagnated)) << to_string(method);
    EXPECT_LE(status.relative_residual(), 1e-14);
  }
}

// Restarts can come upon a huge x for which the rounding error in A x is just b.
TEST_P(Krylov, RoundingErrorIsNotTakenForASolution) {
  Random random(5);
  for (int trial = 0; trial < 300; ++trial) {
    const double u = random.between(0.1, 1);
    const double v = random.between(0.1, 1);
    const Entries entries{2, {{{0, 0}, u}, {{0, 1}, v}, {{1, 0}, 0.7 * u}, {{1, 1}, 0.7 * v}}};
    const Matrix<float> a = entries.matrix<float>();
    DenseMatrix<float> b(2, 1);
    b(0, 0) = 1;
    for (const KrylovMethod method : {gmres, bicgstab}) {
      DenseMatrix<float> found(2, 1);
      if (!KrylovSolver<float>(a, {}, with(method), context()).solve(b, found)) continue;
      const auto row = [&](int i) {
        return double{a.values()[2 * i]} * found(0, 0) +
               double{a.values()[2 * i + 1]} * found(1, 0);
      };
      EXPECT_LE(std::hypot(1 - row(0), row(1)), 1e-3) << to_string(method) << ", " << trial;
    }
  }
}

// The first two terms cancel exactly and swallow the third, so the computed residual is zero.
TEST_P(Krylov, AResidualThatRoundsToZeroIsNotTrusted) {
  const Entries entries{
      3, {{{0, 0}, 1}, {{1, 0}, 1}, {{1, 1}, 1}, {{1, 2}, -1}, {{2, 1}, 1}, {{2, 2}, -1}}};
  DenseMatrix<double> b(3, 1);
  b(0, 0) = 1;
  DenseMatrix<double> guess = b;
  guess(1, 0) = guess(2, 0) = 1e20;
  const Status status =
      KrylovSolver<double>(entries.matrix(), {}, Options().initial_guess(true), context())
          .solve(b, guess);
  EXPECT_TRUE(is(status, StatusCode::stagnated));
}

TEST_P(Krylov, ConfirmsWithOneMoreProduct) {
  const SparseOperator matrix(diagonal({2, 2, 2}).matrix(), context());
  Workspace workspace = matrix.workspace();
  int products = 0;
  const auto multiply = [&](auto v, auto y, Stream) {
    ++products;
    matrix.apply(v, y, workspace);
  };
  DenseMatrix<double> b = random_block(3);
  KrylovSolver<double> solver({matrix.memory(), multiply}, {}, with(cg));
  EXPECT_TRUE(succeeds(solver.solve(b, b)));
  EXPECT_EQ(products, 4 + 3);  // the rows' sizes; a step, the true residual, and its rounding error
}

// The first half of the step moves x, and the second finds omega to be zero.
TEST_P(Krylov, ABicgstabStepThatBreaksDownCounts) {
  const Entries entries{2, {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, -0.5}}};
  DenseMatrix<double> b(2, 1);
  b(0, 0) = 1;
  const Status status = solve(entries.matrix(), b, with(bicgstab).max_iterations(1));
  EXPECT_TRUE(is(status, StatusCode::not_converged));
  EXPECT_EQ(status.iterations(), 1);
  EXPECT_EQ(x(0, 0), 1);
}

TEST_P(Krylov, TheSizeOfBDoesNotMatter) {
  for (const KrylovMethod method : methods) {
    const std::int64_t steps = solve(definite, rhs, with(method)).iterations();
    for (const double size : {0x1p-800, 0x1p800}) {
      DenseMatrix<double> b = rhs;
      for (int i = 0; i < b.rows(); ++i) b(i, 0) *= size;
      EXPECT_EQ(solve(definite, b, with(method)).iterations(), steps);
      EXPECT_LE(residual(definite, b, x), 1e-8);
    }
  }
}

// Each success is measured again with the system shifted back to the middle of the range.
TEST_P(Krylov, ASuccessIsTrueAtTheEndsOfTheRange) {
  for_each_scalar([&]<class T>(T) {
    const Matrix<T> unit =
        twisted<T>({2, {{{0, 0}, 0.9}, {{0, 1}, 0.1}, {{1, 0}, 0.1}, {{1, 1}, 0.7}}});
    for (const int p : {-40, 0, 40}) {
      for (const KrylovMethod method : methods) {
        KrylovSolver<T> solver(shifted(unit, p), {}, with(method).max_iterations(50), context());
        for (const int q : exponents_of_the_range<T>()) {
          SCOPED_TRACE(testing::Message()
                       << to_string(method) << ", 2^" << p << " A, 2^" << q << " b");
          const auto b = shifted(random_block<T>(2), q);
          DenseMatrix<T> found(2, 1);
          if (const Status status = solver.solve(b, found); !status) {
            EXPECT_GT(std::abs(q), 4) << status;
            continue;
          }
          EXPECT_LE(residual(unit, shifted(b, -q), shifted(found, p - q)),
                    is_single<T> ? 1e-4 : 1e-8);
        }
      }
    }
  });
}

TEST_P(Krylov, StartsFromAGuessOnlyIfAsked) {
  KrylovSolver<double> solver(definite, {}, with(cg), context());
  const std::int64_t steps = solver.solve(rhs, x).iterations();
  EXPECT_EQ(solver.solve(rhs, x).iterations(), steps);
  solver.set_options(with(cg).initial_guess(true));
  EXPECT_EQ(solver.solve(rhs, x).iterations(), 0);
  solver.set_options(with(cg).initial_guess(true).relative_tolerance(1e-12));
  EXPECT_LT(solver.solve(rhs, x).iterations(), steps);
  EXPECT_LE(residual(definite, rhs, x), 1e-12);
  EXPECT_LT(solve(definite, rhs, with(cg).absolute_tolerance(1e-2)).iterations(), steps);
}

TEST_P(Krylov, SolvesManyColumnsInPlaceAndNoneAtAll) {
  auto b = random_block(definite.n(), 3);
  for (int i = 0; i < b.rows(); ++i) b(i, 1) = 0;
  ASSERT_TRUE(succeeds(solve(definite, b, {})));
  EXPECT_LE(residual(definite, b, x), 1e-8);
  const Placed both(b, GetParam());
  KrylovSolver<double> solver(definite, {}, {}, context());
  EXPECT_TRUE(succeeds(solver.solve(both.view(), both.view())));
  EXPECT_EQ(distance(both.fetch(), x), 0);

  EXPECT_TRUE(succeeds(solve(definite, DenseMatrix<double>(definite.n(), 0), {})));
  EXPECT_TRUE(succeeds(solve(Matrix<double>(), DenseMatrix<double>(0, 1), {})));
}

TEST_P(Krylov, BitsRepeatWhicheverThreadsRunWithNoNewMemory) {
  const auto a = std::get<Matrix<double>>(gallery("poisson3d", 24));
  const auto b = random_block(a.n());
  for (const KrylovMethod method : methods) {
    const Options options = with(method).max_iterations(10);
    KrylovSolver<double> serial(a, {}, options, context().with_threads(1));
    KrylovSolver<double> threaded(a, {}, options, context().with_threads(3));
    DenseMatrix<double> first(a.n(), 1);
    DenseMatrix<double> again(a.n(), 1);
    const Status status = serial.solve(b, first);
    EXPECT_NEAR(status.relative_residual(), residual(a, b, first), 1e-12);
    (void)threaded.solve(b, again);
    EXPECT_EQ(distance(again, first), 0);
    const std::int64_t bytes = serial.peak_bytes();
    (void)serial.solve(b, again);
    EXPECT_EQ(distance(again, first), 0);
    EXPECT_EQ(serial.peak_bytes(), bytes);
  }
}

TEST_P(Krylov, TheMonitorSeesEachStepAndCanEndTheSolve) {
  KrylovSolver<double> solver(definite, {}, with(gmres).restart(10), context());
  std::vector<double> history;
  solver.set_monitor([&](std::int64_t iteration, double estimate) {
    history.push_back(estimate);
    return iteration == std::ssize(history);
  });
  const Status status = solver.solve(rhs, x);
  EXPECT_TRUE(succeeds(status));
  EXPECT_EQ(std::ssize(history), status.iterations());
  EXPECT_TRUE(std::ranges::is_sorted(history, std::greater()));
  EXPECT_NEAR(history.back(), status.relative_residual(), 1e-14);

  solver.set_monitor([](std::int64_t iteration, double) { return iteration < 3; });
  const Status ended = solver.solve(rhs, x);
  EXPECT_TRUE(is(ended, StatusCode::not_converged));
  EXPECT_EQ(ended.iterations(), on_gpu() ? 4 : 3);
}

TEST_P(Krylov, RefusesMisuseAndSurvivesAnException) {
  KrylovSolver<double> solver(definite, {}, {}, context());
  EXPECT_TRUE(refuses("144", [&] { (void)solver.solve(random_block(5), x); }));
  EXPECT_TRUE(refuses("needs an operator", [&] { solver.set_operator({}); }));
  EXPECT_TRUE(refuses("less than max_eigenvalue",
                      [&] { solver.set_options(Options().min_eigenvalue(2).max_eigenvalue(1)); }));
  const auto failing = [](auto, auto, Stream) { throw Error(ErrorCode::cancelled, "enough"); };
  solver.set_preconditioner({on_gpu() ? Memory::host : Memory::device, failing});
  EXPECT_TRUE(refuses("preconditioner lies in", [&] { (void)solver.solve(rhs, x); }));
  solver.set_preconditioner({solver.memory(), failing});
  EXPECT_TRUE(throws(ErrorCode::cancelled, "enough", [&] { (void)solver.solve(rhs, x); }));
  solver.set_preconditioner({});
  EXPECT_TRUE(succeeds(solver.solve(rhs, x)));
}

}  // namespace
}  // namespace frond::test
