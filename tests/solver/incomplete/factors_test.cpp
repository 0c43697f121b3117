// ILU(k) and IC(k) against their dense definition, and at sizes where the schedules matter.
#include <thread>

#include "solver/incomplete/reference.hpp"

namespace frond::test {
namespace {

class Incomplete : public OnEachDevice {
 protected:
  static Options level(int k, Ordering ordering = Ordering::natural) {
    return Options().fill_level(k).ordering(ordering).triangular_method(TriangularMethod::exact);
  }

  template <Scalar T>
  static void expect_definition(const Entries& entries, const Options& options, Kind kind) {
    const Matrix<T> a = entries.matrix<T>();
    const Analysis analysis(a, options, context());
    Factorization<T> factors(analysis);
    ASSERT_TRUE(succeeds(factors.factor(a.values())));
    const Report report = factors.report();
    const DenseFactors wanted = dense_ilu(entries, analysis.permutation(), report.fill_level());
    EXPECT_EQ(report.kind(), kind);
    EXPECT_EQ(report.diagonal_shift(), 0);
    EXPECT_EQ(report.factor_nnz(),
              kind == Kind::lu ? wanted.entries : (wanted.entries + a.n()) / 2);
    EXPECT_EQ(analysis.report<T>().factor_nnz(), report.factor_nnz());
    const bool exact = report.triangular_method() == TriangularMethod::exact;
    const std::int64_t terms =
        exact ? report.tree_depth() : std::stoi(options.get("neumann_terms"));
    EXPECT_TRUE(applies<T>(
        factors, series_inverse(wanted.upper, terms) * series_inverse(wanted.lower, terms),
        analysis.permutation()));
  }

