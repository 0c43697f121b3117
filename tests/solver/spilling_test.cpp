// Factors that the device has no room for.
#include "support/devices.hpp"
#include "support/spills.hpp"

namespace frond::test {
namespace {

const Options in_double = small_tree_options().factor_precision(Precision::double_);

class Spilling : public OnEachDevice {};
FROND_RUN_ON(Spilling, Device::gpu, Device::hybrid);

TEST_P(Spilling, GivesTheResultsOfUnlimitedFactors) {
  for (const auto& [name, size, oversize] : {std::tuple{"poisson3d", 22, false},
                                             {"convection3d", 18, false},
                                             {"kkt", 13, false},
                                             {"poisson3d", 20, true},
                                             {"convection3d", 16, true},
                                             {"kkt", 12, true}}) {
    SCOPED_TRACE(testing::Message() << name << ':' << size);
    const auto a = std::get<Matrix<double>>(gallery(name, size));
    const Options options = tightest(a, in_double, context(), oversize);
    Factorization<double> whole(Analysis(a, in_double, Device::cpu));
    ASSERT_TRUE(succeeds(whole.factor(a.values())));
    auto f = analysed(a, options);
    // The later turns are replays.
    for (const int exponent : {0, 2, 0}) {
      const Matrix<double> scaled = shifted(a, exponent);
      ASSERT_TRUE(succeeds(f.factor(scaled.values())));
      EXPECT_TRUE(solves(f, scaled, 1, exponent == 0 ? Operation::plain : Operation::transpose));
    }
    EXPECT_TRUE(spills(f.report())) << f.report();
    EXPECT_TRUE(!oversize || has_oversize_fronts(f.report())) << f.report();
    EXPECT_LE(f.report().peak_device_bytes(), std::stoll(options.get("device_memory_limit")));
    EXPECT_GT(f.report().peak_host_bytes(), 0);
    EXPECT_TRUE(solves(f, a, 11));
    EXPECT_NEAR(f.determinant().log_magnitude / whole.determinant().log_magnitude, 1, 1e-10);
    if (whole.has_inertia()) {
      EXPECT_EQ(f.inertia(), whole.inertia());
    }
  }
}

TEST_P(Spilling, FollowsPivotsThatChange) {
  Entries entries = grid_laplacian(70, 1);
  const Matrix<Complex> definite = entries.matrix<Complex>();
  auto f = analysed(definite, tightest(definite, Options(in_double).kind(Kind::ldlt), context()));
  for (const int seed : {0, 1, 2}) {
    Random random(seed);
    for (int i = 0; seed > 0 && i < entries.n; ++i) {
      if (random.one_in(20)) entries(i, i) = 0;
    }
    const Matrix<Complex> a = entries.matrix<Complex>();
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    EXPECT_TRUE(solves(f, a));
    EXPECT_TRUE(spills(f.report())) << f.report();
  }
}

TEST_P(Spilling, FrontsOnTheHostTradeDelayedPivotsAndReportFailures) {
  const auto definite = std::get<Matrix<double>>(gallery("poisson3d", 16));
  Matrix<double> a = definite;
  Random random(1);
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      if (a.columns()[k] == i && random.one_in(10)) a.values()[k] = 0;
    }
  }
  for (const Kind kind : {Kind::ldlt, Kind::lu}) {
    const Options options = Options(in_double).kind(kind).matching(Matching::none);
    Factorization<double> whole(Analysis(a, options, Device::cpu));
    ASSERT_TRUE(succeeds(whole.factor(a.values())));
    auto f = analysed(a, tightest(a, options, context(), true));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    EXPECT_TRUE(has_oversize_fronts(f.report())) << f.report();
    EXPECT_TRUE(solves(f, a));
    EXPECT_NEAR(f.determinant().log_magnitude, whole.determinant().log_magnitude, 1e-7);
    EXPECT_EQ(f.determinant().sign, whole.determinant().sign);
  }

  // A shift just past the least eigenvalue shows only in the last pivots.
  Matrix<double> shifted_down = definite;
  for (double& value : shifted_down.values()) value -= value > 0 ? 0.11 : 0;
  auto f = analysed(definite,
                    tightest(definite, Options(in_double).kind(Kind::cholesky), context(), true));
  EXPECT_TRUE(is(f.factor(shifted_down.values()), StatusCode::not_positive_definite));
  EXPECT_TRUE(is(f.factor(a.values()), StatusCode::not_positive_definite));
  ASSERT_TRUE(succeeds(f.factor(definite.values())));
  EXPECT_TRUE(solves(f, definite));
}

TEST_P(Spilling, ServesWhatReadsTheFactors) {
  const auto a = std::get<Matrix<double>>(gallery("poisson3d", 18));
  bool goes_on = true;
  auto f = analysed(a, tightest(a, in_double, context()).progress([&](Phase, double done) {
    return goes_on || done < 0.5;
  }));
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  goes_on = false;
  EXPECT_TRUE(throws(ErrorCode::cancelled, "cancelled", [&] { (void)f.factor(a.values()); }));
  goes_on = true;
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  ASSERT_TRUE(spills(f.report())) << f.report();

  std::vector<double> diagonal(a.n());
  ASSERT_TRUE(succeeds(f.inverse_diagonal(diagonal)));
  std::vector<double> unit(a.n());
  unit[777] = 1;
  EXPECT_NEAR(diagonal[777], solution(f, unit)[777], 1e-13);
}

TEST_P(Spilling, IsLeftForWhatSinglePrecisionCannotDo) {
  const auto a = std::get<Matrix<double>>(gallery("poisson3d", 22));
  const Options single = small_tree_options().factor_precision(Precision::single);
  const std::int64_t limit = Analysis(a, single, context()).report().peak_device_bytes();
  auto f = analysed(a, small_tree_options().device_memory_limit(limit));
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_EQ(f.report().factor_precision(), Precision::single);
  EXPECT_FALSE(spills(f.report())) << f.report();

  // Rows that sum to zero.
  Matrix<double> floating = a;
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k)
      floating.values()[k] = a.columns()[k] == i ? a.offsets()[i + 1] - a.offsets()[i] - 1 : -1;
  }
  EXPECT_TRUE(is(f.factor(floating.values()), StatusCode::singular));
  EXPECT_EQ(f.rank(), a.n() - 1);
  EXPECT_TRUE(solves(f, floating));
  EXPECT_TRUE(spills(f.report())) << f.report();
}

}  // namespace
}  // namespace frond::test
