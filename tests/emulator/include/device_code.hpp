// The part of CUDA C++ that Frond's kernels use, for a host compiler. It precedes each .cu file.
//
// No thread is interrupted, so plain arithmetic is atomic and fences have nothing to do.
#pragma once

#include <math.h>
#include <string.h>

#include <algorithm>
#include <bit>
#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "emulator.hpp"

#undef __forceinline__
#undef __launch_bounds__
#undef __shared__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local  // the one storage class that may follow `extern`
#define __builtin_assume(condition) (void)0
#define __CUDA_ARCH_LIST__ 900
#define cudaLaunchKernelEx emulator::launch

namespace emulator {

template <class X>
void check_argument(X argument) {
  if constexpr (std::is_trivially_copyable_v<X> && sizeof(X) >= sizeof(void*)) {
    __builtin_clear_padding(&argument);
    check_argument(std::as_bytes(std::span<const X>(&argument, 1)));
  }
}

template <class... Parameters, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                   const Arguments&... arguments) {
  (check_argument<Parameters>(arguments), ...);
  return enqueue_kernel(*config, [=, copies = std::tuple<Parameters...>(arguments...)] {
    std::apply(kernel, copies);
  });
}

inline const Round& share(unsigned mask, unsigned word) {
  if (mask != ~0U) fault("only whole warps are emulated");
  Round& round = open_round();
  round.words[threadIdx.x % lanes] = word;
  round.votes |= unsigned{word != 0} << threadIdx.x % lanes;
  await_warp();
  return round;
}

template <class X, class Merge>
X reduce(unsigned mask, X x, Merge merge) {
  if (mask != ~0U) fault("only whole warps are emulated");
  Round& round = open_round();
  round.words[0] = round.votes++ == 0 ? x : merge(x, static_cast<X>(round.words[0]));
  await_warp();
  return round.words[0];
}

}  // namespace emulator

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* /*kernel*/) {
  *attributes = {};
  attributes->sharedSizeBytes = 8 << 10;
  attributes->ptxVersion = __CUDA_ARCH_LIST__ / 10;
  return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* /*kernel*/, cudaFuncAttribute /*name*/, int /*value*/) {
  return cudaSuccess;
}

template <class X, class Y>
std::common_type_t<X, Y> min(X x, Y y) {
  using Z = std::common_type_t<X, Y>;
  if constexpr (std::floating_point<Z>) return fmin(Z(x), Z(y));
  return std::min<Z>(x, y);
}
template <class X, class Y>
std::common_type_t<X, Y> max(X x, Y y) {
  using Z = std::common_type_t<X, Y>;
  if constexpr (std::floating_point<Z>) return fmax(Z(x), Z(y));
  return std::max<Z>(x, y);
}

inline int __popc(unsigned x) {
  return std::popcount(x);
}
inline int __clz(unsigned x) {
  return std::countl_zero(x);
}
inline int __ffs(unsigned x) {
  return x == 0 ? 0 : std::countr_zero(x) + 1;
}
inline unsigned __float_as_uint(float x) {
  return std::bit_cast<unsigned>(x);
}
inline long long __double_as_longlong(double x) {
  return std::bit_cast<long long>(x);
}
inline int __double2hiint(double x) {
  return static_cast<int>(__double_as_longlong(x) >> 32);
}
inline double __hiloint2double(int high, unsigned low) {
  return std::bit_cast<double>(static_cast<long long>(high) << 32 | low);
}

template <class X>
X __ldg(const X* place) {
  return *place;
}
#define __ldcs __ldg

template <class X>
X atomicAdd(X* place, std::type_identity_t<X> x) {
  return std::exchange(*place, *place + x);
}
template <class X>
X atomicOr(X* place, std::type_identity_t<X> x) {
  return std::exchange(*place, *place | x);
}
template <class X>
X atomicMin(X* place, std::type_identity_t<X> x) {
  return std::exchange(*place, min(*place, x));
}
template <class X>
X atomicMax(X* place, std::type_identity_t<X> x) {
  return std::exchange(*place, max(*place, x));
}
template <class X>
X atomicCAS(X* place, std::type_identity_t<X> expected, std::type_identity_t<X> x) {
  return std::exchange(*place, *place == expected ? x : *place);
}
inline void __threadfence() {}
inline void __nanosleep(unsigned /*nanoseconds*/) {
  emulator::yield();
}

inline void __syncthreads() {
  emulator::await_block(false);
}
inline int __syncthreads_or(int vote) {
  return emulator::await_block(vote != 0);
}
inline int __syncthreads_and(int vote) {
  return !emulator::await_block(vote == 0);
}

inline void __syncwarp() {
  emulator::await_warp();
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulator::share(mask, vote).votes;
}
inline int __all_sync(unsigned mask, int vote) {
  return __ballot_sync(mask, vote == 0) == 0;
}
inline unsigned __shfl_sync(unsigned mask, unsigned word, unsigned source) {
  return emulator::share(mask, word).words[source % emulator::lanes];
}
template <class X>
X __reduce_add_sync(unsigned mask, X x) {
  return emulator::reduce(mask, x, std::plus<X>());
}
template <class X>
X __reduce_or_sync(unsigned mask, X x) {
  return emulator::reduce(mask, x, std::bit_or<X>());
}
template <class X>
X __reduce_min_sync(unsigned mask, X x) {
  return emulator::reduce(mask, x, std::ranges::min);
}
template <class X>
X __reduce_max_sync(unsigned mask, X x) {
  return emulator::reduce(mask, x, std::ranges::max);
}
