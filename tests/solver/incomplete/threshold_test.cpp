// Factors whose entries are chosen by size, and the repair of unstable factors by level.
#include <frond/store.hpp>

#include "solver/incomplete/reference.hpp"

namespace frond::test {
namespace {

class Threshold : public OnEachDevice {
 protected:
  static Options by_size(double tolerance = 0) { return Options().drop_tolerance(tolerance); }
  static Options undropped() { return by_size(1e-300).fill_limit(1000); }

  template <Scalar T>
  static Factorization<T> factored(const Matrix<T>& a, const Options& options) {
    Factorization<T> factors(Analysis(a, options, context()));
    EXPECT_TRUE(succeeds(factors.factor(a.values())));
    return factors;
  }

  template <Scalar T>
  static double error_of(const Factorization<T>& factors, const Matrix<T>& a) {
    const auto b = random_block<T>(a.n());
    double worst = 0;
    for (const Operation operation : all_operations)
      worst = std::max(worst, backward_error(a, b, applied(factors, b, operation), operation));
    return worst;
  }

  // For an arbitrary load; 1000 if they do not suffice.
  static std::int64_t steps(const Factorization<double>& factors, const Matrix<double>& a) {
    KrylovSolver<double> solver(a, factors, Options().max_iterations(1000), context());
    DenseMatrix<double> x(a.n(), 1);
    const Status status = solver.solve(random_block(a.n()), x);
    return status ? status.iterations() : 1000;
  }

  static std::int64_t entries(const Report& report) {
    return report.kind() == Kind::lu ? report.factor_nnz() : 2 * report.factor_nnz() - report.n();
  }

