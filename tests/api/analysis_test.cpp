// What an analysis predicts, and how it behaves beside the rest of a process.
#include <csignal>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

std::vector<int> order_of(const Analysis& analysis) {
  return {analysis.permutation().begin(), analysis.permutation().end()};
}

// In the natural order, a full first row and column fill everything.
Matrix<double> arrow(int n) {
  Entries a{n};
  for (int i = 0; i < n; ++i) a(0, i) = a(i, 0) = 1;
  for (int i = 0; i < n; ++i) a(i, i) = n + 1;
  return a.matrix();
}

TEST(Analysis, CountsAFactorOfMoreThanTwoBillionEntries) {
  constexpr std::int64_t n = 70'000;
  const auto a = arrow(n);
  Options options = Options().ordering(Ordering::natural);
  const Report cholesky = Analysis(a, options, Context::cpu()).report();
  EXPECT_EQ(cholesky.factor_nnz(), n * (n + 1) / 2);
  EXPECT_NEAR(cholesky.factor_flops() / (n * n * n), 1.0 / 3, 1e-4);
  EXPECT_GE(cholesky.peak_host_bytes(), 8 * cholesky.factor_nnz());
  EXPECT_EQ(Analysis(a, options.kind(Kind::lu), Context::cpu()).report().factor_nnz(), n * n);
  EXPECT_EQ(Analysis(a).report().factor_nnz(), 2 * n - 1);
}

TEST(Analysis, PicksTheKindThatTheValuesSuit) {
  for (const auto& [kind, a] : one_of_each_kind(8)) {
    const Report report = Analysis(a).report();
    EXPECT_EQ(report.kind(), kind);
    EXPECT_EQ(report.n(), a.n());
    EXPECT_EQ(report.nnz(), a.nnz());
    EXPECT_EQ(report.device(), Device::cpu);
    EXPECT_NE(report.ordering(), Ordering::automatic);
  }
}

TEST(Analysis, ExactFromIncompleteIsWhatAFreshOneWouldBeOnThatOrdering) {
  const Options ilu = Options().fill_level(0).ordering(Ordering::amd);
  Entries off_diagonal = grid_flow(8);  // only a weighted matching finds the large entries
  for (int i = 0; i < off_diagonal.n; ++i) off_diagonal(i, (i + 9) % off_diagonal.n) = 1e6;
  auto cases = one_of_each_kind(8);
  cases.emplace_back(Kind::lu, off_diagonal.matrix());
  for (const auto& [kind, a] : cases) {
    const Analysis incomplete(a, ilu);
    const Analysis fresh(a, Options().permutation(incomplete.permutation()));
    Factorization<double> expected(fresh);
    ASSERT_TRUE(succeeds(expected.factor(a.values())));
    for (const Analysis& exact : {incomplete.exact(), incomplete.incomplete(1).exact()}) {
      EXPECT_EQ(exact.report().kind(), kind);
      EXPECT_EQ(exact.report().factor_nnz(), fresh.report().factor_nnz());
      Factorization<double> factors(exact);
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      EXPECT_EQ(factors.has_inertia(), kind != Kind::lu);
      EXPECT_EQ(solution(factors, random_block(a.n())), solution(expected, random_block(a.n())));
    }
    EXPECT_EQ(fresh.incomplete(0).exact().report().kind(), kind);
    EXPECT_EQ(Analysis(a.pattern(), ilu).exact().report().kind(),
              Analysis(a.pattern()).report().kind());
  }
}

TEST(Analysis, ExactFromIncompleteKeepsEitherComplexSymmetry) {
  for (const double sign : {1.0, -1.0}) {
    Entries entries = grid_kkt(8);
    for (auto& [at, value] : entries.values) value *= std::polar(1.0, at.first + sign * at.second);
    const auto a = entries.matrix<Complex>();
    Factorization<Complex> factors(Analysis(a, Options().fill_level(0)).exact());
    ASSERT_TRUE(succeeds(factors.factor(a.values())));
    EXPECT_EQ(factors.report().kind(), Kind::ldlt);
    EXPECT_TRUE(solves(factors, a));
    if (sign < 0) {
      EXPECT_EQ(factors.inertia(), (Inertia{64, 32, 0}));
    }
  }
}

TEST(Analysis, FollowsTheCallersPermutation) {
  const auto a = arrow(50);
  std::vector<std::int64_t> hub_last(50);
  std::iota(hub_last.rbegin(), hub_last.rend(), 0);
  const Analysis analysis(a, Options().permutation(hub_last));
  EXPECT_EQ(analysis.report().factor_nnz(), 99);
  EXPECT_EQ(analysis.report().ordering(), Ordering::given);
}

TEST(Analysis, ItsPermutationCanBeSavedAndGivenBack) {
  const auto a = grid_laplacian(30, 1).matrix();
  const Analysis first(a);
  const Analysis second(a, Options().permutation(first.permutation()));
  EXPECT_EQ(second.report().factor_nnz(), first.report().factor_nnz());
}

TEST(Analysis, OneServesEveryScalarAndMayEndBeforeItsFactorizations) {
  const Entries entries = grid_flow(10);
  auto analysis = std::make_unique<Analysis>(entries.matrix().pattern());
  Factorization<float> single(*analysis);
  Factorization<Complex> complex(*analysis);
  analysis.reset();
  ASSERT_TRUE(succeeds(single.factor(entries.matrix<float>().values())));
  ASSERT_TRUE(succeeds(complex.factor(entries.matrix<Complex>().values())));
  EXPECT_TRUE(solves(single, entries.matrix<float>()));
  EXPECT_TRUE(solves(complex, entries.matrix<Complex>()));
}

void on_signal(int /*number*/) {}

TEST(Analysis, ManyAtOnceGiveTheSerialPermutationAndLeaveTheProcessAlone) {
  const auto a = grid_laplacian(70, 1).matrix();
  for (const Ordering ordering : {Ordering::nd, Ordering::metis}) {
    const Options options = Options().ordering(ordering);
    const std::vector<int> serial = order_of(Analysis(a, options, Context::cpu().with_threads(1)));
    std::srand(5);
    const int first_number = std::rand();
    std::srand(5);
    const auto old_handler = std::signal(SIGTERM, on_signal);

    std::vector<std::vector<int>> orders(4);
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int k = 0; k < 4; ++k) {
      threads.emplace_back([&, k] {
        orders[k] = order_of(Analysis(a, options, Context::cpu().with_threads(1 + k)));
      });
    }
    threads.clear();
    for (const std::vector<int>& order : orders) EXPECT_TRUE(order == serial);
    EXPECT_EQ(std::signal(SIGTERM, old_handler), on_signal);
    EXPECT_EQ(std::rand(), first_number);
  }
}

}  // namespace
}  // namespace frond::test
