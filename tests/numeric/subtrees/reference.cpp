#include "numeric/subtrees/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "core/scan.hpp"

extern "C" {
void zgesv_(const int* n, const int* columns, std::complex<double>* a, const int* lda, int* pivots,
            std::complex<double>* b, const int* ldb, int* info);
void zgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k,
            const std::complex<double>* alpha, const std::complex<double>* a, const int* lda,
            const std::complex<double>* b, const int* ldb, const std::complex<double>* beta,
            std::complex<double>* c, const int* ldc, std::size_t a_length, std::size_t b_length);
}

namespace frond::detail::test {
namespace {

Complex random_entry(std::mt19937& random, bool complex) {
  const auto part = [&] { return (static_cast<int>(random() % 2048) - 1023.5) / 1024; };
  const double real = part();
  return {real, complex ? part() : 0};
}

}  // namespace

std::vector<Problem> problems_of(const Shape& shape) {
  const Pattern pattern = make_pattern(shape);
  std::vector<Problem> problems;
  for (const Method method : {Method::cholesky, Method::ldlh, Method::ldlt, Method::lu}) {
    const auto plan = plan_for(pattern, method != Method::lu);
    for (const bool complex : {false, true}) {
      if (method == Method::ldlt && !complex) continue;
      for (const bool single : {false, true})
        problems.push_back({method, complex, single, pattern, plan});
    }
  }
  return problems;
}

void draw_values(Problem& problem, unsigned seed) {
  std::mt19937 random(seed);
  const Pattern& pattern = problem.pattern;
  const bool lu = problem.method == Method::lu;
  problem.values.resize(pattern.nnz());
  problem.row_scale.resize(pattern.n());
  problem.column_scale.resize(pattern.n());
  for (Index i = 0; i < pattern.n(); ++i) {
    problem.row_scale[i] = 1 << random() % 2;
    problem.column_scale[i] = lu ? 1 << random() % 2 : problem.row_scale[i];
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      const Index j = pattern.columns[k];
      Complex& value = problem.values[k] = random_entry(random, problem.complex && i != j);
      if (j < i && !lu) value = problem.mirror(problem.values[pattern.find(j, i)]);
      if (j == i && i % 3 == 0) value /= 4096;
      if (j == i && problem.method == Method::cholesky) value = 1.5 * pattern.row(i).size();
    }
  }
}

Dense random_block(const Problem& problem, Index columns) {
  std::mt19937 random(columns);
  Dense x(problem.pattern.n(), columns);
  std::generate_n(x.view().data(), x.rows() * columns,
                  [&] { return random_entry(random, problem.complex); });
  return x;
}

double epsilon_of(const Problem& problem) {
  return problem.single ? std::numeric_limits<float>::epsilon()
                        : std::numeric_limits<double>::epsilon();
}

double largest(const Dense& a) {
  return distance(a, Dense(a.rows(), a.columns()));
}

double distance(const Dense& a, const Dense& b) {
  double square = 0;
  for (Offset k = 0; k < a.rows() * a.columns(); ++k) {
    const double entry = std::norm(a.view().data()[k] - b.view().data()[k]);
    square = std::isnan(entry) ? INFINITY : std::max(square, entry);
  }
  return std::sqrt(square);
}

Dense dense_matrix(const Problem& problem) {
  const Pattern& pattern = problem.pattern;
  const Array<Index> row_place = inverse_permutation(problem.plan->row_order);
  const Array<Index> column_place = inverse_permutation(problem.plan->column_order);
  Dense b(pattern.n(), pattern.n());
  for (Index i = 0; i < pattern.n(); ++i) {
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      const Index j = pattern.columns[k];
      b(row_place[i], column_place[j]) =
          problem.row_scale[i] * problem.values[k] * problem.column_scale[j];
    }
  }
  return b;
}

Dense multiply(const Dense& a, Operation operation, const Dense& x) {
  const char* op = operation == Operation::plain       ? "N"
                   : operation == Operation::transpose ? "T"
                                                       : "C";
  const auto rows = static_cast<int>(operation == Operation::plain ? a.rows() : a.columns());
  const auto columns = static_cast<int>(x.columns());
  const auto depth = static_cast<int>(x.rows());
  const auto stride = static_cast<int>(a.rows());
  const Complex one = 1;
  const Complex zero = 0;
  Dense y(rows, columns);
  zgemm_(op, "N", &rows, &columns, &depth, &one, a.view().data(), &stride, x.view().data(), &depth,
         &zero, y.view().data(), &rows, 1, 1);
  return y;
}

Dense magnitudes(Dense a) {
  for (Complex& entry : std::span(a.view().data(), a.rows() * a.columns()))
    entry = std::sqrt(std::norm(entry));
  return a;
}

Dense solve(Dense a, Dense b) {
  const auto n = static_cast<int>(a.rows());
  const auto columns = static_cast<int>(b.columns());
  std::vector<int> pivots(n);
  int info = 0;
  zgesv_(&n, &columns, a.view().data(), &n, pivots.data(), b.view().data(), &n, &info);
  return b;
}

Dense submatrix(const Dense& a, const std::vector<Index>& rows, const std::vector<Index>& columns) {
  Dense part(std::ssize(rows), std::ssize(columns));
  for (Offset j = 0; j < part.columns(); ++j) {
    for (Offset i = 0; i < part.rows(); ++i) part(i, j) = a(rows[i], columns[j]);
  }
  return part;
}

void DenseFactors::add(const Problem& problem, const Piece& front) {
  const std::vector<Index>& rows = front.rows;
  const std::vector<Index>& columns = front.columns;
  for (Index k = 0; k < front.shape.pivots; ++k) {
    for (Index i = k; i < std::ssize(rows); ++i) {
      l(rows[i], rows[k]) = front.lower(i, k);
      u(columns[k], columns[i]) = front.upper(i, k);
    }
  }
  for (Index k = 0; k < front.shape.pivots; ++k) {
    const Complex first = front.inverse_d[2 * k];
    const Complex below = front.inverse_d[2 * k + 1];
    if (below == 0.0) {
      d(rows[k], columns[k]) = first == 0.0 ? 0 : 1.0 / first;
      continue;
    }
    const Complex second = front.inverse_d[2 * k + 2];
    const Complex determinant = first * second - below * problem.mirror(below);
    d(rows[k], rows[k]) = second / determinant;
    d(rows[k + 1], rows[k]) = -below / determinant;
    d(rows[k], rows[k + 1]) = -problem.mirror(below) / determinant;
    d(rows[k + 1], rows[k + 1]) = first / determinant;
    ++k;
  }
}

}  // namespace frond::detail::test
