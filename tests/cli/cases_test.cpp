// Small systems of the kinds that trip solvers, from the file to the written answer.
#include <random>
#include <sstream>

#include "cli/command.hpp"
#include "support/devices.hpp"

namespace frond::test {
namespace {

class Case : public CommandTest, public ::testing::WithParamInterface<Device> {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    require(GetParam());
  }

  // Solves with the file "a" into the file "x".
  Json solve(const std::vector<double>& b, const std::string& flags = "", int exit = 0) {
    save_column("b", b);
    const std::string device(to_string(GetParam()));
    return report("solve a --rhs b --out x --ordering natural --device " + device + " " + flags,
                  exit);
  }
};

TEST_P(Case, TinyDiagonalNeedsATwoByTwoPivot) {
  save_matrix("a", 2, "1 1 1e-20\n2 1 1\n2 2 1e-20\n", "real symmetric");
  EXPECT_EQ(solve({2, 1}, "--kind ldlt --max-refinement-steps 0")["inertia"], Json({1, 1, 0}));
  expect_solution("x", {{1}, {2}});
}

TEST_P(Case, InertiaUnderEachMatchingAndScaling) {
  save_matrix("a", 3, "1 1 1\n2 2 1\n3 1 1\n3 2 1\n", "real symmetric");
  for (const std::string matching : {"--matching none", "--matching weighted"}) {
    for (const char* scaling : {" --scaling none", " --scaling matching"}) {
      EXPECT_EQ(solve({2, 2, 2}, matching + scaling)["inertia"], Json({2, 1, 0}));
    }
  }
}

TEST_P(Case, SymmetricButForRounding) {
  save_matrix("a", 3, "1 1 2\n1 2 1\n1 3 1\n2 1 1\n2 2 2\n3 1 1\n3 2 -7e-18\n");
  EXPECT_EQ(solve({7, 5, 1})["inertia"], Json({2, 1, 0}));
  expect_solution("x", {{1}, {2}, {3}});
}

TEST_P(Case, CholeskyNamesTheColumnThatAutoGetsPast) {
  save_matrix("a", 2, "1 1 1\n2 1 2\n2 2 1\n", "real symmetric");
  EXPECT_THAT(solve({3, 3}, "--kind cholesky", 1)["message"], HasSubstr("column 2"));
  EXPECT_EQ(solve({3, 3})["kind"], "ldlt");
  expect_solution("x", {{1}, {1}});
}

TEST_P(Case, TheForwardErrorIsEstimatedUnlessThereIsNoSolution) {
  save_matrix("a", 2, "1 1 3\n");
  const Json consistent = solve({1, 0});
  ASSERT_TRUE(consistent.at("forward_error").is_number());
  EXPECT_LE(consistent["forward_error"], 1e-14);
  EXPECT_TRUE(solve({1, 1}, "", 1).at("forward_error").is_null());
}

TEST_P(Case, LowerUpperFullAndUnsortedWithDuplicates) {
  const std::pair<const char*, const char*> files[] = {
      {"1 1 2\n2 1 1\n2 2 2\n", "real symmetric"},
      {"1 1 2\n1 2 1\n2 2 2\n", "real symmetric"},
      {"2 2 2\n1 1 5\n2 1 1\n1 2 1\n1 1 -3\n", "real general"}};
  for (const auto& [entries, type] : files) {
    save_matrix("a", 2, entries, type);
    EXPECT_EQ(solve({4, 5})["kind"], "cholesky");
    expect_solution("x", {{1}, {2}});
  }
}

TEST_P(Case, AnEmptyRowIsNamedAsTheFileNumbersIt) {
  save_matrix("a", 3, "1 1 1\n3 3 1\n");
  const Json json = solve({1, 1, 1}, "", 1);
  EXPECT_EQ(json["status"], "inconsistent");
  EXPECT_THAT(json.dump(), HasSubstr("row 2"));
}

TEST_P(Case, AFloatingGridSolvesOnlyForBalancedLoads) {
  constexpr int side = 100;
  constexpr int n = side * side;
  std::mt19937 random(1);
  std::ostringstream entries;
  entries.precision(17);
  const auto connect = [&](int i, int j) {
    const double weight = std::uniform_real_distribution(0.1, 1.0)(random);
    entries << i << ' ' << i << ' ' << weight << '\n' << j << ' ' << j << ' ' << weight << '\n';
    entries << j << ' ' << i << ' ' << -weight << '\n';
  };
  for (int i = 1; i <= n; ++i) {
    if (i % side != 0) connect(i, i + 1);
    if (i + side <= n) connect(i, i + side);
  }
  save_matrix("a", n, entries.str(), "real symmetric");
  std::vector<double> balanced(n);
  balanced.front() = 1;
  balanced.back() = -1;
  for (const std::string kind : {"auto", "ldlt", "lu"}) {
    const std::string flags = "--ordering auto --kind " + kind;
    EXPECT_EQ(solve(balanced, flags)["rank"], n - 1) << kind;
    EXPECT_EQ(solve(std::vector(n, 1.0), flags, 1)["status"], "inconsistent") << kind;
  }
}

TEST_P(Case, NoRowsAtAll) {
  save_matrix("a", 0, "");
  EXPECT_EQ(solve({})["n"], 0);
  expect_solution("x", {});
}

INSTANTIATE_TEST_SUITE_P(On, Case, ::testing::Values(Device::cpu, Device::gpu),
                         [](const auto& info) { return std::string(to_string(info.param)); });

}  // namespace
}  // namespace frond::test
