// Triangles of the caller's matrix, and SOR, against dense references.
#include <bit>

#include "solver/incomplete/reference.hpp"

namespace frond::test {
namespace {

class Triangles : public OnEachDevice {};
FROND_RUN_ON(Triangles, Device::cpu, Device::gpu);

Dense view_of(const Entries& a, Triangle triangle, Diagonal diagonal) {
  Dense view = triangle_of(densified(a), triangle);
  for (int i = 0; i < a.n && diagonal == Diagonal::unit; ++i) view(i, i) = 1;
  return view;
}

// So that a unit diagonal is dominant too.
Entries scaled(Entries a) {
  for (auto& [at, value] : a.values) value /= 8;
  return a;
}

TEST_P(Triangles, EachViewSolvesAndMultiplies) {
  const auto check = [&]<class T>(const Entries& entries) {
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      for (const Diagonal diagonal : {Diagonal::stored, Diagonal::unit}) {
        const Dense view = view_of(entries, triangle, diagonal);
        const TriangularSolver<T> solver(entries.matrix<T>(), triangle, diagonal, {}, context());
        EXPECT_TRUE(applies<T>(solver, series_inverse(view, entries.n), {}, 11));
        for (const Operation operation : all_operations) {
          const auto x = random_block<T>(entries.n, 3);
          DenseMatrix<T> y = x;
          solver.multiply(y, y, operation);
          EXPECT_LT(distance(y, times(view, x, operation)), rounding<T>);
          EXPECT_TRUE(succeeds(solver.solve(y, y, operation)));
          EXPECT_LT(distance(y, x), rounding<T>);
        }
        const auto series = Options().triangular_method(TriangularMethod::neumann).neumann_terms(2);
        EXPECT_TRUE(applies<T>(
            TriangularSolver<T>(entries.matrix<T>(), triangle, diagonal, series, context()),
            series_inverse(view, 2)));
      }
    }
  };
  for_each_scalar(scaled(random_matrix(41, 3, 2)), check);
  for_each_scalar(scaled(with_unknowns(random_matrix(14, 3, 2))), check);
}

TEST_P(Triangles, TwoViewsOfOneArrayAgreeWithTheHost) {
  const auto a = std::get<Matrix<double>>(gallery("upwind", 33));
  const TriangularSolver<double> lower(a, Triangle::lower, Diagonal::stored, {}, context());
  const TriangularSolver<double> upper(a, Triangle::upper, Diagonal::stored, {}, context());
  const auto b = random_block(a.n());
  for (const auto& [solver, triangle] :
       {std::pair(&lower, Triangle::lower), {&upper, Triangle::upper}}) {
    const TriangularSolver<double> host(a, triangle, Diagonal::stored, {},
                                        Context::cpu().with_threads(1));
    DenseMatrix<double> x = applied(*solver, b);
    EXPECT_LT(distance(x, applied(host, b)), 1e-13);
    solver->multiply(x, x);
    EXPECT_LT(distance(x, b), 1e-13);
  }
}

TEST_P(Triangles, ReadsItsOwnEntriesAloneInAnyFormat) {
  const std::vector<int> rows{2, 1, 2, 1, 2};
  const std::vector<int> columns{1, 2, 2, 1, 1};
  std::vector<double> values{5, NAN, 4, 2, -2};
  const auto a = coo(2, rows, columns, values).one_based();
  TriangularSolver<double> stored(a, Triangle::lower, Diagonal::stored, {}, context());
  EXPECT_TRUE(applies<double>(
      stored, series_inverse(densified({2, {{{0, 0}, 2}, {{1, 0}, 3}, {{1, 1}, 4}}}), 2)));
  values[2] = 0;
  const Status status = stored.update(values);
  EXPECT_TRUE(is(status, StatusCode::singular));
  EXPECT_EQ(status.index(), 2);
  const TriangularSolver<double> unit(a, Triangle::lower, Diagonal::unit, {}, context());
  EXPECT_TRUE(applies<double>(unit, densified({2, {{{0, 0}, 1}, {{1, 0}, -3}, {{1, 1}, 1}}})));
  EXPECT_TRUE(
      is(TriangularSolver<double>(a, Triangle::upper, Diagonal::unit, {}, context()).status(),
         StatusCode::not_finite));
  EXPECT_TRUE(refuses("4 values", [&] { (void)stored.update(std::span(values).first(4)); }));
}

// Its residual is far larger than b, though every digit of x is right.
TEST_P(Triangles, AGrowingSolutionIsASuccess) {
  Entries entries{200, {}};
  for (int i = 0; i < entries.n; ++i) {
    entries(i, i) = 1;
    if (i > 0) entries(i, i - 1) = -3;
  }
  const TriangularSolver<double> solver(entries.matrix(), Triangle::lower, Diagonal::stored, {},
                                        context());
  std::vector<double> x(entries.n, 1);
  ASSERT_TRUE(succeeds(solver.solve(x, x)));
  EXPECT_NEAR(x.back() / (std::pow(3.0, entries.n) / 2), 1, 1e-13);
}

TEST_P(Triangles, AZeroOnTheDiagonalIsSingularWithItsRow) {
  Entries entries = grid_flow(9);
  entries(50, 50) = 0;
  entries.values.erase({31, 31});
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    const TriangularSolver<double> solver(entries.matrix(), triangle, Diagonal::stored, {},
                                          context());
    DenseMatrix<double> x = random_block(entries.n);
    EXPECT_TRUE(is(solver.solve(x, x), StatusCode::singular));
    EXPECT_EQ(solver.status().index(), 31);
  }
  const Sor<double> sor(entries.matrix(), Sweep::symmetric, {}, context());
  EXPECT_TRUE(is(sor.status(), StatusCode::singular));
  EXPECT_EQ(sor.status().index(), 31);
  const Entries corner{2, {{{0, 1}, 1}}};
  EXPECT_EQ(
      TriangularSolver<double>(corner.matrix(), Triangle::lower, Diagonal::stored, {}, context())
          .status()
          .index(),
      0);
}

