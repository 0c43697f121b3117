// Random patterns, scalings and options against dense LAPACK. A failure prints its seed, and
// FROND_SEEDS=N runs N seeds in place of the usual few.
#include <cmath>
#include <cstdlib>
#include <optional>

#include "support/devices.hpp"
#include "support/lapack.hpp"
#include "support/random_trials.hpp"

namespace frond::test {
namespace {

template <class T>
void check_regular(const Factorization<T>& f, const RandomTrial& trial,
                   const DenseMatrix<Complex>& core) {
  const LuFigures figures = lu_figures(core);
  const Determinant<T> determinant = f.determinant();
  const double slack = (is_single<T> ? 1e-5 : 1e-13) * (figures.condition + 100.0 * core.rows());
  EXPECT_NEAR(determinant.log_magnitude, figures.determinant.log_magnitude + trial.log_scale,
              slack);
  EXPECT_LE(std::abs(Complex(determinant.sign) - figures.determinant.sign), slack);
  if (trial.log_scale != 0) return;
  EXPECT_LE(f.condition_estimate(), figures.condition * (1 + slack));
  EXPECT_GE(f.condition_estimate(), figures.condition / 10);
}

// Returns whether the rank was decisive, and so the trial was run.
template <class T>
bool check(int seed, const Context& context) {
  const RandomTrial trial = make_trial(seed, is_complex<T>, is_single<T>);
  const DenseMatrix<Complex> core = to_dense(trial.core.matrix<Complex>());
  const std::optional<int> rank = decisive_rank(core, is_single<T>);
  if (!rank) return false;

  const Matrix<T> a = trial.scaled.matrix<T>();
  Factorization<T> f(trial.from_values ? Analysis(a, trial.options, context)
                                       : Analysis(a.pattern(), trial.options, context));
  const Status status = f.factor(a.values());
  SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << describe(trial) << f.report());
  const bool regular = *rank == a.n();
  EXPECT_TRUE(is(status, regular ? StatusCode::success : StatusCode::singular)) << "rank " << *rank;
  if (!status && status.code() != StatusCode::singular) return true;
  EXPECT_EQ(f.rank(), *rank);
  if (f.rank() != *rank) return true;

  if (trial.hermitian && trial.options.get("kind") != "lu") {
    const std::vector<double> values = eigenvalues(core);
    const double floor = 1e-10 * std::max(-values.front(), values.back());
    const auto negative = std::lower_bound(values.begin(), values.end(), -floor) - values.begin();
    EXPECT_EQ(f.inertia(), (Inertia{*rank - negative, negative, a.n() - *rank}));
  }
  for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
    EXPECT_TRUE(solves(f, a, 1 + seed % 3, operation));
  }
  if (regular) {
    check_regular(f, trial, core);
    return true;
  }
  auto x = random_block<T>(a.n());
  // Scaling rounds the entries. Where the null vector's are tiny, the data may then determine x.
  const Status random = f.solve(x, x);
  const bool determined = trial.log_scale != 0 && random.forward_error() <= 1e-13;
  EXPECT_FALSE(random && !determined && !is_single<T>) << "a random b was solved";
  if (trial.log_scale == 0) {
    const DenseMatrix<T> basis = f.null_space();
    EXPECT_LE(backward_error(a, DenseMatrix<T>(a.n(), basis.columns()), basis),
              is_single<T> ? 5e-5 : 1e-13);
  }
  return true;
}

class Property : public OnEachDevice {
 protected:
  template <class T>
  static void check_seeds(int first) {
    const char* wanted = std::getenv("FROND_SEEDS");
    const int count = wanted != nullptr ? std::stoi(wanted) : on_gpu() ? 50 : 120;
    constexpr int most_complaints = 12;
    const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    int run = 0;
    for (int k = 0; k < count; ++k) {
      run += check<T>(first + k, context()) ? 1 : 0;
      ASSERT_LT(result.total_part_count(), most_complaints) << "stopped after " << k + 1;
    }
    EXPECT_GT(run, count / 3);
  }
};
FROND_RUN_ON_EACH_DEVICE(Property);

TEST_P(Property, Double) {
  check_seeds<double>(100000);
}

TEST_P(Property, Float) {
  check_seeds<float>(200000);
}

// Of its eleven small pivots one is true. A row shows that, and no column does.
TEST_P(Property, APivotThatOnlyItsRowRefutesIsPutBack) {
  EXPECT_TRUE(check<float>(202119, context()));
}

// The other null vectors would set the signs under which the terms of one pivot's bound cancel.
TEST_P(Property, ANullPivotIsJudgedByItsOwnNullVector) {
  EXPECT_TRUE(check<double>(201639, context()));
}

// The matching's scales sink it to 7e-8.
TEST_P(Property, APivotThatAScalingHidesIsFound) {
  EXPECT_TRUE(check<std::complex<float>>(302355, context()));
}

// It is the square of a rounding error, and so is owed to the tiny entries of its null vector.
TEST_P(Property, APivotOfSecondOrderIsNull) {
  EXPECT_TRUE(check<double>(106872, context()));
}

// Their own terms are exactly zero, so only the errors of their null vectors make them.
TEST_P(Property, PivotsThatAreNoiseOfDoubledPrecisionAreNull) {
  EXPECT_TRUE(check<double>(123393, context()));
  EXPECT_TRUE(check<float>(214944, context()));
}

TEST_P(Property, ANullPivotThatALoweredThresholdLiftsIsFound) {
  EXPECT_TRUE(check<Complex>(323339, context()));
}

// Its row is far lighter than those whose rounding errors made it. Using it would inflate x.
TEST_P(Property, APivotInALightRowIsNotTakenForAWeakTie) {
  EXPECT_TRUE(check<double>(106541, context()));
}

TEST_P(Property, ANullBasisMeetsItsNullRowsToo) {
  for (const int seed : {303727, 305568, 314729}) EXPECT_TRUE(check<Complex>(seed, context()));
}

TEST_P(Property, ComplexDouble) {
  check_seeds<Complex>(300000);
}

TEST_P(Property, ComplexFloat) {
  check_seeds<std::complex<float>>(400000);
}

}  // namespace
}  // namespace frond::test
