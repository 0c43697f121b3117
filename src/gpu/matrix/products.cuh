// The terms of a product of a sparse matrix with a vector, and their sizes.
#pragma once

#include "gpu/matrix/rows.cuh"

namespace frond::detail::gpu {

// Each row of the grid takes one column.
template <class T>
struct GridColumns {
  explicit GridColumns(DenseView<T> view) : data(view.data()), stride(view.stride()) {}
  FROND_INLINE T* own() const { return data + blockIdx.y * stride; }

  T* data;
  Offset stride;
};

// A sum of terms, and that of their sizes.
template <class T>
struct RowSum {
  NativeWide<T> value;
  double size;

  // The size of a complex term is up to twice too small, to spare a square root.
  static FROND_INLINE RowSum of(NativeWide<T> term) {
    const double real = std::abs(real_part(term));
    return {term, is_complex<T> ? fmax(real, std::abs(imaginary_part(term))) : real};
  }
  FROND_INLINE RowSum operator+(RowSum other) const {
    return {value + other.value, size + other.size};
  }
};

template <class T>
FROND_INLINE NativeWide<T> term_of(const DeviceCsr<T>& a, const T* x, Offset k) {
  return a.value(k) * convert<NativeWide<T>>(load(x + a.columns[k]));
}

}  // namespace frond::detail::gpu
