// The streams and cuBLAS handles on which a factorization runs. They are slow to make, so the
// process keeps them, and lends a set to one factorization at a time.
#pragma once

#include <frond/context.hpp>

#include <array>
#include <optional>

#include "gpu/runtime/cublas.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/lane_numbers.hpp"

namespace frond::detail::gpu {

class Lanes {
 public:
  Lanes();  // on the current device

  [[nodiscard]] Stream stream(int lane) const { return streams_[lane].get(); }
  // For copies that overlap with the work on the lanes.
  [[nodiscard]] Stream transfer_stream() const { return streams_.back().get(); }
  // What follows on `stream` waits for all that is now on `other`.
  void wait(Stream stream, Stream other) const;
  void drain() const noexcept;

  // Makes the cuBLAS handles, if that has not been done. Throws `device_fault` without cuBLAS.
  void load_library();
  // `workspace` has `bytes` for each lane.
  template <class T>
  void multiply(const Product& product, bool conjugated, std::byte* workspace, std::size_t bytes);
  void multiply(const SplitProduct& product, std::byte* workspace, std::size_t bytes) {
    handles_[product.lane]->multiply(product, {workspace + product.lane * bytes, bytes});
  }
  // On the main lane.
  template <class T>
  void multiply(const Gemm& product, std::span<std::byte> workspace) {
    handles_[main_lane]->multiply<T>(product, workspace);
  }

 private:
  std::array<Owner<cudaStream_t, cudaStreamDestroy>, lane_count + 1> streams_;
  std::array<std::optional<Cublas>, lane_count> handles_;
  Owner<cudaEvent_t, cudaEventDestroy> event_;
};

// A set of lanes on the current device. Its work has ended when the lease does.
class LaneLease {
 public:
  explicit LaneLease(int device);
  LaneLease(const LaneLease&) = delete;
  LaneLease& operator=(const LaneLease&) = delete;
  ~LaneLease();

  Lanes* operator->() const { return lanes_; }
  Lanes& operator*() const { return *lanes_; }

 private:
  Lanes* lanes_;
};

}  // namespace frond::detail::gpu
