#include "numeric/multifrontal/problems.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "numeric/dense/front.hpp"
#include "numeric/planner.hpp"

extern "C" {
void zgetrf_(const int* m, const int* n, std::complex<double>* a, const int* lda, int* pivots,
             int* info);
void zheev_(const char* job, const char* triangle, const int* n, std::complex<double>* a,
            const int* lda, double* values, std::complex<double>* work, const int* work_size,
            double* real_work, int* info, std::size_t job_length, std::size_t triangle_length);
}

namespace frond::detail::testing {
namespace {

Complex random_entry(std::mt19937& random, bool complex) {
  const auto part = [&] { return (static_cast<int>(random() % 2048) - 1023.5) / 1024; };
  const double real = part();
  return {real, complex ? part() : 0};
}

Complex entry_of(const Dense& a, Operation operation, Offset i, Offset j) {
  if (operation == Operation::plain) return a(i, j);
  return operation == Operation::adjoint ? std::conj(a(j, i)) : a(j, i);
}

void set_diagonal(const Recipe& recipe, std::mt19937& random, Dense& a) {
  for (Index i = 0; i < recipe.n; ++i) {
    double sum = 1;
    for (Index j = 0; j < recipe.n; ++j) sum += j != i ? std::abs(a(i, j)) : 0;
    a(i, i) = random_entry(random, recipe.complex && !host::is_hermitian(recipe.method));
    if (recipe.diagonal == Diagonal::dominant) a(i, i) += std::ceil(sum) + 1;
    if (recipe.diagonal == Diagonal::weak && random() % 2 == 0) a(i, i) /= 4096;
    if (recipe.diagonal == Diagonal::saddle && i % 3 == 0) a(i, i) = 0;
  }
}

}  // namespace

Dense random_matrix(const Recipe& recipe) {
  std::mt19937 random(recipe.seed);
  Dense a(recipe.n, recipe.n);
  const auto join = [&](Index first, Index second) {
    for (Index i = first * recipe.clique; i < std::min((first + 1) * recipe.clique, recipe.n);
         ++i) {
      for (Index j = second * recipe.clique; j < std::min((second + 1) * recipe.clique, i); ++j) {
        if (recipe.diagonal == Diagonal::saddle && i % 3 == 0 && j % 3 == 0) continue;
        a(i, j) = random_entry(random, recipe.complex);
        a(j, i) = recipe.method == Method::lu ? random_entry(random, recipe.complex)
                                              : host::mirror(recipe.method, a(i, j));
      }
    }
  };
  for (Index clique = 0; clique * recipe.clique < recipe.n; ++clique) {
    join(clique, clique);
    if (clique == 0) continue;
    join(clique, clique - 1);
    join(clique, static_cast<Index>(random() % clique));
  }
  set_diagonal(recipe, random, a);
  return a;
}

Dense random_block(Index rows, Index columns, bool complex, unsigned seed) {
  std::mt19937 random(seed);
  Dense x(rows, columns);
  std::generate_n(x.view().data(), rows * columns, [&] { return random_entry(random, complex); });
  return x;
}

Pattern pattern_of(const Dense& a) {
  Pattern pattern;
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < a.rows(); ++j) {
      if (i == j || a(i, j) != 0.0) pattern.columns.push_back(j);
    }
    pattern.offsets.push_back(static_cast<Index>(pattern.columns.size()));
  }
  return pattern;
}

std::shared_ptr<const Plan> plan_for(const Pattern& pattern, Method method, Ordering ordering) {
  PlanRequest request;
  request.kind = method == Method::lu ? Kind::lu : Kind::cholesky;
  request.ordering.method = ordering;
  request.matching = Matching::none;
  Progress progress;
  return make_plan(with_transpose(pattern), {}, request, progress).plan;
}

Dense times(const Dense& a, Operation operation, const Dense& x) {
  Dense y(x.rows(), x.columns());
  for (Index j = 0; j < a.rows(); ++j) {
    for (Index i = 0; i < a.rows(); ++i) {
      const Complex entry = entry_of(a, operation, i, j);
      for (Index c = 0; entry != 0.0 && c < x.columns(); ++c) y(i, c) += entry * x(j, c);
    }
  }
  return y;
}

double backward_error(const Dense& a, Operation operation, const Dense& x, const Dense& b) {
  double a_norm = 0;
  for (Index i = 0; i < a.rows(); ++i) {
    double sum = 0;
    for (Index j = 0; j < a.rows(); ++j) sum += std::sqrt(std::norm(entry_of(a, operation, i, j)));
    a_norm = std::max(a_norm, sum);
  }
  const Dense product = times(a, operation, x);
  double worst = 0;
  for (Index c = 0; c < x.columns(); ++c) {
    double r_norm = 0;
    double x_norm = 0;
    double b_norm = 0;
    for (Index i = 0; i < a.rows(); ++i) {
      if (!std::isfinite(std::abs(x(i, c)))) return INFINITY;
      r_norm = std::max(r_norm, std::abs(b(i, c) - product(i, c)));
      x_norm = std::max(x_norm, std::abs(x(i, c)));
      b_norm = std::max(b_norm, std::abs(b(i, c)));
    }
    if (r_norm > 0) worst = std::max(worst, r_norm / (a_norm * x_norm + b_norm));
  }
  return worst;
}

bool same_bits(const Dense& x, const Dense& y) {
  return std::memcmp(x.view().data(), y.view().data(), x.rows() * x.columns() * sizeof(Complex)) ==
         0;
}

ScaledDeterminant lapack_determinant(Dense a) {
  const auto n = static_cast<int>(a.rows());
  std::vector<int> pivots(n);
  int info = 0;
  zgetrf_(&n, &n, a.view().data(), &n, pivots.data(), &info);
  ScaledDeterminant result;
  for (int i = 0; i < n; ++i) {
    result.log_magnitude += std::log(std::abs(a(i, i)));
    result.phase *= a(i, i) / std::abs(a(i, i)) * (pivots[i] == i + 1 ? 1.0 : -1.0);
  }
  return result;
}

Index lapack_negative_count(Dense hermitian) {
  const auto n = static_cast<int>(hermitian.rows());
  const int work_size = 64 * n;
  std::vector<double> values(n);
  std::vector<double> real_work(3 * n);
  std::vector<Complex> work(work_size);
  int info = 0;
  zheev_("N", "L", &n, hermitian.view().data(), &n, values.data(), work.data(), &work_size,
         real_work.data(), &info, 1, 1);
  return static_cast<Index>(std::ranges::count_if(values, [](double x) { return x < 0; }));
}

}  // namespace frond::detail::testing
