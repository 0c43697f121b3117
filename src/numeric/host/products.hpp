// Products of a sparse matrix with vectors, as `Backend` describes them.
#pragma once

#include "numeric/backend.hpp"

namespace frond::detail::host {

template <class T>
T value_of(const Csr<T>& a, Index k) {
  const T value = a.values[a.entry != nullptr ? a.entry[k] : k];
  return a.conjugated ? conjugate(value) : value;
}

template <class T>
void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y);

// With several vectors, it borrows a cache line for each row from the executor.
template <class T>
void residual(const std::shared_ptr<Executor>& executor, const Csr<T>& a, const Real<T>* row_norms,
              DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
              std::span<ResidualNorms> norms);

}  // namespace frond::detail::host
