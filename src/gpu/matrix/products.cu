// Products of a sparse matrix with vectors, and residuals in doubled precision.
#include <limits>

#include "gpu/matrix/maxima.cuh"
#include "gpu/matrix/products.cuh"

namespace frond::detail::gpu {
namespace {

template <class T>
__global__ void multiply_kernel(RowLanes<T> a, GridColumns<const T> x, GridColumns<T> y) {
  const auto product = a.sum([&](Index /*i*/, Offset k) { return term_of(a, x.own(), k); });
  if (a.led() != none) store(y.own() + a.led(), convert<Native<T>>(product));
}

template <bool IsComplex>
struct DoubledRow {
  DoubledSum parts[IsComplex ? 2 : 1];  // real and imaginary
  double size;

  FROND_INLINE DoubledRow operator+(DoubledRow other) const {
    other.parts[0].add(parts[0]);
    if constexpr (IsComplex) other.parts[1].add(parts[1]);
    other.size += size;
    return other;
  }
};

template <class T>
__global__ void __launch_bounds__(row_threads)
    doubled_residual_kernel(RowLanes<T> a, RowTest<T> test, const T* b, const T* x, T* r,
                            Real<T>* sizes, ComponentNorms* findings) {
  using W = NativeWide<T>;
  auto row = a.sum([&](Index /*i*/, Offset k) {
    const W entry = -a.value(k);
    const W unknown = convert<W>(load(x + a.columns[k]));
    DoubledRow<is_complex<T>> term{{}, modulus(entry * unknown)};
    term.parts[0].add_product(real_part(entry), real_part(unknown));
    if constexpr (is_complex<T>) {
      term.parts[0].add_product(-entry.im, unknown.im);
      term.parts[1].add_product(entry.re, unknown.im);
      term.parts[1].add_product(entry.im, unknown.re);
    }
    return term;
  });
  const Index i = a.led();
  ComponentNorms found;
  if (i != none) {
    const W given = convert<W>(load(b + i));
    row.parts[0].add(real_part(given), 0);
    W left(row.parts[0].value());
    if constexpr (is_complex<T>) {
      row.parts[1].add(given.im, 0);
      left.im = row.parts[1].value();
    }
    const double size = row.size + modulus(given);
    store(r + i, convert<Native<T>>(left));
    sizes[i] = static_cast<Real<T>>(fmin(size, double{std::numeric_limits<Real<T>>::max()}));
    found = norms_of_row(test, i, modulus(left), modulus(given), size,
                         std::numeric_limits<double>::denorm_min());
  }
  if (findings != nullptr)
    raise_by_components(findings, i != none ? test.components.of(i) : none, found);
}

}  // namespace

template <class T>
void ProductKernels<T>::multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y,
                                 Stream stream) {
  const RowLanes<T> rows(a, x.columns());
  launch(multiply_kernel<T>, rows.grid(x.columns()), stream, rows, GridColumns(x), GridColumns(y));
}

template <class T>
void ProductKernels<T>::doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b,
                                         const T* x, T* r, Real<T>* sizes, ComponentNorms* findings,
                                         Stream stream) {
  const RowLanes<T> rows(a);
  launch(doubled_residual_kernel<T>, rows.grid(), stream, rows, test, b, x, r, sizes, findings);
}

#define FROND_INSTANTIATE(T) template struct ProductKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
