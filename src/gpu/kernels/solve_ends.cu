// Scales and permutes right-hand sides into the form of a pass, and solutions out of it.
#include "gpu/kernels/substitution.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

template <class T, int Width>
__global__ void load_kernel(Pass pass, const T* b, Offset stride, int columns) {
  using S = Native<T>;
  using Vector = Row<S, Width>;
  const Offset i = grid_thread_id();
  if (i < pass.counter_count) pass.counters[i] = 0;
  if (i >= pass.n) return;
  const void* scales = pass.transposed ? pass.input->column_scale : pass.input->row_scale;
  const Real<T> scale = static_cast<const Real<T>*>(scales)[i];
  Vector row;
#pragma unroll
  for (int c = 0; c < Width; ++c) {
    row.at[c] =
        c < columns ? conjugate_if(pass.conjugated, load(b + i + c * stride)) * scale : S(0);
  }
  pointer<Vector>(pass.rhs)[(pass.transposed ? pass.column_place : pass.row_place)[i]] = row;
#pragma unroll
  for (Offset c = 0; c < Width; ++c) {
    pointer<S>(pass.halfway)[i + c * pass.n] = unknown<S>();
    pointer<S>(pass.solution)[i + c * pass.n] = unknown<S>();
  }
}

template <class T, int Width>
__global__ void store_kernel(Pass pass, T* x, Offset stride, int columns) {
  using Vector = Row<Native<T>, Width>;
  const Offset i = grid_thread_id();
  if (i >= pass.n) return;
  const void* scales = pass.transposed ? pass.input->row_scale : pass.input->column_scale;
  const Real<T> scale = static_cast<const Real<T>*>(scales)[i];
  const Vector row =
      pointer<Vector>(pass.solution)[(pass.transposed ? pass.row_place : pass.column_place)[i]];
#pragma unroll
  for (int c = 0; c < Width; ++c) {
    if (c < columns) store(x + i + c * stride, conjugate_if(pass.conjugated, row.at[c]) * scale);
  }
}

__global__ void invert_kernel(const Index* order, Index n, Index* place) {
  if (const Offset k = grid_thread_id(); k < n) place[order[k]] = static_cast<Index>(k);
}

}  // namespace

template <class T>
void SolveKernels<T>::load(const Pass& pass, DenseView<const T> b, Stream stream) {
  with_width<T>(pass, [&](auto width) {
    launch(load_kernel<T, width()>, cover(std::max(pass.n, pass.counter_count), threads), stream,
           pass, b.data(), b.stride(), static_cast<int>(b.columns()));
  });
}

template <class T>
void SolveKernels<T>::store(const Pass& pass, DenseView<T> x, Stream stream) {
  with_width<T>(pass, [&](auto width) {
    launch(store_kernel<T, width()>, cover(pass.n, threads), stream, pass, x.data(), x.stride(),
           static_cast<int>(x.columns()));
  });
}

void invert_order(const Index* order, Index n, Index* place, Stream stream) {
  launch(invert_kernel, cover(n, threads), stream, order, n, place);
}

#define FROND_INSTANTIATE(T) template struct SolveKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
