// Incomplete analyses of a matrix in device memory, against those of the same matrix on the host.
#include <frond/front_tree.hpp>
#include <frond/store.hpp>

#include "solver/incomplete/planning.hpp"
#include "solver/incomplete/reference.hpp"
#include "solver/planning/screening.hpp"
#include "support/on_device.hpp"

namespace frond::test {
namespace {

bool is_planned_there(const Analysis& analysis) {
  return detail::data_of(analysis)->planning->incomplete->on_device() != nullptr;
}

auto resident_analysis(const OnDevice<double>& a) {
  const Analysis analysis(a.view().pattern(), Options().fill_level(0).ordering(Ordering::natural),
                          Context::gpu());
  return std::make_shared<detail::AnalysisData>(*detail::data_of(analysis));
}

class ResidentAnalysis : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }

  // A saved file holds all that an analysis has found.
  template <class T>
  static void expect_the_hosts(const Matrix<T>& a, const Options& options,
                               bool planned_there = true) {
    const OnDevice<T> there(a);
    const Analysis found(there.view(), options, Context::gpu());
    const Analysis wanted(a, options, Context::gpu());
    EXPECT_EQ(is_planned_there(found), planned_there);
    EXPECT_EQ(found.report().factor_flops(), wanted.report().factor_flops());
    EXPECT_EQ(found.report().tree_depth(), wanted.report().tree_depth());
    Factorization<T> factors[] = {Factorization<T>(found), Factorization<T>(wanted)};
    ASSERT_TRUE(succeeds(factors[0].factor(there.view().values())));
    ASSERT_TRUE(succeeds(factors[1].factor(a.values())));
    const DenseMatrix<T> b = random_block<T>(a.n());
    for (const Operation operation : {Operation::plain, Operation::adjoint})
      EXPECT_EQ(distance(applied(factors[0], b, operation), applied(factors[1], b, operation)), 0);
    EXPECT_TRUE(to_bytes(factors[0]) == to_bytes(factors[1]));
  }

  const Matrix<double> flow = grid_flow(20).matrix();
  const DenseMatrix<double> b = random_block(flow.n());
};

TEST_F(ResidentAnalysis, EachScalarAndSymmetryGivesTheHostsBits) {
  const Entries general = random_matrix(150, 3, 1);
  for (const Entries& entries :
       {general, symmetrized(general, true), symmetrized(general, false)}) {
    for_each_scalar(entries, [&]<class T>(const Entries& own) {
      for (const int level : {0, 1}) expect_the_hosts(own.matrix<T>(), Options().fill_level(level));
    });
  }
}

TEST_F(ResidentAnalysis, WeakDiagonalsAndRepairsFetchWhatTheyNeed) {
  const Matrix<double> kkt = grid_kkt(10).matrix();
  for (const Matching matching : {Matching::automatic, Matching::weighted, Matching::none}) {
    const Options options = Options().fill_level(1).matching(matching);
    expect_the_hosts(flow, options);
    for (const Kind kind : {Kind::automatic, Kind::ldlt})
      expect_the_hosts(kkt, Options(options).kind(kind));
  }
}

TEST_F(ResidentAnalysis, TheHostPlansWhatTheDeviceDoesNot) {
  expect_the_hosts(flow, Options().fill_level(5), false);
  expect_the_hosts(flow, Options().drop_tolerance(0), false);
  expect_the_hosts(flow, Options().fill_level(1).device_memory_limit(1 << 24), false);
  Entries padded = grid_laplacian(12, 1);
  padded(3, 100) = 0;
  for (const Kind kind : {Kind::automatic, Kind::cholesky})
    expect_the_hosts(padded.matrix(), Options().fill_level(0).kind(kind), false);
}

TEST_F(ResidentAnalysis, ThePatternStaysUntilItIsAskedFor) {
  for (const Matrix<double>& a : {flow, grid_laplacian(20, 1).matrix()}) {
    const OnDevice<double> there(a);
    const auto data = resident_analysis(there);
    detail::Array<double> magnitudes;
    EXPECT_EQ(detail::screen_on_device(*data, there.view().values(), magnitudes),
              detail::Screening::strong);
    const Analysis analysis = Analysis(data).incomplete(2);
    Factorization<double> factors(analysis);
    ASSERT_TRUE(succeeds(factors.factor(there.view().values())));
    (void)applied(factors, b, Operation::transpose);
    const Report report = factors.report();
    const auto entries = detail::data_of(analysis)->planning->incomplete->entries();
    EXPECT_GE(report.peak_device_bytes(), 12 * entries + 16 * report.nnz());
    EXPECT_LE(report.peak_device_bytes(), 1.1 * analysis.report().peak_device_bytes());
    EXPECT_TRUE(is_planned_there(analysis));
    EXPECT_FALSE(data->input.pattern.is_made());
    EXPECT_TRUE(has_pattern(analysis, MatrixView<double>(a).pattern()));
    EXPECT_TRUE(data->input.pattern.is_made());
  }
}

