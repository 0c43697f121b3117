// Small matrices of the kinds that have broken solvers: alone, and embedded in a real tree.
#include <limits>
#include <numeric>
#include <optional>

#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

using Vector = std::vector<double>;
using Rows = std::vector<std::vector<std::optional<double>>>;
constexpr std::nullopt_t absent = std::nullopt;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

enum class Setting { alone, embedded };

// Embedded, the small matrix lies on scattered rows of a definite grid matrix. Stored zeros join
// the two, so that they share fronts while the small solution stays what it was.
class SmallCase : public testing::TestWithParam<std::tuple<Device, Setting>> {
 protected:
  void SetUp() override { require(std::get<Device>(GetParam())); }

  static Context context() { return std::get<Device>(GetParam()); }
  static Options options() { return small_tree_options().ordering(Ordering::natural); }
  static int others() { return std::get<Setting>(GetParam()) == Setting::embedded ? 144 : 0; }
  static int place(int i) { return i + (others() > 0 ? 7 + 40 * i : 0); }

  static Matrix<double> matrix(const Rows& rows) {
    const int order = static_cast<int>(rows.size());
    Entries a{order + others()};
    for (int i = 0; i < order; ++i) {
      for (int j = 0; j < order; ++j) {
        if (rows[i][j]) a(place(i), place(j)) = *rows[i][j];
      }
    }
    if (others() == 0) return a.matrix();

    std::vector<int> free(a.n);
    std::iota(free.begin(), free.end(), 0);
    for (int i = 0; i < order; ++i) std::erase(free, place(i));
    for (const auto& [at, value] : grid_laplacian(12, 1).values) {
      // Cutting the grid into strips makes the natural order branch.
      const auto [i, j] = at;
      if (i / 36 == j / 36 || std::max(i, j) >= 132) a(free[i], free[j]) = value;
    }
    for (int i = 0; i < order; ++i) {
      for (const int j : {place(i) + 1, a.n - 1 - i}) a(place(i), j) = a(j, place(i)) = 0;
    }
    return a.matrix();
  }

  static Vector rhs(const Vector& small) {
    Vector b(small.size() + others(), 0.5);
    for (int i = 0; i < std::ssize(small); ++i) b[place(i)] = small[i];
    return b;
  }

  static Factorization<double> analysed(const MatrixView<double>& a, const Options& options) {
    return Factorization<double>(Analysis(a, options, context()));
  }

  static void expect_solution(const Factorization<double>& f, const Vector& b, const Vector& x) {
    const Vector found = solution(f, rhs(b));
    for (int i = 0; i < std::ssize(x); ++i) {
      EXPECT_NEAR(found[place(i)], x[i], 1e-14) << "row " << i << ' ' << f.report();
    }
  }

  static Status solve(const Factorization<double>& f, const Vector& b) {
    Vector x = rhs(b);
    return f.solve(x, x);
  }
};

INSTANTIATE_TEST_SUITE_P(, SmallCase,
                         testing::Combine(testing::Values(Device::cpu, Device::gpu, Device::hybrid),
                                          testing::Values(Setting::alone, Setting::embedded)),
                         [](const auto& info) {
                           const bool alone = std::get<Setting>(info.param) == Setting::alone;
                           return std::string(to_string(std::get<Device>(info.param))) +
                                  (alone ? "_alone" : "_embedded");
                         });

TEST_P(SmallCase, TinyDiagonalNeedsATwoByTwoPivot) {
  const auto a = matrix({{1e-20, 1}, {1, 1e-20}});
  for (const Matching matching : {Matching::automatic, Matching::none}) {
    auto f = analysed(a, options().kind(Kind::ldlt).matching(matching).max_refinement_steps(0));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    expect_solution(f, {2, 1}, {1, 2});
    EXPECT_EQ(f.inertia(), (Inertia{1 + others(), 1, 0}));
    EXPECT_GE(f.report().two_by_two_pivots(), 1);
  }
}

