// Exact analyses that are large enough for a GPU to make.
#include <frond/front_tree.hpp>
#include <frond/gallery.hpp>
#include <frond/store.hpp>

#include "solver/planning/planning.hpp"
#include "support/cuda_resources.hpp"
#include "support/devices.hpp"
#include "support/on_device.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

const detail::Plan& plan_of(const Analysis& analysis) {
  return *detail::data_of(analysis)->planning->plan;
}

bool is_planned_there(const Analysis& analysis) {
  return plan_of(analysis).on_device != nullptr;
}

Matrix<double> real_gallery(const char* name, int size) {
  return std::get<Matrix<double>>(gallery(name, size));
}

template <class T>
Factorization<T> factored(const Analysis& analysis, const Matrix<T>& a, const Context& context) {
  Factorization<T> factors(analysis, context);
  EXPECT_TRUE(succeeds(factors.factor(a.values())));
  EXPECT_TRUE(solves(factors, a, 3));
  return factors;
}

struct PlannedThere : testing::Test {
  void SetUp() override { require(Device::gpu); }

  const Matrix<double> grid = real_gallery("poisson2d", 190);
};

TEST_F(PlannedThere, EveryKindIsSolvedWithTheHostsPivotsAndNoMoreFill) {
  for (const auto& [name, size] : {std::pair("tetrahedra", 34000),
                                   {"convection2d", 190},
                                   {"helmholtz", 33},
                                   {"kkt", 23},
                                   {"stokes", 110},
                                   {"circuit", 40000}}) {
    SCOPED_TRACE(name);
    std::visit(
        [](const auto& a) {
          const Analysis analysis(a, {}, Context::gpu());
          ASSERT_TRUE(is_planned_there(analysis));
          const auto found = factored(analysis, a, Context::gpu());
          const auto wanted = factored(
              Analysis(a, Options().ordering(Ordering::nd), Context::cpu()), a, Context::cpu());
          EXPECT_EQ(found.report().kind(), wanted.report().kind());
          EXPECT_EQ(found.report().reanalyses(), 0);
          EXPECT_LT(found.report().factor_nnz(), 1.15 * wanted.report().factor_nnz());
          EXPECT_LT(found.report().delayed_pivots(), a.n() / 100);
          if (wanted.has_inertia()) {
            EXPECT_EQ(found.inertia(), wanted.inertia());
          }
          EXPECT_TRUE(std::ranges::equal(Analysis(a, {}, Context::gpu()).permutation(),
                                         analysis.permutation()));
        },
        gallery(name, size));
  }
}

TEST_F(PlannedThere, ThePatternAndTheMapsStayUntilTheyAreAskedFor) {
  const Matrix<double> a = real_gallery("poisson3d", 33);
  const OnDevice<double> there(a);
  const Analysis analysis(there.view(), {}, Context::gpu());
  Factorization<double> factors(analysis);
  ASSERT_TRUE(succeeds(factors.factor(there.view().values())));
  EXPECT_TRUE(solves(factors, a));
  const detail::InputPattern& input = detail::data_of(analysis)->input;
  EXPECT_FALSE(input.pattern.is_made() || plan_of(analysis).lower.is_made() ||
               plan_of(analysis).tree.boundary_list.is_made());
  EXPECT_GE(factors.report().peak_device_bytes(), 8 * factors.report().factor_nnz() + 16 * a.nnz());
  EXPECT_LE(factors.report().peak_device_bytes(), 1.1 * analysis.report().peak_device_bytes());

  const auto loaded =
      std::get<Factorization<double>>(from_bytes(to_bytes(factors), Context::cpu()));
  EXPECT_TRUE(solves(loaded, a));
  EXPECT_TRUE(input.pattern.is_made());
}

