// Vectors and column-major blocks of vectors: a view of the caller's memory, and an owner.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <vector>

namespace frond {

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

enum class Memory { host, device };

// `T` is const in a view that is only read.
template <class T>
class DenseView {
 public:
  DenseView() = default;
  // `stride` is the distance from one column to the next, at least `rows`.
  DenseView(T* data, std::int64_t rows, std::int64_t columns, std::int64_t stride,
            Memory memory = Memory::host)
      : data_(data), rows_(rows), columns_(columns), stride_(stride), memory_(memory) {}

  // One column in host memory, from a vector, a span or an array.
  template <class Range>
  requires std::convertible_to<decltype(std::data(std::declval<Range&>())), T*> &&
      requires(Range& range) {
    std::size(range);
  }
  DenseView(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : DenseView(std::data(range), std::ssize(range), 1, std::ssize(range)) {}

  template <class U>
  requires std::same_as<const U, T> &&(!std::same_as<U, T>)DenseView(DenseView<U> other)
      : DenseView(other.data(), other.rows(), other.columns(), other.stride(), other.memory()) {}

  // The same view, marked as lying in device memory.
  [[nodiscard]] DenseView on_device() const {
    return {data_, rows_, columns_, stride_, Memory::device};
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] T* column(std::int64_t j) const { return data_ + j * stride_; }

 private:
  T* data_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t stride_ = 0;
  Memory memory_ = Memory::host;
};

// A view of `columns` columns that lie one after another.
template <class T>
DenseView<T> dense(T* data, std::int64_t rows, std::int64_t columns = 1) {
  return {data, rows, columns, rows};
}

// An owned block in host memory, zero at first.
template <Scalar T>
class DenseMatrix {
 public:
  DenseMatrix() = default;
  DenseMatrix(std::int64_t rows, std::int64_t columns)
      : rows_(rows), columns_(columns), values_(static_cast<std::size_t>(rows * columns)) {}

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  T& operator()(std::int64_t i, std::int64_t j) { return values_.data()[i + j * rows_]; }
  const T& operator()(std::int64_t i, std::int64_t j) const {
    return values_.data()[i + j * rows_];
  }

  [[nodiscard]] DenseView<T> view() { return dense(values_.data(), rows_, columns_); }
  [[nodiscard]] DenseView<const T> view() const { return dense(values_.data(), rows_, columns_); }
  operator DenseView<T>() { return view(); }
  operator DenseView<const T>() const { return view(); }

 private:
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::vector<T> values_;
};

}  // namespace frond
