// Files that other programs wrote, from the folder that FROND_MATRICES names.
#include <sstream>

#include "io/files.hpp"

namespace frond::test {
namespace {

class Samples : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* name = std::getenv("FROND_MATRICES");
    if (name == nullptr) GTEST_SKIP() << "FROND_MATRICES is not set";
    folder = name;
  }

  Path folder;
};

// The checksums are from SciPy's reader for Matrix Market, and from cutting the other formats into
// their fields in Python.
TEST_F(Samples, EveryFormat) {
  struct Sample {
    const char* name;
    int n;
    int nnz;
    Complex checksum;
  };
  const Sample samples[] = {{"Ragusa16.mtx", 24, 81, 5285},
                            {"array_symmetric.mtx", 3, 9, 1116},
                            {"bcspwr01.mtx", 39, 131, 9071},
                            {"bcsstk01.rsa", 48, 400, 4779529394415.999},
                            {"coordinate_hermitian_row.mtx", 3, 5, {650, -8}},
                            {"coordinate_skew_symmetric_row.mtx", 3, 4, -80},
                            {"fs_183_6.rua", 183, 1069, -56053821122.622665},
                            {"g4.cua", 16, 64, 380},
                            {"lap_25.rb", 25, 169, 8281},
                            {"rdb200.petsc", 200, 1120, 242614.44},
                            {"utm300.rua", 300, 3155, -8473.012417502872}};
  for (const Sample& sample : samples) {
    SCOPED_TRACE(sample.name);
    const auto a = read_matrix<Complex>(folder / "formats" / sample.name);
    EXPECT_EQ(a.n(), sample.n);
    EXPECT_EQ(a.nnz(), sample.nnz);
    EXPECT_LE(std::abs(checksum(a) - sample.checksum), 1e-12 * std::abs(sample.checksum));
  }
}

TEST_F(Samples, EveryMatrixHasTheSizesAndTheFieldOfTheIndex) {
  std::ifstream index(folder / "index.tsv");
  std::string line;
  ASSERT_TRUE(std::getline(index, line));
  while (std::getline(index, line)) {
    std::string name;
    std::string field;
    std::pair<std::int64_t, std::int64_t> sizes;
    std::istringstream(line) >> name >> sizes.first >> sizes.second >> field;
    const AnyMatrix any = read_any_matrix(folder / (name + ".mtx.gz"));
    EXPECT_EQ(std::visit([](const auto& a) { return std::pair(a.n(), a.nnz()); }, any), sizes)
        << name;
    EXPECT_EQ(std::holds_alternative<Matrix<Complex>>(any), field == "complex") << name;
  }
}

}  // namespace
}  // namespace frond::test
