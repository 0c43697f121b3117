// The check of a solution where its measures underflow or overflow.
#include "core/float_mode.hpp"
#include "core/types.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

class Range : public OnEachDevice {
 protected:
  // The solution is b / (5 unit) in both rows.
  static Status solve_for(double unit, double b) {
    const Entries entries{
        2, {{{0, 0}, 4 * unit}, {{0, 1}, unit}, {{1, 0}, 2 * unit}, {{1, 1}, 3 * unit}}};
    const Matrix<double> a = entries.matrix();
    auto f = analysed(a);
    EXPECT_TRUE(succeeds(f.factor(a.values())));
    std::vector<double> x{b, b};
    return f.solve(x, x);
  }

  static void expect_refusal(const Status& status, std::string_view words) {
    EXPECT_TRUE(is(status, StatusCode::inaccurate));
    EXPECT_NE(status.message().find(words), std::string::npos) << status;
  }

  // Solves with A and b shifted all over the range, and measures each success with both shifted
  // back.
  template <Scalar T>
  static void expect_true_successes(const Matrix<T>& unit, int columns, bool flushing) {
    const int far = is_single<T> ? 64 : 512;
    for (const int p : exponents_of_the_range<T>()) {
      const Matrix<T> a = shifted(unit, p);
      Factorization<T> f(Analysis(a.pattern(), small_tree_options(), context()));
      if (const Status status = f.factor(a.values()); !status) {
        EXPECT_GT(std::abs(p), far) << status;
        continue;
      }
      for (const int q : exponents_of_the_range<T>()) {
        // To a caller that flushes them, subnormal numbers are zero.
        if (flushing && q < std::numeric_limits<detail::Real<T>>::min_exponent) continue;
        SCOPED_TRACE(testing::Message() << sizeof(T) << " bytes, 2^" << p << " A, 2^" << q << " b");
        const auto b = shifted(random_block<T>(a.n(), columns), q);
        DenseMatrix<T> x(a.n(), columns);
        const Status status = [&] {
          const auto mode = detail::FloatMode::current();
          const detail::FloatModeScope scope(flushing ? mode.flushing() : mode);
          return f.solve(b, x);
        }();
        if (status) {
          EXPECT_LE(backward_error(shifted(a, -p), shifted(b, -q), shifted(x, p - q)),
                    is_single<T> ? 5e-5 : 1e-13)
              << status;
        } else {
          EXPECT_GT(std::max({std::abs(p), std::abs(q), std::abs(p - q)}), far + 4) << status;
        }
      }
    }
  }
};
FROND_RUN_ON_EACH_DEVICE(Range);

TEST_P(Range, ASolutionThatLosesItsDigitsIsNotASuccess) {
  expect_refusal(solve_for(1e200, 1e-200), "scale it up");  // x is zero
  expect_refusal(solve_for(1e200, 1e-116), "scale it up");  // x has six digits
  EXPECT_TRUE(succeeds(solve_for(1e200, 1e-105)));
  EXPECT_TRUE(succeeds(solve_for(1e200, 0)));
}

TEST_P(Range, AResidualThatUnderflowsProvesNothing) {
  expect_refusal(solve_for(1e-200, 1e-320), "scale it up");
  EXPECT_TRUE(succeeds(solve_for(1e-200, 1e-305)));
  expect_refusal(solve_for(1e-310, 1e-300), "subnormal");
  expect_refusal(solve_for(0.25, 4e-311), "scale it up");
}

// Each product in the first row loses almost half of the least subnormal number.
TEST_P(Range, UnderflowAddsUpAlongARow) {
  constexpr int n = 1500;
  const double least = std::numeric_limits<double>::denorm_min();
  Entries entries{n, {{{0, 0}, 1}}};
  for (int i = 1; i < n; ++i) entries(i, i) = 1, entries(0, i) = 0x1p-47;
  const auto a = entries.matrix();
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  std::vector<double> x(n, 0.99 * 0x1p46 * least);
  expect_refusal(f.solve(x, x), "scale it up");
}

TEST_P(Range, AModulusThatOverflowsHidesNoResidual) {
  const auto a = Entries{2, {{{0, 0}, 1e100}, {{0, 1}, 1e100}, {{1, 0}, 1e100}, {{1, 1}, 1e100}}}
                     .matrix<Complex>();
  auto f = analysed(a);
  ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
  const Complex huge(1.3e308, 1.3e308);
  for (std::vector x : {std::vector{0.9 * huge, huge}, std::vector{huge, 0.9 * huge}}) {
    EXPECT_FALSE(f.solve(x, x));
  }
}

TEST_P(Range, TheConditionEstimateDoesNotDependOnTheUnit) {
  for_each_scalar([&]<class T>(T) {
    using Limits = std::numeric_limits<detail::Real<T>>;
    const double gap = is_single<T> ? 0x1p-10 : 0x1p-30;
    const Entries entries{2, {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, 1}, {{1, 1}, 1 + gap}}};
    for (const int p : {Limits::min_exponent + 1, 0, Limits::max_exponent - 3}) {
      const Matrix<T> a = shifted(entries.matrix<T>(), p);
      auto f = analysed(a);
      const detail::FloatModeScope scope(detail::FloatMode::current().flushing());
      ASSERT_TRUE(succeeds(f.factor(a.values()))) << p;
      EXPECT_NEAR(f.condition_estimate() * gap, 4, 0.1) << p;
    }
  });
}

TEST_P(Range, AnExactSolutionHasNoError) {
  const Status status = solve_for(1, 5);
  EXPECT_EQ(status.backward_error(), 0);
  EXPECT_EQ(status.scaled_residual(), 0);
}

TEST_P(Range, TheCheckHoldsWhereTheCallerFlushesSubnormals) {
  const detail::FloatModeScope scope(detail::FloatMode::current().flushing());
  expect_refusal(solve_for(1e200, 1e-200), "scale it up");
  EXPECT_TRUE(succeeds(solve_for(1e200, 1e-80)));
  EXPECT_TRUE(succeeds(solve_for(1e200, 0)));
}

TEST_P(Range, EverySuccessIsTrue) {
  for_each_scalar([&]<class T>(T) {
    for (const bool flushing : {false, true}) {
      expect_true_successes(Entries{1, {{{0, 0}, 0.7}}}.matrix<T>(), 1, flushing);
      expect_true_successes(grid_laplacian(2, 0.3).matrix<T>(), 1, flushing);
      expect_true_successes(grid_flow(3).matrix<T>(), 9, flushing);
    }
  });
}

}  // namespace
}  // namespace frond::test
