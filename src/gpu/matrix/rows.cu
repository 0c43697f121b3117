// Operations on a sparse matrix, each a reduction over every row.
#include <limits>

#include "gpu/matrix/algebra.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;
// A row that would give each of its lanes more entries than this takes the whole thread block.
constexpr Index long_share = 64;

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

template <class X, int Count>
struct Bundle {
  X at[Count];

  FROND_INLINE Bundle operator+(Bundle other) const {
#pragma unroll
    for (int c = 0; c < Count; ++c) other.at[c] += at[c];
    return other;
  }
};

template <class T>
struct Rows : Csr<T> {
  explicit Rows(const Csr<T>& a) : Csr<T>(a) {
    while (lanes < warp_size && 6 * lanes * Offset{a.n} < a.nnz) lanes *= 2;
  }
  [[nodiscard]] Grid grid(Offset columns = 1) const {
    return cover(Offset{this->n} * lanes, threads, columns);
  }

  FROND_INLINE NativeWide<T> value(Offset k) const {
    const Offset source = this->entry ? this->entry[k] : k;
    return conjugate_if(this->conjugated, convert<NativeWide<T>>(load(this->values + source)));
  }

  FROND_INLINE double diagonal_size(Index i) const {
    Index k = this->offsets[i];
    Index count = this->offsets[i + 1] - k;
    for (; count > 1; count -= count / 2) k += this->columns[k + count / 2] <= i ? count / 2 : 0;
    return count > 0 && this->columns[k] == i ? modulus(value(k)) : 0;
  }

  // The row whose result this thread holds, or `none`.
  FROND_INLINE Index led() const {
    const Offset i = grid_thread_id() / lanes;
    return i < this->n && thread_id() % lanes == 0 ? static_cast<Index>(i) : none;
  }

  // Merges `term(i, k)` over the entries k of this thread's row i. Every thread must call it.
  template <class Term, class Merge>
  FROND_INLINE auto reduce(Term term, Merge merge) const {
    using X = decltype(term(0, 0));
    const auto over = [&](Index i, Offset begin, Offset end, int group) {
      X x{};
#pragma unroll(sizeof(X) > 16 ? 1 : 4)
      for (Offset k = begin + thread_id() % group; k < end; k += group) x = merge(x, term(i, k));
      return merge_lanes(x, 1, min(group, warp_size), merge);
    };
    const auto i = static_cast<Index>(min(grid_thread_id() / lanes, Offset{this->n}));
    const Index begin = this->offsets[i];
    const Index end = i < this->n ? this->offsets[i + 1] : begin;
    const bool is_long = end - begin > long_share * lanes;
    const bool all_short = __syncthreads_and(!is_long) != 0;
    X result = over(i, begin, is_long ? begin : end, lanes);
    if (all_short) return result;

    __shared__ X parts[threads / warp_size];
    for (Index row = blockIdx.x * (threads / lanes), count = 0;
         row < this->n && count < threads / lanes; ++row, ++count) {
      if (this->offsets[row + 1] - this->offsets[row] <= long_share * lanes) continue;
      const X part = over(row, this->offsets[row], this->offsets[row + 1], threads);
      if (lane_id() == 0) parts[warp_id()] = part;
      __syncthreads();
      for (int warp = 0; row == i && warp < block_warps(); ++warp)
        result = merge(result, parts[warp]);
      __syncthreads();
    }
    return result;
  }
  template <class Term>
  FROND_INLINE auto sum(Term term) const {
    return reduce(term, [](auto a, auto b) { return a + b; });
  }
  template <class Term>
  FROND_INLINE double largest(Term term) const {
    return reduce(term, [](double a, double b) { return fmax(a, b); });
  }

  // Row i of A times `Count` columns of x.
  template <int Count>
  FROND_INLINE Bundle<NativeWide<T>, Count> product(Columns<const T> x) const {
    return sum([&](Index /*i*/, Offset k) {
      const NativeWide<T> entry = value(k);
      const Index j = this->columns[k];
      Bundle<NativeWide<T>, Count> terms;
#pragma unroll
      for (int c = 0; c < Count; ++c) {
        terms.at[c] = entry * convert<NativeWide<T>>(load(x.column(c) + j));
      }
      return terms;
    });
  }

  int lanes = 1;  // for each row
};

FROND_INLINE double ratio(double a, double b) {
  return a == 0 ? 0 : a / b;
}

FROND_INLINE int exponent_of(double x) {
  int exponent = 0;
  frexp(x, &exponent);
  return exponent;
}

