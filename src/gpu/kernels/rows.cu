// Operations on a sparse matrix, each a reduction over every row.
#include "gpu/kernels/algebra.hpp"
#include "gpu/kernels/common.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;
// A row that would give each of its lanes more entries than this takes the whole warp.
constexpr Index long_share = 64;

// The column of a block of vectors that belongs to this row of the grid.
template <class T>
struct Columns {
  Columns(DenseView<T> view) : data(view.data()), stride(view.stride()) {}
  FROND_INLINE T* mine() const { return data + blockIdx.y * stride; }

  T* data;
  Offset stride;
};

template <class T>
struct Rows : Csr<T> {
  explicit Rows(const Csr<T>& a) : Csr<T>(a) {
    while (lanes < warp_size && 6 * lanes * Offset{a.n} < a.nnz) lanes *= 2;
  }
  [[nodiscard]] Grid grid(Offset columns = 1) const {
    return cover(Offset{this->n} * lanes, threads, columns);
  }

  FROND_INLINE Wide<T> value(Offset k) const {
    const Offset source = this->entry ? this->entry[k] : k;
    return conjugate_if(this->conjugated, convert<Wide<T>>(load(this->values + source)));
  }

  // The row whose result this thread holds, or `none`.
  FROND_INLINE Index led() const {
    const Offset i = grid_thread_id() / lanes;
    return i < this->n && thread_id() % lanes == 0 ? static_cast<Index>(i) : none;
  }

