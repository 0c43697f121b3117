// The forms of GEMM and TRSM that Frond asks of cuBLAS, in plain loops.
#include <cublas_v2.h>

#include <bit>
#include <complex>

#include "emulator.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace {

template <class T>
struct Matrix {
  T* data;
  std::ptrdiff_t stride;

  [[nodiscard]] T* column(int j) const { return data + j * stride; }
  // Entry (i, j) of the matrix, of its transpose, or of its adjoint.
  [[nodiscard]] T flipped(cublasOperation_t flip, int i, int j) const {
    if (flip == CUBLAS_OP_N) return column(j)[i];
    if constexpr (!std::is_floating_point_v<T>) {
      if (flip == CUBLAS_OP_C) return std::conj(column(i)[j]);
    }
    return column(i)[j];
  }
};

template <class T>
Matrix<T> matrix(const void* data, int stride) {
  return {static_cast<T*>(const_cast<void*>(data)), stride};
}

template <class T>
void add_multiple(int count, T factor, const T* from, T* to) {
  for (int i = 0; i < count; ++i) to[i] += factor * from[i];
}

cublasStatus_t submit(cublasHandle_t handle, bool supported, std::function<void()> work) {
  if (!supported) return CUBLAS_STATUS_NOT_SUPPORTED;
  const cudaError_t error = emulator::enqueue(handle->stream, std::move(work));
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

// C = alpha first(A) second(B) + beta C.
template <class T>
void multiply(cublasOperation_t first, cublasOperation_t second, int m, int n, int depth, T alpha,
              Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c) {
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) c.column(j)[i] = beta == T(0) ? beta : beta * c.column(j)[i];
    for (int k = 0; k < depth; ++k) {
      const T factor = alpha * b.flipped(second, k, j);
      if (first == CUBLAS_OP_N) {
        add_multiple(m, factor, a.column(k), c.column(j));
      } else {
        for (int i = 0; i < m; ++i) c.column(j)[i] += factor * a.flipped(first, i, k);
      }
    }
  }
}

// B = B flip(L)^-1.
template <class T>
void divide(cublasOperation_t flip, int m, int n, Matrix<T> l, Matrix<T> b) {
  for (int j = 0; j < n; ++j) {
    for (int k = 0; k < j; ++k) add_multiple(m, -l.flipped(flip, k, j), b.column(k), b.column(j));
    for (int i = 0; i < m; ++i) b.column(j)[i] /= l.flipped(flip, j, j);
  }
}

}  // namespace

#define FROND_ROUTINES(T, Their, letter)                                                           \
  cublasStatus_t cublas##letter##gemm_v2(                                                          \
      cublasHandle_t handle, cublasOperation_t first, cublasOperation_t flip, int m, int n,        \
      int depth, const Their* alpha, const Their* a, int lda, const Their* b, int ldb,             \
      const Their* beta, Their* c, int ldc) {                                                      \
    const bool supported = lda >= (first == CUBLAS_OP_N ? m : depth) &&                            \
                           ldb >= (flip == CUBLAS_OP_N ? depth : n) && ldc >= m;                   \
    return submit(handle, supported,                                                               \
                  [=, factor = std::bit_cast<T>(*alpha), kept = std::bit_cast<T>(*beta)] {         \
                    multiply(first, flip, m, n, depth, factor, matrix<T>(a, lda),                  \
                             matrix<T>(b, ldb), kept, matrix<T>(c, ldc));                          \
                  });                                                                              \
  }                                                                                                \
  cublasStatus_t cublas##letter##trsm_v2(                                                          \
      cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t flip, \
      cublasDiagType_t diagonal, int m, int n, const Their* alpha, const Their* l, int lda,        \
      Their* b, int ldb) {                                                                         \
    const bool supported = side == CUBLAS_SIDE_RIGHT && fill == CUBLAS_FILL_MODE_LOWER &&          \
                           flip != CUBLAS_OP_N && diagonal == CUBLAS_DIAG_NON_UNIT &&              \
                           std::bit_cast<T>(*alpha) == T(1);                                       \
    return submit(handle, supported,                                                               \
                  [=] { divide(flip, m, n, matrix<T>(l, lda), matrix<T>(b, ldb)); });              \
  }
FROND_ROUTINES(float, float, S)
FROND_ROUTINES(double, double, D)
FROND_ROUTINES(std::complex<float>, cuComplex, C)
FROND_ROUTINES(std::complex<double>, cuDoubleComplex, Z)

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t /*handle*/, int /*count*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t /*handle*/, void* /*workspace*/,
                                     std::size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "that form is not emulated" : "it failed";
}
