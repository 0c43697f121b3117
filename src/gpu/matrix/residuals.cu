// Products of a sparse matrix with vectors, and residuals with their norms.
#include <limits>

#include "gpu/matrix/maxima.cuh"
#include "gpu/matrix/rows.cuh"

namespace frond::detail::gpu {
namespace {

// Columns of a block of vectors, of which each row of the grid takes `count`.
template <class T>
struct Columns {
  explicit Columns(DenseView<T> view, Offset first = 0, int count = 1)
      : data(view.column(first)), stride(view.stride()), count(count) {}
  FROND_INLINE T* column(int c) const { return data + (blockIdx.y * count + c) * stride; }

  T* data;
  Offset stride;
  int count;
};

// A row times each of some vectors, and the sums of the sizes of its terms.
template <class W, int Count>
struct RowProducts {
  W values[Count];
  double sizes[Count];

  FROND_INLINE RowProducts operator+(RowProducts other) const {
#pragma unroll
    for (int c = 0; c < Count; ++c) {
      other.values[c] += values[c];
      other.sizes[c] += sizes[c];
    }
    return other;
  }
};

template <class W>
FROND_INLINE double sum_of_parts(W x) {
  return std::abs(real_part(x)) + std::abs(imaginary_part(x));
}

template <int Count, class T>
FROND_INLINE RowProducts<NativeWide<T>, Count> products(const RowLanes<T>& a, Columns<const T> x) {
  return a.sum([&](Index /*i*/, Offset k) {
    const NativeWide<T> entry = a.value(k);
    const Index j = a.columns[k];
    RowProducts<NativeWide<T>, Count> terms;
#pragma unroll
    for (int c = 0; c < Count; ++c) {
      const auto unknown = convert<NativeWide<T>>(load(x.column(c) + j));
      terms.values[c] = entry * unknown;
      terms.sizes[c] = is_complex<T> ? sum_of_parts(entry) / 2 * sum_of_parts(unknown)
                                     : std::abs(real_part(terms.values[c]));
    }
    return terms;
  });
}

template <class T>
__global__ void multiply_kernel(RowLanes<T> a, Columns<const T> x, Columns<T> y) {
  const NativeWide<T> product = products<1>(a, x).values[0];
  if (a.led() != none) store(y.column(0) + a.led(), convert<Native<T>>(product));
}

constexpr double least_number = std::numeric_limits<double>::denorm_min();

template <class T, int Count>
__global__ void __launch_bounds__(row_threads)
    residual_kernel(RowLanes<T> a, RowTest<T> test, Columns<const T> b, Columns<const T> x,
                    Columns<T> r, ResidualNorms* all_findings) {
  using W = NativeWide<T>;
  const Index i = a.led();
  const double weight = i != none ? 1 / double{test.row_norms[i]} : 0;
  Native<T> rhs[Count] = {};
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    if (i != none) rhs[c] = load(b.column(c) + i);
  }
  const auto sums = products<Count>(a, x);
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    ResidualNorms& findings = all_findings[blockIdx.y * Count + c];
    const W left = i != none ? convert<W>(rhs[c]) - sums.values[c] : W(0);
    const W unknown = i != none ? convert<W>(load(x.column(c) + i)) : W(0);
    if (i != none && r.data != nullptr) store(r.column(c) + i, convert<Native<T>>(left));

    // Few rows raise a maximum, and the others need no division.
    const double plain = modulus(left);
    const double given = modulus(convert<W>(rhs[c]));
    const double solution = modulus(unknown);
    const double size = fmin(sums.sizes[c] + given, std::numeric_limits<double>::max());
    const bool finite = plain <= std::numeric_limits<Real<T>>::max() && is_finite(solution);
    const bool failed = plain > test.tolerance * size;
    const double length = plain * weight;
    const double rhs_length = given * weight;
    const ResidualNorms seen = findings;
    constexpr double margin = 1 - 1e-12;  // so that rounding hides no new maximum
    const bool raises = (failed ? length + least_number > seen.miss
                                : plain > margin * seen.backward_error * size) ||
                        length > seen.residual || rhs_length > seen.rhs ||
                        (rhs_length > 0 && rhs_length * seen.inverse_rhs < margin) ||
                        solution > seen.solution || weight > seen.weight || !finite;
    if (__ballot_sync(all_lanes, raises) == 0) continue;
    raise_fields(findings, {.backward_error = failed ? 0 : ratio(plain, size),
                            .miss = failed ? length + least_number : 0,
                            .residual = length,
                            .rhs = rhs_length,
                            .inverse_rhs = rhs_length > 0 ? 1 / rhs_length : 0,
                            .solution = solution,
                            .weight = weight,
                            .not_finite = finite ? 0.0 : 1.0});
  }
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
    found = norms_of_row(test, i, modulus(left), modulus(given), size, least_number);
  }
  if (findings != nullptr)
    raise_by_components(findings, i != none ? test.components.of(i) : none, found);
}

}  // namespace

template <class T>
void ResidualKernels<T>::multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y,
                                  Stream stream) {
  const RowLanes<T> rows(a, x.columns());
  launch(multiply_kernel<T>, rows.grid(x.columns()), stream, rows, Columns(x), Columns(y));
}

template <class T>
void ResidualKernels<T>::residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b,
                                  DenseView<const T> x, DenseView<T> r, ResidualNorms* findings,
                                  Stream stream) {
  const RowLanes<T> rows(a, x.columns());
  // Bundles of columns share one reading of A, and the rest go one by one.
  constexpr int bundle = is_complex<T> ? 4 : 8;
  const Offset bundled = x.columns() / bundle * bundle;
  launch(residual_kernel<T, bundle>, rows.grid(bundled / bundle), stream, rows, test,
         Columns(b, 0, bundle), Columns(x, 0, bundle), Columns(r, 0, bundle), findings);
  launch(residual_kernel<T, 1>, rows.grid(x.columns() - bundled), stream, rows, test,
         Columns(b, bundled), Columns(x, bundled), Columns(r, bundled), findings + bundled);
}

template <class T>
void ResidualKernels<T>::doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b,
                                          const T* x, T* r, Real<T>* sizes,
                                          ComponentNorms* findings, Stream stream) {
  const RowLanes<T> rows(a);
  launch(doubled_residual_kernel<T>, rows.grid(), stream, rows, test, b, x, r, sizes, findings);
}

#define FROND_INSTANTIATE(T) template struct ResidualKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
