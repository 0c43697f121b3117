// Operations on vectors, an entry a thread.
#include "gpu/matrix/algebra.hpp"
#include "gpu/matrix/maxima.cuh"
#include "gpu/runtime/backlog.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

template <class T>
__global__ void gather_kernel(ValueMap map, const T* input, T* values) {
  const Offset k = grid_thread_id();
  if (k >= map.count) return;
  const Offset end = map.offsets ? map.offsets[k + 1] : k + 1;
  Native<T> sum(0);
  for (Offset item = map.offsets ? map.offsets[k] : k; item < end; ++item) {
    const Index source = map.sources[item];
    sum += conjugate_if(source < 0, load(input + (source < 0 ? ~source : source)));
  }
  store(values + k, sum);
}

template <class T>
__global__ void combine_kernel(Offset n, Native<T> alpha, const T* x, Native<T> beta, T* y) {
  const Offset i = grid_thread_id();
  if (i >= n) return;
  const Native<T> scaled = alpha * load(x + i);
  store(y + i, beta == Native<T>(0) ? scaled : scaled + beta * load(y + i));
}

template <class T>
__global__ void weigh_kernel(Index n, const T* x, const Real<T>* weights, bool divide, T* y) {
  const Offset i = grid_thread_id();
  if (i < n) store(y + i, divide ? load(x + i) / weights[i] : load(x + i) * weights[i]);
}

template <class T>
__global__ void scatter_kernel(Index count, const Index* places, const T* x, T* y) {
  const Offset k = grid_thread_id();
  if (k < count) store(y + places[k], load(x + k));
}

template <class T>
__global__ void largest_kernel(Index n, const T* x, Components components, double* findings) {
  const Offset i = grid_thread_id();
  const double size = i < n ? modulus(convert<NativeWide<T>>(load(x + i))) : 0;
  raise_by_components<double>(findings, i < n ? components.of(static_cast<Index>(i)) : none,
                              std::isnan(size) ? double{INFINITY} : size);
}

template <class T>
__global__ void align_kernel(Index n, const T* direction, bool conjugated, const Real<T>* sizes,
                             double factor, T* y) {
  using W = NativeWide<T>;
  const Offset i = grid_thread_id();
  if (i >= n) return;
  const W z = conjugate_if(conjugated, convert<W>(load(direction + i)));
  const W phase = z == W(0) ? W(arbitrary(i)) : z / modulus(z);
  store(y + i, convert<Native<T>>(phase * (sizes ? factor * sizes[i] : factor)));
}

template <class T>
Native<T> native(T x) {
  if constexpr (is_complex<T>) {
    return {x.real(), x.imag()};
  } else {
    return x;
  }
}

}  // namespace

template <class T>
void VectorKernels<T>::gather(const ValueMap& map, const T* input, T* values, Stream stream) {
  launch_or_hold(gather_kernel<T>, cover(map.count, threads), stream, map, input, values);
}

template <class T>
void VectorKernels<T>::combine(Offset n, T alpha, const T* x, T beta, T* y, Stream stream) {
  launch(combine_kernel<T>, cover(n, threads), stream, n, native(alpha), x, native(beta), y);
}

template <class T>
void VectorKernels<T>::weigh(Index n, const T* x, const Real<T>* weights, bool divide, T* y,
                             Stream stream) {
  launch(weigh_kernel<T>, cover(n, threads), stream, n, x, weights, divide, y);
}

template <class T>
void VectorKernels<T>::scatter(Index count, const Index* places, const T* x, T* y, Stream stream) {
  launch(scatter_kernel<T>, cover(count, threads), stream, count, places, x, y);
}

template <class T>
void VectorKernels<T>::largest(Index n, const T* x, Components components, double* findings,
                               Stream stream) {
  launch(largest_kernel<T>, cover(n, threads), stream, n, x, components, findings);
}

template <class T>
void VectorKernels<T>::align(Index n, const T* direction, bool conjugated, const Real<T>* sizes,
                             double factor, T* y, Stream stream) {
  launch(align_kernel<T>, cover(n, threads), stream, n, direction, conjugated, sizes, factor, y);
}

#define FROND_INSTANTIATE(T) template struct VectorKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
