#include "solver/refinement/exact.hpp"

#include <gmpxx.h>

#include <algorithm>

namespace frond::test {
namespace {

using Rows = std::vector<std::vector<mpf_class>>;
constexpr int bits = 640;

// Gauss-Jordan elimination of the leading square. Returns false at a column of zeros.
bool reduce(Rows& rows) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const auto smaller = [&](const auto& a, const auto& b) { return abs(a[k]) < abs(b[k]); };
    std::swap(rows[k], *std::max_element(rows.begin() + k, rows.end(), smaller));
    const mpf_class pivot = rows[k][k];
    if (pivot == 0) return false;
    for (mpf_class& value : rows[k]) value /= pivot;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const mpf_class multiple = rows[i][k];
      if (i == k || multiple == 0) continue;
      for (std::size_t j = k; j < rows[k].size(); ++j) {
        if (rows[k][j] != 0) rows[i][j] -= multiple * rows[k][j];
      }
    }
  }
  return true;
}

}  // namespace

// Reduces [A I b]. A complex system is the real one [Re -Im; Im Re], of twice the order.
std::optional<ExactSolution> solve_exactly(const Entries& a, const std::vector<Complex>& b) {
  const int n = a.n;
  const bool complex =
      std::ranges::any_of(a.values, [](const auto& entry) { return entry.second.imag() != 0; }) ||
      std::ranges::any_of(b, [](Complex value) { return value.imag() != 0; });
  const int order = complex ? 2 * n : n;
  const int last = order + n;
  Rows rows(order, std::vector<mpf_class>(last + 1, mpf_class(0, bits)));
  for (const auto& [at, value] : a.values) {
    const auto [i, j] = at;
    rows[i][j] = value.real();
    if (!complex) continue;
    rows[n + i][n + j] = value.real();
    rows[n + i][j] = value.imag();
    rows[i][n + j] = -value.imag();
  }
  for (int i = 0; i < n; ++i) {
    rows[i][order + i] = 1;
    rows[i][last] = b[i].real();
    if (complex) rows[n + i][last] = b[i].imag();
  }
  if (!reduce(rows)) return std::nullopt;

  const auto entry = [&](int i, int j) {
    return Complex(rows[i][j].get_d(), complex ? rows[n + i][j].get_d() : 0);
  };
  ExactSolution exact;
  std::vector<double> sizes(n);
  double largest = 0;
  for (int i = 0; i < n; ++i) {
    exact.x.push_back(entry(i, last));
    largest = std::max(largest, std::abs(exact.x[i]));
    sizes[i] = std::abs(b[i]);
  }
  for (const auto& [at, value] : a.values) sizes[at.first] += std::abs(value * exact.x[at.second]);
  for (int i = 0; i < n; ++i) {
    double effect = 0;
    for (int j = 0; j < n; ++j) {
      const double inverse = std::abs(entry(i, order + j));
      if (inverse > 1e130) return std::nullopt;  // a zero pivot came out as a rounding error
      effect += inverse * sizes[j];
    }
    exact.condition = std::max(exact.condition, largest == 0 ? 1 : effect / largest);
  }
  return exact;
}

}  // namespace frond::test
