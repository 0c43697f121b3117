// Each misuse throws, and its message names the cause.
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

class Misuse : public testing::Test {
 protected:
  void factor() { ASSERT_TRUE(succeeds(f.factor(a.values()))); }

  Matrix<double> a = grid_flow(3).matrix();
  Factorization<double> f{Analysis(a, {}, Context::cpu())};
  std::vector<double> x = std::vector<double>(9, 1);
};

TEST_F(Misuse, CallsBeforeTheFactors) {
  EXPECT_TRUE(refuses("no factors", [&] { (void)f.solve(x, x); }));
  EXPECT_TRUE(refuses("no factors", [&] { (void)f.workspace(); }));
  EXPECT_TRUE(refuses("no factors", [&] { (void)f.determinant(); }));
  EXPECT_EQ(f.report().n(), 9);
}

TEST_F(Misuse, ArraysOfTheWrongShape) {
  factor();
  std::vector<double> longer(18);
  EXPECT_TRUE(refuses("9 values, but the pattern has 33", [&] { (void)f.factor(x); }));
  EXPECT_TRUE(refuses("b has 18 rows", [&] { (void)f.solve(longer, x); }));
  EXPECT_TRUE(refuses("x has 18 rows", [&] { (void)f.solve(x, longer); }));
  EXPECT_TRUE(refuses("b has 1 columns, but x has 2",
                      [&] { (void)f.solve(x, dense(longer.data(), 9, 2)); }));
  const DenseView<double> crowded(longer.data(), 9, 2, 8);
  EXPECT_TRUE(refuses("stride", [&] { (void)f.solve(crowded, crowded); }));
  EXPECT_TRUE(refuses("x is null", [&] { (void)f.solve(x, dense<double>(nullptr, 9)); }));
  EXPECT_TRUE(refuses("b is 18 by 1", [&] { (void)solve(a, longer); }));
  EXPECT_TRUE(solves(f, a));
}

TEST_F(Misuse, InertiaOfAnUnsymmetricMatrix) {
  factor();
  EXPECT_TRUE(refuses("Hermitian", [&] { (void)f.inertia(); }));
}

TEST_F(Misuse, ASymmetricKindOnAnUnsymmetricMatrix) {
  for (const Kind kind : {Kind::cholesky, Kind::ldlt}) {
    EXPECT_TRUE(refuses("row 0, column 1 does not match",
                        [&] { (void)solve(a, x, Options().kind(kind)); }));
  }
}

TEST_F(Misuse, OneTriangleThatIsNotDeclaredAsHalf) {
  const int rows[] = {0, 1, 1};
  const int columns[] = {0, 0, 1};
  const double values[] = {2, 1, 2};
  const double b[] = {3, 3};
  EXPECT_TRUE(refuses("stored_as(Storage::symmetric_half)", [&] {
    (void)solve(coo(2, rows, columns, values), b, Options().kind(Kind::cholesky));
  }));
}

// Adding the triangles would solve another system. Parts of an entry may still lie in either.
TEST_F(Misuse, BothTrianglesThatAreDeclaredAsHalf) {
  const int offsets[] = {0, 2, 5, 7};
  const int rows[] = {0, 0, 1, 1, 1, 2, 2};
  const int columns[] = {0, 1, 0, 1, 2, 1, 2};
  const double values[] = {4, 1, 1, 4, 1, 1, 4};
  const double b[] = {6, 8, 6};
  for (const Storage half : {Storage::symmetric_half, Storage::hermitian_half}) {
    for (const auto& whole : {csr(3, offsets, columns, values), csc(3, offsets, columns, values),
                              coo(3, rows, columns, values)}) {
      EXPECT_TRUE(refuses("both triangles", [&] { (void)solve(whole.stored_as(half), b); }));
    }
    const int mixed_rows[] = {0, 0, 1, 1, 1, 1, 2};
    const int mixed_columns[] = {0, 1, 0, 1, 2, 2, 2};
    for (const double one : solve(coo(3, mixed_rows, mixed_columns, values).stored_as(half), b)) {
      EXPECT_NEAR(one, 1, 1e-14);
    }
  }
}

TEST_F(Misuse, APermutationThatIsMissingOrOfAnotherOrder) {
  const int order[] = {1, 0};
  EXPECT_TRUE(refuses("2 elements", [&] { (void)Analysis(a, Options().permutation(order)); }));
  EXPECT_TRUE(
      refuses("no permutation", [&] { (void)Analysis(a, Options().ordering(Ordering::given)); }));
}

TEST_F(Misuse, AWorkspaceThatDoesNotFit) {
  factor();
  Factorization<double> other(Analysis(a, {}, Context::cpu()));
  ASSERT_TRUE(succeeds(other.factor(a.values())));
  Workspace workspace = f.workspace();
  DenseMatrix<double> two(9, 2);
  EXPECT_TRUE(refuses("stale", [&] { other.apply(x, x, workspace); }));
  EXPECT_TRUE(refuses("made for 1", [&] { f.apply(two, two, workspace); }));
  EXPECT_TRUE(
      refuses("host memory", [&] { f.apply(x, DenseView<double>(x).on_device(), workspace); }));
}

TEST_F(Misuse, ACheckedSolveWithoutTheValues) {
  f = Factorization<double>(Analysis(a, Options().apply_only(true), Context::cpu()));
  factor();
  EXPECT_TRUE(refuses("apply_only", [&] { (void)f.solve(x, x); }));
}

TEST_F(Misuse, AGpuWhereThereIsNoneIsNeverASilentRunOnTheCpu) {
  const int missing = gpu_available() ? 1000 : 0;
  EXPECT_TRUE(
      throws(ErrorCode::device_fault, "", [&] { (void)solve(a, x, {}, Context::gpu(missing)); }));
}

TEST(Numbering, MessagesUseTheCallersBase) {
  const int offsets[] = {1, 2, 2, 3};
  const int columns[] = {1, 3};
  const double values[] = {1, 1};
  Factorization<double> f(Analysis(csr(3, offsets, columns, values).one_based()));
  const Status status = f.factor(values);
  EXPECT_EQ(status.index(), 2);
  EXPECT_EQ(status.message(), "the matrix is singular, with rank 2 of 3: row 2 has a null pivot");
  EXPECT_EQ(f.null_rows(), std::vector<std::int64_t>{2});
}

}  // namespace
}  // namespace frond::test
