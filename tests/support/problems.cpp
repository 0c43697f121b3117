#include "support/problems.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/devices.hpp"

namespace frond::test {
namespace {

// Calls `visit(i, j, value)` for each entry of op(A).
template <class T, class Visit>
void for_each_entry(const Matrix<T>& a, Operation operation, const Visit& visit) {
  for (int i = 0; i < a.n(); ++i) {
    for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
      const Complex value = a.values()[k];
      if (operation == Operation::plain) {
        visit(i, a.columns()[k], value);
      } else {
        visit(a.columns()[k], i, operation == Operation::adjoint ? std::conj(value) : value);
      }
    }
  }
}

template <class T>
std::vector<Complex> wide_product(const Matrix<T>& a, const T* x, Operation operation) {
  std::vector<Complex> y(a.n());
  for_each_entry(a, operation, [&](int i, int j, Complex value) { y[i] += value * Complex(x[j]); });
  return y;
}

template <class T>
void shift(std::span<T> values, int exponent) {
  for (T& value : values) {
    value =
        narrow<T>({std::ldexp(std::real(value), exponent), std::ldexp(std::imag(value), exponent)});
  }
}

Entries grid(int side, double shift, double skew, std::uint64_t seed) {
  Random random(seed);
  Entries a{side * side};
  const auto join = [&](int i, int j) {
    const double forward = random.between(0.5, 2);
    const double backward = forward * (1 + skew);
    a(i, i) += forward;
    a(i, j) -= forward;
    a(j, j) += backward;
    a(j, i) -= backward;
  };
  for (int i = 0; i < a.n; ++i) {
    a(i, i) += shift;
    if (i % side + 1 < side) join(i, i + 1);
    if (i + side < a.n) join(i, i + side);
  }
  return a;
}

}  // namespace

