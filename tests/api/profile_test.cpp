// What a profile counts. Of its times, only that they were taken.
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

using Work = Profile::Work;
using Profiles = OnEachDevice;

Work sum(const std::vector<Work>& table, Work total) {
  for (const Work& work : table) total += work;
  return total;
}

void expect_same_counts(const Work& a, const Work& b) {
  EXPECT_EQ(a.fronts, b.fronts);
  EXPECT_EQ(a.flops, b.flops);
  EXPECT_EQ(a.bytes, b.bytes);
}

void expect_complete(const Profile& made, const Report& report) {
  EXPECT_EQ(made.device, report.device());
  EXPECT_EQ(made.refactor.fronts, report.front_count());
  EXPECT_EQ(made.apply.fronts, report.front_count());
  EXPECT_GE(made.refactor.flops, report.factor_flops());
  expect_same_counts(made.first_factor, made.refactor);
  expect_same_counts(sum(made.by_level, made.host_subtrees), made.refactor);
  expect_same_counts(sum(made.by_front_size, made.host_subtrees), made.refactor);
  if (made.device != Device::hybrid) {
    EXPECT_EQ(made.by_level.size(), report.tree_depth());
    EXPECT_EQ(made.host_subtrees.fronts, 0);
  }
  for (const Work& level : made.by_level) {
    EXPECT_GT(level.fronts, 0);
    EXPECT_GT(level.seconds, 0);
  }
}

template <Scalar T>
void check_dense(Kind kind, const Context& context) {
  constexpr int n = 100;
  Entries entries{n};
  for (int k = 0; k < n * n; ++k) entries(k / n, k % n) = k / n == k % n ? 2 * n : 1;
  const Matrix<T> a = entries.matrix<T>();
  const Options options = small_tree_options().kind(kind);
  const Report report = Analysis(a, options, context).report<T>();
  const Profile made = profile(a, options, context);
  expect_complete(made, report);
  EXPECT_EQ(made.refactor.flops, report.factor_flops());
  EXPECT_EQ(made.refactor.bytes, report.factor_nnz() * sizeof(T));
  EXPECT_EQ(made.apply.bytes, (kind == Kind::lu ? 1 : 2) * made.refactor.bytes);
  ASSERT_EQ(made.by_front_size.size(), 7);
  EXPECT_EQ(made.by_front_size[6].fronts, 1);  // 64 to 127 rows
}

TEST_P(Profiles, ADenseMatrixIsOneFrontWithTheReportsFlops) {
  for (const Kind kind : {Kind::cholesky, Kind::ldlt, Kind::lu}) {
    check_dense<double>(kind, context());
    check_dense<std::complex<float>>(kind, context());
  }
}

TEST_P(Profiles, EachTableHoldsEveryFrontOnce) {
  for (const auto& [kind, a] : one_of_each_kind(40)) {
    SCOPED_TRACE(to_string(kind));
    expect_complete(profile(a, small_tree_options(), context()),
                    Analysis(a, small_tree_options(), context()).report());
  }
}

TEST_P(Profiles, DelayedPivotsAddWork) {
  Entries entries = grid_flow(20);
  for (int i = 0; i < entries.n; ++i) entries(i, i) *= 1e-6;
  const Matrix<double> a = entries.matrix();
  const Options options = small_tree_options().matching(Matching::none);
  Factorization<double> factors = analysed(a, options);
  ASSERT_TRUE(succeeds(factors.factor(a.values())));
  ASSERT_GT(factors.report().delayed_pivots(), 0);
  const Profile delayed = profile(a, options, context());
  expect_complete(delayed, factors.report());
  const Profile planned = profile(a, Options(options).pivot_perturbation(1e-8), context());
  EXPECT_GT(delayed.refactor.flops, planned.refactor.flops);
}

TEST_P(Profiles, ThePartsOfTheMemoryAddUpToThePeak) {
  for (const auto& [kind, a] : one_of_each_kind(40)) {
    for (const Options& options :
         {small_tree_options(), small_tree_options().factor_precision(Precision::single),
          small_tree_options().apply_only(true),
          small_tree_options().fronts(on_gpu() ? Use::always : Use::never)}) {
      const Context one_thread = context().with_threads(1);
      Factorization<double> factors(Analysis(a, options, one_thread));
      ASSERT_TRUE(succeeds(factors.factor(a.values())));
      const Report report = factors.report();
      SCOPED_TRACE(testing::Message() << report);
      const Profile::Bytes bytes = profile(a, options, one_thread).memory;
      const std::int64_t entry = report.factor_precision() == Precision::single ? 4 : 8;
      if (report.front_count() > 0) {
        EXPECT_EQ(bytes.factors, entry * report.factor_nnz());
      }
      EXPECT_GE(bytes.zeros, 0);
      EXPECT_GT(bytes.working, 0);
      EXPECT_GE(bytes.pattern, 8 * a.nnz());
      EXPECT_GE(bytes.plan, 8 * a.n());
      if (on_gpu()) {
        EXPECT_GT(bytes.descriptors, bytes.plan / 2);
        continue;
      }
      // The peak of `factor` has the scales, but no other vector.
      EXPECT_EQ(bytes.factors + bytes.zeros + bytes.descriptors + bytes.matrix + bytes.working,
                report.peak_host_bytes() - 16 * a.n());
      EXPECT_GE(bytes.vectors, 16 * a.n());
    }
  }
}

TEST_P(Profiles, AnEmptyMatrixHasEmptyTables) {
  const Profile made = profile(Entries{0}.matrix(), {}, context());
  EXPECT_EQ(made.refactor.fronts, 0);
  EXPECT_TRUE(made.by_level.empty());
}

TEST_P(Profiles, AFailedFactorizationHasNone) {
  const Matrix<double> a = grid_laplacian(6, -1).matrix();
  EXPECT_TRUE(throws(ErrorCode::numerical, "not positive definite",
                     [&] { profile(a, Options().kind(Kind::cholesky), context()); }));
}

FROND_RUN_ON_EACH_DEVICE(Profiles);

TEST(Rates, NeedADevice) {
  EXPECT_TRUE(refuses("cannot be automatic", [] { measure_rates(Context()); }));
}

}  // namespace
}  // namespace frond::test
