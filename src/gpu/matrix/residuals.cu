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

// The terms of entry k, with vectors that lie `stride` apart.
template <int Count, class T>
FROND_INLINE RowProducts<NativeWide<T>, Count> products_of(const RowLanes<T>& a, const T* x,
                                                           Offset stride, Offset k) {
  const NativeWide<T> entry = a.value(k);
  const Index j = a.columns[k];
  RowProducts<NativeWide<T>, Count> terms;
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    const auto unknown = convert<NativeWide<T>>(load(x + c * stride + j));
    terms.values[c] = entry * unknown;
    terms.sizes[c] = is_complex<T> ? sum_of_parts(entry) / 2 * sum_of_parts(unknown)
                                   : std::abs(real_part(terms.values[c]));
  }
  return terms;
}

template <class T>
__global__ void multiply_kernel(RowLanes<T> a, Columns<const T> x, Columns<T> y) {
  const NativeWide<T> product =
      a.sum([&](Index /*i*/, Offset k) { return products_of<1>(a, x.column(0), 0, k); }).values[0];
  if (a.led() != none) store(y.column(0) + a.led(), convert<Native<T>>(product));
}

constexpr double least_number = std::numeric_limits<double>::denorm_min();

// Row i of one column, or `none`. Its terms add up to `product`, and their sizes to `terms`.
template <class T>
struct RowResidual {
  using W = NativeWide<T>;
  Index i;
  double weight;
  Native<T> rhs;
  W product;
  double terms;

  // Stores it unless `r` is null. Every lane must call this.
  FROND_INLINE void report(const RowTest<T>& test, const T* x, T* r,
                           ResidualNorms& findings) const {
    const W left = i != none ? convert<W>(rhs) - product : W(0);
    const W unknown = i != none ? convert<W>(load(x + i)) : W(0);
    if (i != none && r != nullptr) store(r + i, convert<Native<T>>(left));

    // Few rows raise a maximum, and the others need no division.
    const double plain = modulus(left);
    const double given = modulus(convert<W>(rhs));
    const double solution = modulus(unknown);
    const double size = fmin(terms + given, std::numeric_limits<double>::max());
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
    if (__ballot_sync(all_lanes, raises) == 0) return;
    raise_fields(findings, {.backward_error = failed ? 0 : ratio(plain, size),
                            .miss = failed ? length + least_number : 0,
                            .residual = length,
                            .rhs = rhs_length,
                            .inverse_rhs = rhs_length > 0 ? 1 / rhs_length : 0,
                            .solution = solution,
                            .weight = weight,
                            .not_finite = finite ? 0.0 : 1.0});
  }
};

// Bundles of columns leave the long rows to the next kernel.
template <class T, int Count>
__global__ void __launch_bounds__(row_threads)
    residual_kernel(RowLanes<T> a, RowTest<T> test, Columns<const T> b, Columns<const T> x,
                    Columns<T> r, ResidualNorms* findings) {
  Index i = a.led();
  if (Count > 1 && i != none && a.is_long(i)) i = none;
  const double weight = i != none ? 1 / double{test.row_norms[i]} : 0;
  Native<T> rhs[Count] = {};
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    if (i != none) rhs[c] = load(b.column(c) + i);
  }
  const auto terms = [&](Index /*i*/, Offset k) {
    return products_of<Count>(a, x.column(0), x.stride, k);
  };
  const auto sums = Count > 1 ? a.sum_if_short(terms) : a.sum(terms);
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    RowResidual<T>{i, weight, rhs[c], sums.values[c], sums.sizes[c]}.report(
        test, x.column(c), r.data != nullptr ? r.column(c) : nullptr,
        findings[blockIdx.y * Count + c]);
  }
}

// Long rows are often neighbours, so a block looks at rows that lie a whole grid apart. Each of its
// warps takes every long one for a column of the bundle, and so they share the reading of A.
template <class T, int Count>
__global__ void __launch_bounds__(Count* warp_size)
    long_residual_kernel(RowLanes<T> a, RowTest<T> test, Columns<const T> b, Columns<const T> x,
                         Columns<T> r, ResidualNorms* findings) {
  const int c = warp_id();
  const T* unknowns = x.column(c);
  for (Offset first = blockIdx.x; first < a.n; first += Offset{gridDim.x} * warp_size) {
    const Offset seen = first + Offset{gridDim.x} * lane_id();
    unsigned found = __ballot_sync(all_lanes, seen < a.n && a.is_long(static_cast<Index>(seen)));
    for (; found != 0; found &= found - 1) {
      const auto row =
          static_cast<Index>(first + Offset{gridDim.x} * (__ffs(static_cast<int>(found)) - 1));
      RowProducts<NativeWide<T>, 1> sum{};
#pragma unroll 8
      for (Offset k = a.offsets[row] + lane_id(); k < a.offsets[row + 1]; k += warp_size)
        sum = sum + products_of<1>(a, unknowns, 0, k);
      sum = sum_lanes(sum);
      const bool leads = lane_id() == 0;
      RowResidual<T>{leads ? row : none, leads ? 1 / double{test.row_norms[row]} : 0,
                     leads ? load(b.column(c) + row) : Native<T>(0), sum.values[0], sum.sizes[0]}
          .report(test, unknowns, r.data != nullptr ? r.column(c) : nullptr,
                  findings[blockIdx.y * Count + c]);
    }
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
  // A bundle has many sums to merge across a row's lanes, so each lane takes more entries.
  constexpr Offset entries_for_a_lane = 20;
  const RowLanes<T> wide(a, x.columns(), entries_for_a_lane);
  const auto in_bundles = [&](auto kernel, Grid grid) {
    launch(kernel, grid, stream, wide, test, Columns(b, 0, bundle), Columns(x, 0, bundle),
           Columns(r, 0, bundle), findings);
  };
  in_bundles(residual_kernel<T, bundle>, wide.grid(bundled / bundle));
  constexpr Offset most_blocks = 1021;  // a prime, which no period of the rows can share
  in_bundles(long_residual_kernel<T, bundle>,
             {dim3(std::min(divide_up<Offset>(a.n, warp_size), most_blocks), bundled / bundle),
              bundle * warp_size});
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
