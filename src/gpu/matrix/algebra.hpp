// The kernels behind the matrix and vector operations of numeric/backend.hpp, as functions that
// enqueue them. Findings go to device memory that starts as zeros.
#pragma once

#include <frond/context.hpp>

#include <complex>

#include "numeric/backend.hpp"

namespace frond::detail::gpu {

// Each is a maximum, so that the order of threads does not show.
struct ValueFindings {
  double from_end;  // how far the first entry that is not finite lies from the end
  double asymmetry;
  double non_hermiticity;
  double row_asymmetry;
  double row_non_hermiticity;
  double bad_diagonal;
};

template <class T>
struct MatrixKernels {
  static void inspect(const Csr<T>& a, const Index* mirror, ValueFindings* findings, Stream stream);
  static void row_norms(const Csr<T>& a, Real<T>* norms, Stream stream);
  static void diagonal_scale(const Csr<T>& a, Real<T>* scale, Stream stream);
  static void rescale_rows(const Csr<T>& a, const Real<T>* row_scale, const Real<T>* column_scale,
                           Real<T>* next, double* largest_exponent, Stream stream);
};

template <class T>
struct ResidualKernels {
  static void by_columns(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b,
                         DenseView<const T> x, DenseView<T> r, ResidualNorms* findings,
                         Stream stream);
  // The same for as many of the first columns as gain by going together. Returns how many that is.
  static Offset in_blocks(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b,
                          DenseView<const T> x, DenseView<T> r, ResidualNorms* findings,
                          Stream stream);
};

template <class T>
struct ProductKernels {
  static void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y, Stream stream);
  // `findings` may be null.
  static void doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b, const T* x,
                               T* r, Real<T>* sizes, ComponentNorms* findings, Stream stream);
};

template <class T>
struct VectorKernels {
  static void gather(const ValueMap& map, const T* input, T* values, Stream stream);
  static void scatter(Index count, const Index* places, const T* x, T* y, Stream stream);
  static void largest(Index n, const T* x, Components components, double* findings, Stream stream);
  static void align(Index n, const T* direction, bool conjugated, const Real<T>* sizes,
                    double factor, T* y, Stream stream);
  static void combine(Offset n, T alpha, const T* x, T beta, T* y, Stream stream);
  static void weigh(Index n, const T* x, const Real<T>* weights, bool divide, T* y, Stream stream);
};

}  // namespace frond::detail::gpu
