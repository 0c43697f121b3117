// PETSc's binary files, with 32-bit and with 64-bit integers.
#include <bit>
#include <cmath>

#include "io/files.hpp"

namespace frond::test {
namespace {

using namespace std::complex_literals;

constexpr std::int64_t vector_class = 1211214;
constexpr std::int64_t matrix_class = 1211216;

class Petsc : public FileTest, public ::testing::WithParamInterface<int> {
 protected:
  static std::string object(const std::vector<std::int64_t>& integers,
                            const std::vector<double>& values) {
    std::string bytes;
    const auto append = [&](std::uint64_t bits, int width) {
      while (width-- > 0) bytes += static_cast<char>(bits >> (8 * width));
    };
    for (const std::int64_t integer : integers) append(integer, GetParam());
    for (const double value : values) append(std::bit_cast<std::uint64_t>(value), 8);
    return bytes;
  }

  // The entries (0, 0), (0, 1) and (1, 1).
  static std::string upper(const std::vector<double>& values) {
    return object({matrix_class, 2, 2, 3, 2, 1, 0, 1, 1}, values);
  }
};

TEST_P(Petsc, SparseMatrices) {
  EXPECT_EQ(matrix(upper({1, 2, 3})), (Rows{{1, 2}, {0, 3}}));
  EXPECT_EQ(matrix(upper({1, 2, 3, 4, 5, 6})), (Rows{{1. + 2i, 3. + 4i}, {0, 5. + 6i}}));
  EXPECT_EQ(matrix(object({matrix_class, 0, 0, 0}, {})), Rows{});
}

TEST_P(Petsc, DenseMatricesRunAlongTheRows) {
  EXPECT_EQ(matrix(object({matrix_class, 2, 2, -1}, {1, 2, 3, 4})), (Rows{{1, 2}, {3, 4}}));
  EXPECT_EQ(vectors(object({matrix_class, 1, 2, -1}, {1, 2})), (Rows{{1, 2}}));
}

TEST_P(Petsc, Vectors) {
  EXPECT_EQ(vectors(object({vector_class, 2}, {1, 2})), (Rows{{1}, {2}}));
  EXPECT_EQ(vectors(object({vector_class, 1}, {1, 2})), Rows{{1. + 2i}});
}

TEST_P(Petsc, ALaterObjectIsNotTakenForImaginaryParts) {
  const std::string vector = object({vector_class, 2}, {7, 8});
  EXPECT_EQ(matrix(upper({1, 2, 3}) + vector), (Rows{{1, 2}, {0, 3}}));
  EXPECT_EQ(matrix(upper({1, 2, 3, 4, 5, 6}) + vector), (Rows{{1. + 2i, 3. + 4i}, {0, 5. + 6i}}));
}

TEST_P(Petsc, FaultsNameThePlaceAndTheCause) {
  const std::pair<std::string, const char*> faults[] = {
      {object({vector_class, 1}, {1}), "holds a PETSc vector, not a matrix"},
      {object({1211218, 1, 0}, {}), "neither a matrix nor a vector"},
      {object({matrix_class, 1, 2, 0, 0}, {}), "1 x 2, which is not square"},
      {object({matrix_class, -3, 2, 0}, {}), "the number of rows -3 at byte"},
      {object({matrix_class, 2, 2, 2'000'000'000}, {}), "the header promises 2000000000 entries"},
      {object({matrix_class, 2, 2, 2, 1, 0, 0, 1}, {1, 2}), "the row lengths add up to 1"},
      {object({matrix_class, 1, 1, 1, 1, 1}, {1}), "the column index 1 at byte"},
      {upper({1, std::nan(""), 3}), "entry (0, 1) is not finite"},
      {upper({1, 2, 3, 4, 5, 6, 7}), "unexpected data after the values"}};
  for (const auto& [bytes, cause] : faults) EXPECT_THAT(refusal(bytes), HasSubstr(cause));
}

TEST_P(Petsc, EveryTruncationIsRefused) {
  const std::string whole = upper({1, 2, 3});
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr(path("input"))) << size;
  }
}

INSTANTIATE_TEST_SUITE_P(IntegerBytes, Petsc, ::testing::Values(4, 8));

}  // namespace
}  // namespace frond::test
