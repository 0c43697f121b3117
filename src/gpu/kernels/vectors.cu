// Operations on vectors, an entry a thread.
#include "gpu/kernels/algebra.hpp"
#include "gpu/kernels/common.cuh"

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
__global__ void dots_kernel(Offset n, const T* x, Offset stride, const T* y,
                            Complex<double>* parts) {
  using W = Wide<T>;
  __shared__ W sums[threads / warp_size];
  x += blockIdx.y * stride;
  W sum(0);
#pragma unroll 4
  for (Offset i = grid_thread_id(); i < n; i += product_parts * threads) {
    sum += conjugate_if(true, convert<W>(load(x + i))) * convert<W>(load(y + i));
  }
  sum = sum_lanes(sum);
  if (lane_id() == 0) sums[warp_id()] = sum;
  __syncthreads();
  if (thread_id() != 0) return;
  for (int warp = 1; warp < block_warps(); ++warp) sum += sums[warp];
  parts[blockIdx.y * product_parts + blockIdx.x] = convert<Complex<double>>(sum);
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
  launch(gather_kernel<T>, cover(map.count, threads), stream, map, input, values);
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
void VectorKernels<T>::dots(DenseView<const T> x, const T* y, std::complex<double>* parts,
                            Stream stream) {
  launch(dots_kernel<T>, {dim3(product_parts, x.columns()), threads}, stream, x.rows(), x.data(),
         x.stride(), y, reinterpret_cast<Complex<double>*>(parts));
}

#define FROND_INSTANTIATE(T) template struct VectorKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
