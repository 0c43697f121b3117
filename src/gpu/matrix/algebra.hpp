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
  double bad_diagonal;
};

struct ResidualFindings {
  double solution;  // |x|_inf
  double backward_error;
  double residual;
  double rhs;
  double weight;
  double plain_residual;
  double plain_rhs;
  double not_finite;
};

template <class T>
struct MatrixKernels {
  static void inspect(const Csr<T>& a, const Index* mirror, ValueFindings* findings, Stream stream);
  static void row_norms(const Csr<T>& a, Real<T>* norms, Stream stream);
  static void diagonal_scale(const Csr<T>& a, Real<T>* scale, Stream stream);
  static void rescale_rows(const Csr<T>& a, const Real<T>* row_scale, const Real<T>* column_scale,
                           Real<T>* next, double* largest_exponent, Stream stream);
  static void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y, Stream stream);
  static void residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b,
                       DenseView<const T> x, DenseView<T> r, ResidualFindings* findings,
                       Stream stream);
};

template <class T>
struct VectorKernels {
  static void gather(const ValueMap& map, const T* input, T* values, Stream stream);
  static void combine(Offset n, T alpha, const T* x, T beta, T* y, Stream stream);
  static void weigh(Index n, const T* x, const Real<T>* weights, bool divide, T* y, Stream stream);
};

}  // namespace frond::detail::gpu
