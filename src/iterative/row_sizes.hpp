// The sizes of an operator's rows, by which a Krylov solve weighs its residual.
#pragma once

#include <functional>

#include "core/array.hpp"
#include "iterative/backend.hpp"

namespace frond::detail::iterative {

// The weighted residual of a success may exceed the tolerance by this factor. So where the rows'
// sizes differ by no more than this, the plain test implies the weighted one.
inline constexpr double even_spread = 10;
// Rows that differ by more than this are weighed from the first step. The condition number is at
// least about as large, and `estimate` all but never finds so wide a spread in even rows.
inline constexpr double wide_spread = 1e4;

// The size of a row is its largest entry. The sizes lie in the back end's memory, and finding them
// blocks.
template <class T>
class RowSizes {
 public:
  using Product = std::function<void(const Number<T>* x, Number<T>* y)>;

  RowSizes() = default;
  // The exact sizes of a matrix. Even ones are not stored.
  RowSizes(const VectorBackend<T>& backend, const Csr<T>& a);

  // Estimates the sizes from a few products with noise. Needs two vectors of scratch, and keeps its
  // own memory for the next call.
  void estimate(const VectorBackend<T>& backend, Index n, const Product& product,
                Columns<T> scratch);

  [[nodiscard]] bool even() const { return range_.high <= even_spread * range_.low; }
  [[nodiscard]] bool wide() const { return range_.high > wide_spread * range_.low; }
  [[nodiscard]] SizeRange range() const { return range_; }
  // `scale` over each size. Only for uneven rows.
  [[nodiscard]] RowWeights<T> weights(double scale = 1) const {
    return {sizes_.data(), range_.low, scale};
  }

 private:
  void reserve(const VectorBackend<T>& backend, Index n);
  void find_range(const VectorBackend<T>& backend, Index n);

  Buffer<Real<T>> sizes_;
  Buffer<SizeRange> groups_;
  Array<SizeRange> groups_on_host_;
  SizeRange range_;
};

}  // namespace frond::detail::iterative