// Raises all the maxima in a struct of them at once, since a warp waits for each access.
template <class Findings>
FROND_INLINE void raise_fields(Findings& maxima, const Findings& found) {
  double values[sizeof(Findings) / sizeof(double)];
  std::memcpy(values, &found, sizeof(Findings));
  raise_each(reinterpret_cast<double*>(&maxima), values);
}

template <class T>
__global__ void inspect_kernel(Rows<T> a, const Index* mirror, ValueFindings* findings) {
  ValueFindings found{};
  const double positive = a.largest([&](Index i, Offset k) {
    const NativeWide<T> x = a.value(k);
    if (!is_finite(x)) found.from_end = fmax(found.from_end, static_cast<double>(a.nnz - k));
    if (mirror) {
      const NativeWide<T> y = a.value(mirror[k]);
      const double plain = modulus(x - y);
      const double conjugated = modulus(x - conjugate_if(true, y));
      double size = fmax(modulus(x), modulus(y));
      const auto doubtful = [&](double difference, double worst) {
        return difference > plain_asymmetry<T> * size && worst < gross_asymmetry;
      };
      if (doubtful(plain, found.asymmetry) || doubtful(conjugated, found.non_hermiticity)) {
        size = fmax(size, sqrt(a.diagonal_size(i)) * sqrt(a.diagonal_size(a.columns[k])));
      }
      found.asymmetry = fmax(found.asymmetry, ratio(plain, size));
      found.non_hermiticity = fmax(found.non_hermiticity, ratio(conjugated, size));
    }
    return a.columns[k] == i && real_part(x) > 0 ? 1.0 : 0.0;
  });
  raise(&findings->from_end, found.from_end);
  raise(&findings->asymmetry, found.asymmetry);
  raise(&findings->non_hermiticity, found.non_hermiticity);
  raise(&findings->bad_diagonal, a.led() != none && positive == 0);
}

template <class T>
__global__ void row_norms_kernel(Rows<T> a, Real<T>* norms) {
  constexpr double most = std::numeric_limits<Real<T>>::max();  // an infinite norm would pass any x
  const double norm = a.sum([&](Index /*i*/, Offset k) { return modulus(a.value(k)); });
  if (a.led() != none) norms[a.led()] = static_cast<Real<T>>(norm == 0 ? 1 : fmin(norm, most));
}

template <class T>
__global__ void diagonal_scale_kernel(Rows<T> a, Real<T>* scale) {
  const double diagonal =
      a.largest([&](Index i, Offset k) { return a.columns[k] == i ? modulus(a.value(k)) : 0; });
  if (a.led() != none)
    scale[a.led()] = static_cast<Real<T>>(ldexp(1.0, -exponent_of(diagonal) / 2));
}

template <class T>
__global__ void rescale_kernel(Rows<T> a, const Real<T>* row_scale, const Real<T>* column_scale,
                               Real<T>* next, double* largest_exponent) {
  const int exponent = exponent_of(a.largest([&](Index i, Offset k) {
    constexpr double least = std::numeric_limits<double>::min();  // an underflow is not a zero
    const double size = modulus(a.value(k));
    return size == 0 ? 0 : fmax(size * row_scale[i] * column_scale[a.columns[k]], least);
  }));
  const Index i = a.led();
  if (i != none) next[i] = static_cast<Real<T>>(ldexp(double{row_scale[i]}, -exponent / 2));
  raise(largest_exponent, i != none ? abs(exponent) : 0);
}

template <class T>
__global__ void multiply_kernel(Rows<T> a, Columns<const T> x, Columns<T> y) {
  const NativeWide<T> product = a.template product<1>(x).at[0];
  if (a.led() != none) store(y.column(0) + a.led(), convert<Native<T>>(product));
}

constexpr int entries_per_thread = 8;

template <class T>
__global__ void solution_norm_kernel(Index n, Columns<const T> x, ResidualFindings* findings) {
  double largest = 0;
  bool finite = true;
#pragma unroll
  for (int t = 0; t < entries_per_thread; ++t) {
    const Offset i = (Offset{blockIdx.x} * entries_per_thread + t) * threads + thread_id();
    const NativeWide<T> entry =
        i < n ? convert<NativeWide<T>>(load(x.column(0) + i)) : NativeWide<T>(0);
    largest = fmax(largest, modulus(entry));
    finite = finite && is_finite(entry);
  }
  raise(&findings[blockIdx.y].solution, largest);
  if (!finite) findings[blockIdx.y].not_finite = 1;
}

