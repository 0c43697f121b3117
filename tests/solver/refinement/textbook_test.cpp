// Ill-conditioned problems with known answers: none may be refused, and none may pass if wrong.
#include <cmath>

#include "solver/refinement/exact.hpp"
#include "support/devices.hpp"

namespace frond::test {
namespace {

using Vector = std::vector<double>;

class Textbook : public OnEachDevice {
 protected:
  template <Scalar T>
  static Status solve(const Entries& entries, const std::vector<T>& b, std::vector<T>& x,
                      const Options& options = Options().gpu_front_threshold(16)) {
    const Matrix<T> a = entries.matrix<T>();
    auto f = analysed(a, options);
    const Status factored = f.factor(a.values());
    EXPECT_TRUE(factored || factored.code() == StatusCode::singular) << factored;
    x.resize(b.size());
    return f.solve(b, x);
  }
};
FROND_RUN_ON_EACH_DEVICE(Textbook);

// Cubic elements of unit length and stiffness, clamped at the left. Each node has a deflection and
// a slope, and every entry is an integer.
Entries cantilever(int elements) {
  constexpr double element[4][4] = {
      {12, 6, -12, 6}, {6, 4, -6, 2}, {-12, -6, 12, -6}, {6, 2, -6, 4}};
  Entries a{2 * elements};
  for (int first = -2; first + 2 < a.n; first += 2) {
    for (int i = std::max(0, -first); i < 4; ++i) {
      for (int j = std::max(0, -first); j < 4; ++j) a(first + i, first + j) += element[i][j];
    }
  }
  return a;
}

// For a force of 6 at the tip.
std::vector<Complex> cantilever_shape(int elements) {
  std::vector<Complex> x;
  for (int node = 1; node <= elements; ++node) {
    const double s = node;
    x.insert(x.end(), {s * s * (3 * elements - s), 3 * s * (2 * elements - s)});
  }
  return x;
}

// A line of unit resistors, grounded beyond both ends.
Entries line(int n) {
  Entries a = path_laplacian(n, [](int) { return 1; });
  a(0, 0) = a(n - 1, n - 1) = 2;
  return a;
}

TEST_P(Textbook, ACantileverIsSolvedToWorkingPrecision) {
  for (const int elements : {700, 2000}) {
    Vector b(2 * elements);
    b[b.size() - 2] = 6;
    Vector x;
    const Status status = solve(cantilever(elements), b, x);
    ASSERT_TRUE(succeeds(status)) << elements;
    if (status.scaled_residual() <= 1e-5 && std::isnan(status.forward_error())) continue;
    EXPECT_LE(relative_error(x.data(), cantilever_shape(elements)), 1e-13) << status;
    EXPECT_LE(status.forward_error(), 1e-13);
  }
}

TEST_P(Textbook, TheForwardErrorIsEstimatedOnRequest) {
  constexpr int elements = 200;
  const auto a = cantilever(elements).matrix();
  auto f = analysed(a);
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  Vector b(a.n());
  b[a.n() - 2] = 6;
  Vector x = solution(f, b);
  for (const double spoilt : {0.0, 1e-3}) {
    x[a.n() - 2] *= 1 + spoilt;
    const double error = relative_error(x.data(), cantilever_shape(elements));
    EXPECT_NEAR(f.forward_error(b, x), error, error / 100 + 1e-15);
  }
}

TEST_P(Textbook, AResidualToleranceThatTheCallerSetsIsBinding) {
  const Vector b(4000, 0.1);
  Vector x;
  EXPECT_TRUE(succeeds(solve(cantilever(2000), b, x)));
  EXPECT_TRUE(is(solve(cantilever(2000), b, x, Options().residual_tolerance(1e-5)),
                 StatusCode::inaccurate));
}

TEST_P(Textbook, ALongLineInSinglePrecision) {
  constexpr int n = 1200;
  std::vector<Complex> right;
  for (int k = 1; k <= n; ++k) right.emplace_back(double{0.3F} * k * (n + 1 - k) / 2);
  std::vector<float> x;
  ASSERT_TRUE(succeeds(solve(line(n), std::vector(n, 0.3F), x)));
  EXPECT_LE(relative_error(x.data(), right), 1e-6);
}

// The normwise condition is 3^70, but each entry of x is well determined.
TEST_P(Textbook, ARecurrenceThatTriples) {
  Entries a{70, {{{0, 0}, 1}}};
  for (int i = 1; i < a.n; ++i) a(i, i) = 1, a(i, i - 1) = -3;
  Vector x;
  ASSERT_TRUE(succeeds(solve(a, Vector(a.n, 2), x)));
  for (int i = 0; i < a.n; ++i) EXPECT_NEAR(x[i] / (std::pow(3, i + 1) - 1), 1, 1e-13) << i;
}

// All of the chain is at the source's 3 V, however weak the tie.
TEST_P(Textbook, AWeaklyTiedCircuitIsRightOrRefused) {
  for (int exponent = -30; exponent >= -52; exponent -= 2) {
    Entries a = path_laplacian(500, [&](int i) { return i == 1 ? std::ldexp(1, exponent) : 1; });
    a(0, 0) += 1;
    Vector b(a.n);
    b[0] = 3;
    Vector x;
    const Status status = solve(a, b, x);
    EXPECT_TRUE(status || exponent < -38) << exponent << status;
    if (!status) continue;
    EXPECT_LE(relative_error(x.data(), std::vector<Complex>(a.n, 3)), 1e-2) << exponent << status;
  }
}

// A current through the chain makes rounding errors far larger than the current in the tie.
TEST_P(Textbook, AWeaklyTiedCircuitKeepsItsLevelUnderLoad) {
  for (const int exponent : {-38, -41, -44}) {
    Entries a = path_laplacian(800, [&](int i) { return i == 1 ? std::ldexp(1, exponent) : 1; });
    a(0, 0) += 1;
    for (const double current : {0x1p-9, 0x1p-3}) {
      Vector b(a.n);
      b[0] = 3;
      b[2] = -current;
      b.back() = current;
      Vector x;
      ASSERT_TRUE(succeeds(solve(a, b, x))) << exponent;
      EXPECT_NEAR(x[1], 3, 1e-6) << exponent;
    }
  }
}

// Some cluster may hang on by less than a rounding error, where its potential is too low to matter.
TEST_P(Textbook, GridsWithConductancesOfAnySize) {
  int solved = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    Entries a{30};
    for (int i = 0; i < a.n; ++i) {
      for (const int j : {i % 6 > 0 ? i - 1 : i, i - 6}) {
        if (j == i) continue;
        const double weight = std::pow(10, random.between(-12, 12));
        a(i, i) += weight;
        if (j >= 0) a(j, j) += weight, a(i, j) = a(j, i) = -weight;
      }
    }
    const Vector b(a.n, 1);
    const auto right = solve_exactly(a, {b.begin(), b.end()});
    if (!right || right->condition > 4e12) continue;
    Vector x;
    ASSERT_TRUE(succeeds(solve(a, b, x))) << "seed " << seed;
    EXPECT_LE(relative_error(x.data(), right->x), 2e-13 * right->condition) << "seed " << seed;
    ++solved;
  }
  EXPECT_GT(solved, 50);
}

// The middle of a bar between 1 and 2 V is joined to the rest by two weak links, and so is at 1.5
// V.
TEST_P(Textbook, ASealedCompartmentIsRightOrRefused) {
  for (const int n : {30, 3000}) {
    for (int exponent = -36; exponent >= -60; exponent -= 2) {
      const auto weight = [&](int i) { return i % (n / 3) == 0 ? std::ldexp(1, exponent) : 1; };
      Entries a = path_laplacian(n, weight);
      a(0, 0) = a(n - 1, n - 1) = 2;
      Vector b(n);
      b.front() = 1;
      b.back() = 2;
      Vector x;
      if (!solve(a, b, x)) continue;
      EXPECT_NEAR(x[n / 2], 1.5, 0.015) << n << ", 2^" << exponent;
    }
  }
}

TEST_P(Textbook, AHugeUnknownChangesNothingInAnotherBlock) {
  Entries block{80};
  for (int i = 0; i < block.n; ++i) block(i, i) = -1, block(i, (i + 1) % block.n) = 2.5;
  const auto loads = random_block(block.n);
  const Vector load(loads.view().data(), loads.view().data() + block.n);
  const auto right = solve_exactly(block, {load.begin(), load.end()})->x;
  for (const auto& [diagonal, other_load] : {std::pair(1e-18, 1.0), {1.0, 1e18}}) {
    Entries a = block;
    append(a, {1, {{{0, 0}, diagonal}}});
    Vector b = load;
    b.push_back(other_load);
    Vector x;
    ASSERT_TRUE(succeeds(solve(a, b, x)));
    EXPECT_LE(relative_error(x.data(), right), 1e-12);
  }
}

// A penalty holds one more unknown, which pushes on two nodes in opposite directions.
TEST_P(Textbook, APenaltyInTheSameBodyHidesNoNetLoad) {
  Entries a = grid_laplacian(12, 0);
  const int held = a.n++;
  a(held, held) = 1e25;
  a(held, 0) = a(0, held) = 1;
  a(held, 143) = a(143, held) = -1;
  Vector b(a.n);
  b[held] = 1e25;
  Vector x;
  EXPECT_TRUE(succeeds(solve(a, b, x)));
  b[50] = 1e-8;
  EXPECT_TRUE(is(solve(a, b, x), StatusCode::inconsistent));
}

TEST_P(Textbook, APenaltyHidesNoFloatingBlock) {
  Entries a = grid_laplacian(12, 0);
  append(a, {2, {{{0, 0}, 1e-17}, {{1, 1}, 1e28}}});
  Vector b(a.n, 1);
  b.back() = 1e28;
  Vector x;
  EXPECT_TRUE(is(solve(a, b, x), StatusCode::inconsistent));
}

}  // namespace
}  // namespace frond::test
