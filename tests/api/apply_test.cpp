// `apply` on the host; cuda/ has the same on the device.
#include <numeric>
#include <thread>

#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

Factorization<double> factored(const Matrix<double>& a, const Options& options = {}) {
  Factorization<double> f(Analysis(a, options, Context::cpu()));
  EXPECT_TRUE(succeeds(f.factor(a.values())));
  return f;
}

std::vector<double> applied(const Factorization<double>& f, DenseView<const double> b) {
  std::vector<double> x(b.rows());
  Workspace workspace = f.workspace();
  f.apply(b, x, workspace);
  return x;
}

TEST(Apply, InvertsTheMatrixWithoutItsValues) {
  for (const auto& [kind, a] : one_of_each_kind(15)) {
    const auto f = factored(a, Options().apply_only(true));
    EXPECT_EQ(f.memory(), Memory::host);
    Workspace workspace = f.workspace(70);
    for (const Operation operation : {Operation::plain, Operation::transpose}) {
      const auto b = random_block(a.n(), 70);
      auto x = b;
      f.apply(x, x, workspace, operation);
      EXPECT_LE(backward_error(a, b, x, operation), 1e-13) << f.report();
    }
  }
}

TEST(Apply, IsSymmetricForASingularSymmetricMatrix) {
  const auto a = grid_laplacian(12, 0).matrix();
  Factorization<double> f(Analysis(a, {}, Context::cpu()));
  ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
  const auto u = random_block(a.n(), 1, 1);
  const auto v = random_block(a.n(), 1, 2);
  const auto form = [&](const DenseMatrix<double>& left, const DenseMatrix<double>& right) {
    const std::vector<double> image = applied(f, right);
    return std::inner_product(image.begin(), image.end(), &left(0, 0), 0.0);
  };
  EXPECT_NEAR(form(u, v) / form(v, u), 1, 1e-12);
  EXPECT_EQ(applied(f, u)[f.null_rows()[0]], 0);
}

TEST(Apply, ThreadsWithAWorkspaceEachGiveTheSerialAnswers) {
  const auto a = grid_kkt(20).matrix();
  const auto f = factored(a);
  std::vector<std::vector<double>> answers(8, std::vector<double>(a.n()));
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int k = 0; k < 8; ++k) {
    threads.emplace_back([&, k] {
      const auto b = random_block(a.n(), 1, k);
      Workspace workspace = f.workspace();
      for (int repeat = 0; repeat < 125; ++repeat) f.apply(b, answers[k], workspace);
    });
  }
  threads.clear();
  for (int k = 0; k < 8; ++k) EXPECT_EQ(answers[k], applied(f, random_block(a.n(), 1, k)));
}

TEST(Apply, AWorkspaceLastsUntilTheLayoutChanges) {
  const auto symmetric = grid_laplacian(10, 1).matrix();
  const auto unsymmetric = grid_flow(10).matrix();
  auto f = factored(symmetric);
  Workspace workspace = f.workspace();
  const std::int64_t version = f.layout_version();
  auto x = random_block(100);
  ASSERT_TRUE(succeeds(f.factor(symmetric.values())));
  f.apply(x, x, workspace);
  ASSERT_TRUE(succeeds(f.factor(unsymmetric.values())));
  EXPECT_GT(f.layout_version(), version);
  EXPECT_TRUE(refuses("stale", [&] { f.apply(x, x, workspace); }));
}

}  // namespace
}  // namespace frond::test
