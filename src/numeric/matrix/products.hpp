// Products of a sparse matrix with vectors, as `Backend` describes them.
#pragma once

#include <algorithm>

#include "core/scalar.hpp"
#include "core/scan.hpp"
#include "numeric/backend.hpp"

namespace frond::detail::host {

template <class T>
T value_of(const Csr<T>& a, Index k) {
  const T value = a.values[a.entry != nullptr ? a.entry[k] : k];
  return a.conjugated ? conjugate(value) : value;
}

// Rows in one chunk of a loop over the entries of `a`.
template <class T>
Index grain_of(const Csr<T>& a) {
  return static_cast<Index>(
      std::clamp<Offset>(Offset{a.n} * item_grain / (a.nnz + Offset{1}) / 128 * 64, 64, row_grain));
}

template <class T>
void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y);

// Entries of scratch that `residual` needs for so many columns.
template <class T>
std::size_t residual_scratch(Index n, Offset columns);

template <class T>
void residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
              DenseView<T> r, std::span<ResidualNorms> norms, Wide<T>* scratch);

}  // namespace frond::detail::host
