#include "gpu/runtime/cublas.hpp"

#include <cublas_v2.h>
#include <frond/error.hpp>

#include <bit>

#include "core/message.hpp"
#include "gpu/cards/shared_library.hpp"

namespace frond::detail::gpu {
namespace {

// The function of this name in the header, found once at each place where it is called.
#define FROND_CUBLAS(name)                                                      \
  [] {                                                                          \
    static auto* const function = cublas_library().find<decltype(name)>(#name); \
    return function;                                                            \
  }()

void check_library(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(
      status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::device_fault,
      message({"a cuBLAS call failed: ", FROND_CUBLAS(cublasGetStatusString)(status)}));
}

// A scalar under cuBLAS's name, and the routines for it.
template <class T>
struct Routines;
#define FROND_ROUTINES(T, Their, letter)                                 \
  template <>                                                            \
  struct Routines<T> {                                                   \
    using Scalar = Their;                                                \
    static auto gemm() { return FROND_CUBLAS(cublas##letter##gemm_v2); } \
    static auto trsm() { return FROND_CUBLAS(cublas##letter##trsm_v2); } \
  };
FROND_ROUTINES(float, float, S)
FROND_ROUTINES(double, double, D)
FROND_ROUTINES(std::complex<float>, cuComplex, C)
FROND_ROUTINES(std::complex<double>, cuDoubleComplex, Z)

template <class T>
cublasOperation_t operation_on(const Gemm::Factor& factor) {
  if (!factor.flipped) return CUBLAS_OP_N;
  return factor.conjugated && is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace

Cublas::Cublas(cudaStream_t stream, int multiprocessors) {
  cublasHandle_t handle = nullptr;
  check_library(FROND_CUBLAS(cublasCreate_v2)(&handle));
  handle_.reset(handle);
  check_library(FROND_CUBLAS(cublasSetStream_v2)(handle, stream));
  check_library(FROND_CUBLAS(cublasSetSmCountTarget)(handle, multiprocessors));
}

void Cublas::destroy(cublasContext* handle) {
  FROND_CUBLAS(cublasDestroy_v2)(handle);
}

template <class T>
void Cublas::multiply(const Product& product, bool conjugated,
                      std::span<std::byte> workspace) const {
  using S = typename Routines<T>::Scalar;
  const Gemm::Factor b{product.b, product.stride, true, conjugated};
  if (!product.by_inverse) {
    return multiply<T>({product.rows,
                        product.columns,
                        product.depth,
                        {product.a, product.stride, false, false},
                        b,
                        product.c,
                        product.c_stride,
                        -1,
                        false},
                       workspace);
  }
  const auto one = std::bit_cast<S>(T(1));
  check_library(
      FROND_CUBLAS(cublasSetWorkspace_v2)(handle_.get(), workspace.data(), workspace.size()));
  check_library(Routines<T>::trsm()(handle_.get(), CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER,
                                    operation_on<T>(b), CUBLAS_DIAG_NON_UNIT, product.rows,
                                    product.columns, &one, at<const S>(product.b), product.stride,
                                    at<S>(product.c), product.c_stride));
}

template <class T>
void Cublas::multiply(const Gemm& product, std::span<std::byte> workspace) const {
  using S = typename Routines<T>::Scalar;
  const auto alpha = std::bit_cast<S>(T(static_cast<Real<T>>(product.alpha)));
  const auto beta = std::bit_cast<S>(T(product.overwrite ? 0 : 1));
  check_library(
      FROND_CUBLAS(cublasSetWorkspace_v2)(handle_.get(), workspace.data(), workspace.size()));
  check_library(Routines<T>::gemm()(
      handle_.get(), operation_on<T>(product.a), operation_on<T>(product.b), product.rows,
      product.columns, product.depth, &alpha, at<const S>(product.a.data), product.a.stride,
      at<const S>(product.b.data), product.b.stride, &beta, at<S>(product.c), product.c_stride));
}

#define FROND_INSTANTIATE(T)                                                           \
  template void Cublas::multiply<T>(const Product&, bool, std::span<std::byte>) const; \
  template void Cublas::multiply<T>(const Gemm&, std::span<std::byte>) const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