TEST_P(SmallCase, InertiaUnderEachMatchingAndScaling) {
  const auto a = matrix({{1, 0, 1}, {0, 1, 1}, {1, 1, absent}});
  for (const char* matching : {"auto", "none", "structural", "weighted"}) {
    for (const char* scaling : {"auto", "none", "equilibrate", "matching"}) {
      SCOPED_TRACE(testing::Message() << "matching " << matching << ", scaling " << scaling);
      auto f = analysed(a, options().set("matching", matching).set("scaling", scaling));
      ASSERT_TRUE(succeeds(f.factor(a.values())));
      EXPECT_EQ(f.inertia(), (Inertia{2 + others(), 1, 0}));
      expect_solution(f, {4, 5, 3}, {1, 2, 3});
    }
  }
}

TEST_P(SmallCase, RefactoringNoticesStalePivots) {
  const auto before = matrix({{1, 1}, {1, 2}});
  const auto after = matrix({{1e-16, 1}, {1, 2}});
  for (const Kind kind : {Kind::automatic, Kind::ldlt, Kind::lu}) {
    auto f = analysed(before, options().kind(kind).max_refinement_steps(0));
    ASSERT_TRUE(succeeds(f.factor(before.values())));
    ASSERT_TRUE(succeeds(f.factor(after.values())));
    expect_solution(f, {2, 5}, {1, 2});
  }
}

TEST_P(SmallCase, CholeskyNamesTheColumnAndRecovers) {
  const auto indefinite = matrix({{1, 2}, {2, 1}});
  const auto definite = matrix({{3, 2}, {2, 3}});
  auto f = analysed(indefinite, options().kind(Kind::cholesky));
  const Status status = f.factor(indefinite.values());
  EXPECT_TRUE(is(status, StatusCode::not_positive_definite));
  EXPECT_EQ(status.index(), place(1));
  EXPECT_TRUE(refuses("no factors", [&] { (void)solve(f, {5, 5}); }));
  ASSERT_TRUE(succeeds(f.factor(definite.values())));
  EXPECT_EQ(f.report().kind(), Kind::cholesky);
  expect_solution(f, {5, 5}, {1, 1});
}

TEST_P(SmallCase, EachStorageOfASymmetricMatrixGivesTheSameSolution) {
  const auto a = matrix({{4, 1, absent}, {1, -3, 2}, {absent, 2, 5}});
  const std::function<bool(int, int)> parts[] = {
      [](int i, int j) { return i >= j; }, [](int i, int j) { return i <= j; },
      [](int i, int j) { return i == j || (i < j) == ((i + j) % 2 == 0); },
      [](int, int) { return true; }};
  std::optional<Vector> first;
  for (const auto& stored : parts) {
    std::vector<int> rows;
    std::vector<int> columns;
    Vector values;
    for (int i = 0; i < a.n(); ++i) {
      for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
        if (!stored(i, a.columns()[k])) continue;
        rows.push_back(i);
        columns.push_back(a.columns()[k]);
        values.push_back(a.values()[k]);
      }
    }
    const Storage storage = std::ssize(rows) == a.nnz() ? Storage::full : Storage::symmetric_half;
    auto f = analysed(coo(a.n(), rows, columns, values).stored_as(storage), options());
    ASSERT_TRUE(succeeds(f.factor(values)));
    expect_solution(f, {6, 1, 19}, {1, 2, 3});
    const Vector x = solution(f, rhs({6, 1, 19}));
    EXPECT_EQ(x, first.value_or(x));
    first = x;

    for (double& value : values) value *= 2;
    ASSERT_TRUE(succeeds(f.factor(values)));
    expect_solution(f, {6, 1, 19}, {0.5, 1, 1.5});
  }
}

