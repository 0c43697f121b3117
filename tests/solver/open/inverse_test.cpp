// The selected inverse and sparse solves, against dense LAPACK.
#include <algorithm>
#include <numeric>
#include <thread>

#include "solver/open/cases.hpp"

namespace frond::test {
namespace {

class Inverse : public OnEachDevice {};
FROND_RUN_ON_EACH_DEVICE(Inverse);

TEST(OpenCases, HaveWhatTheyAreMeantTo) {
  for (const Case& each : regular_cases()) {
    SCOPED_TRACE(each.name);
    const Matrix<double> a = each.matrix<double>();
    Factorization<double> f(Analysis(a, each.options, Context::cpu()));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    const Report report = f.report();
    const auto named = [&](const char* word) { return each.name.find(word) != std::string::npos; };
    EXPECT_TRUE(!named("without") || report.front_count() == 0);
    EXPECT_TRUE(!named("hermitian") || report.two_by_two_pivots() > 0);
    EXPECT_TRUE(!named("hermitian in") || report.delayed_pivots() > 0);
    EXPECT_TRUE(!named("general in") || report.delayed_pivots() > 0);
    EXPECT_TRUE(!named("large") || report.largest_front() >= 150);
    EXPECT_EQ(named("reducible"), report.block_count() > 1);
    EXPECT_EQ(named("perturbed"), report.perturbed_pivots() > 0);
  }
}

TEST_P(Inverse, MatchesOnTheDiagonalAndOnPatterns) {
  for_each_case([&]<class T>(const Case& each, const Matrix<T>& a) {
    const int n = each.entries.n;
    auto f = analysed(a, each.options);
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    const Dense expected = inverse_of(to_dense(a));
    Dense found = expected;

    std::vector<T> diagonal(n);
    ASSERT_TRUE(succeeds(f.inverse_diagonal(diagonal)));
    for (int i = 0; i < n; ++i) found(i, i) = diagonal[i];
    EXPECT_LE(distance(found, expected, each.scales, each.scales), tolerance<T>);

    Matrix<T> z;
    ASSERT_TRUE(succeeds(f.selected_inverse(z)));
    Entries both = each.entries;
    for (const auto& [at, value] : each.entries.values) both(at.second, at.first);
    EXPECT_TRUE(std::ranges::equal(z.columns(), both.matrix<T>().columns()));
    for (int i = 0; i < n; ++i) {
      for (int k = z.offsets()[i]; k < z.offsets()[i + 1]; ++k)
        found(i, z.columns()[k]) = z.values()[k];
    }
    EXPECT_LE(distance(found, expected, each.scales, each.scales), tolerance<T>);

    // Entries anywhere, in no order, and one of them twice.
    Random random(n);
    std::vector<int> rows{3, 3};
    std::vector<int> columns{n, n};
    for (int k = 0; k < 30; ++k) {
      rows.push_back(1 + random.below(n));
      columns.push_back(1 + random.below(n));
    }
    std::vector<T> values(rows.size());
    ASSERT_TRUE(succeeds(f.selected_inverse(coo(n, rows, columns).one_based(), values)));
    EXPECT_EQ(values[0], values[1]);
    for (std::size_t k = 0; k < rows.size(); ++k) found(rows[k] - 1, columns[k] - 1) = values[k];
    EXPECT_LE(distance(found, expected, each.scales, each.scales), tolerance<T>);
  });
}

// Few vectors on both sides go by fronts, and many on one side by sweeps.
TEST_P(Inverse, SparseSolvesMatchInChosenRowsAndInAll) {
  for_each_case([&]<class T>(const Case& each, const Matrix<T>& a) {
    const int n = each.entries.n;
    auto f = analysed(a, each.options);
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    const Dense inverse = inverse_of(to_dense(a));
    Random random(n);
    for (const auto& [columns, wanted] : {std::pair(1, 1), {35, 30}, {2, 90}, {110, 1}, {34, -1}}) {
      std::vector<int> offsets{0};
      std::vector<int> rows;
      std::vector<T> values;
      Dense b(n, columns);
      for (int j = 0; j < columns; ++j) {
        for (int k = j == 1 ? 0 : random.pick({1, 1, 3}); k > 0; --k) {
          rows.push_back(k == 2 ? rows.back() : random.below(n));
          values.push_back(narrow<T>(each.scales[rows.back()] * Complex(k, random.between(-1, 1))));
          b(rows.back(), j) += values.back();
        }
        offsets.push_back(static_cast<int>(rows.size()));
      }
      std::vector<int> places(wanted < 0 ? n : wanted);
      for (int k = 0; k < std::ssize(places); ++k) places[k] = wanted < 0 ? k : random.below(n);
      for (const Operation operation : operations) {
        DenseMatrix<T> x(std::ssize(places), columns);
        const SparseColumns<T> sparse{offsets, rows, values};
        ASSERT_TRUE(succeeds(wanted < 0 ? f.solve_sparse(sparse, x, operation)
                                        : f.solve_sparse(sparse, places, x, operation)));
        const Dense expected = times(operated(inverse, operation), b);
        for (int k = 0; k < std::ssize(places); ++k) {
          for (int j = 0; j < columns; ++j) {
            ASSERT_LE(each.scales[places[k]] * std::abs(Complex(x(k, j)) - expected(places[k], j)),
                      4 * tolerance<T>)
                << columns << " by " << wanted;
          }
        }
      }
    }
  });
}

TEST_P(Inverse, FollowsNewValuesAndServesSeveralThreads) {
  for (const Case& each : regular_cases()) {
    SCOPED_TRACE(each.name);
    const Matrix<double> a = each.matrix<double>();
    auto f = analysed(a, each.options);
    std::vector<double> first(a.n());
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    ASSERT_TRUE(succeeds(f.inverse_diagonal(first)));
    ASSERT_TRUE(succeeds(f.factor(shifted(a, 2).values())));
    std::vector results(3, first);
    {
      std::vector<std::jthread> threads;
      threads.reserve(std::size(results));
      for (auto& z : results)
        threads.emplace_back([&] { EXPECT_TRUE(succeeds(f.inverse_diagonal(z))); });
    }
    EXPECT_EQ(results[0], results[1]);
    EXPECT_EQ(results[0], results[2]);
    for (int i = 0; i < a.n(); ++i)
      ASSERT_NEAR(4 * results[0][i], first[i], 1e-11 / (each.scales[i] * each.scales[i]));
  }
}

// Its fronts take many tasks and steps.
TEST_P(Inverse, AGridInThreeDimensionsAgreesWithSolvesOnAnyThreads) {
  const auto a = std::get<Matrix<double>>(gallery("convection3d", 19));
  std::vector<int> rows(150);
  std::vector<int> offsets(rows.size() + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  DenseMatrix<double> x(a.n(), std::ssize(rows));
  for (int k = 0; k < std::ssize(rows); ++k) x(rows[k] = 43 * k, k) = 1;
  const Analysis analysis(a, {}, context());
  std::vector<std::vector<double>> diagonals;
  for (const int threads : {1, 3}) {
    Factorization<double> f(analysis, context().with_threads(threads));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    ASSERT_TRUE(threads > 1 || f.solve(x, x));
    ASSERT_TRUE(succeeds(f.inverse_diagonal(diagonals.emplace_back(a.n()))));
    DenseMatrix<double> some(std::ssize(rows), std::ssize(rows));
    const std::vector ones(rows.size(), 1.0);
    ASSERT_TRUE(succeeds(f.solve_sparse({offsets, rows, ones}, rows, some)));
    for (int k = 0; k < std::ssize(rows); ++k) {
      const double margin = 1e-12 * x(rows[k], k);
      EXPECT_NEAR(diagonals.back()[rows[k]], x(rows[k], k), margin);
      for (int i = 0; i < std::ssize(rows); ++i) ASSERT_NEAR(some(i, k), x(rows[i], k), margin);
    }
  }
  EXPECT_EQ(diagonals[0], diagonals[1]);
}

TEST_P(Inverse, IsRefusedWhereThereIsNone) {
  const Matrix<double> floating = grid_laplacian(6, 0).matrix();
  auto f = analysed(floating);
  std::vector<double> z(36);
  const std::vector offsets{0, 1};
  const std::vector one{1.0};
  EXPECT_TRUE(refuses("no factors", [&] { (void)f.inverse_diagonal(z); }));
  ASSERT_TRUE(is(f.factor(floating.values()), StatusCode::singular));
  EXPECT_TRUE(is(f.inverse_diagonal(z), StatusCode::singular));
  EXPECT_TRUE(is(f.solve_sparse({offsets, std::vector{0}, one}, z), StatusCode::singular));

  const Matrix<double> a = grid_laplacian(6, 1).matrix();
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_TRUE(is(f.solve_sparse({offsets, std::vector{0}, std::vector{std::nan("")}}, z),
                 StatusCode::not_finite));
  EXPECT_TRUE(refuses("outside 0 to 35", [&] {
    (void)f.solve_sparse({offsets, std::vector{36}, one}, z);
  }));
  EXPECT_TRUE(refuses("offsets", [&] {
    (void)f.solve_sparse({std::vector{0, 2, 1}, std::vector{0}, one}, z);
  }));
  EXPECT_TRUE(refuses("must be 36 by 1", [&] { (void)f.inverse_diagonal(dense(z.data(), 35)); }));

  auto incomplete = analysed(a, Options().fill_level(0));
  ASSERT_TRUE(succeeds(incomplete.factor(a.values())));
  EXPECT_TRUE(refuses("exact", [&] { (void)incomplete.inverse_diagonal(z); }));
}

// Helmholtz's equation on a square. Subdomains resonate at a diagonal of the square root of 2.
Entries helmholtz_grid(int side, double diagonal) {
  Entries grid = grid_laplacian(side, 0);
  for (auto& [at, value] : grid.values) value = at.first == at.second ? diagonal : -1;
  return grid;
}

// The worst error of the diagonal, over the larger of its own entry and the median one.
template <Scalar T>
double error_of_diagonal(const std::vector<T>& found, const Matrix<T>& a) {
  Entries entries{static_cast<int>(a.n())};
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k)
      entries(i, a.columns()[k]) = a.values()[k];
  }
  const Matrix<double> wide = entries.matrix();
  Factorization<double> f(Analysis(wide, {}, Device::cpu));
  DenseMatrix<double> x(a.n(), a.n());
  for (int i = 0; i < a.n(); ++i) x(i, i) = 1;
  EXPECT_TRUE(f.factor(wide.values()) && f.solve(x, x));
  std::vector<double> sizes(a.n());
  for (int i = 0; i < a.n(); ++i) sizes[i] = std::abs(x(i, i));
  std::ranges::sort(sizes);
  double worst = 0;
  for (int i = 0; i < a.n(); ++i)
    worst = std::max(worst,
                     std::abs(found[i] - x(i, i)) / std::max(std::abs(x(i, i)), sizes[a.n() / 2]));
  return worst;
}

TEST_P(Inverse, KeepsHalfOfItsDigitsWhereTheRecurrenceAmplifiesErrors) {
  const auto check = [&]<class T>(const Matrix<T>& a, Options options, double half) {
    std::vector<T> diagonal(a.n());
    auto f = analysed(a, options);
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    ASSERT_TRUE(succeeds(f.inverse_diagonal(diagonal)));
    EXPECT_LT(error_of_diagonal(diagonal, a), half);

    // Without the values there is no cure.
    auto bare = analysed(a, options.apply_only(true));
    ASSERT_TRUE(succeeds(bare.factor(a.values())));
    const Status status = bare.inverse_diagonal(diagonal);
    const double error = status ? error_of_diagonal(diagonal, a) : status.forward_error();
    EXPECT_TRUE(on_gpu() || error > half) << error;
    EXPECT_TRUE(status ? error < 10 * std::sqrt(half)
                       : is(status, StatusCode::inaccurate) && error > std::sqrt(half))
        << error;
  };
  for (const Use fronts : {Use::always, Use::never}) {
    if (fronts == Use::never && on_gpu()) continue;
    check(helmholtz_grid(30, 1.43).matrix<float>(), Options().fronts(fronts), 3.5e-4);
    check(helmholtz_grid(30, 1.4142).matrix(), Options().fronts(fronts).pivot_threshold(1e-7),
          1.5e-8);
  }
}

// A simply supported beam, whose condition number grows as n^4 although no pivot is small.
TEST_P(Inverse, IsRightOrRefusedHoweverIllConditioned) {
  for (const int n : {300, 3000, 40000, 100000}) {
    Entries beam{n};
    for (int i = 0; i < n; ++i) {
      beam(i, i) = i == 0 || i == n - 1 ? 5 : 6;
      if (i > 0) beam(i, i - 1) = beam(i - 1, i) = -4;
      if (i > 1) beam(i, i - 2) = beam(i - 2, i) = 1;
    }
    const Matrix<double> a = beam.matrix();
    auto f = analysed(a, Options().ordering(Ordering::amd));
    (void)f.factor(a.values());
    double exact = 0;
    for (int j = 1; j <= n; ++j)
      exact += std::pow(std::min(n / 2, j) * (n + 1.0 - std::max(n / 2, j)) / (n + 1), 2);
    std::vector<double> diagonal(n);
    const Status status = f.inverse_diagonal(diagonal);
    EXPECT_EQ(bool(status), n <= 3000) << n;
    EXPECT_TRUE(!status || std::abs(diagonal[n / 2 - 1] / exact - 1) < 1e-3) << n;
  }
}

}  // namespace
}  // namespace frond::test