  // Merges `term(i, k)` over the entries k of this thread's row i. Every lane must call it.
  template <class Term, class Merge>
  FROND_INLINE auto reduce(Term term, Merge merge) const {
    using X = decltype(term(0, 0));
    const auto over = [&](Index i, Offset begin, Offset end, int group) {
      X x(0);
#pragma unroll 4
      for (Offset k = begin + lane_id() % group; k < end; k += group) x = merge(x, term(i, k));
      return merge_lanes(x, 1, group, merge);
    };
    const auto i = static_cast<Index>(min(grid_thread_id() / lanes, Offset{this->n}));
    const Index begin = this->offsets[i];
    const Index end = i < this->n ? this->offsets[i + 1] : begin;
    const bool is_long = end - begin > long_share * lanes;
    X result = over(i, begin, is_long ? begin : end, lanes);
    for (unsigned rest = __ballot_sync(all_lanes, is_long && led() != none); rest != 0;
         rest &= rest - 1) {
      const int leader = __ffs(static_cast<int>(rest)) - 1;
      const X x =
          over(from_lane(i, leader), from_lane(begin, leader), from_lane(end, leader), warp_size);
      if (lane_id() == leader) result = x;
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

  // Row i of A times x.
  FROND_INLINE Wide<T> product(const T* x) const {
    return sum([&](Index /*i*/, Offset k) {
      return value(k) * convert<Wide<T>>(load(x + this->columns[k]));
    });
  }

  int lanes = 1;  // for each row
};

template <class S>
FROND_INLINE bool is_finite(S x) {
  return std::isfinite(real_part(x)) && std::isfinite(imaginary_part(x));
}

FROND_INLINE double ratio(double a, double b) {
  return a == 0 ? 0 : a / b;
}

FROND_INLINE int exponent_of(double x) {
  int exponent = 0;
  frexp(x, &exponent);
  return exponent;
}

template <class T>
__global__ void inspect_kernel(Rows<T> a, const Index* mirror, ValueFindings* findings) {
  ValueFindings found{};
  const double positive = a.largest([&](Index i, Offset k) {
    const Wide<T> x = a.value(k);
    if (!is_finite(x)) found.from_end = fmax(found.from_end, static_cast<double>(a.nnz - k));
    if (mirror) {
      const Wide<T> y = a.value(mirror[k]);
      const double size = fmax(magnitude(x), magnitude(y));
      found.asymmetry = fmax(found.asymmetry, ratio(magnitude(x - y), size));
      found.non_hermiticity =
          fmax(found.non_hermiticity, ratio(magnitude(x - conjugate_if(true, y)), size));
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
  const double norm = a.sum([&](Index /*i*/, Offset k) { return magnitude(a.value(k)); });
  if (a.led() != none) norms[a.led()] = static_cast<Real<T>>(norm == 0 ? 1 : norm);
}

template <class T>
__global__ void diagonal_scale_kernel(Rows<T> a, Real<T>* scale) {
  const double diagonal =
      a.largest([&](Index i, Offset k) { return a.columns[k] == i ? magnitude(a.value(k)) : 0; });
  if (a.led() != none)
    scale[a.led()] = static_cast<Real<T>>(ldexp(1.0, -exponent_of(diagonal) / 2));
}

template <class T>
__global__ void rescale_kernel(Rows<T> a, const Real<T>* row_scale, const Real<T>* column_scale,
                               Real<T>* next, double* largest_exponent) {
  const int exponent = exponent_of(a.largest([&](Index i, Offset k) {
    return magnitude(a.value(k)) * row_scale[i] * column_scale[a.columns[k]];
  }));
  const Index i = a.led();
  if (i != none) next[i] = static_cast<Real<T>>(ldexp(double{row_scale[i]}, -exponent / 2));
  raise(largest_exponent, i != none ? abs(exponent) : 0);
}

template <class T>
__global__ void multiply_kernel(Rows<T> a, Columns<const T> x, Columns<T> y) {
  const Wide<T> product = a.product(x.mine());
  if (a.led() != none) store(y.mine() + a.led(), convert<Native<T>>(product));
}

constexpr int entries_per_thread = 8;

template <class T>
__global__ void solution_norm_kernel(Index n, Columns<const T> x, ResidualFindings* findings) {
  double largest = 0;
  bool finite = true;
#pragma unroll
  for (int t = 0; t < entries_per_thread; ++t) {
    const Offset i = (Offset{blockIdx.x} * entries_per_thread + t) * threads + thread_id();
    const Wide<T> entry = i < n ? convert<Wide<T>>(load(x.mine() + i)) : Wide<T>(0);
    largest = fmax(largest, magnitude(entry));
    finite = finite && is_finite(entry);
  }
  raise(&findings[blockIdx.y].solution, largest);
  if (!finite) findings[blockIdx.y].not_finite = 1;
}

template <class T>
__global__ void residual_kernel(Rows<T> a, const Real<T>* row_norms, Columns<const T> b,
                                Columns<const T> x, Columns<T> r, ResidualFindings* findings) {
  findings += blockIdx.y;
  const Wide<T> product = a.product(x.mine());
  ResidualFindings found{};
  if (const Index i = a.led(); i != none) {
    const Wide<T> rhs = convert<Wide<T>>(load(b.mine() + i));
    const Wide<T> residual = rhs - product;
    if (r.mine() != nullptr) store(r.mine() + i, convert<Native<T>>(residual));
    if (!is_finite(residual)) findings->not_finite = 1;
    const double norm = row_norms[i];
    found.residual = magnitude(residual) / norm;
    found.rhs = magnitude(rhs) / norm;
    found.backward_error = ratio(found.residual, findings->solution + found.rhs);
  }
  raise(&findings->backward_error, found.backward_error);
  raise(&findings->residual, found.residual);
  raise(&findings->rhs, found.rhs);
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
  launch(multiply_kernel<T>, rows.grid(x.columns()), stream, rows, x, y);
}

template <class T>
void MatrixKernels<T>::residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b,
                                DenseView<const T> x, DenseView<T> r, ResidualFindings* findings,
                                Stream stream) {
  const Rows<T> rows(a);
  launch(solution_norm_kernel<T>, cover(divide_up(a.n, entries_per_thread), threads, x.columns()),
         stream, a.n, x, findings);
  launch(residual_kernel<T>, rows.grid(x.columns()), stream, rows, row_norms, b, x, r, findings);
}

#define FROND_INSTANTIATE(T) template struct MatrixKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
