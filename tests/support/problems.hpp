// Test matrices, and checks of solutions that share no code with the library.
#pragma once

#include <gtest/gtest.h>

#include <frond/frond.hpp>

#include <complex>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace frond::test {

using Complex = std::complex<double>;

template <class T>
inline constexpr bool is_complex = !std::is_floating_point_v<T>;
template <class T>
inline constexpr bool is_single = sizeof(std::abs(T{})) == sizeof(float);

// Calls `body(T())` for each of the four scalars.
template <class Body>
void for_each_scalar(const Body& body) {
  body(float());
  body(double());
  body(std::complex<float>());
  body(Complex());
}

// Rounds to `T`; a real one takes the real part.
template <class T>
T narrow(Complex value) {
  if constexpr (is_complex<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

// The same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}
  int below(int limit) { return static_cast<int>(engine_() % limit); }
  bool one_in(int count) { return below(count) == 0; }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  template <class V>
  V pick(std::initializer_list<V> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }
  std::vector<int> permutation(int n);

 private:
  std::mt19937_64 engine_;
};

// A matrix in the making. Naming an entry stores it, as zero at first.
struct Entries {
  int n = 0;
  std::map<std::pair<int, int>, Complex> values = {};

  Complex& operator()(int i, int j) { return values[{i, j}]; }
  template <Scalar T = double>
  [[nodiscard]] Matrix<T> matrix() const;
};

// Appends `block` on the diagonal.
void append(Entries& entries, const Entries& block);

// The Laplacian of a path whose edge from i - 1 to i has the weight `weight_of(i)`.
Entries path_laplacian(int n, const std::function<double(int)>& weight_of);
// The Laplacian of a square grid with random weights and no boundary, plus `shift` on the diagonal.
Entries grid_laplacian(int side, double shift, std::uint64_t seed = 1);
// The same with unequal weights in the two directions of an edge: unsymmetric and regular.
Entries grid_flow(int side);
// [H B^T; B 0] with H a definite grid matrix and B of full rank. The inertia is
// (side^2, side^2 / 2, 0).
Entries grid_kkt(int side);
// One matrix for each of Cholesky, LDL^T and LU.
std::vector<std::pair<Kind, Matrix<double>>> one_of_each_kind(int side);

template <Scalar T = double>
DenseMatrix<T> random_block(std::int64_t rows, std::int64_t columns = 1, std::uint64_t seed = 7);

// A matrix or a block times 2^exponent, which rounds only at the ends of the range.
template <Scalar T>
Matrix<T> shifted(Matrix<T> a, int exponent);
template <Scalar T>
DenseMatrix<T> shifted(DenseMatrix<T> block, int exponent);

// Exponents from that of the least subnormal number to that of the largest number, close together
// near the ends.
template <Scalar T>
std::vector<int> exponents_of_the_range();

template <class T>
using Block = std::type_identity_t<DenseView<const T>>;

template <Scalar T>
DenseMatrix<T> product(const Matrix<T>& a, Block<T> x, Operation operation = Operation::plain);

// The worst over the columns of max_i |r_i| / (|A_i|_1 |x|_inf + |b_i|); infinite after a NaN.
template <Scalar T>
double backward_error(const Matrix<T>& a, Block<T> b, Block<T> x,
                      Operation operation = Operation::plain);

// Whether `factors` solves for b = op(A) x, with x random, to the promised backward error.
template <Scalar T>
testing::AssertionResult solves(const Factorization<T>& factors, const Matrix<T>& a,
                                int columns = 1, Operation operation = Operation::plain);

// The elements of a solution that must succeed, for comparing bits.
std::vector<double> solution(const Factorization<double>& factors, DenseView<const double> b);

}  // namespace frond::test
