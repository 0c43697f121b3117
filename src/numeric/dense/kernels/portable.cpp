// The kernels for any processor, on vectors of 16 bytes.
#define FROND_TARGET
#include "numeric/dense/kernels/table.hpp"

namespace frond::detail::host {
namespace {

struct Portable {
  using Floats [[gnu::vector_size(16)]] = float;
  using Doubles [[gnu::vector_size(16)]] = double;
  static constexpr int tile_vectors = 2;
  static constexpr int tile_reals = 4;
  static constexpr bool expands = false;

  template <class Vector>
  static Vector fused(Vector a, Vector b, Vector c) {
    return a * b + c;
  }
  template <class Vector>
  static Vector spread(Vector v, int lane) {
    return v[lane] - Vector{};
  }
  static Floats swap_pairs(Floats v) { return Floats{v[1], v[0], v[3], v[2]}; }
  static Doubles swap_pairs(Doubles v) { return Doubles{v[1], v[0]}; }

  // `count` is at least 1.
  static Floats load_first(const float* p, int count) {
    return Floats{p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, count > 3 ? p[3] : 0};
  }
  static Doubles load_first(const double* p, int count) {
    return Doubles{p[0], count > 1 ? p[1] : 0};
  }
  template <class R, class Vector>
  static void store_first(R* p, int count, Vector v) {
    for (int i = 0; i < count; ++i) p[i] = v[i];
  }
};

}  // namespace

template <class T>
Kernels<T> portable_kernels() {
  return kernel_table<Portable, T>();
}

#define FROND_INSTANTIATE(T) template Kernels<T> portable_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