// One of the NaNs has the bits by which the device marks what it has yet to compute.
TEST_P(Triangles, ANanInTheRightHandSideIsNotFinite) {
  const auto a = grid_flow(20).matrix();
  const TriangularSolver<double> solver(a, Triangle::lower, Diagonal::stored, {}, context());
  const Sor<double> sor(a, Sweep::symmetric, Options().ordering(Ordering::natural), context());
  for (const double nan : {double{NAN}, std::bit_cast<double>(~std::uint64_t{0})}) {
    DenseMatrix<double> b = random_block(a.n());
    b(0, 0) = nan;
    EXPECT_TRUE(std::isnan(applied(sor, b)(0, 0)));
    const Status status = solver.solve(b, b);
    EXPECT_TRUE(is(status, StatusCode::not_finite));
    EXPECT_EQ(status.index(), 0);
  }
}

TEST_P(Triangles, EmptyMatrices) {
  DenseMatrix<double> x(0, 1);
  const TriangularSolver<double> solver(Matrix<double>(), Triangle::upper, Diagonal::unit, {},
                                        context());
  solver.multiply(x, x);
  EXPECT_TRUE(succeeds(solver.solve(x, x)));
  EXPECT_TRUE(succeeds(Sor<double>(Matrix<double>(), Sweep::forward, {}, context()).status()));
  EXPECT_TRUE(applies<double>(
      TriangularSolver<double>(Entries{3}.matrix(), Triangle::lower, Diagonal::unit, {}, context()),
      identity(3)));
}

// The inverse of the matrix that sor.hpp gives.
Dense sor_inverse(Dense a, Sweep sweep, double omega, std::int64_t terms) {
  Dense middle(a.rows(), a.rows());
  for (std::int64_t i = 0; i < a.rows(); ++i) middle(i, i) = (2 - omega) * (a(i, i) /= omega);
  Dense lower = series_inverse(triangle_of(a, Triangle::lower), terms);
  Dense upper = series_inverse(triangle_of(a, Triangle::upper), terms);
  return sweep == Sweep::forward    ? lower
         : sweep == Sweep::backward ? upper
                                    : upper * middle * lower;
}

TEST_P(Triangles, SorMatchesItsFormulaByEachMethod) {
  const Options relaxed = Options()
                              .relaxation_factor(1.3)
                              .ordering(Ordering::natural)
                              .triangular_method(TriangularMethod::exact)
                              .neumann_terms(2);
  const Options series = Options(relaxed).triangular_method(TriangularMethod::neumann);
  const auto check = [&]<class T>(const Entries& entries) {
    const Matrix<T> a = entries.matrix<T>();
    for (const Sweep sweep : {Sweep::forward, Sweep::backward, Sweep::symmetric}) {
      const auto expect = [&](const Options& options, double omega, int terms) {
        const Analysis same(a.pattern(), Options(options).fill_level(0), context());
        const Dense wanted =
            sor_inverse(densified(entries, same.permutation()), sweep, omega, terms);
        EXPECT_TRUE(applies<T>(Sor<T>(a, sweep, options, context()), wanted, same.permutation()));
      };
      expect(relaxed, 1.3, entries.n);
      expect(Options(relaxed).ordering(Ordering::color).relaxation_factor(1), 1, entries.n);
      expect(series, 1.3, 2);
    }
  };
  for_each_scalar(random_matrix(35, 2, 9), check);
  for_each_scalar(with_unknowns(random_matrix(12, 2, 9)), check);
  EXPECT_TRUE(refuses("between 0 and 2", [] {
    Sor<double>(Matrix<double>(), Sweep::forward, Options().relaxation_factor(2), context());
  }));
}

// `apply` by way of `smooth`, from an x that is not zero.
struct Smoothing : Sor<double> {
  using Sor::Sor;
  void apply(DenseView<const double> b, DenseView<double> x, Workspace& workspace,
             Operation /*plain*/) const {
    Sor::apply(b, x, workspace);
    smooth(b, x, workspace);
  }
};

TEST_P(Triangles, SmoothingIsTheTextbookSweep) {
  Entries entries = real_part(random_matrix(50, 3, 4));
  const double omega = 1.2;
  const Options options = Options()
                              .relaxation_factor(omega)
                              .ordering(Ordering::natural)
                              .triangular_method(TriangularMethod::exact);
  Smoothing sor(entries.matrix(), Sweep::symmetric, options, context());
  entries(7, 7) *= 3;
  ASSERT_TRUE(succeeds(sor.update(entries.matrix().values())));
  const Dense a = densified(entries);
  const auto b = random_block(entries.n, 2);
  DenseMatrix<double> x(entries.n, 2);
  for (int step = 0; step < 4 * entries.n; ++step) {
    const int i = step / entries.n % 2 == 0 ? step % entries.n : entries.n - 1 - step % entries.n;
    const auto image = times(a, x, Operation::plain);
    for (const int j : {0, 1}) x(i, j) += omega * (b(i, j) - image(i, j)) / a(i, i).real();
  }
  EXPECT_LT(distance(applied(sor, b), x), 1e-13);
  const Smoothing bare(entries.matrix(), Sweep::forward, Options().apply_only(true), context());
  EXPECT_TRUE(refuses("apply_only", [&] { (void)applied(bare, b); }));
}

}  // namespace
}  // namespace frond::test