  template <Scalar T>
  static Factorization<T> factored(const Matrix<T>& a, const Options& options,
                                   const Context& where = context()) {
    Factorization<T> factors(Analysis(a, options, where));
    EXPECT_TRUE(succeeds(factors.factor(a.values())));
    return factors;
  }
};
FROND_RUN_ON(Incomplete, Device::cpu, Device::gpu);

TEST_P(Incomplete, EachLevelAndOrderingMatchesTheDefinition) {
  int seed = 0;
  for (const int k : {0, 1, 2, 4, 5, 7, std::numeric_limits<int>::max()}) {
    for (const Ordering ordering : {Ordering::natural, Ordering::color, Ordering::rcm, Ordering::nd,
                                    Ordering::colamd, Ordering::automatic}) {
      SCOPED_TRACE(testing::Message() << "level " << k << ", " << to_string(ordering));
      const Entries a = real_part(random_matrix(37, 2, ++seed));
      expect_definition<double>(a, level(k, ordering), Kind::lu);
      expect_definition<double>(symmetrized(a, true), level(k, ordering), Kind::cholesky);
    }
    expect_definition<double>(grid_flow(8), level(k), Kind::lu);
  }
}

TEST_P(Incomplete, EachScalarKindAndMethodMatchesTheDefinition) {
  const Entries general = random_matrix(45, 3, 5);
  for (const Options& options :
       {level(1), level(0, Ordering::color), level(1).triangular_method(TriangularMethod::neumann),
        level(0).triangular_method(TriangularMethod::neumann).neumann_terms(1)}) {
    for_each_scalar(general, [&]<class T>(const Entries& a) {
      expect_definition<T>(a, options, Kind::lu);
      expect_definition<T>(symmetrized(a, true), options, Kind::cholesky);
      expect_definition<T>(symmetrized(a, true), Options(options).kind(Kind::ldlt), Kind::ldlt);
      expect_definition<T>(symmetrized(a, false), Options(options).kind(Kind::ldlt), Kind::ldlt);
      expect_definition<T>(symmetrized(a, false), Options(options).kind(Kind::lu), Kind::lu);
    });
  }
}

TEST_P(Incomplete, RowsThatShareTheirColumnsMatchTheDefinition) {
  for_each_scalar(with_unknowns(random_matrix(15, 2, 8)), [&]<class T>(const Entries& a) {
    for (const Options& options :
         {level(0), level(1), level(3, Ordering::amd), level(0, Ordering::color),
          level(0).triangular_method(TriangularMethod::neumann)}) {
      expect_definition<T>(a, options, Kind::lu);
      expect_definition<T>(symmetrized(a, true), options, Kind::cholesky);
      expect_definition<T>(symmetrized(a, false), Options(options).kind(Kind::ldlt), Kind::ldlt);
    }
    for (const bool lower : {false, true}) {
      Entries triangle = a;
      std::erase_if(triangle.values, [&](const auto& entry) {
        return lower ? entry.first.first < entry.first.second
                     : entry.first.first > entry.first.second;
      });
      expect_definition<T>(triangle, level(0), Kind::lu);
    }
  });
}

TEST_P(Incomplete, RowsThatShareTheirColumnsSearchADenseRow) {
  Entries nodes{70};
  for (int k = 0; k < nodes.n; ++k) {
    nodes(k, 0) = nodes(0, k) = 1;
    if (k % 7 == 2) nodes(k, k + 1) = nodes(k + 1, k) = 1;
    nodes(k, k) = k == 0 ? 100 : 3;
  }
  const Entries a = real_part(with_unknowns(nodes));
  expect_definition<double>(a, level(0), Kind::lu);
  expect_definition<double>(symmetrized(a, true), level(0), Kind::cholesky);
}

TEST_P(Incomplete, TheDefaultsSuitTheDevice) {
  const auto report = [](const char* name, int size, const Options& options) {
    return Analysis(std::get<Matrix<double>>(gallery(name, size)), options, context()).report();
  };
  const Options first = Options().fill_level(1);
  const Ordering banded = on_gpu() ? Ordering::natural : Ordering::strips;
  EXPECT_EQ(report("poisson2d", 200, Options().fill_level(0)).ordering(),
            on_gpu() ? Ordering::color : banded);
  EXPECT_EQ(report("upwind", 30, Options().fill_level(0)).ordering(), banded);
  EXPECT_EQ(report("upwind", 30, first).triangular_method(), TriangularMethod::exact);
  EXPECT_EQ(report("poisson2d", 200, first).triangular_method(),
            on_gpu() ? TriangularMethod::neumann : TriangularMethod::exact);
  EXPECT_EQ(
      report("poisson2d", 200, Options(first).ordering(Ordering::natural)).triangular_method(),
      TriangularMethod::exact);
}

TEST_P(Incomplete, DenseRowsMatchTheDefinition) {
  const Entries first = real_part(random_matrix(200, 1, 3, true));
  Entries last{first.n};
  for (const auto& [at, value] : first.values)
    last(first.n - 1 - at.first, first.n - 1 - at.second) = value;
  for (const Entries& a : {first, last}) {
    expect_definition<double>(a, level(0), Kind::lu);
    expect_definition<double>(symmetrized(a, true), level(0), Kind::cholesky);
  }
}

TEST_P(Incomplete, ALargeLevelGivesTheExactFactor) {
  for (const auto& a : {grid_laplacian(15, 0.1).matrix(), grid_flow(15).matrix()}) {
    const Analysis exact(a, Options().ordering(Ordering::nd), context());
    Factorization<double> factors(exact.incomplete(1000));
    ASSERT_TRUE(succeeds(factors.factor(a.values())));
    EXPECT_EQ(factors.report().factor_nnz(), exact.report().factor_nnz());
    const auto b = random_block(a.n());
    EXPECT_LT(backward_error(a, b, applied(factors, b)), 1e-14);
  }
}

TEST_P(Incomplete, DerivedAnalysesKeepTheOrdering) {
  const auto a = grid_flow(12).matrix();
  const Analysis first(a, level(0, Ordering::rcm), context());
  for (const Analysis& other : {first.incomplete(2), first.exact(), first.exact().incomplete(1)}) {
    EXPECT_TRUE(std::ranges::equal(other.permutation(), first.permutation()));
    EXPECT_GT(other.report().factor_nnz(), first.report().factor_nnz());
  }
  Factorization<double> exact(first.exact());
  ASSERT_TRUE(succeeds(exact.factor(a.values())));
  EXPECT_EQ(exact.report().fill_level(), -1);
  EXPECT_TRUE(solves(exact, a));
  EXPECT_TRUE(refuses("at least 0", [&] { (void)first.incomplete(-1); }));
}

TEST_P(Incomplete, LargeProblemsAgreeWithOneHostThreadAndRepeat) {
  for (const auto& [name, size] : {std::pair("poisson2d", 190),
                                   {"convection3d", 34},
                                   {"elasticity", 12},
                                   {"circuit", 30000}}) {
    const Matrix<double> a = std::get<Matrix<double>>(gallery(name, size));
    const auto b = random_block(a.n(), 2);
    for (const Ordering ordering : {Ordering::natural, Ordering::strips, Ordering::color}) {
      SCOPED_TRACE(testing::Message() << name << ", " << to_string(ordering));
      const Options options = level(0, ordering).matching(Matching::none);
      const Analysis analysis(a, options, context().with_threads(3));
      Factorization<double> factors(analysis);
      Factorization<double> serial(analysis, Context::cpu().with_threads(1));
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      ASSERT_TRUE(succeeds(serial.factor(a.values())));
      const auto x = applied(factors, b);
      EXPECT_LT(distance(x, applied(serial, b)), 1e-11);
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      EXPECT_EQ(distance(applied(factors, b), x), 0);
    }
  }
}

TEST_P(Incomplete, AnyNumberOfColumnsAndThreads) {
  const auto a = grid_flow(9).matrix();
  const auto factors = factored(a, level(1));
  const auto b = random_block(a.n(), 19);
  const auto x = applied(factors, b);
  std::vector<std::jthread> threads;
  for (const int columns : {1, 8, 9, 17}) {
    threads.emplace_back([&, columns] {
      DenseMatrix<double> part(a.n(), columns);
      std::copy_n(&b(0, 19 - columns), a.n() * columns, &part(0, 0));
      const auto y = applied(factors, part);
      EXPECT_TRUE(std::equal(&y(0, 0), &y(0, 0) + a.n() * columns, &x(0, 19 - columns)));
    });
  }
}

TEST_P(Incomplete, RefactorsInPlaceAndNoticesLostSymmetry) {
  Entries entries = grid_laplacian(7, 0.1);
  auto factors = factored(entries.matrix(), level(1));
  const std::int64_t version = factors.layout_version();
  const auto expect_current = [&](Kind kind) {
    ASSERT_TRUE(succeeds(factors.factor(entries.matrix().values())));
    EXPECT_EQ(factors.report().kind(), kind);
    const DenseFactors wanted = dense_ilu(entries, {}, 1);
    EXPECT_TRUE(applies<double>(
        factors, series_inverse(wanted.upper, 49) * series_inverse(wanted.lower, 49)));
  };
  entries(3, 3) += 2;
  expect_current(Kind::cholesky);
  EXPECT_EQ(factors.layout_version(), version);
  entries(3, 4) *= 0.5;
  expect_current(Kind::lu);
  EXPECT_GT(factors.layout_version(), version);
}

TEST_P(Incomplete, TheDiagonalIsAlwaysInThePattern) {
  const Entries entries{2, {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, 1}}};
  const auto factors = factored(entries.matrix(), level(0).matching(Matching::none));
  EXPECT_EQ(factors.report().factor_nnz(), 4);
  // With u22 = -1, the last column of the inverse is (1, -1).
  EXPECT_TRUE(applies<double>(factors, densified({2, {{{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, -1}}})));
}

TEST_P(Incomplete, AZeroPivotIsMetByMatchingOrByAShift) {
  const Entries regular = grid_flow(6);
  Entries turned{regular.n};
  for (const auto& [at, value] : regular.values)
    turned((at.first + 3) % regular.n, at.second) = value;
  const auto a = turned.matrix();
  const auto matched = factored(a, level(100));
  EXPECT_EQ(matched.report().reanalyses(), 1);
  EXPECT_EQ(matched.report().diagonal_shift(), 0);
  EXPECT_NE(matched.report().notes().front().find("matched"), std::string::npos);
  const auto b = random_block(a.n());
  for (const Operation operation : all_operations) {
    EXPECT_LT(backward_error(a, b, applied(matched, b, operation), operation), 1e-14);
  }
  const auto shifted = factored(a, level(100).matching(Matching::none));
  EXPECT_GT(shifted.report().diagonal_shift(), 0);
  EXPECT_NE(shifted.report().notes().front().find("shifted"), std::string::npos);
  EXPECT_TRUE(solves(shifted, a));
}

// Kershaw's matrix is positive definite, and its IC(0) has a negative pivot.
TEST_P(Incomplete, ANegativePivotIsMetByTheShiftReported) {
  Entries entries = symmetrized({4, {{{0, 1}, -2}, {{1, 2}, -2}, {{2, 3}, -2}, {{0, 3}, 2}}}, true);
  for (int i = 0; i < 4; ++i) entries(i, i) = 3;
  const auto factors = factored(entries.matrix(), level(0));
  const double shift = factors.report().diagonal_shift();
  EXPECT_EQ(factors.report().kind(), Kind::cholesky);
  EXPECT_EQ(factored(entries.matrix(), level(0).diagonal_shift(2)).report().diagonal_shift(), 2);
  for (int i = 0; i < 4; ++i) entries(i, i) *= 1 + shift;
  const DenseFactors wanted = dense_ilu(entries, {}, 0);
  EXPECT_GT(wanted.upper(3, 3).real(), 0);
  EXPECT_TRUE(
      applies<double>(factors, series_inverse(wanted.upper, 4) * series_inverse(wanted.lower, 4)));
}

TEST_P(Incomplete, BadValuesGetAStatusAndLeaveItUsable) {
  Entries entries = grid_laplacian(6, 0.1);
  const auto good = entries.matrix();
  auto factors = analysed(good, level(0, Ordering::color).kind(Kind::cholesky));
  entries(9, 9) = entries(20, 20) = -1;
  Status status = factors.factor(entries.matrix().values());
  EXPECT_TRUE(is(status, StatusCode::not_positive_definite));
  EXPECT_EQ(status.index(), 9);
  entries(5, 5) = NAN;
  status = factors.factor(entries.matrix().values());
  EXPECT_TRUE(is(status, StatusCode::not_finite));
  EXPECT_EQ(status.index(), 5);
  EXPECT_TRUE(refuses("no factors", [&] { (void)factors.workspace(); }));
  ASSERT_TRUE(succeeds(factors.factor(good.values())));
  EXPECT_TRUE(solves(factors, good));
}

TEST_P(Incomplete, ASolveIsCheckedAndTheRestIsRefused) {
  const auto a = grid_laplacian(30, 1e-4).matrix();
  const auto factors = factored(a, level(0).max_refinement_steps(3));
  DenseMatrix<double> x(a.n(), 1);
  EXPECT_TRUE(is(factors.solve(random_block(a.n()), x), StatusCode::inaccurate));
  EXPECT_FALSE(factors.has_inertia());
  EXPECT_TRUE(refuses("exact factorization", [&] { (void)factors.rank(); }));
  EXPECT_TRUE(refuses("exact factorization", [&] { (void)factors.determinant(); }));
  EXPECT_TRUE(refuses("exact factorization", [&] { (void)factors.condition_estimate(); }));
  EXPECT_TRUE(
      refuses("exact factorization", [&] { (void)profile(a.view(), level(0), context()); }));
}

TEST_P(Incomplete, ATightLimitIsOutOfMemory) {
  const auto a = std::get<Matrix<double>>(gallery("poisson2d", 40));
  const Report report = factored(a, level(3)).report();
  const Report predicted = Analysis(a, level(3), context()).report();
  const std::int64_t peak = report.peak_host_bytes() + report.peak_device_bytes();
  EXPECT_LE(peak, predicted.peak_host_bytes() + predicted.peak_device_bytes());
  EXPECT_GE(2 * peak, predicted.peak_host_bytes() + predicted.peak_device_bytes());
  auto factors = analysed(a, level(3).host_memory_limit(peak / 2).device_memory_limit(peak / 2));
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, "limit", [&] { (void)factors.factor(a.values()); }));
}

TEST_P(Incomplete, CanBeCancelled) {
  const auto a = std::get<Matrix<double>>(gallery("poisson2d", 200));
  bool cancel = true;
  const auto watch = [&](Phase phase, double done) {
    return phase == Phase::analyse || done < 0.3 || !cancel;
  };
  auto factors = analysed(a, level(1, Ordering::strips).progress(watch));
  EXPECT_TRUE(throws(ErrorCode::cancelled, "cancelled", [&] { (void)factors.factor(a.values()); }));
  cancel = false;
  EXPECT_TRUE(succeeds(factors.factor(a.values())));
}

TEST_P(Incomplete, EmptyAndZeroMatrices) {
  for (const Ordering ordering : {Ordering::automatic, Ordering::color, Ordering::strips}) {
    const auto empty = factored(Matrix<double>(), level(2, ordering));
    EXPECT_EQ(empty.report().factor_nnz(), 0);
    EXPECT_EQ(applied(empty, DenseMatrix<double>(0, 1)).rows(), 0);
    EXPECT_GT(factored(Entries{3}.matrix(), level(2, ordering)).report().diagonal_shift(), 0);
  }
}

}  // namespace
}  // namespace frond::test
