#include <frond/preconditioner_choice.hpp>

#include "iterative/support.hpp"

namespace frond::test {
namespace {

class Fallback : public OnEachDevice {
 protected:
  template <Scalar T>
  static testing::AssertionResult solves(FallbackSolver<T>& solver, const Matrix<T>& a) {
    const auto b = random_block<T>(a.n(), 2);
    DenseMatrix<T> x = b;
    const Status status = solver.solve(x, x);
    if (!status) return succeeds(status) << solver.report();
    if (residual(a, b, x) <= (is_single<T> ? 1e-4 : 1e-8)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the residual is " << residual(a, b, x);
  }

  static testing::AssertionResult says(const Report& report, std::string_view words) {
    for (const std::string& note : report.notes()) {
      if (note.find(words) != std::string::npos) return testing::AssertionSuccess();
    }
    testing::AssertionResult failure = testing::AssertionFailure();
    for (const std::string& note : report.notes()) failure << note << '\n';
    return failure;
  }
};
FROND_RUN_ON(Fallback, Device::cpu, Device::gpu);

TEST_P(Fallback, StaysIncompleteWhereThatWorks) {
  for_each_scalar([&]<class T>(T) {
    const Matrix<T> a = twisted<T>(grid_flow(15));
    FallbackSolver<T> solver(a, {}, context());
    EXPECT_TRUE(solves(solver, a));
    EXPECT_EQ(solver.report().fill_level(), 0);
  });
}

TEST_P(Fallback, StaysWithJacobiUntilFactorsWouldRepayTheirSetUp) {
  Matrix<double> a = grid_laplacian(20, 1).matrix();
  FallbackSolver solver(a, {}, context());
  EXPECT_TRUE(solves(solver, a));
  for (double& value : a.values()) value *= 2;
  solver.update(a.values());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_EQ(solver.report().factor_nnz(), a.n());
  EXPECT_TRUE(says(solver.report(), "is Jacobi"));
  EXPECT_EQ(solver.method(), KrylovMethod::cg);
  for (int round = 0; round < 1000 && solver.report().factor_nnz() == a.n(); ++round)
    ASSERT_TRUE(solves(solver, a));
  EXPECT_GT(solver.report().factor_nnz(), a.n());
  EXPECT_TRUE(says(solver.report(), "incomplete factors were made"));
}

TEST_P(Fallback, StartsWithWhatTheMatrixAndTheOptionsCallFor) {
  const auto first = [](const char* name, int size, const Options& options = {}) {
    const auto a = std::get<Matrix<double>>(gallery(name, size));
    const PreconditionerChoice choice(a.view(), options, context());
    if (choice.jacobi()) return std::string("jacobi");
    return choice.options().get("drop_tolerance") == "0" ? "threshold"
                                                         : choice.options().get("fill_level");
  };
  EXPECT_EQ(first("poisson3d", 25), "jacobi");
  EXPECT_EQ(first("poisson3d", 25, Options().fill_level(2)), "2");
  EXPECT_EQ(first("poisson3d", 25, Options().ordering(Ordering::rcm)), on_gpu() ? "0" : "1");
  EXPECT_EQ(first("elasticity", 8, Options().kind(Kind::cholesky)), "0");
  EXPECT_EQ(first("upwind", 25), on_gpu() ? "jacobi" : "1");
  EXPECT_EQ(first("stokes", 10), "threshold");
}

TEST_P(Fallback, TakesThresholdFactorsWhereTheExactOnesDoNotFit) {
  const auto a = std::get<Matrix<double>>(gallery("upwind", 20));
  Options options = Options().fill_level(0).max_iterations(9);
  options.host_memory_limit(6 << 20).device_memory_limit(6 << 20);
  FallbackSolver solver(a, options, context());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_GT(solver.report().drop_tolerance(), 0);
  EXPECT_TRUE(says(solver.report(), "threshold factors were made"));
}

TEST_P(Fallback, RefusesMalformedArraysAtOnce) {
  Matrix<double> a = grid_laplacian(5, 1).matrix();
  std::vector<std::int32_t> columns(a.columns().begin(), a.columns().end());
  columns[7] = 25;
  const std::vector<double> few(3);
  for (const Options& options : {Options(), Options().fill_level(0)}) {
    EXPECT_TRUE(refuses("25", [&] {
      FallbackSolver<double>(csr(a.n(), a.offsets(), columns, a.values()), options, context());
    }));
    EXPECT_TRUE(refuses("values", [&] {
      FallbackSolver<double>({a.view().pattern(), few}, options, context());
    }));
  }
}

TEST_P(Fallback, FactorsAnIndefiniteMatrixExactlyAndStaysThere) {
  Matrix<double> a = grid_laplacian(40, -1).matrix();
  FallbackSolver solver(a, {}, context());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_EQ(solver.report().fill_level(), -1);
  EXPECT_TRUE(says(solver.report(), "factored exactly"));

  const std::size_t notes = solver.report().notes().size();
  for (double& value : a.values()) value *= 2;
  solver.update(a.values());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_EQ(solver.report().notes().size(), notes);
}

TEST_P(Fallback, KeepsTheSymmetryOfAnIndefiniteMatrixOnTheSameOrdering) {
  const Matrix<double> a = grid_laplacian(40, -1).matrix();
  FallbackSolver solver(a, Options().ordering(Ordering::amd), context());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_TRUE(says(solver.report(), "on the same ordering"));
  EXPECT_EQ(solver.report().kind(), Kind::ldlt);
}

TEST_P(Fallback, GivesUpOnSlowProgressLongBeforeTheLimit) {
  const Matrix<double> a = grid_laplacian(70, 1e-6).matrix();
  FallbackSolver solver(a, Options().fill_level(0).krylov_method(KrylovMethod::gmres).restart(5),
                        context());
  DenseMatrix<double> x(a.n(), 1);
  const Status status = solver.solve(random_block(a.n()), x);
  EXPECT_TRUE(succeeds(status));
  EXPECT_LT(status.iterations(), 200);
  EXPECT_TRUE(says(solver.report(), "was predicted to need"));
}

TEST_P(Fallback, ReusesAnOrderingOnlyIfItSuitsTheExactFactors) {
  Entries scattered = grid_laplacian(30, 0.01);
  for (int i = 1; i < 450; ++i) scattered(i, 899 - i) = scattered(899 - i, i) = 0;
  for (const auto& [ordering, words] :
       {std::pair{Ordering::amd, "the same ordering"}, {Ordering::natural, "a new ordering"}}) {
    FallbackSolver solver(scattered.matrix(), Options().ordering(ordering).max_iterations(2),
                          context());
    EXPECT_TRUE(solves(solver, scattered.matrix()));
    EXPECT_TRUE(says(solver.report(), words));
  }
}

TEST_P(Fallback, RaisesTheLevelWhereTheExactFactorsDoNotFit) {
  const auto a = std::get<Matrix<double>>(gallery("poisson3d", 20));
  Options options = Options().fill_level(0).max_iterations(12).krylov_method(KrylovMethod::cg);
  // A GPU must have no room to spill into.
  options.host_memory_limit(on_gpu() ? 1 << 20 : 6 << 20).device_memory_limit(6 << 20);
  FallbackSolver solver(a, options.ordering(Ordering::natural), context());
  EXPECT_TRUE(solves(solver, a));
  EXPECT_GT(solver.report().fill_level(), 0);
  EXPECT_TRUE(says(solver.report(), "the level was raised to 1"));
}

TEST_P(Fallback, KeepsItsFactorsWhereNoBetterOnesFit) {
  const auto a = std::get<Matrix<double>>(gallery("poisson3d", 12));
  const Options options = Options().max_iterations(3).ordering(Ordering::natural);
  Factorization<double> first = analysed(a, Options(options).fill_level(0));
  ASSERT_TRUE(succeeds(first.factor(a.values())));
  (void)first.workspace();
  const Report report = first.report();
  const std::int64_t least = on_gpu() ? report.peak_device_bytes() : report.peak_host_bytes();
  for (std::int64_t limit = least; limit < 2 * least; limit += least / 16) {
    // A GPU gets no room on the host to spill to.
    FallbackSolver solver(
        a,
        Options(options).device_memory_limit(limit).host_memory_limit(on_gpu() ? 1 << 16 : limit),
        context());
    const auto b = random_block(a.n());
    DenseMatrix<double> x(a.n(), 1);
    for (int round = 0; round < 2; ++round) {
      const Status status = solver.solve(b, x);
      EXPECT_TRUE(is(status, StatusCode::not_converged));
      EXPECT_NEAR(residual(a, b, x), status.relative_residual(), 1e-12);
    }
    EXPECT_TRUE(says(solver.report(), "did not fit"));
  }
}

TEST_P(Fallback, DoesNotClimbForInputThatIsNotFinite) {
  const Matrix<double> a = grid_flow(8).matrix();
  Matrix<double> spoiled = a;
  spoiled.values()[9] = std::nan("");
  FallbackSolver solver(a, {}, context());
  solver.update(spoiled.values());
  auto b = random_block(a.n(), 2);
  DenseMatrix<double> x(a.n(), 2);
  EXPECT_TRUE(is(solver.solve(b, x), StatusCode::not_finite));
  EXPECT_EQ(solver.report().fill_level(), 0);

  solver.update(a.values());
  b(3, 1) = HUGE_VAL;
  EXPECT_TRUE(is(solver.solve(b, x), StatusCode::not_finite));
  EXPECT_TRUE(solves(solver, a));
  EXPECT_EQ(solver.report().fill_level(), 0);
}

TEST_P(Fallback, ReportsWhatNoFactorsCanSolve) {
  const Matrix<double> a = grid_laplacian(8, 0).matrix();
  FallbackSolver solver(a, {}, context());
  DenseMatrix<double> b(a.n(), 1);
  DenseMatrix<double> x(a.n(), 1);
  b(0, 0) = std::nan("");
  EXPECT_TRUE(is(solver.solve(b, x), StatusCode::not_finite));
  EXPECT_EQ(solver.report().fill_level(), 0);
  b(0, 0) = 1;  // outside the range
  EXPECT_TRUE(is(solver.solve(b, x), StatusCode::inconsistent));
  b(5, 0) = -1;
  EXPECT_TRUE(succeeds(solver.solve(b, x)));
  EXPECT_LE(residual(a, b, x), 1e-8);
  EXPECT_TRUE(refuses("values", [&] { solver.update(std::vector<double>(3)); }));
}

}  // namespace
}  // namespace frond::test
