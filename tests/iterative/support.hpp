// Matrices and checks for the tests of the iterative methods.
#pragma once

#include "gpu/gpu.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {

// D^H A D for a diagonal of phases, which a complex matrix keeps: the same spectrum.
template <Scalar T>
Matrix<T> twisted(Entries entries) {
  for (auto& [place, value] : entries.values) {
    if (is_complex<T>) value *= std::polar(1.0, 0.7 * (place.second - place.first));
  }
  return entries.matrix<T>();
}

inline Entries diagonal(const std::vector<double>& values) {
  Entries entries{static_cast<int>(values.size())};
  for (int i = 0; i < entries.n; ++i) entries(i, i) = values[i];
  return entries;
}

// |x - y|_2 / |y|_2 over all columns.
template <Scalar T>
double distance(const DenseMatrix<T>& x, const DenseMatrix<T>& y) {
  double error = 0;
  double size = 0;
  for (std::int64_t j = 0; j < y.columns(); ++j) {
    for (std::int64_t i = 0; i < y.rows(); ++i) {
      error = std::hypot(error, std::abs(Complex(x(i, j)) - Complex(y(i, j))));
      size = std::hypot(size, std::abs(Complex(y(i, j))));
    }
  }
  return error / size;
}

template <Scalar T>
double residual(const Matrix<T>& a, const DenseMatrix<T>& b, const DenseMatrix<T>& x) {
  return distance(product(a, x), b);
}

// A block's copy in the memory of a device.
template <Scalar T>
class Placed {
 public:
  Placed(const DenseMatrix<T>& block, Device device)
      : executor_(device == Device::cpu ? detail::make_host_executor(device)
                                        : detail::gpu::make_executor(device)),
        rows_(block.rows()),
        columns_(block.columns()),
        buffer_(executor_, std::span(block.view().data(), rows_ * columns_)) {}

  [[nodiscard]] DenseView<T> view() const {
    return {buffer_.data(), rows_, columns_, rows_, executor_->memory()};
  }
  [[nodiscard]] DenseMatrix<T> fetch() const {
    DenseMatrix<T> block(rows_, columns_);
    executor_->copy(block.view().data(), buffer_.data(), buffer_.size());
    return block;
  }

 private:
  std::shared_ptr<detail::Executor> executor_;
  std::int64_t rows_;
  std::int64_t columns_;
  detail::Buffer<T> buffer_;
};

template <class A, Scalar T>
DenseMatrix<T> applied(const A& a, const DenseMatrix<T>& b, bool in_place = false) {
  const Device device = a.memory() == Memory::host ? Device::cpu : Device::gpu;
  const Placed<T> given(b, device);
  const Placed<T> x(b, device);
  Workspace workspace = a.workspace(b.columns());
  a.apply((in_place ? x : given).view(), x.view(), workspace);
  return x.fetch();
}

template <class T>
inline constexpr double rounding = is_single<T> ? 2e-6 : 4e-15;

}  // namespace frond::test
