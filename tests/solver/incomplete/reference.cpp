#include "solver/incomplete/reference.hpp"

#include <algorithm>
#include <numeric>

namespace frond::test {
namespace {

std::vector<int> positions(int n, std::span<const std::int32_t> order) {
  std::vector<int> position(n);
  for (int k = 0; k < n; ++k) position[order.empty() ? k : order[k]] = k;
  return position;
}

}  // namespace

Dense densified(const Entries& a, std::span<const std::int32_t> order) {
  const std::vector<int> position = positions(a.n, order);
  Dense result(a.n, a.n);
  for (const auto& [at, value] : a.values) result(position[at.first], position[at.second]) = value;
  return result;
}

Dense identity(std::int64_t n) {
  Dense result(n, n);
  for (std::int64_t i = 0; i < n; ++i) result(i, i) = 1;
  return result;
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense result(a.rows(), b.columns());
  for (std::int64_t j = 0; j < b.columns(); ++j) {
    for (std::int64_t k = 0; k < b.rows(); ++k) {
      if (b(k, j) == 0.0) continue;
      for (std::int64_t i = 0; i < a.rows(); ++i) result(i, j) += a(i, k) * b(k, j);
    }
  }
  return result;
}

Dense triangle_of(const Dense& a, Triangle triangle) {
  Dense result = a;
  for (std::int64_t j = 0; j < a.rows(); ++j) {
    for (std::int64_t i = 0; i < j; ++i)
      (triangle == Triangle::lower ? result(i, j) : result(j, i)) = 0;
  }
  return result;
}

Dense series_inverse(const Dense& triangle, std::int64_t terms) {
  const std::int64_t n = triangle.rows();
  Dense term(n, n);
  Dense step(n, n);
  for (std::int64_t j = 0; j < n; ++j) {
    term(j, j) = 1.0 / triangle(j, j);
    for (std::int64_t i = 0; i < n; ++i) step(i, j) = i == j ? 0 : -triangle(i, j) / triangle(j, j);
  }
  Dense sum = term;
  for (; terms > 0; --terms) {
    term = term * step;
    for (std::int64_t j = 0; j < n; ++j) {
      for (std::int64_t i = 0; i < n; ++i) sum(i, j) += term(i, j);
    }
  }
  return sum;
}

DenseFactors dense_ilu(const Entries& a, std::span<const std::int32_t> order, int level) {
  const int n = a.n;
  const std::vector<int> position = positions(n, order);
  DenseMatrix<double> levels(n, n);
  std::fill_n(&levels(0, 0), n * n, INFINITY);
  for (int i = 0; i < n; ++i) levels(i, i) = 0;
  for (const auto& [at, value] : a.values) levels(position[at.first], position[at.second]) = 0;
  const auto kept = [&](int i, int j) { return levels(i, j) <= level; };
  const auto for_each_update = [&](int k, const auto& update) {
    for (int j = k + 1; j < n; ++j) {
      for (int i = k + 1; i < n && kept(k, j); ++i) {
        if (kept(i, k)) update(i, j);
      }
    }
  };
  for (int k = 0; k < n; ++k) {
    for_each_update(k, [&](int i, int j) {
      levels(i, j) = std::min(levels(i, j), levels(i, k) + levels(k, j) + 1);
    });
  }
  Dense f = densified(a, order);
  for (int k = 0; k < n; ++k) {
    for (int i = k + 1; i < n; ++i) f(i, k) /= f(k, k);
    for_each_update(k, [&](int i, int j) { f(i, j) -= kept(i, j) ? f(i, k) * f(k, j) : 0; });
  }
  DenseFactors factors{triangle_of(f, Triangle::lower), triangle_of(f, Triangle::upper)};
  for (int i = 0; i < n; ++i) {
    factors.lower(i, i) = 1;
    for (int j = 0; j < n; ++j) factors.entries += kept(i, j) ? 1 : 0;
  }
  return factors;
}

Entries random_matrix(int n, int per_row, std::uint64_t seed, bool arrow) {
  Random random(seed);
  const auto draw = [&] { return Complex{random.between(-1, 1), random.between(-1, 1)}; };
  Entries a{n};
  for (int i = 0; i < n; ++i) {
    for (int k = random.below(2 * per_row); k > 0; --k) {
      const int j = random.below(n);
      a(i, j) = draw();
    }
    if (!arrow) continue;
    a(0, i) = draw();
    a(i, 0) = draw();
  }
  std::vector<double> sums(n, 1);
  for (const auto& [at, value] : a.values) {
    sums[at.first] += std::abs(value);
    sums[at.second] += std::abs(value);
  }
  for (int i = 0; i < n; ++i) a(i, i) = sums[i] + draw() / 2.0;
  return a;
}

Entries real_part(Entries a) {
  for (auto& [at, value] : a.values) value = value.real();
  return a;
}

Entries symmetrized(const Entries& a, bool conjugated) {
  Entries sum = a;
  for (const auto& [at, value] : a.values)
    sum(at.second, at.first) += conjugated ? std::conj(value) : value;
  return sum;
}

}  // namespace frond::test
