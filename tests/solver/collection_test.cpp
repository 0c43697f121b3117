// The matrices in the folder named by FROND_MATRICES, as its index.tsv lists them, at the defaults.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

#include "support/devices.hpp"
#include "support/lapack.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

// Dense eigenvalues take about a second at this order.
constexpr int largest_dense_order = 2100;

using Fields = std::map<std::string, std::string>;

std::vector<Fields> read_index(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  std::vector<Fields> rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream names(header);
    std::istringstream values(line);
    Fields& row = rows.emplace_back();
    for (std::string name; std::getline(names, name, '\t');) std::getline(values, row[name], '\t');
  }
  return rows;
}

// From the eigenvalues of the equilibrated matrix, unless one is too near zero to tell.
template <class T>
std::optional<Inertia> dense_inertia(const Matrix<T>& a) {
  std::vector<double> scale(a.n(), 1);
  for (int sweep = 0; sweep < 20; ++sweep) {
    const std::vector<double> old = scale;
    for (int i = 0; i < a.n(); ++i) {
      double largest = 0;
      for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
        largest = std::max(largest, old[i] * std::abs(a.values()[k]) * old[a.columns()[k]]);
      }
      if (largest > 0) scale[i] /= std::sqrt(largest);
    }
  }
  DenseMatrix<Complex> full = to_dense(a);
  for (int j = 0; j < a.n(); ++j) {
    for (int i = 0; i < a.n(); ++i) full(i, j) *= scale[i] * scale[j];
  }
  Inertia inertia;
  for (const double value : eigenvalues(full)) {
    if (std::abs(value) < 1e-12) return std::nullopt;
    ++(value > 0 ? inertia.positive : inertia.negative);
  }
  return inertia;
}

// The CPU is held to dense eigenvalues, and the other devices to the CPU.
template <class T>
std::optional<Inertia> reference_inertia(const Matrix<T>& a, const Fields& listed, Device device) {
  if (listed.at("kind") == "spd") return Inertia{a.n(), 0, 0};
  if (device == Device::cpu) return a.n() <= largest_dense_order ? dense_inertia(a) : std::nullopt;
  Factorization<T> f(Analysis(a, {}, Context::cpu()));
  (void)f.factor(a.values());
  return f.inertia();
}

template <class T>
void check(const Matrix<T>& a, const Fields& listed, Device device, bool from_values) {
  Factorization<T> f(from_values ? Analysis(a, {}, device) : Analysis(a.pattern(), {}, device));
  const bool singular = listed.at("status") == "singular";
  ASSERT_TRUE(is(f.factor(a.values()), singular ? StatusCode::singular : StatusCode::success))
      << f.report();
  EXPECT_TRUE(solves(f, a));
  EXPECT_TRUE(solves(f, a, 2, Operation::adjoint));

  const DenseMatrix<T> b = product(a, std::vector<T>(a.n(), 1));
  DenseMatrix<T> x(a.n(), 1);
  EXPECT_TRUE(succeeds(f.solve(b, x))) << "for b = A * ones " << f.report();
  if (singular) {
    EXPECT_TRUE(is(f.solve(random_block<T>(a.n()), x), StatusCode::inconsistent)) << f.report();
    EXPECT_LE(f.rank(), std::stoi(listed.at("structural_rank")));
  }

  const std::string& kind = listed.at("kind");
  ASSERT_EQ(f.has_inertia(), kind != "unsymmetric" && kind != "complex-symmetric");
  if (!f.has_inertia()) return;
  static std::map<std::pair<std::string, bool>, std::optional<Inertia>> references;
  const auto [known, is_new] = references.try_emplace({listed.at("name"), device == Device::cpu});
  if (is_new) known->second = reference_inertia(a, listed, device);
  if (known->second) {
    EXPECT_EQ(f.inertia(), *known->second) << f.report();
  }
}

class Collection : public OnEachDevice {
 protected:
  static void check_all(bool from_values) {
    const char* given = std::getenv("FROND_MATRICES");
    if (given == nullptr) GTEST_SKIP() << "FROND_MATRICES is not set";
    const std::filesystem::path folder = given;
    const std::vector<Fields> index = read_index(folder / "index.tsv");
    ASSERT_FALSE(index.empty()) << "no matrices are listed in " << folder / "index.tsv";
    static std::map<std::string, AnyMatrix> matrices;
    for (const Fields& listed : index) {
      const std::string& name = listed.at("name");
      SCOPED_TRACE(name);
      if (!matrices.contains(name)) matrices[name] = read_any_matrix(folder / (name + ".mtx.gz"));
      const auto run = [&](const auto& a) { check(a, listed, GetParam(), from_values); };
      EXPECT_NO_THROW(std::visit(run, matrices[name]));
    }
  }
};
FROND_RUN_ON_EACH_DEVICE(Collection);

TEST_P(Collection, AnalysedWithValues) {
  check_all(true);
}

TEST_P(Collection, AnalysedFromThePattern) {
  check_all(false);
}

}  // namespace
}  // namespace frond::test