std::vector<int> Random::permutation(int n) {
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  for (int i = n; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

template <Scalar T>
Matrix<T> Entries::matrix() const {
  std::vector<std::int32_t> offsets(n + 1);
  std::vector<std::int32_t> columns;
  std::vector<T> narrowed;
  for (const auto& [place, value] : values) {
    ++offsets[place.first + 1];
    columns.push_back(place.second);
    narrowed.push_back(narrow<T>(value));
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return {std::move(offsets), std::move(columns), std::move(narrowed)};
}

void append(Entries& entries, const Entries& block) {
  for (const auto& [at, value] : block.values) {
    entries(entries.n + at.first, entries.n + at.second) = value;
  }
  entries.n += block.n;
}

Entries path_laplacian(int n, const std::function<double(int)>& weight_of) {
  Entries path{n};
  for (int i = 1; i < n; ++i) {
    const double weight = weight_of(i);
    path(i - 1, i) = path(i, i - 1) = -weight;
    path(i - 1, i - 1) += weight;
    path(i, i) += weight;
  }
  return path;
}

Entries grid_laplacian(int side, double shift, std::uint64_t seed) {
  return grid(side, shift, 0, seed);
}

Entries grid_flow(int side) {
  return grid(side, 0.1, 0.5, 1);
}

Entries grid_kkt(int side) {
  Entries a = grid_laplacian(side, 1);
  const int primal = a.n;
  a.n += primal / 2;
  for (int i = 0; i < primal / 2; ++i) {
    a(primal + i, 2 * i) = a(2 * i, primal + i) = 1;
    const int other = (2 * i + side) % primal | 1;
    if (other < primal) a(primal + i, other) = a(other, primal + i) = -0.75;
  }
  return a;
}

std::vector<std::pair<Kind, Matrix<double>>> one_of_each_kind(int side) {
  return {{Kind::cholesky, grid_laplacian(side, 0.1).matrix()},
          {Kind::ldlt, grid_kkt(side).matrix()},
          {Kind::lu, grid_flow(side).matrix()}};
}

template <Scalar T>
DenseMatrix<T> random_block(std::int64_t rows, std::int64_t columns, std::uint64_t seed) {
  Random random(seed);
  DenseMatrix<T> block(rows, columns);
  std::generate_n(block.view().data(), rows * columns, [&] {
    return narrow<T>({random.between(-1, 1), random.between(-1, 1)});
  });
  return block;
}

template <Scalar T>
Matrix<T> shifted(Matrix<T> a, int exponent) {
  shift(a.values(), exponent);
  return a;
}

template <Scalar T>
DenseMatrix<T> shifted(DenseMatrix<T> block, int exponent) {
  shift(std::span(block.view().data(), block.rows() * block.columns()), exponent);
  return block;
}

template <Scalar T>
std::vector<int> exponents_of_the_range() {
  using Limits = std::numeric_limits<decltype(std::abs(T()))>;
  constexpr int low = Limits::min_exponent;
  constexpr int high = Limits::max_exponent;
  std::vector<int> exponents{low / 2, -4, 0, high / 2, high - 4, high - 1};
  for (int k = -5; k <= 5; ++k) exponents.push_back(low + k * (Limits::digits - 2) / 5);
  return exponents;
}

template <Scalar T>
DenseMatrix<T> product(const Matrix<T>& a, Block<T> x, Operation operation) {
  DenseMatrix<T> y(a.n(), x.columns());
  for (int j = 0; j < x.columns(); ++j) {
    const std::vector<Complex> wide = wide_product(a, x.column(j), operation);
    std::transform(wide.begin(), wide.end(), y.view().column(j), narrow<T>);
  }
  return y;
}

template <Scalar T>
double backward_error(const Matrix<T>& a, Block<T> b, Block<T> x, Operation operation) {
  std::vector<double> norms(a.n());
  for_each_entry(a, operation, [&](int i, int, Complex value) { norms[i] += std::abs(value); });
  double worst = 0;
  for (int j = 0; j < x.columns(); ++j) {
    const std::vector<Complex> image = wide_product(a, x.column(j), operation);
    double size = 0;
    for (int i = 0; i < a.n(); ++i) size = std::max<double>(size, std::abs(x.column(j)[i]));
    for (int i = 0; i < a.n(); ++i) {
      const Complex wanted = b.column(j)[i];
      const double miss = std::abs(wanted - image[i]);
      if (!std::isfinite(miss)) return std::numeric_limits<double>::infinity();
      if (miss == 0) continue;
      worst = std::max(worst, miss / ((norms[i] > 0 ? norms[i] : 1) * size + std::abs(wanted)));
    }
  }
  return worst;
}

template <Scalar T>
testing::AssertionResult solves(const Factorization<T>& factors, const Matrix<T>& a, int columns,
                                Operation operation) {
  const DenseMatrix<T> b = product(a, random_block<T>(a.n(), columns), operation);
  DenseMatrix<T> x(a.n(), columns);
  const Status status = factors.solve(b, x, operation);
  const double error = backward_error(a, b, x, operation);
  // Two evaluations of one residual differ by a few roundings.
  const double promise = (is_single<T> ? 5e-5 : 1e-13) + 1e-15;
  if (status && error <= promise) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << columns << " columns, operation " << static_cast<int>(operation) << ": " << status
         << ", true backward error " << error << ' ' << factors.report();
}

std::vector<double> solution(const Factorization<double>& factors, DenseView<const double> b) {
  std::vector<double> x(b.rows() * b.columns());
  EXPECT_TRUE(succeeds(factors.solve(b, dense(x.data(), b.rows(), b.columns()))))
      << factors.report();
  return x;
}

#define FROND_INSTANTIATE(T)                                                               \
  template Matrix<T> Entries::matrix<T>() const;                                           \
  template DenseMatrix<T> random_block(std::int64_t, std::int64_t, std::uint64_t);         \
  template Matrix<T> shifted(Matrix<T>, int);                                              \
  template DenseMatrix<T> shifted(DenseMatrix<T>, int);                                    \
  template std::vector<int> exponents_of_the_range<T>();                                   \
  template DenseMatrix<T> product(const Matrix<T>&, Block<T>, Operation);                  \
  template double backward_error(const Matrix<T>&, Block<T>, Block<T>, Operation);         \
  template testing::AssertionResult solves(const Factorization<T>&, const Matrix<T>&, int, \
                                           Operation);
FROND_INSTANTIATE(float)
FROND_INSTANTIATE(double)
FROND_INSTANTIATE(std::complex<float>)
FROND_INSTANTIATE(Complex)

}  // namespace frond::test
