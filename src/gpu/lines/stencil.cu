// The shifted Laplacian's stencil. A thread takes some consecutive points along the last axis, so
// that it has their neighbours on that axis at hand.
#include "gpu/lines/kernels.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;
constexpr int depth = 4;

template <class T>
__global__ void __launch_bounds__(threads)
    stencil_kernel(lines::Stencil a, const T* b, const T* __restrict__ x, T* y) {
  using S = Native<T>;
  using R = Real<T>;
  const Offset plane = Offset{a.extents[0]} * a.extents[1];
  const Offset within = grid_thread_id() % plane;
  const Offset first = grid_thread_id() / plane * depth;
  if (first >= a.extents[2]) return;
  const auto i = static_cast<Index>(within % a.extents[0]);
  const auto j = static_cast<Index>(within / a.extents[0]);
  const auto at = [&](bool inside, Offset point) {
    S value(0);
    if (inside) value = load(x + point);
    return value;
  };

  S column[depth + 2];
  S sides[depth][4];
  S rhs[depth];
#pragma unroll
  for (int d = 0; d < depth + 2; ++d) {
    const Offset k = first + d - 1;
    column[d] = at(k >= 0 && k < a.extents[2], within + k * plane);
  }
#pragma unroll
  for (int d = 0; d < depth; ++d) {
    const Offset point = within + min(first + d, Offset{a.extents[2] - 1}) * plane;
    sides[d][0] = at(i > 0, point - 1);
    sides[d][1] = at(i + 1 < a.extents[0], point + 1);
    sides[d][2] = at(j > 0, point - a.extents[0]);
    sides[d][3] = at(j + 1 < a.extents[1], point + a.extents[0]);
    rhs[d] = S(0);
    if (b != nullptr) rhs[d] = load(b + point);
  }
#pragma unroll
  for (int d = 0; d < depth; ++d) {
    const S centre = column[d + 1];
    // Subtracting before weighting loses no digits of a smooth x.
    const auto term = [&](int axis, S left, S right) {
      return ((centre - left) + (centre - right)) * static_cast<R>(a.weights[axis]);
    };
    const S product = centre * static_cast<R>(a.shift) + term(0, sides[d][0], sides[d][1]) +
                      term(1, sides[d][2], sides[d][3]) + term(2, column[d], column[d + 2]);
    if (first + d < a.extents[2]) {
      store(y + within + (first + d) * plane, b != nullptr ? rhs[d] - product : product);
    }
  }
}

}  // namespace

template <class T>
void apply_stencil(const lines::Stencil& a, const T* b, const T* x, T* y, Stream stream) {
  lines::Stencil deep = a;
  if (a.extents[2] == 1) {  // an axis of one point may stand anywhere
    std::swap(deep.extents[1], deep.extents[2]);
    std::swap(deep.weights[1], deep.weights[2]);
  }
  const Offset count = deep.points() / deep.extents[2] * divide_up(deep.extents[2], depth);
  launch(stencil_kernel<T>, cover(count, threads), stream, deep, b, x, y);
}

#define FROND_INSTANTIATE(T) \
  template void apply_stencil(const lines::Stencil&, const T*, const T*, T*, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
