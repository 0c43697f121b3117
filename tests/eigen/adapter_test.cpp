// The adapter against Eigen's own solvers.
#include <frond/eigen.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <Eigen/Sparse>

#include <vector>

namespace frond::eigen {
namespace {

using Eigen::Lower;
using Eigen::Upper;
using Eigen::VectorXd;
using testing::HasSubstr;
using Complex = std::complex<double>;
using Real = Eigen::SparseMatrix<double>;
using RealRows = Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t>;

constexpr int side = 12;
constexpr int n = side * side;

// A grid's five-point stencil, uncompressed. `east` is the one coefficient that is not -1.
template <class Sparse>
Sparse grid(typename Sparse::Scalar east, double diagonal = 4.5) {
  Sparse a(n, n);
  a.reserve(Eigen::VectorXi::Constant(n, 7));
  for (int i = 0; i < n; ++i) {
    a.insert(i, i) = static_cast<typename Sparse::RealScalar>(diagonal);
    if (i % side != 0) a.insert(i, i - 1) = -1;
    if ((i + 1) % side != 0) a.insert(i, i + 1) = east;
    if (i >= side) a.insert(i, i - side) = -1;
    if (i + side < n) a.insert(i, i + side) = -1;
  }
  return a;
}

Real small(const Eigen::Matrix2d& values) {
  Real a = Eigen::Matrix2d::Ones().sparseView();
  a.coeffs() = values.reshaped();
  return a;
}

template <class Sparse>
void expect_what_sparse_lu_gives(typename Sparse::Scalar east, double tolerance) {
  using T = typename Sparse::Scalar;
  using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  using Wide = Eigen::SparseMatrix<Complex>;
  const Dense b = Dense::Random(n, 3);
  Solver<Sparse> solver;
  ASSERT_EQ(solver.analyzePattern(grid<Sparse>(0, 0)).info(), Eigen::Success);
  for (const double diagonal : {4.5, 7.0}) {
    Sparse a = grid<Sparse>(east, diagonal);
    ASSERT_FALSE(a.isCompressed());
    if (diagonal == 7) a.makeCompressed();
    ASSERT_EQ(solver.factorize(a).info(), Eigen::Success) << solver.message();
    const Dense x = solver.solve(b);
    EXPECT_EQ(solver.info(), Eigen::Success);
    const Eigen::SparseLU<Wide> lu(Wide(grid<Wide>(Complex(east), diagonal)));
    const Eigen::MatrixXcd expected = lu.solve(Eigen::MatrixXcd(b.template cast<Complex>()));
    EXPECT_TRUE(expected.isApprox(x.template cast<Complex>(), tolerance));
  }
}

TEST(EigenSolver, AgreesWithSparseLuForEachScalarOrderAndIndex) {
  expect_what_sparse_lu_gives<Real>(-0.5, 1e-14);
  expect_what_sparse_lu_gives<RealRows>(-0.5, 1e-14);
  expect_what_sparse_lu_gives<Eigen::SparseMatrix<float, Eigen::RowMajor, short>>(-0.5, 1e-5);
  expect_what_sparse_lu_gives<Eigen::SparseMatrix<Complex, Eigen::RowMajor>>({-0.5, 1}, 1e-14);
  expect_what_sparse_lu_gives<Eigen::SparseMatrix<std::complex<float>>>({-0.5, 1}, 1e-5);
}

// The two triangles differ, so reading the wrong one, or not conjugating, changes the answer.
template <int Order, int UpLo>
void expect_what_simplicial_ldlt_gives() {
  using Sparse = Eigen::SparseMatrix<Complex>;
  Sparse a = grid<Sparse>({-0.5, 0.5});
  a.coeffRef(side, 0) = {0, 1};
  a.makeCompressed();
  const Eigen::VectorXcd b = Eigen::VectorXcd::Random(n);
  const Eigen::VectorXcd expected = Eigen::SimplicialLDLT<Sparse, UpLo>(a).solve(b);
  const Solver<Eigen::SparseMatrix<Complex, Order>, UpLo> solver(a);
  EXPECT_TRUE(expected.isApprox(Eigen::VectorXcd(solver.solve(b)), 1e-14));
  EXPECT_EQ(solver.factorization().report().kind(), Kind::cholesky);
}

TEST(EigenSolver, ReadsOneTriangleAsSimplicialLdltDoes) {
  expect_what_simplicial_ldlt_gives<Eigen::ColMajor, Lower>();
  expect_what_simplicial_ldlt_gives<Eigen::RowMajor, Upper>();
}

TEST(EigenSolver, TakesExpressionsMapsAndBlocks) {
  Real a = grid<Real>(-0.5);
  a.makeCompressed();
  const Eigen::MatrixXd x = Eigen::MatrixXd::Random(n, 2);
  Solver<Real> solver(2 * a.transpose());
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows;
  by_rows = solver.solve(2 * a.transpose() * x);
  EXPECT_TRUE(by_rows.isApprox(x));

  solver.compute(Eigen::Map<const Real>(n, n, a.nonZeros(), a.outerIndexPtr(), a.innerIndexPtr(),
                                        a.valuePtr()));
  Eigen::MatrixXd tall = Eigen::MatrixXd::Zero(n + 2, 2);
  tall.middleRows(1, n) = a * x;
  tall.middleRows(1, n) = solver.solve(tall.middleRows(1, n));
  EXPECT_TRUE(tall.middleRows(1, n).isApprox(x));
  const Eigen::MatrixXd wide = (a * x).transpose();
  EXPECT_TRUE(VectorXd(solver.solve(wide.row(1).transpose())).isApprox(x.col(1)));

  const VectorXd b = a.transpose() * x.col(0);
  VectorXd y(n);
  EXPECT_TRUE(solver.factorization().solve(b, y, Operation::transpose));
  EXPECT_TRUE(y.isApprox(x.col(0)));
}

TEST(EigenSolver, KeepsASymmetryThatRoundingHasSpoiled) {
  const Real a = Eigen::Matrix3d{{2, 1, 1}, {1, 2, 0}, {1, -7e-18, 0}}.sparseView(0, 0);
  ASSERT_EQ(a.nonZeros(), 7);
  const Solver<Real> solver(a);
  EXPECT_EQ(solver.factorization().inertia(), (Inertia{2, 1, 0}));
  EXPECT_TRUE(VectorXd(solver.solve(Eigen::Vector3d(7, 5, 1))).isApprox(Eigen::Vector3d(1, 2, 3)));
}

TEST(EigenSolver, EstimatesTheForwardError) {
  const Real a = grid<Real>(-0.5);
  const Eigen::MatrixXd exact = Eigen::MatrixXd::Random(n, 2);
  const Solver<Real> solver(a);
  EXPECT_TRUE(std::isnan(solver.forward_error()));
  const Eigen::MatrixXd x = solver.solve(a * exact);
  EXPECT_FALSE(solver.forward_error() > 1e-13);
  EXPECT_LT(solver.forward_error(a * exact, x), 1e-13);
  const double spoiled = solver.forward_error(a * exact.col(1), 1.01 * x.col(1));
  EXPECT_GT(spoiled, 0.009);
  EXPECT_LT(spoiled, 0.05);
}

TEST(EigenSolver, ASparseRightHandSideFailsIfAnyColumnDoes) {
  Real a = grid<Real>(-0.5);
  const Solver<Real> solver(a);
  RealRows x = solver.solve(a);
  EXPECT_EQ(solver.info(), Eigen::Success);
  EXPECT_TRUE(Eigen::MatrixXd(x).isIdentity(1e-13));
  a.coeffRef(0, 0) = NAN;
  x = solver.solve(a);
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
}

TEST(EigenSolver, NumericalFailuresAreNumericalIssues) {
  const Eigen::Vector2d in_range(2, 2);
  Solver<Real> solver(small(Eigen::Matrix2d::Ones()));
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
  EXPECT_DOUBLE_EQ(VectorXd(solver.solve(in_range)).sum(), 2);
  EXPECT_EQ(solver.info(), Eigen::Success);
  VectorXd x = solver.solve(Eigen::Vector2d(1, 2));
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
  EXPECT_TRUE(x.array().isNaN().all());  // for callers that never ask
  EXPECT_THAT(solver.message(), HasSubstr("set_generalized_inverse(true)"));
  solver.set_generalized_inverse(true).factorize(small(Eigen::Matrix2d::Ones()));
  EXPECT_EQ(solver.info(), Eigen::Success);
  EXPECT_TRUE(VectorXd(solver.solve(Eigen::Vector2d(1, 2))).allFinite());
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);

