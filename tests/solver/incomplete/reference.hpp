// Dense references for sparse triangular factors, and `apply` from host arrays on any device.
#pragma once

#include "gpu/gpu.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {

inline constexpr Operation all_operations[] = {Operation::plain, Operation::transpose,
                                               Operation::adjoint};

using Dense = DenseMatrix<Complex>;

// B(i, j) = A(order[i], order[j]), or A if there is no order.
Dense densified(const Entries& a, std::span<const std::int32_t> order = {});
Dense identity(std::int64_t n);
Dense operator*(const Dense& a, const Dense& b);
// Triangles include the diagonal.
Dense triangle_of(const Dense& a, Triangle triangle);
// The first `terms` + 1 terms of the Neumann series of a triangle's inverse. Those from n on
// vanish.
Dense series_inverse(const Dense& triangle, std::int64_t terms);

struct DenseFactors {
  Dense lower;  // with a unit diagonal
  Dense upper;
  std::int64_t entries = 0;  // with the diagonal once
};

// ILU(k) by its definition, with a table of levels.
DenseFactors dense_ilu(const Entries& a, std::span<const std::int32_t> order, int level);

// A dominant matrix with complex entries. Row and column 0 are dense if it has an `arrow`.
Entries random_matrix(int n, int per_row, std::uint64_t seed, bool arrow = false);
Entries real_part(Entries a);
// A + A^H, or A + A^T.
Entries symmetrized(const Entries& a, bool conjugated);

// x = op(M)^-1 b by `apply`, in place if asked, from arrays with an odd stride.
template <Scalar T, class Inverse>
DenseMatrix<T> applied(const Inverse& inverse, const DenseMatrix<T>& b,
                       Operation operation = Operation::plain, bool in_place = false) {
  const Memory memory = inverse.memory();
  const auto executor =
      memory == Memory::host ? detail::make_host_executor({}) : detail::gpu::make_executor({});
  const std::int64_t stride = b.rows() + 3;
  const std::size_t bytes = b.rows() * sizeof(T);
  const detail::Buffer<T> room(executor, 2 * stride * b.columns());
  const DenseView<T> given(room.data(), b.rows(), b.columns(), stride, memory);
  const DenseView<T> result(given.column(in_place ? 0 : b.columns()), b.rows(), b.columns(), stride,
                            memory);
  executor->copy(given.data(), stride * sizeof(T), b.view().data(), bytes, bytes, b.columns());
  Workspace workspace = inverse.workspace(b.columns());
  inverse.apply(given, result, workspace, operation);
  DenseMatrix<T> x(b.rows(), b.columns());
  executor->copy(x.view().data(), bytes, result.data(), stride * sizeof(T), bytes, b.columns());
  return x;
}

// The largest difference over the largest entry of `wanted`; infinite after a NaN.
template <Scalar T>
double distance(const DenseMatrix<T>& x, const DenseMatrix<T>& wanted) {
  double difference = 0;
  double size = 0;
  for (std::int64_t j = 0; j < x.columns(); ++j) {
    for (std::int64_t i = 0; i < x.rows(); ++i) {
      const double miss = std::abs(x(i, j) - wanted(i, j));
      difference = std::isnan(miss) ? INFINITY : std::max(difference, miss);
      size = std::max<double>(size, std::abs(wanted(i, j)));
    }
  }
  return difference == 0 ? 0 : difference / size;
}

template <Scalar T>
inline constexpr double rounding = is_single<T> ? 2e-5 : 1e-13;

// op(M) x, for an M in the numbering of `order`.
template <Scalar T>
DenseMatrix<T> times(const Dense& m, const DenseMatrix<T>& x, Operation operation,
                     std::span<const std::int32_t> order = {}) {
  const auto row = [&](std::int64_t i) { return order.empty() ? i : order[i]; };
  DenseMatrix<T> y(x.rows(), x.columns());
  for (std::int64_t c = 0; c < x.columns(); ++c) {
    for (std::int64_t i = 0; i < m.rows(); ++i) {
      Complex sum = 0;
      for (std::int64_t j = 0; j < m.rows(); ++j) {
        const Complex entry = operation == Operation::plain ? m(i, j) : m(j, i);
        sum += (operation == Operation::adjoint ? std::conj(entry) : entry) * Complex(x(row(j), c));
      }
      y(row(i), c) = narrow<T>(sum);
    }
  }
  return y;
}

// Whether `apply` multiplies by this matrix, under each operation, in place or not.
template <Scalar T, class Inverse>
testing::AssertionResult applies(const Inverse& inverse, const Dense& wanted,
                                 std::span<const std::int32_t> order = {}, int columns = 2) {
  const DenseMatrix<T> b = random_block<T>(wanted.rows(), columns);
  for (const Operation operation : all_operations) {
    const DenseMatrix<T> x = applied(inverse, b, operation);
    const double miss = distance(x, times(wanted, b, operation, order));
    if (miss > rounding<T> || distance(applied(inverse, b, operation, true), x) != 0) {
      return testing::AssertionFailure()
             << "operation " << int(operation) << " misses by " << miss << ", or differs in place";
    }
  }
  return testing::AssertionSuccess();
}

// Calls `body.operator()<T>(a)` for each scalar, with the real part of `a` for the real ones.
template <class Body>
void for_each_scalar(const Entries& a, const Body& body) {
  body.template operator()<float>(real_part(a));
  body.template operator()<double>(real_part(a));
  body.template operator()<std::complex<float>>(a);
  body.template operator()<Complex>(a);
}

// Node k has 1 + k % 7 unknowns, which all meet those of its neighbours.
inline Entries with_unknowns(const Entries& nodes) {
  std::vector<int> first(1, 0);
  for (int k = 0; k < nodes.n; ++k) first.push_back(first.back() + 1 + k % 7);
  Entries a{first.back()};
  Random random(2);
  for (const auto& [at, value] : nodes.values) {
    for (int i = first[at.first]; i < first[at.first + 1]; ++i) {
      for (int j = first[at.second]; j < first[at.second + 1]; ++j)
        a(i, j) =
            i == j ? 8.0 * value : Complex(random.between(-0.5, 0.5), random.between(-0.2, 0.2));
    }
  }
  return a;
}

}  // namespace frond::test