  static Matrix<double> problem(const char* name, int size) {
    return std::get<Matrix<double>>(gallery(name, size));
  }
};
FROND_RUN_ON(Threshold, Device::cpu, Device::gpu);

Entries with_turned_rows(const Entries& a, int turn) {
  Entries turned{a.n};
  for (const auto& [at, value] : a.values) turned((at.first + turn) % a.n, at.second) = value;
  return turned;
}

// Its LU factors are exact, with ones as pivots, and their inverses grow as 3^n.
Entries amplifier(int n) {
  Entries a{n};
  for (int i = 0; i < n; ++i) {
    a(i, i) = 1;
    a(i, (i + n - 1) % n) = -3;
  }
  return a;
}

TEST_P(Threshold, WithNothingDroppedEachKindIsExact) {
  for (int seed = 1; seed <= 6; ++seed) {
    for_each_scalar(random_matrix(20 + 7 * seed, 3, seed), [&]<class T>(const Entries& a) {
      const auto expect_exact = [&](const Entries& given, const Options& options, Kind kind) {
        const Matrix<T> matrix = given.matrix<T>();
        const auto factors = factored(matrix, options);
        EXPECT_EQ(factors.report().kind(), kind);
        EXPECT_EQ(factors.report().diagonal_shift(), 0);
        EXPECT_LT(error_of(factors, matrix), 100 * rounding<T>) << "seed " << seed;
      };
      expect_exact(with_turned_rows(a, seed), undropped(), Kind::lu);
      expect_exact(with_turned_rows(a, seed),
                   undropped().matching(Matching::none).pivot_threshold(1), Kind::lu);
      expect_exact(symmetrized(a, true), undropped(), Kind::cholesky);
      expect_exact(symmetrized(a, true), undropped().kind(Kind::ldlt), Kind::ldlt);
      expect_exact(symmetrized(a, false), undropped().kind(Kind::ldlt), Kind::ldlt);
    });
  }
}

TEST_P(Threshold, LdltDefersAZeroDiagonalAndShiftsOneThatStaysZero) {
  const Matrix<double> a = problem("stokes", 8);
  std::vector<std::int32_t> backwards(a.n());
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const auto factors = factored(a, undropped().kind(Kind::ldlt).permutation(backwards));
  EXPECT_EQ(factors.report().diagonal_shift(), 0);
  EXPECT_LT(error_of(factors, a), 1e-11);

  const Matrix<double> swap = Entries{2, {{{0, 1}, 1}, {{1, 0}, 1}}}.matrix();
  const auto shifted = factored(swap, by_size().kind(Kind::ldlt));
  EXPECT_GT(shifted.report().diagonal_shift(), 0);
  EXPECT_LT(steps(shifted, swap), 10);
}

TEST_P(Threshold, KeepsToTheLimitAndGainsFromMoreEntries) {
  for (const auto& a : {problem("poisson3d", 12), problem("convection2d", 40)}) {
    std::int64_t last = 1000;
    for (const double limit : {1.0, 2.5, 8.0}) {
      const Options options = by_size().fill_limit(limit);
      const auto factors = factored(a, options);
      EXPECT_LE(entries(factors.report()), limit * a.nnz());
      EXPECT_LE(factors.report().factor_nnz(), Analysis(a, options).report().factor_nnz());
      EXPECT_EQ(factors.report().drop_tolerance(), 1e-6);
      EXPECT_LT(steps(factors, a), last);
      last = steps(factors, a);
    }
    EXPECT_LT(factored(a, by_size(0.1)).report().factor_nnz(),
              factored(a, by_size(0.001)).report().factor_nnz());
  }
}

TEST_P(Threshold, ServesSaddlePointsAndCircuits) {
  for (const auto& a : {problem("stokes", 30), problem("kkt", 8), problem("circuit", 3000)})
    EXPECT_LT(steps(factored(a, by_size()), a), 100);
  const Matrix<double> a = problem("stokes", 30);
  EXPECT_LT(steps(factored(a, by_size().kind(Kind::ldlt)), a), 100);
}

// Matched and rationed, the factors of this flow explode.
TEST_P(Threshold, ServesFlowWithConvection) {
  const Matrix<double> stokes = problem("stokes", 40);
  const auto is_velocity = [&](int i) {
    for (int e = stokes.offsets()[i]; e < stokes.offsets()[i + 1]; ++e) {
      if (stokes.columns()[e] == i) return stokes.values()[e] != 0;
    }
    return false;
  };
  Matrix<double> a = stokes;
  for (int i = 0; i < a.n(); ++i) {
    for (int e = a.offsets()[i]; e < a.offsets()[i + 1]; ++e) {
      const int j = a.columns()[e];
      if (i != j && is_velocity(i) && is_velocity(j)) a.values()[e] *= j > i ? -1 : 3;
    }
  }
  const auto factors = factored(a, by_size());
  EXPECT_EQ(factors.report().diagonal_shift(), 0);
  EXPECT_GT(factors.report().attempts(), 3);
  EXPECT_LT(steps(factors, a), 200);
}

TEST_P(Threshold, KeepsItsPatternWhileThatServes) {
  Entries entries = grid_flow(12);
  for (int i = 0; i < entries.n; ++i) entries(i, (i + 50) % entries.n) = 0;
  auto factors = factored(entries.matrix(), by_size().fill_limit(100));
  const std::int64_t version = factors.layout_version();
  for (int i = 0; i < entries.n; ++i) entries(i, i) *= 1.5;
  ASSERT_TRUE(succeeds(factors.factor(entries.matrix().values())));
  EXPECT_EQ(factors.layout_version(), version);
  EXPECT_EQ(factors.report().attempts(), 1);
  EXPECT_LT(error_of(factors, entries.matrix()), 1e-4);

  auto loaded = std::get<Factorization<double>>(from_bytes(to_bytes(factors), context()));
  EXPECT_EQ(loaded.report().drop_tolerance(), 1e-6);
  for (int i = 0; i < entries.n; ++i) entries(i, (i + 50) % entries.n) = 100;
  for (Factorization<double>* each : {&factors, &loaded}) {
    ASSERT_TRUE(succeeds(each->factor(entries.matrix().values())));
    EXPECT_EQ(each->report().reanalyses(), 1);
    EXPECT_LE(steps(*each, entries.matrix()), 3);
  }
  EXPECT_GT(factors.layout_version(), version);
}

TEST_P(Threshold, ForgetsAShiftThatOnlyEarlierValuesNeeded) {
  const auto grid = [](double diagonal) {
    Entries entries = grid_laplacian(40, 0);
    for (auto& [at, value] : entries.values) value = at.first == at.second ? diagonal : -1;
    return entries.matrix();
  };
  const Matrix<double> a = grid(4);
  for (const Kind kind : {Kind::cholesky, Kind::lu}) {
    const Options options = by_size().kind(kind);
    auto factors = factored(grid(0.1), options);
    ASSERT_GT(factors.report().diagonal_shift(), 0);
    ASSERT_TRUE(succeeds(factors.factor(a.values())));
    EXPECT_EQ(factors.report().diagonal_shift(), 0);
    EXPECT_LT(steps(factors, a), 20);
  }
}

TEST_P(Threshold, NoThresholdTakesAPivotThatIsRoundingError) {
  Entries entries{3};
  const double rows[3][3] = {{0.3, 0.1, 0}, {0.9, 0.3 + 1e-14, 1}, {0, 1, 0.7}};
  for (int k = 0; k < 9; ++k) entries(k / 3, k % 3) = rows[k / 3][k % 3];
  const Matrix<double> a = entries.matrix();
  const Options options =
      undropped().matching(Matching::none).ordering(Ordering::natural).pivot_threshold(0);
  EXPECT_LT(error_of(factored(a, options), a), 1e-12);
}

TEST_P(Threshold, BadAndDegenerateMatricesGetAStatusOrFactors) {
  Entries entries = grid_laplacian(5, 0.1);
  entries(9, 9) = -1;
  auto factors = analysed(entries.matrix(), by_size().kind(Kind::cholesky));
  const Status status = factors.factor(entries.matrix().values());
  EXPECT_TRUE(is(status, StatusCode::not_positive_definite));
  EXPECT_EQ(status.index(), 9);
  for (const Kind kind : {Kind::lu, Kind::ldlt}) {
    EXPECT_EQ(factored(Matrix<double>(), by_size().kind(kind)).report().factor_nnz(), 0);
    EXPECT_GT(factored(Entries{3}.matrix(), by_size().kind(kind)).report().diagonal_shift(), 0);
  }
  EXPECT_EQ(by_size().fill_level(-1).get("drop_tolerance"), "-1");
}

TEST_P(Threshold, TheOpenedFactorsMultiplyToTheMatrix) {
  const Entries general = with_turned_rows(random_matrix(30, 3, 4), 5);
  for (const Entries& a : {general, symmetrized(random_matrix(30, 3, 4), true)}) {
    ExplicitFactors<Complex> parts;
    ASSERT_TRUE(succeeds(factored(a.matrix<Complex>(), undropped()).factors(parts)));
    const auto dense = [](const Matrix<Complex>& m) {
      Dense full(m.n(), m.n());
      for (int i = 0; i < m.n(); ++i) {
        for (int e = m.offsets()[i]; e < m.offsets()[i + 1]; ++e)
          full(i, m.columns()[e]) = m.values()[e];
      }
      return full;
    };
    const Dense given = densified(a);
    Dense permuted(a.n, a.n);
    for (int k = 0; k < a.n * a.n; ++k)
      permuted(k / a.n, k % a.n) = given(parts.rows[k / a.n], parts.columns[k % a.n]);
    EXPECT_LT(distance(dense(parts.l) * dense(parts.d) * dense(parts.u), permuted), 1e-13);
  }
}

TEST_P(Threshold, RepairsFactorsThatWouldExplode) {
  const Matrix<double> a = amplifier(100).matrix();
  const auto repaired = factored(a, Options().fill_level(0));
  EXPECT_GT(repaired.report().drop_tolerance(), 0);
  EXPECT_LE(steps(repaired, a), 3);

  // With the pattern fixed, only a shift can help.
  const auto shifted = factored(a, Options().fill_level(0).ordering(Ordering::natural));
  EXPECT_EQ(shifted.report().factor_nnz(), a.nnz());
  EXPECT_GT(shifted.report().diagonal_shift(), 0);
  EXPECT_LT(steps(shifted, a), 1000);
}

// Central differences at a high Péclet number give a defect that grows with the grid.
TEST_P(Threshold, KeepsTheLevelsPatternWhereThatServes) {
  for (const int side : {40, 120}) {
    const Matrix<double> a = problem("convection2d", side);
    const auto factors = factored(a, Options().fill_level(0));
    EXPECT_EQ(factors.report().factor_nnz(), a.nnz());
    EXPECT_EQ(factors.report().diagonal_shift() > 0, side > 40);
    EXPECT_LT(steps(factors, a), 50);
  }
}

TEST_P(Threshold, LaterValuesThatExplodeKeepTheLayout) {
  Entries entries = amplifier(100);
  for (int i = 0; i < entries.n; ++i) entries(i, i) = 4;
  auto factors = factored(entries.matrix(), Options().fill_level(0));
  EXPECT_EQ(factors.report().drop_tolerance(), -1);
  const std::int64_t version = factors.layout_version();
  const Matrix<double> a = amplifier(100).matrix();
  ASSERT_TRUE(succeeds(factors.factor(a.values())));
  EXPECT_EQ(factors.layout_version(), version);
  EXPECT_LT(steps(factors, a), 1000);
}

TEST_P(Threshold, HubsDoNotMakeTheFillOfALevelQuadratic) {
  const Matrix<double> a = real_part(random_matrix(2000, 1, 3, true)).matrix();
  for (const int level : {1, 2})
    EXPECT_LT(Analysis(a, Options().fill_level(level), context()).report().factor_nnz(),
              3 * a.nnz());
}

// Neither fills much alone, and at level 2 the two would fill all.
TEST_P(Threshold, NorDoADenseRowAndADenseColumnThatAreLinked) {
  const Entries grid = grid_laplacian(30, 1);
  Entries entries{grid.n + 2};
  for (const auto& [at, value] : grid.values) entries(at.first + 2, at.second + 2) = value;
  for (int i = 0; i < entries.n; ++i) entries(i, 0) = entries(1, i) = 1e-3;
  entries(0, 0) = entries(1, 1) = entries(0, 1) = 2;
  const Matrix<double> a = entries.matrix();
  for (const int level : {1, 2, 3}) {
    EXPECT_LT(Analysis(a, Options().fill_level(level), context()).report().factor_nnz(),
              4 * a.nnz());
  }
}

}  // namespace
}  // namespace frond::test