  solver.options().kind(Kind::cholesky);
  solver.compute(small(Eigen::Matrix2d{{1, 2}, {2, 1}}));
  x = solver.solve(in_range);
  EXPECT_TRUE(x.array().isNaN().all());
  EXPECT_EQ(solver.info(), Eigen::NumericalIssue);
  EXPECT_THAT(solver.message(), HasSubstr("positive definite"));

  x = solver.factorize(small(Eigen::Matrix2d{{3, 1}, {1, 3}})).solve(in_range);
  EXPECT_TRUE(x.isApproxToConstant(0.5));
  EXPECT_EQ(solver.message(), "");
}

TEST(EigenSolver, MisuseIsInvalidInputAndLeavesNoOldAnswer) {
  const Real a = grid<Real>(-0.5);
  const VectorXd b = VectorXd::Ones(n);
  Solver<Real> solver;
  const auto expect_refusal = [&](const char* words) {
    EXPECT_EQ(solver.info(), Eigen::InvalidInput);
    EXPECT_THAT(solver.message(), HasSubstr(words));
  };
  solver.factorize(a);
  expect_refusal("analyzePattern");
  EXPECT_THROW(static_cast<void>(solver.factorization()), Error);
  solver.compute(Real(3, 4));
  expect_refusal("3 by 4");
  EXPECT_TRUE(VectorXd(solver.analyzePattern(a).solve(b)).hasNaN());
  expect_refusal("factorized");

  Real moved = a;  // as many entries in each column
  moved.makeCompressed();
  ++moved.innerIndexPtr()[2];
  ASSERT_EQ(solver.factorize(a).info(), Eigen::Success);
  EXPECT_TRUE(VectorXd(solver.factorize(moved).solve(b)).hasNaN());
  expect_refusal("pattern");
  EXPECT_TRUE(b.isApprox(a * VectorXd(solver.factorize(a).solve(b))));
}

TEST(EigenSolver, ThrowsWhatEigenHasNoOutcomeFor) {
  const Real a = grid<Real>(-0.5);
  Solver<Real> solver(a);
  solver.options().progress([](Phase, double) { return false; });
  EXPECT_THROW(solver.factorize(a), Error);
  EXPECT_TRUE(VectorXd(solver.solve(VectorXd::Ones(n))).hasNaN());
  EXPECT_NE(solver.info(), Eigen::Success);
}

TEST(EigenSolver, SolvesOrderZero) {
  const Solver<Real> solver(Real(0, 0));
  EXPECT_EQ(VectorXd(solver.solve(VectorXd())).size(), 0);
  EXPECT_EQ(solver.info(), Eigen::Success) << solver.message();
}

TEST(EigenPreconditioner, ShortensConjugateGradients) {
  const Real whole = grid<Real>(-1, 4);
  const Real a = whole.triangularView<Lower>();
  const VectorXd b = VectorXd::Random(n);
  Eigen::ConjugateGradient<Real, Lower> plain(a);
  const VectorXd expected = plain.solve(b);
  Eigen::ConjugateGradient<Real, Lower, Preconditioner<double, Lower>> cg;
  Eigen::Index iterations = plain.iterations();
  for (const int level : {0, 2, -1}) {
    cg.preconditioner().options().fill_level(level);
    EXPECT_TRUE(VectorXd(cg.compute(a).solve(b)).isApprox(expected));
    EXPECT_EQ(cg.info(), Eigen::Success);
    EXPECT_LT(cg.iterations(), 0.7 * iterations);
    iterations = cg.iterations();
  }
}

TEST(EigenPreconditioner, ServesBiCgStabByRowsAndRefactors) {
  const Eigen::MatrixXd b = Eigen::MatrixXd::Random(n, 2);
  Eigen::BiCGSTAB<RealRows, Preconditioner<double>> solver;
  RealRows a = grid<RealRows>(-0.25);
  solver.analyzePattern(a);
  for (const double east : {-0.25, -1.0, -1.5}) {
    a = grid<RealRows>(east);
    const Eigen::BiCGSTAB<RealRows> plain(a);
    const Eigen::MatrixXd expected = plain.solve(b);
    EXPECT_TRUE(Eigen::MatrixXd(solver.factorize(a).solve(b)).isApprox(expected));
    EXPECT_EQ(solver.info(), Eigen::Success);
    EXPECT_LT(solver.iterations(), plain.iterations() / 2);
    const Eigen::Index entries = east == -1 ? (a.nonZeros() + n) / 2 : a.nonZeros();  // IC or ILU
    EXPECT_EQ(solver.preconditioner().factorization().report().factor_nnz(), entries);
  }
}

TEST(EigenPreconditioner, SingularFactorsAreNoInverseUnlessAGeneralizedOneIsAskedFor) {
  const Real regular = small(Eigen::Matrix2d{{3, 1}, {1, 3}});
  const Real singular = small(Eigen::Matrix2d::Ones());
  const VectorXd b = Eigen::Vector2d(2, 2);
  Eigen::ConjugateGradient<Real, Lower, Preconditioner<double, Lower>> cg;
  auto& inverse = cg.preconditioner();
  inverse.options().fill_level(-1);
  ASSERT_EQ(cg.compute(regular).info(), Eigen::Success);
  EXPECT_EQ(cg.factorize(singular).info(), Eigen::NumericalIssue);
  EXPECT_TRUE(VectorXd(cg.solve(b)).hasNaN());
  EXPECT_TRUE(VectorXd(inverse.solve(b)).array().isNaN().all());
  EXPECT_EQ(inverse.info(), Eigen::NumericalIssue);
  EXPECT_THAT(inverse.message(), HasSubstr("singular"));
  EXPECT_THAT(inverse.message(), HasSubstr("set_generalized_inverse(true)"));
  EXPECT_TRUE(VectorXd(inverse.factorize(regular).solve(b)).isApproxToConstant(0.5));

  inverse.set_generalized_inverse(true);
  EXPECT_EQ(cg.factorize(singular).info(), Eigen::Success);
  EXPECT_TRUE(b.isApprox(singular * VectorXd(cg.solve(b))));
  EXPECT_EQ(cg.info(), Eigen::Success);
}

TEST(EigenPreconditioner, ItsFailureReachesTheIteration) {
  Real a = grid<Real>(-1);
  a.coeffRef(5, 5) = -1;
  Eigen::ConjugateGradient<Real, Lower, Preconditioner<double, Lower>> cg;
  cg.preconditioner().options().kind(Kind::cholesky);
  EXPECT_EQ(cg.compute(a).info(), Eigen::NumericalIssue);
  EXPECT_TRUE(VectorXd(cg.solve(VectorXd::Ones(n))).hasNaN());
  EXPECT_NE(cg.info(), Eigen::Success);
}

}  // namespace
}  // namespace frond::eigen