template <class T, int Count>
__global__ void __launch_bounds__(threads)
    residual_kernel(Rows<T> a, const Real<T>* row_norms, Columns<const T> b, Columns<const T> x,
                    Columns<T> r, ResidualFindings* all_findings) {
  const Index i = a.led();
  const double norm = i != none ? row_norms[i] : 1;
  const double weight = i != none ? 1 / norm : 0;
  Native<T> rhs[Count] = {};
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    if (i != none) rhs[c] = load(b.column(c) + i);
  }
  const auto products = a.template product<Count>(x);
#pragma unroll
  for (int c = 0; c < Count; ++c) {
    ResidualFindings& findings = all_findings[blockIdx.y * Count + c];
    const NativeWide<T> residual =
        i != none ? convert<NativeWide<T>>(rhs[c]) - products.at[c] : NativeWide<T>(0);
    if (i != none && r.data != nullptr) store(r.column(c) + i, convert<Native<T>>(residual));

    // Few rows raise a maximum, and the others need no division.
    const double size = modulus(residual);
    const double rhs_size = modulus(convert<NativeWide<T>>(rhs[c]));
    const ResidualFindings seen = findings;
    constexpr double margin = 1 - 1e-12;  // so that rounding hides no new maximum
    const double scaled = size * weight;
    const double scaled_rhs = rhs_size * weight;
    const bool lesser_residual =
        scaled < margin * seen.backward_error * (seen.solution + scaled_rhs) &&
        scaled < margin * seen.residual && size <= seen.plain_residual;
    const bool lesser_rhs = scaled_rhs < margin * seen.rhs && rhs_size <= seen.plain_rhs;
    const bool raises = (size != 0 && !lesser_residual) || (rhs_size != 0 && !lesser_rhs) ||
                        weight > seen.weight || !is_finite(residual);
    if (__ballot_sync(all_lanes, raises) == 0) continue;
    raise_fields(findings, {.solution = 0,
                            .backward_error = ratio(size / norm, seen.solution + rhs_size / norm),
                            .residual = size / norm,
                            .rhs = rhs_size / norm,
                            .weight = weight,
                            .plain_residual = size,
                            .plain_rhs = rhs_size,
                            .not_finite = is_finite(residual) ? 0.0 : 1.0});
  }
}

}  // namespace

template <class T>
void MatrixKernels<T>::inspect(const Csr<T>& a, const Index* mirror, ValueFindings* findings,
                               Stream stream) {
  const Rows<T> rows(a);
  launch(inspect_kernel<T>, rows.grid(), stream, rows, mirror, findings);
}

template <class T>
void MatrixKernels<T>::row_norms(const Csr<T>& a, Real<T>* norms, Stream stream) {
  const Rows<T> rows(a);
  launch(row_norms_kernel<T>, rows.grid(), stream, rows, norms);
}

template <class T>
void MatrixKernels<T>::diagonal_scale(const Csr<T>& a, Real<T>* scale, Stream stream) {
  const Rows<T> rows(a);
  launch(diagonal_scale_kernel<T>, rows.grid(), stream, rows, scale);
}

template <class T>
void MatrixKernels<T>::rescale_rows(const Csr<T>& a, const Real<T>* row_scale,
                                    const Real<T>* column_scale, Real<T>* next,
                                    double* largest_exponent, Stream stream) {
  const Rows<T> rows(a);
  launch(rescale_kernel<T>, rows.grid(), stream, rows, row_scale, column_scale, next,
         largest_exponent);
}

template <class T>
void MatrixKernels<T>::multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y,
                                Stream stream) {
  const Rows<T> rows(a);
  launch(multiply_kernel<T>, rows.grid(x.columns()), stream, rows, Columns(x), Columns(y));
}

template <class T>
void MatrixKernels<T>::residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b,
                                DenseView<const T> x, DenseView<T> r, ResidualFindings* findings,
                                Stream stream) {
  const Rows<T> rows(a);
  launch(solution_norm_kernel<T>, cover(divide_up(a.n, entries_per_thread), threads, x.columns()),
         stream, a.n, Columns(x), findings);
  // Bundles of columns share one reading of A, and the rest go one by one.
  constexpr int bundle = is_complex<T> ? 4 : 8;
  const Offset bundled = x.columns() / bundle * bundle;
  launch(residual_kernel<T, bundle>, rows.grid(bundled / bundle), stream, rows, row_norms,
         Columns(b, 0, bundle), Columns(x, 0, bundle), Columns(r, 0, bundle), findings);
  launch(residual_kernel<T, 1>, rows.grid(x.columns() - bundled), stream, rows, row_norms,
         Columns(b, bundled), Columns(x, bundled), Columns(r, bundled), findings + bundled);
}

#define FROND_INSTANTIATE(T) template struct MatrixKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