TEST_P(SmallCase, RowsAndColumnsAreNotConfused) {
  const auto a = matrix({{1, 2}, {absent, 1}});
  const auto transposed = matrix({{1, absent}, {2, 1}});
  const auto by_columns =
      csc(a.n(), transposed.offsets(), transposed.columns(), transposed.values());
  for (const MatrixView<double>& view : {a.view(), by_columns}) {
    auto f = analysed(view, options());
    ASSERT_TRUE(succeeds(f.factor(view.values())));
    expect_solution(f, {3, 1}, {1, 1});
  }
}

TEST_P(SmallCase, UnsortedEntriesAndDuplicatesAreSummedAndLeftAlone) {
  const auto a = matrix({{5, 1}, {1, 2}});
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> columns;
  Vector values;
  for (int i = 0; i < a.n(); ++i) {
    if (i == place(0)) {
      columns.push_back(i);
      values.push_back(-3);
    }
    for (int k = a.offsets()[i + 1]; k-- > a.offsets()[i];) {
      columns.push_back(a.columns()[k]);
      values.push_back(a.values()[k]);
    }
    offsets.push_back(std::ssize(columns));
  }
  const auto given = std::tuple(offsets, columns, values);
  auto f = analysed(csr(a.n(), offsets, columns, values), options());
  ASSERT_TRUE(succeeds(f.factor(values)));
  expect_solution(f, {3, 3}, {1, 1});
  EXPECT_EQ(given, std::tuple(offsets, columns, values));
}

TEST_P(SmallCase, AnEmptyRowIsNamed) {
  const auto a = matrix({{1, absent, absent}, {absent, absent, absent}, {absent, absent, 1}});
  for (const Kind kind : {Kind::automatic, Kind::cholesky, Kind::ldlt, Kind::lu}) {
    SCOPED_TRACE(to_string(kind));
    auto f = analysed(a, options().kind(kind));
    const Status factored = f.factor(a.values());
    ASSERT_TRUE(is(factored, StatusCode::singular));
    EXPECT_EQ(factored.index(), place(1));
    EXPECT_EQ(f.null_rows(), std::vector<std::int64_t>{place(1)});
    const Status solved = solve(f, {1, 1, 1});
    EXPECT_TRUE(is(solved, StatusCode::inconsistent));
    EXPECT_EQ(solved.index(), place(1));
    expect_solution(f, {1, 0, 1}, {1, 0, 1});
  }
}

TEST_P(SmallCase, APathLaplacianHasRankTwo) {
  const auto a = matrix({{1, -1, absent}, {-1, 2, -1}, {absent, -1, 1}});
  for (const Kind kind : {Kind::automatic, Kind::cholesky, Kind::ldlt, Kind::lu}) {
    SCOPED_TRACE(to_string(kind));
    auto f = analysed(a, options().kind(kind));
    ASSERT_TRUE(is(f.factor(a.values()), StatusCode::singular));
    EXPECT_EQ(f.rank(), 2 + others());
    const Vector x = solution(f, rhs({1, 0, -1}));
    EXPECT_NEAR(x[place(0)] - x[place(1)], 1, 1e-14);
    EXPECT_NEAR(x[place(1)] - x[place(2)], 1, 1e-14);
    EXPECT_TRUE(is(solve(f, {1, 0, 0}), StatusCode::inconsistent));
  }
}

TEST_P(SmallCase, AZeroOnTheDiagonalOfATriangleIsSingular) {
  const auto a = matrix({{2, absent, absent}, {1, 3, absent}, {1, 1, 0}});
  auto f = analysed(a, options());
  const Status status = f.factor(a.values());
  ASSERT_TRUE(is(status, StatusCode::singular));
  EXPECT_EQ(f.rank(), 2 + others());
  // Each of the three rows depends on the other two.
  EXPECT_TRUE(status.index() == place(0) || status.index() == place(1) ||
              status.index() == place(2));

  const auto last_row_empty = matrix({{2, 1, 1}, {absent, 3, 1}, {absent, absent, 0}});
  f = analysed(last_row_empty, options());
  EXPECT_EQ(f.factor(last_row_empty.values()).index(), place(2));
}

