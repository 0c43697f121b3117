// The facts about a matrix's values, its norms and its scalings.
#include <limits>

#include "gpu/matrix/rows.cuh"
#include "gpu/runtime/backlog.cuh"

namespace frond::detail::gpu {
namespace {

FROND_INLINE int exponent_of(double x) {
  int exponent = 0;
  frexp(x, &exponent);
  return exponent;
}

// Each is a maximum over the entries of one row.
struct RowFindings {
  double positive_diagonal;
  double size;
  double plain;       // |a_ij - a_ji|
  double conjugated;  // |a_ij - conj(a_ji)|
};

template <class T>
__global__ void inspect_kernel(RowLanes<T> a, const Index* mirror, ValueFindings* findings) {
  ValueFindings found{};
  const auto inspect_entry = [&](Index i, Offset k) {
    const NativeWide<T> x = a.value(k);
    RowFindings entry{a.columns[k] == i && real_part(x) > 0 ? 1.0 : 0.0, 0, 0, 0};
    if (!is_finite(x)) found.from_end = fmax(found.from_end, static_cast<double>(a.nnz - k));
    const NativeWide<T> y = a.value(mirror[k]);
    const double plain = entry.plain = modulus(x - y);
    const double conjugated = entry.conjugated = modulus(x - conjugate_if(true, y));
    entry.size = modulus(x);
    double size = fmax(entry.size, modulus(y));
    const auto doubtful = [&](double difference, double worst) {
      return difference > plain_asymmetry<T> * size && worst < gross_asymmetry;
    };
    if (doubtful(plain, found.asymmetry) || doubtful(conjugated, found.non_hermiticity)) {
      size = fmax(size, sqrt(a.diagonal_size(i)) * sqrt(a.diagonal_size(a.columns[k])));
    }
    found.asymmetry = fmax(found.asymmetry, ratio(plain, size));
    found.non_hermiticity = fmax(found.non_hermiticity, ratio(conjugated, size));

    return entry;
  };
  const RowFindings row = a.reduce(inspect_entry, [](RowFindings x, RowFindings y) {
    return RowFindings{fmax(x.positive_diagonal, y.positive_diagonal), fmax(x.size, y.size),
                       fmax(x.plain, y.plain), fmax(x.conjugated, y.conjugated)};
  });
  const bool leads = a.led() != none;
  raise(&findings->from_end, found.from_end);
  raise(&findings->asymmetry, found.asymmetry);
  raise(&findings->non_hermiticity, found.non_hermiticity);
  raise(&findings->row_asymmetry, leads ? ratio(row.plain, row.size) : 0);
  raise(&findings->row_non_hermiticity, leads ? ratio(row.conjugated, row.size) : 0);
  raise(&findings->bad_diagonal, leads && row.positive_diagonal == 0);
}

constexpr int inspected_at_once = 8;

// The same but for the asymmetries, which leaves no need to go through the entries row by row.
template <class T>
__global__ void inspect_alone_kernel(DeviceCsr<T> a, ValueFindings* findings) {
  const Offset id = grid_thread_id();
  double from_end = 0;
  if (const Offset first = (id - thread_id()) * inspected_at_once; first < a.nnz) {
    const auto place = [&](int t) {
      return min(first + t * row_threads + thread_id(), a.nnz - Offset{1});
    };
    NativeWide<T> values[inspected_at_once];
#pragma unroll
    for (int t = 0; t < inspected_at_once; ++t) values[t] = a.value(place(t));
#pragma unroll
    for (int t = 0; t < inspected_at_once; ++t) {
      if (!is_finite(values[t])) from_end = fmax(from_end, static_cast<double>(a.nnz - place(t)));
    }
  }
  raise(&findings->from_end, from_end);
  raise(&findings->bad_diagonal, id < a.n && !(real_part(a.diagonal(static_cast<Index>(id))) > 0));
}

template <class T>
__global__ void row_norms_kernel(RowLanes<T> a, Real<T>* norms) {
  constexpr double most = std::numeric_limits<Real<T>>::max();  // an infinite norm would pass any x
  const double norm = a.sum([&](Index /*i*/, Offset k) { return modulus(a.value(k)); });
  if (a.led() != none) norms[a.led()] = static_cast<Real<T>>(norm == 0 ? 1 : fmin(norm, most));
}

template <class T>
__global__ void diagonal_scale_kernel(DeviceCsr<T> a, Real<T>* scale) {
  const Offset i = grid_thread_id();
  if (i >= a.n) return;
  const int exponent = exponent_of(a.diagonal_size(static_cast<Index>(i)));
  scale[i] = static_cast<Real<T>>(ldexp(1.0, -exponent / 2));
}

template <class T>
__global__ void rescale_kernel(RowLanes<T> a, const Real<T>* row_scale, const Real<T>* column_scale,
                               Real<T>* next, double* largest_exponent) {
  const int exponent = exponent_of(a.largest([&](Index i, Offset k) {
    constexpr double least = std::numeric_limits<double>::min();  // an underflow is not a zero
    if (a.row_block && a.row_block[i] != a.column_block[a.columns[k]]) return 0.0;
    const double size = modulus(a.value(k));
    return size == 0 ? 0 : fmax(size * row_scale[i] * column_scale[a.columns[k]], least);
  }));
  const Index i = a.led();
  if (i != none) next[i] = static_cast<Real<T>>(ldexp(double{row_scale[i]}, -exponent / 2));
  raise(largest_exponent, i != none ? abs(exponent) : 0);
}

}  // namespace

template <class T>
void MatrixKernels<T>::inspect(const Csr<T>& a, const Index* mirror, ValueFindings* findings,
                               Stream stream) {
  if (mirror == nullptr) {
    const Offset threads = std::max<Offset>(a.n, divide_up(a.nnz, inspected_at_once));
    return launch_or_hold(inspect_alone_kernel<T>, cover(threads, row_threads), stream,
                          DeviceCsr<T>{a}, findings);
  }
  const RowLanes<T> rows(a);
  launch_or_hold(inspect_kernel<T>, rows.grid(), stream, rows, mirror, findings);
}

template <class T>
void MatrixKernels<T>::row_norms(const Csr<T>& a, Real<T>* norms, Stream stream) {
  const RowLanes<T> rows(a);
  launch(row_norms_kernel<T>, rows.grid(), stream, rows, norms);
}

template <class T>
void MatrixKernels<T>::diagonal_scale(const Csr<T>& a, Real<T>* scale, Stream stream) {
  launch_or_hold(diagonal_scale_kernel<T>, cover(a.n, row_threads), stream, DeviceCsr<T>{a}, scale);
}

template <class T>
void MatrixKernels<T>::rescale_rows(const Csr<T>& a, const Real<T>* row_scale,
                                    const Real<T>* column_scale, Real<T>* next,
                                    double* largest_exponent, Stream stream) {
  const RowLanes<T> rows(a);
  launch_or_hold(rescale_kernel<T>, rows.grid(), stream, rows, row_scale, column_scale, next,
                 largest_exponent);
}

#define FROND_INSTANTIATE(T) template struct MatrixKernels<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
