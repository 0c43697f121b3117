#include "gpu/runtime/cublas.hpp"

#include <cublasLt.h>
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

void destroy_layout(cublasLtMatrixLayout_t layout) {
  FROND_CUBLAS(cublasLtMatrixLayoutDestroy)(layout);
}
void destroy_operation(cublasLtMatmulDesc_t operation) {
  FROND_CUBLAS(cublasLtMatmulDescDestroy)(operation);
}
void destroy_preference(cublasLtMatmulPreference_t preference) {
  FROND_CUBLAS(cublasLtMatmulPreferenceDestroy)(preference);
}

// The matrices of a split product.
struct Layouts {
  using Layout = Owner<cublasLtMatrixLayout_t, destroy_layout>;

  explicit Layouts(const SplitProduct& product)
      : a(make(CUDA_R_16F, product.depth, product.rows, product.depth)),
        b(make(CUDA_R_16F, product.depth, product.columns, product.b_stride)),
        c(make(CUDA_R_32F, product.rows, product.columns, product.c_stride)) {}

  static Layout make(cudaDataType type, Index rows, Index columns, Index stride) {
    cublasLtMatrixLayout_t layout = nullptr;
    check_library(FROND_CUBLAS(cublasLtMatrixLayoutCreate)(&layout, type, rows, columns, stride));
    return Layout(layout);
  }

  Layout a, b, c;
};

}  // namespace

// Left to choose for each shape, cuBLAS takes some 150 kernels for one factorization, and loading
// them takes 4 ms each. So one that it chooses for a typical shape serves all aligned products.
struct Cublas::SplitKernel {
  SplitKernel(cublasLtHandle_t handle, std::size_t workspace_bytes) {
    cublasLtMatmulDesc_t made = nullptr;
    check_library(FROND_CUBLAS(cublasLtMatmulDescCreate)(&made, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    operation.reset(made);
    for (const auto& [name, value] :
         {std::pair<cublasLtMatmulDescAttributes_t, int>{CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T},
          {CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE}}) {
      check_library(
          FROND_CUBLAS(cublasLtMatmulDescSetAttribute)(made, name, &value, sizeof(value)));
    }
    cublasLtMatmulPreference_t wishes = nullptr;
    check_library(FROND_CUBLAS(cublasLtMatmulPreferenceCreate)(&wishes));
    const Owner<cublasLtMatmulPreference_t, destroy_preference> owner(wishes);
    check_library(FROND_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(
        wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
        sizeof(workspace_bytes)));
    constexpr Index rows = 12288;  // 4,096 was as good on poisson3d:110, and 2,048 was 6% slower
    const Layouts typical({main_lane, rows, 512, 1536, 0, 0, 1536, 0, rows, 0});
    check_library(FROND_CUBLAS(cublasLtMatmulAlgoGetHeuristic)(
        handle, made, typical.a.get(), typical.b.get(), typical.c.get(), typical.c.get(), wishes, 1,
        &choice, &found));
  }

  Owner<cublasLtMatmulDesc_t, destroy_operation> operation;
  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
};

Cublas::~Cublas() = default;

Cublas::Cublas(cudaStream_t stream, int multiprocessors) : stream_(stream) {
  cublasHandle_t handle = nullptr;
  check_library(FROND_CUBLAS(cublasCreate_v2)(&handle));
  handle_.reset(handle);
  check_library(FROND_CUBLAS(cublasSetStream_v2)(handle, stream));
  check_library(FROND_CUBLAS(cublasSetSmCountTarget)(handle, multiprocessors));
}

void Cublas::destroy(cublasContext* handle) {
  FROND_CUBLAS(cublasDestroy_v2)(handle);
}

void Cublas::multiply(const SplitProduct& product, std::span<std::byte> workspace) {
  auto* handle = reinterpret_cast<cublasLtHandle_t>(handle_.get());  // which contains one
  if (!split_) split_ = std::make_unique<SplitKernel>(handle, workspace.size());
  const Layouts layouts(product);
  const float* alpha = at<const float>(product.alpha);
  const auto run = [&](const cublasLtMatmulAlgo_t* kernel) {
    return FROND_CUBLAS(cublasLtMatmul)(
        handle, split_->operation.get(), alpha, at<std::byte>(product.a), layouts.a.get(),
        at<std::byte>(product.b), layouts.b.get(), alpha + 1, at<float>(product.c), layouts.c.get(),
        at<float>(product.c), layouts.c.get(), kernel, workspace.data(), workspace.size(), stream_);
  };
  const bool aligned = product.c % 32 == 0 && product.c_stride % 8 == 0 && product.rows % 8 == 0;
  const cublasStatus_t status =
      aligned && split_->found > 0 && split_->choice.workspaceSize <= workspace.size()
          ? run(&split_->choice.algo)
          : CUBLAS_STATUS_NOT_SUPPORTED;
  check_library(status == CUBLAS_STATUS_NOT_SUPPORTED ? run(nullptr) : status);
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