TEST_F(PlannedThere, ServesTheHostAnotherStreamAndEveryOtherUse) {
  const OwnStream streams[2];
  const auto fresh = [&] {
    return Analysis(MatrixView<double>(grid).pattern(), {}, Context::gpu(0, streams[0]));
  };
  ASSERT_TRUE(is_planned_there(fresh()));
  std::vector<double> wanted(grid.n());
  ASSERT_TRUE(succeeds(factored(fresh(), grid, Context::cpu()).inverse_diagonal(wanted)));
  for (const Context& context :
       {Context::gpu(0, streams[0]), Context::gpu(0, streams[1]), Context(Device::hybrid)}) {
    std::vector<double> found(grid.n());
    ASSERT_TRUE(succeeds(factored(fresh(), grid, context).inverse_diagonal(found)));
    for (std::size_t i = 0; i < found.size(); ++i)
      ASSERT_NEAR(found[i], wanted[i], 1e-10 * wanted[i]);
  }
  const FrontTree tree(fresh());
  EXPECT_GT(tree.boundary(0).size(), 0);
  factored(revise(fresh(), MatrixView<double>(grid)), grid, Context::gpu());
  Factorization<double> incomplete(fresh().incomplete(1));
  EXPECT_TRUE(succeeds(incomplete.factor(grid.values())));
}

TEST_F(PlannedThere, NeedsNoMoreMemoryToServeTheHostOrAnotherAllocator) {
  const auto allocator = std::make_shared<FailingAllocator>();
  allocator->stays_full = true;
  for (const Context& context : {Context::cpu(), Context::gpu()}) {
    allocator->calls_before_failure = std::numeric_limits<int>::max();
    const Analysis analysis(grid, {}, Context::gpu().with_allocator(allocator));
    ASSERT_TRUE(is_planned_there(analysis));
    allocator->calls_before_failure = 0;
    factored(analysis, grid, context);
  }
}

TEST_F(PlannedThere, RepeatedEntriesPaddingAndNewSymmetryGoThroughTheHost) {
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<double> values;
  for (int i = 0; i < grid.n(); ++i) {
    for (int k = 2 * grid.offsets()[i]; k < 2 * grid.offsets()[i + 1]; ++k) {
      rows.push_back(i);
      columns.push_back(grid.columns()[k / 2]);
      values.push_back(grid.values()[k / 2] / 2);
    }
  }
  rows.push_back(5);
  columns.push_back(20000);
  values.push_back(0);
  const Analysis analysis(coo(grid.n(), rows, columns, values), {}, Context::gpu());
  EXPECT_TRUE(is_planned_there(analysis));
  Factorization<double> factors(analysis);
  ASSERT_TRUE(succeeds(factors.factor(values)));
  EXPECT_EQ(factors.report().kind(), Kind::cholesky);
  EXPECT_TRUE(solves(factors, grid));

  Matrix<double> lopsided = grid;
  values[2] = values[3] = (lopsided.values()[1] *= 0.5) / 2;
  ASSERT_TRUE(succeeds(factors.factor(values)));
  EXPECT_EQ(factors.report().kind(), Kind::lu);
  EXPECT_TRUE(solves(factors, lopsided));

  columns[7] = -1;
  EXPECT_TRUE(refuses("entry 7",
                      [&] { Analysis(coo(grid.n(), rows, columns, values), {}, Context::gpu()); }));
}

TEST_F(PlannedThere, TheHostPlansWhatIsAskedOfItAndCanCancel) {
  for (const Options& options :
       {Options().ordering(Ordering::amd), Options().ordering_effort(2),
        Options().expected_factorizations(100), Options().device_memory_limit(1 << 30)})
    EXPECT_FALSE(is_planned_there(Analysis(grid, options, Context::gpu())));
  const auto stop = [](Phase /*phase*/, double done) { return done < 0.3; };
  EXPECT_TRUE(throws(ErrorCode::cancelled, "cancelled",
                     [&] { Analysis(grid, Options().progress(stop), Context::gpu()); }));
}

}  // namespace
}  // namespace frond::test