TEST_F(ResidentAnalysis, TheHostColoursOnlyALongChain) {
  for (const Entries& entries :
       {grid_laplacian(110, 1), path_laplacian(12100, [](int) { return 1; })}) {
    const auto data = resident_analysis(OnDevice<double>(entries.matrix()));
    const Options options = Options().fill_level(0);
    const detail::Settings& settings = detail::data_of(options);
    const auto plan = detail::make_incomplete_plan(
        data->input, settings, detail::incomplete_request(settings, Kind::cholesky, true, {}));
    EXPECT_EQ(plan->level_count(), 2);
    EXPECT_EQ(data->input.pattern.is_made(), std::ssize(entries.values) < 3 * entries.n);
  }
}

TEST_F(ResidentAnalysis, ServesTheHostAnotherStreamAndExactFactors) {
  const OwnStream streams[2];
  const Options options = Options().fill_level(1).ordering(Ordering::color);
  const Analysis analysis(OnDevice<double>(flow).view(), options, Context::gpu(0, streams[0]));
  const Analysis wanted(flow, options, Context::cpu());
  EXPECT_EQ(FrontTree(analysis).front_count(), FrontTree(wanted).front_count());
  Factorization<double> reference(wanted);
  ASSERT_TRUE(succeeds(reference.factor(flow.values())));
  DenseMatrix<double> x = b;
  const Status outcome = reference.solve(b, x);
  ExplicitFactors<double> wanted_parts;
  ASSERT_TRUE(succeeds(reference.factors(wanted_parts)));
  for (const Context& context : {Context::cpu(), analysis.context(), Context::gpu(0, streams[1])}) {
    Factorization<double> factors(analysis, context);
    ASSERT_TRUE(succeeds(factors.factor(flow.values())));
    DenseMatrix<double> found = b;
    EXPECT_EQ(factors.solve(b, found).code(), outcome.code());
    EXPECT_LT(distance(found, x), 1e-9);
    ExplicitFactors<double> parts;
    ASSERT_TRUE(succeeds(factors.factors(parts)));
    EXPECT_TRUE(std::ranges::equal(parts.u.columns(), wanted_parts.u.columns()));
  }
  Factorization<double> exact(analysis.exact());
  ASSERT_TRUE(succeeds(exact.factor(flow.values())));
  EXPECT_TRUE(solves(exact, flow));
}

TEST_F(ResidentAnalysis, FaultsAreNamedAsOnTheHost) {
  Matrix<double> a = flow;
  a.values()[a.offsets()[7]] = NAN;
  OnDevice<double> there(a);
  const Options options = Options().fill_level(0);
  Factorization<double> factors(Analysis(there.view(), options, Context::gpu()));
  const Status status = factors.factor(there.view().values());
  EXPECT_TRUE(is(status, StatusCode::not_finite));
  EXPECT_EQ(status.index(), 7);
  std::vector<int> columns(a.columns().begin(), a.columns().end());
  columns[5] = 400;
  there.columns.upload(columns);
  EXPECT_TRUE(
      refuses("entry 5 is 400", [&] { (void)Analysis(there.view(), options, Context::gpu()); }));
}

TEST_F(ResidentAnalysis, SorHasTheHostsBits) {
  const OnDevice<double> there(flow);
  for (const Sweep sweep : {Sweep::forward, Sweep::backward, Sweep::symmetric}) {
    const Sor<double> found(there.view(), sweep, {}, Context::gpu());
    const Sor<double> wanted(flow, sweep, {}, Context::gpu());
    EXPECT_EQ(distance(applied(found, b), applied(wanted, b)), 0);
  }
}

TEST_F(ResidentAnalysis, TheHostTakesOverWhereTheDeviceHasNoRoom) {
  const auto allocator = std::make_shared<FailingAllocator>();
  const Matrix<double> a = grid_flow(6).matrix();
  const OnDevice<double> there(a);
  const Options options = Options().fill_level(1);
  const std::vector<std::byte> wanted = to_bytes(Analysis(a, options, Context::gpu()));
  bool reached = true;
  for (int k = 0; reached && !HasFailure(); ++k) {
    ASSERT_EQ(allocator->live_bytes, 0);
    allocator->calls_before_failure = k;
    const Analysis analysis(there.view(), options, Context::gpu().with_allocator(allocator));
    reached = allocator->calls_before_failure.exchange(-1) < 0;
    EXPECT_TRUE(to_bytes(analysis) == wanted) << "allocation " << k;
  }
}

}  // namespace
}  // namespace frond::test
