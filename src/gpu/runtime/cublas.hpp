// The few calls that Frond makes of cuBLAS, which is loaded at the first. They throw
// `device_fault` if it is missing.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/lane_numbers.hpp"

struct cublasContext;

namespace frond::detail::gpu {

// C += alpha op(A) op(B).
struct Gemm {
  struct Factor {
    Address data;
    Index stride;
    bool flipped;
    bool conjugated;  // only if it is flipped
  };

  Index rows;
  Index columns;
  Index depth;
  Factor a;
  Factor b;
  Address c;
  Index c_stride;
  double alpha;
  bool overwrite;  // C counts as zero
};

class Cublas {
 public:
  // On the current device. It picks kernels as if that had so many multiprocessors, unless zero.
  Cublas(cudaStream_t stream, int multiprocessors);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  template <class T>
  void multiply(const Product& product, bool conjugated, std::span<std::byte> workspace) const;
  template <class T>
  void multiply(const Gemm& product, std::span<std::byte> workspace) const;
  void multiply(const SplitProduct& product, std::span<std::byte> workspace);

 private:
  struct SplitKernel;

  static void destroy(cublasContext* handle);

  Owner<cublasContext*, destroy> handle_;
  cudaStream_t stream_;
  std::unique_ptr<SplitKernel> split_;  // from the first such product on
};

}  // namespace frond::detail::gpu
