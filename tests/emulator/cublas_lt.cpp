// The one form of cuBLASLt's product that Frond asks for: C = alpha A^T B + beta C, with A and B in
// FP16, and with the two factors in device memory.
#include <cublasLt.h>

#include <cstring>
#include <numeric>
#include <vector>

#include "emulator.hpp"

namespace {

struct Layout {
  cudaDataType type;
  std::ptrdiff_t rows;
  std::ptrdiff_t columns;
  std::ptrdiff_t stride;

  // In FP32, and with no gaps.
  [[nodiscard]] std::vector<float> widened(const void* data) const {
    std::vector<float> copy;
    for (std::ptrdiff_t j = 0; j < columns; ++j) {
      const __half* column = static_cast<const __half*>(data) + j * stride;
      copy.insert(copy.end(), column, column + rows);
    }
    return copy;
  }
};

struct Operation {
  int transpose = CUBLAS_OP_N;
  int factors = CUBLASLT_POINTER_MODE_HOST;
};

template <class Object, class Handle>
cublasStatus_t create(Handle* handle, Object object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete reinterpret_cast<Object*>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t stride) {
  if (stride < int64_t(rows)) return CUBLAS_STATUS_INVALID_VALUE;
  return create(layout, Layout{type, int64_t(rows), int64_t(columns), stride});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t /*sums*/, cudaDataType_t /*factors*/) {
  return create(operation, Operation{});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  auto& known = *reinterpret_cast<Operation*>(operation);
  std::memcpy(name == CUBLASLT_MATMUL_DESC_TRANSA ? &known.transpose : &known.factors, value,
              bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* wishes) {
  return create(wishes, 0);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t wishes) {
  return destroy<int>(wishes);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*wishes*/,
                                                    cublasLtMatmulPreferenceAttributes_t /*name*/,
                                                    const void* /*value*/, size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*operation*/, cublasLtMatrixLayout_t /*a*/,
    cublasLtMatrixLayout_t /*b*/, cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
    cublasLtMatmulPreference_t /*wishes*/, int /*wanted*/,
    cublasLtMatmulHeuristicResult_t* /*results*/, int* found) {
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*kernel*/, void* /*workspace*/,
                              size_t /*bytes*/, cudaStream_t stream) {
  const Operation form = *reinterpret_cast<Operation*>(operation);
  const Layout left = *reinterpret_cast<Layout*>(a_layout);
  const Layout right = *reinterpret_cast<Layout*>(b_layout);
  const Layout target = *reinterpret_cast<Layout*>(c_layout);
  if (form.transpose != CUBLAS_OP_T || form.factors != CUBLASLT_POINTER_MODE_DEVICE || c != d ||
      c_layout != d_layout || left.type != CUDA_R_16F || right.type != CUDA_R_16F ||
      target.type != CUDA_R_32F)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const cudaError_t error = emulator::enqueue(stream, [=] {
    const std::vector<float> rows = left.widened(a);
    const std::vector<float> columns = right.widened(b);
    for (std::ptrdiff_t j = 0; j < target.columns; ++j) {
      for (std::ptrdiff_t i = 0; i < target.rows; ++i) {
        const float* row = &rows[i * left.rows];
        const float sum = std::inner_product(row, row + left.rows, &columns[j * left.rows], 0.F);
        float& entry = static_cast<float*>(d)[i + j * target.stride];
        entry = *static_cast<const float*>(alpha) * sum + *static_cast<const float*>(beta) * entry;
      }
    }
  });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
