// Input and output in the memory of a CUDA device.
#include "harness/place.hpp"

#include <cuda_runtime_api.h>

#include <stdexcept>

namespace bench {
namespace {

void check(cudaError_t error, const std::string& what) {
  if (error != cudaSuccess) throw std::runtime_error(what + ": " + cudaGetErrorString(error));
}

class DevicePlace final : public Place {
 public:
  DevicePlace() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
  }

  std::shared_ptr<void> mirror(void* host, std::size_t bytes) override {
    void* block = nullptr;
    check(cudaMalloc(&block, bytes), "cudaMalloc");
    std::shared_ptr<void> owner(block, cudaFree);
    update(block, host, bytes);
    return owner;
  }

  void update(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
    synchronize();
  }

  void synchronize() override { check(cudaDeviceSynchronize(), "synchronizing"); }

  std::function<void()> capture(const std::function<void()>& work) override {
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), "starting a capture");
    try {
      work();
    } catch (...) {
      cudaStreamEndCapture(stream_, &graph);
      throw;
    }
    check(cudaStreamEndCapture(stream_, &graph), "capturing a graph");
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "instantiating a graph");
    cudaGraphDestroy(graph);
    const std::shared_ptr<CUgraphExec_st> owner(executable, cudaGraphExecDestroy);
    return [this, owner] { check(cudaGraphLaunch(owner.get(), stream_), "launching a graph"); };
  }

  [[nodiscard]] frond::Stream stream() const override { return stream_; }

  [[nodiscard]] std::int64_t device_bytes_in_use() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<std::int64_t>(total - free);
  }

  [[nodiscard]] std::string device_name() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0), "cudaGetDeviceProperties");
    return properties.name;
  }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace

Place& device_place() {
  static DevicePlace device;
  return device;
}

}  // namespace bench
