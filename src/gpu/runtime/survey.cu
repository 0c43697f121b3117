// What the CUDA driver says of the machine, and of the code that this build holds for it.
#include <array>
#include <atomic>

#include "core/message.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

// All kernels are built for the same architectures, so this one stands for them.
__global__ void probe_kernel() {}

// Leaves the first error in `error`.
Card describe_card(int index, cudaError_t& error) {
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    if (error == cudaSuccess) error = cudaDeviceGetAttribute(&value, attribute, index);
    return value;
  };
  constexpr double kilo = 1e3;
  constexpr double bytes_per_pin = 2.0 / 8;  // in a cycle, which makes two transfers
  return {.architecture = 10 * read(cudaDevAttrComputeCapabilityMajor) +
                          read(cudaDevAttrComputeCapabilityMinor),
          .multiprocessors = read(cudaDevAttrMultiProcessorCount),
          .clock_hertz = kilo * read(cudaDevAttrClockRate),
          .bytes_per_second = kilo * read(cudaDevAttrMemoryClockRate) * bytes_per_pin *
                              read(cudaDevAttrGlobalMemoryBusWidth),
          .single_to_double = std::max(1, read(cudaDevAttrSingleToDoublePrecisionPerfRatio)),
          .has_memory_pools = read(cudaDevAttrMemoryPoolsSupported) != 0,
          .prohibited = read(cudaDevAttrComputeMode) == cudaComputeModeProhibited};
}

}  // namespace

Machine survey() {
  Machine here;
  here.toolkit_version = CUDART_VERSION;
  here.cublas = message({"libcublas.so.", CUDART_VERSION / 1000});
  std::vector<int> architectures{__CUDA_ARCH_LIST__};
  for (int& architecture : architectures) architecture /= 10;
  here.code = code_for(architectures, FROND_CUDA_ARCHITECTURES);

  int count = 0;
  cudaDriverGetVersion(&here.driver_version);
  cudaError_t error = cudaGetDeviceCount(&count);
  for (int index = 0; error == cudaSuccess && index < count; ++index) {
    here.cards.push_back(describe_card(index, error));
  }
  if (error == cudaSuccess) return here;
  cudaGetLastError();
  const bool absent =
      here.driver_version == 0 || error == cudaErrorNoDevice || error == cudaErrorStubLibrary;
  if (!absent) here.failure = cudaGetErrorString(error);
  return here;
}

int running_architecture() {
  static std::array<std::atomic<int>, most_devices> known{};
  int device = 0;
  check(cudaGetDevice(&device));
  if (known.at(device) == 0) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, probe_kernel));
    known[device] = attributes.ptxVersion;
  }
  return known[device];
}

int multiprocessor_count() {
  int device = 0;
  int count = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

}  // namespace frond::detail::gpu
