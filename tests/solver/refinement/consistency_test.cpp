// Right-hand sides in and outside the range of singular matrices whose rows differ in size.
#include <cmath>

#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

class Consistency : public OnEachDevice {
 protected:
  template <Scalar T>
  static Status solve_singular(const Entries& entries, std::vector<T> b) {
    const Matrix<T> a = entries.matrix<T>();
    auto f = analysed(a, Options().gpu_front_threshold(16));
    EXPECT_TRUE(is(f.factor(a.values()), StatusCode::singular));
    return f.solve(b, b);
  }
};
FROND_RUN_ON_EACH_DEVICE(Consistency);

Entries single(double value) {
  return {1, {{{0, 0}, value}}};
}

Entries edge(double weight) {
  return path_laplacian(2, [&](int) { return weight; });
}

// The Laplacian of a path of 40 whose middle edges have the weight `contrast`. Its sums are exact.
Entries stiff_path(double contrast) {
  return path_laplacian(40, [&](int i) { return (1 + i % 7) * (i > 10 && i < 30 ? contrast : 1); });
}

TEST_P(Consistency, AnEmptyRowIsUnsatisfiedAtEveryScale) {
  for_each_scalar([&]<class T>(T) {
    for (const double unit : {1e-15, 1e-5, 1.0, 1e3}) {
      const Matrix<T> a = Entries{2, {{{0, 0}, unit}}}.matrix<T>();
      auto f = analysed(a);
      ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
      std::vector<T> b(2, narrow<T>(unit));
      std::vector<T> x(2);
      const Status status = f.solve(b, x);
      EXPECT_TRUE(is(status, StatusCode::inconsistent)) << unit;
      EXPECT_EQ(status.index(), 1);
      b[1] = 0;
      EXPECT_TRUE(succeeds(f.solve(b, x))) << unit;
    }
  });
}

// The block's null vectors are complex on the left and real on the right.
TEST_P(Consistency, ATinyRowHidesNoInconsistentBlock) {
  const Complex i(0, 1);
  const auto a = Entries{3, {{{0, 0}, 1}, {{0, 1}, 1}, {{1, 0}, -i}, {{1, 1}, -i}, {{2, 2}, 1e-15}}}
                     .matrix<Complex>();
  auto f = analysed(a);
  ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
  for (const Operation operation : {Operation::plain, Operation::transpose, Operation::adjoint}) {
    DenseMatrix<Complex> b = product(a, random_block<Complex>(3), operation);
    DenseMatrix<Complex> x(3, 1);
    b(2, 0) = 1;
    EXPECT_TRUE(succeeds(f.solve(b, x, operation)));
    b(0, 0) += 1;
    const Status status = f.solve(b, x, operation);
    EXPECT_TRUE(is(status, StatusCode::inconsistent));
    EXPECT_LT(status.index(), 2);
  }
}

// The sum of a random b is far less than that of its sizes.
TEST_P(Consistency, ATinyRowHidesNoLargeGridInSinglePrecision) {
  Entries entries = grid_laplacian(150, 0);
  append(entries, single(1e-7));
  Random random(1);
  std::vector<float> b(entries.n, 1);
  for (int i = 0; i + 1 < entries.n; ++i) b[i] = static_cast<float>(random.between(-1, 1));
  EXPECT_TRUE(is(solve_singular(entries, b), StatusCode::inconsistent));
}

TEST_P(Consistency, ATinyRowHidesNothingNearOverflow) {
  Entries entries = edge(1e20);
  append(entries, single(10));
  const std::vector b{1e308, -0.85e308, 1e308};
  EXPECT_TRUE(is(solve_singular(entries, b), StatusCode::inconsistent));
}

// Rounding leaves the heavy rows of each grid a residual that is larger than b.
TEST_P(Consistency, HugeRowsNeitherFakeNorHideAnInconsistentBlock) {
  Entries grid = grid_laplacian(6, 0);
  for (auto& [at, value] : grid.values) value *= Complex(1, at.first) * (at.first < 2 ? 1 : 1e18);
  Entries entries;
  std::vector<Complex> b;
  for (int k = 0; k < 12; ++k) {
    b.insert(b.end(), {Complex(1, 0), -Complex(1, 1)});
    append(entries, grid);
    b.resize(entries.n);
  }
  append(entries, edge(1));
  append(entries, single(1e-15));
  b.insert(b.end(), {1, -1, 1});
  EXPECT_TRUE(succeeds(solve_singular(entries, b)));
  b[entries.n - 2] = 0;
  const Status status = solve_singular(entries, b);
  EXPECT_TRUE(is(status, StatusCode::inconsistent));
  EXPECT_GE(status.index(), entries.n - 3);
}

TEST_P(Consistency, RoundingInStiffRowsIsNoInconsistency) {
  std::vector<double> b(40);
  b.front() = 1;
  b.back() = -1;
  EXPECT_TRUE(succeeds(solve_singular(stiff_path(1e11), b)));
}

// The null row lacks as much as all of b, but so much could be rounding error in terms of 1e20.
TEST_P(Consistency, WhatRoundingLeavesInDoubtIsInaccurate) {
  Entries entries = edge(1);
  append(entries, single(1e-20));
  entries(0, 2) = 1;
  entries(1, 2) = -1;
  const Status status = solve_singular(entries, std::vector{1.0, 0.0, 1.0});
  EXPECT_TRUE(is(status, StatusCode::inaccurate));
  EXPECT_NE(status.message().find("too badly scaled"), std::string::npos) << status;
}

}  // namespace
}  // namespace frond::test
