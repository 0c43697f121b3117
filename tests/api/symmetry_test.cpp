// Which matrices are factored as symmetric: those that are so but for rounding, and no others.
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

// Zeros are not stored.
Entries from_rows(const std::vector<std::vector<double>>& rows) {
  Entries a{static_cast<int>(rows.size())};
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < a.n; ++j) {
      if (rows[i][j] != 0) a(i, j) = rows[i][j];
    }
  }
  return a;
}

// D A D, or D A D^H, with numbers of modulus 1 in D.
Entries rotated(Entries a, bool hermitian) {
  for (auto& [at, value] : a.values) {
    value *= std::polar(1.0, at.first + (hermitian ? -1.0 : 1.0) * at.second);
  }
  return a;
}

class NearSymmetry : public OnEachDevice {
 protected:
  // By an analysis of these values, and by one of the padded pattern alone.
  template <class T = double>
  static void expect_kind(const Entries& entries, Kind expected, Kind asked = Kind::automatic) {
    Entries padded = entries;
    for (const auto& [at, value] : entries.values) padded(at.second, at.first) += 0;
    for (const bool from_values : {true, false}) {
      const Matrix<T> a = (from_values ? entries : padded).matrix<T>();
      const Options options = small_tree_options().kind(asked);
      Factorization<T> factors(from_values ? Analysis(a, options, context())
                                           : Analysis(a.pattern(), options, context()));
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      EXPECT_EQ(factors.report().kind(), expected) << "from values: " << from_values;
      EXPECT_EQ(factors.report().nnz(), a.nnz());
      EXPECT_TRUE(solves(factors, a));
      EXPECT_TRUE(solves(factors, a, 1, Operation::transpose));
    }
  }
};

TEST_P(NearSymmetry, NoiseBesideAZeroDiagonal) {
  for (const bool stored_zero : {false, true}) {
    Entries entries = from_rows({{2, 1, 1}, {1, 2, 0}, {1, -7e-18, 0}});
    if (stored_zero) entries(1, 2) = 0;
    for (const Kind asked : {Kind::automatic, Kind::ldlt}) {
      for_each_scalar([&]<class T>(T /*zero*/) { expect_kind<T>(entries, Kind::ldlt, asked); });
      expect_kind<Complex>(rotated(entries, false), Kind::ldlt, asked);
      const auto a = rotated(entries, true).matrix<Complex>();
      auto factors = analysed(a, small_tree_options().kind(asked));
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      EXPECT_EQ(factors.inertia(), (Inertia{2, 1, 0}));
    }
  }
}

TEST_P(NearSymmetry, NoiseAllOverASaddlePoint) {
  Random random(1);
  Entries entries = grid_kkt(12);
  for (auto& [at, value] : entries.values) value *= 1 + random.between(-1e-15, 1e-15);
  for (int k = 0; k < entries.n; ++k) {
    entries(random.below(entries.n), random.below(entries.n)) += random.between(-1e-16, 1e-16);
  }
  expect_kind(entries, Kind::ldlt);
  const auto a = entries.matrix();
  auto factors = analysed(a);
  ASSERT_TRUE(succeeds(factors.factor(a.values())));
  EXPECT_EQ(factors.inertia(), (Inertia{144, 72, 0}));
}

TEST_P(NearSymmetry, NoiseBetweenUnknownsOfUnlikeUnits) {
  expect_kind(from_rows({{1e12, 1e-10}, {0, 1}}), Kind::cholesky);
}

// As in Stokes flow: the second velocity has a viscous term, and noise for a divergence.
TEST_P(NearSymmetry, NoiseFromTheConstraintsInARowOfLowViscosity) {
  expect_kind(from_rows({{2e-6, -1e-6, 1}, {-1e-6, 2e-6, 1e-17}, {1, 0, 0}}), Kind::ldlt);
}

TEST_P(NearSymmetry, NoiseInTheAnalysedValuesExcusesNoLargerAsymmetryLater) {
  const auto with = [](double x) { return from_rows({{2, 1, 1}, {1, 2, 0}, {1, x, 0}}).matrix(); };
  auto factors = analysed(with(-7e-18));
  for (const double x : {3e-17, 1e-11, 0.5, -2e-16}) {
    const auto a = with(x);
    ASSERT_TRUE(succeeds(factors.factor(a.values())));
    EXPECT_EQ(factors.report().kind(), std::abs(x) < 1e-15 ? Kind::ldlt : Kind::lu) << x;
    EXPECT_TRUE(solves(factors, a));
  }
}

// The hub's row is long enough to take a whole thread block on a GPU.
TEST_P(NearSymmetry, OneEntryOfALongRowDecides) {
  Entries entries{3000};
  for (int i = 1; i < entries.n; ++i) entries(0, i) = entries(i, 0) = entries(i, i) = 1;
  entries(0, 1234) = 1e-17;
  entries(1234, 0) = 0;
  expect_kind(entries, Kind::ldlt);
  entries(0, 1234) = 1e-3;
  entries(1234, 1234) = 1e30;
  expect_kind(entries, Kind::lu);
}

TEST_P(NearSymmetry, APenaltyHidesNoCoupling) {
  const Entries entries = from_rows({{1e30, 0, 0}, {-1, 2, -1}, {0, -1, 2}});
  expect_kind(entries, Kind::lu);
  EXPECT_TRUE(refuses("row 1, column 0 does not match", [&] {
    const auto a = entries.matrix();
    (void)analysed(a, Options().kind(Kind::cholesky)).factor(a.values());
  }));
}

// The determinant is the tiny entry, which is rounding error beside both of its rows.
TEST_P(NearSymmetry, ATinyEntryThatMakesTheMatrixRegularIsKept) {
  const auto a = from_rows({{0, 1e-20, 1}, {0, 0, 1}, {1, 1, 0}}).matrix();
  auto factors = analysed(a);
  ASSERT_TRUE(succeeds(factors.factor(a.values())));
  EXPECT_EQ(factors.report().kind(), Kind::lu);
  EXPECT_EQ(factors.report().nnz(), 5);
  EXPECT_NEAR(factors.determinant().log_magnitude, std::log(1e-20), 1e-10);
  EXPECT_TRUE(refuses("row 0, column 1 does not match",
                      [&] { (void)analysed(a, Options().kind(Kind::ldlt)); }));
}

// D A D, for an A in which one pair differs in the first digit, and a D that spans 12 decades.
TEST_P(NearSymmetry, NoScalingMakesAnUnsymmetricMatrixSymmetric) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    // Neighbours are paired, so the matrix needs no diagonal.
    Entries entries{2 + 2 * random.below(4)};
    for (int i = 0; i < entries.n; ++i) {
      if (random.one_in(2)) entries(i, i) = random.between(-1, 1);
      for (int j = 0; j < i; ++j) {
        if (j == (i ^ 1) || random.one_in(3)) entries(i, j) = entries(j, i) = random.between(1, 2);
      }
    }
    const int pair = 2 * random.below(entries.n / 2);
    entries(pair, pair + 1) *= 2;
    std::vector<double> scale(entries.n);
    for (double& d : scale) d = std::pow(10, random.between(-6, 6));
    for (auto& [at, value] : entries.values) value *= scale[at.first] * scale[at.second];
    const auto a = entries.matrix();
    Factorization<double> factors(Analysis(a.pattern(), Options(), context()));
    (void)factors.factor(a.values());
    ASSERT_EQ(factors.report().kind(), Kind::lu) << "trial " << trial;
  }
}

FROND_RUN_ON_EACH_DEVICE(NearSymmetry);

}  // namespace
}  // namespace frond::test