TEST_P(SmallCase, ValuesThatAreNotFiniteAreNamed) {
  const auto a = matrix({{2, absent}, {1, 3}});
  for (const double bad : {nan, std::numeric_limits<double>::infinity()}) {
    const auto spoilt = matrix({{2, absent}, {bad, 3}});
    auto f = analysed(spoilt, options());
    const Status factored = f.factor(spoilt.values());
    EXPECT_TRUE(is(factored, StatusCode::not_finite));
    EXPECT_EQ(factored.index(), place(1));

    ASSERT_TRUE(succeeds(f.factor(a.values())));
    const Status solved = solve(f, {1, bad});
    EXPECT_TRUE(is(solved, StatusCode::not_finite));
    EXPECT_EQ(solved.index(), place(1));
    expect_solution(f, {2, 4}, {1, 1});
  }
}

TEST_P(SmallCase, ValuesThatLoseTheirSymmetryAreNeverHalfRead) {
  const auto symmetric = matrix({{2, 1}, {1, 2}});
  const auto unsymmetric = matrix({{2, 1}, {-1, 2}});
  auto f = analysed(symmetric, options());
  ASSERT_TRUE(succeeds(f.factor(symmetric.values())));
  EXPECT_EQ(f.report().kind(), Kind::cholesky);
  ASSERT_TRUE(succeeds(f.factor(unsymmetric.values())));
  EXPECT_EQ(f.report().kind(), Kind::lu);
  EXPECT_FALSE(f.has_inertia());
  expect_solution(f, {3, 1}, {1, 1});

  f = analysed(symmetric, options().kind(Kind::ldlt));
  EXPECT_TRUE(refuses("mirror image", [&] { (void)f.factor(unsymmetric.values()); }));
  ASSERT_TRUE(succeeds(f.factor(symmetric.values())));
  expect_solution(f, {3, 3}, {1, 1});
}

TEST_P(SmallCase, EntriesNearTheEndsOfTheRange) {
  for (const double unit : {1e-305, 1e-160, 1e160, 1e305}) {
    const Rows cases[] = {{{2 * unit, unit}, {unit, 2 * unit}},
                          {{unit, 2 * unit}, {2 * unit, unit}},
                          {{absent, 3 * unit}, {3 * unit, absent}},
                          {{unit, 2 * unit}, {4 * unit, -unit}}};
    for (const Rows& rows : cases) {
      SCOPED_TRACE(testing::Message() << "a21 = " << *rows[1][0]);
      const auto a = matrix(rows);
      Factorization<double> f(Analysis(a.pattern(), options(), context()));
      ASSERT_TRUE(succeeds(f.factor(a.values())));
      expect_solution(f, {3 * unit, 3 * unit}, {1, 1});
    }
  }
}

TEST_P(SmallCase, ASolutionThatOverflowsIsNotASuccess) {
  const auto a = matrix({{1e-200, absent}, {absent, 1}});
  auto f = analysed(a, options());
  ASSERT_TRUE(succeeds(f.factor(a.values())));
  EXPECT_TRUE(is(solve(f, {1e200, 1}), StatusCode::not_finite));
}

TEST_P(SmallCase, BadScalingIsNotSingularity) {
  const Rows cases[] = {{{1e-150, absent}, {absent, 1e150}},
                        {{1e-100, 1}, {1, 2e100}},
                        {{1e-100, 1}, {1, -1e100}},
                        {{1, 1e-100}, {1, -1e-100}},
                        {{1e-200, 1e-200}, {1, -1}}};
  for (const Rows& rows : cases) {
    const auto a = matrix(rows);
    for (const Analysis& analysis :
         {Analysis(a, options(), context()), Analysis(a.pattern(), options(), context())}) {
      Factorization<double> f(analysis);
      ASSERT_TRUE(succeeds(f.factor(a.values()))) << "a11 = " << *rows[0][0];
      EXPECT_TRUE(solves(f, a)) << "a11 = " << *rows[0][0];
    }
  }
}

}  // namespace
}  // namespace frond::test
