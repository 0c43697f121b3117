// The factors give a generalized inverse G, so a null pivot in row r and column c has the vectors
//
//   v = e_c - G A e_c,   u = e_r - G^H A^H e_r,
//
// and u^H A v is that pivot, to second order in their errors. It is confirmed as null if
//
//   |u^H A v| <= few * epsilon * |u|^T |A| |v|,
//
// since changing each entry of A by a few roundings can then cancel it (Oettli and Prager, 1964).
// No scaling of rows or columns changes this test.
#include "api/null_pivots.hpp"

#include <algorithm>
#include <cmath>

#include "api/precision.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

// How many roundings an entry of a singular matrix may have suffered as the caller made it.
constexpr double roundings = 4;
// More null pivots than this are tested in as many combinations.
constexpr Offset max_groups = 8;
// Null vectors are made so many at a time, to bound the back end's memory.
constexpr Offset block_columns = 32;

// Pivots up to this size are not taken on trust. It costs two solves to test them.
template <class T>
double doubtful_pivot_size() {
  return is_single<T> ? 0.05 : 2e-7;
}

// A fixed number in [1, 2) that follows no pattern that a matrix is likely to have.
double arbitrary(std::uint64_t k) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  k = (k + 1) * golden;
  return 1 + static_cast<double>((k ^ k >> 29) * golden >> 11) * 0x1p-53;
}

// v -= G op(A) v for each column, and once more as a refinement.
template <class T>
void project_on_null_space(const System<T>& system, Operation operation, DenseView<T> vectors) {
  const Site<T>& site = system.site;
  const Offset n = system.n();
  const Offset width = std::min(block_columns, vectors.columns());
  const Buffer<T> v(site.executor(), n * width);
  const Buffer<T> w(site.executor(), n * width);
  const Buffer<std::byte> scratch(site.executor(), system.factors->scratch_bytes(width));
  for (Offset first = 0; first < vectors.columns(); first += width) {
    const Offset count = std::min(width, vectors.columns() - first);
    const DenseView<T> block = site.view(v, n, count);
    const DenseView<T> image = site.view(w, n, count);
    site.copy(block, columns_of(vectors, first, count));
    for (int pass = 0; pass < 2; ++pass) {
      site.backend().multiply(system.matrix.csr(operation), block, image);
      system.factors->apply(operation, image, image, scratch.data(), system.stream());
      site.backend().combine(n * count, T(-1), w.data(), T(1), v.data());
    }
    site.copy(columns_of(vectors, first, count), block);
  }
}

// u^H A v and its bounds, on the host, in double precision.
template <class T>
class PivotTest {
 public:
  explicit PivotTest(const System<T>& system)
      : row_scale(system.site.download(system.scales.rows(), system.n())),
        column_scale(system.site.download(system.scales.columns(), system.n())),
        pattern_(system.matrix.input().pattern.by_row),
        values_(system.matrix.host_values(storage_)),
        product_(system.n()),
        product_bound_(system.n()) {}

  void set_right(const T* v) {
    for_each_index(pattern_.n(), row_grain, [&](Index i) {
      Wide<T> sum = 0;
      double bound = 0;
      for (Index k = pattern_.offsets[i]; k < pattern_.offsets[i + 1]; ++k) {
        const Wide<T> term = Wide<T>(values_[k]) * Wide<T>(v[pattern_.columns[k]]);
        sum += term;
        bound += std::abs(term);
      }
      product_[i] = sum;
      product_bound_[i] = bound;
    });
    right_size_ = 0;
    for (Index i = 0; i < pattern_.n(); ++i) {
      right_size_ = std::max<double>(right_size_, std::abs(v[i]) / column_scale[i]);
    }
  }

  struct Result {
    double pivot;  // |u^H A v|
    double bound;  // |u|^T |A| |v|
    double sizes;  // the product of the norms of u and v, as the scaled matrix sees them

    [[nodiscard]] bool is_null() const {
      if (pivot <= roundings * epsilon<T> * bound) return true;
      // Where the pattern alone makes a pivot zero, the bound is nothing but the errors of u and v,
      // and the pivot their product.
      const double root = std::sqrt(epsilon<T>);
      return pivot <= root * bound && pivot <= root * epsilon<T> * sizes;
    }
  };

  [[nodiscard]] Result against(const T* u) const {
    Wide<T> pivot = 0;
    double bound = 0;
    double left_size = 0;
    for (Index i = 0; i < pattern_.n(); ++i) {
      const double size = std::abs(u[i]);
      pivot += conjugate(Wide<T>(u[i])) * product_[i];
      bound += size * product_bound_[i];
      left_size = std::max(left_size, size / row_scale[i]);
    }
    return {std::abs(pivot), bound, left_size * right_size_};
  }

  const Array<Real<T>> row_scale;
  const Array<Real<T>> column_scale;

 private:
  const Pattern& pattern_;
  Array<T> storage_;
  std::span<const T> values_;
  Array<Wide<T>> product_;
  Array<double> product_bound_;
  double right_size_ = 0;
};

}  // namespace

template <class T>
double suspect_pivot_size(Index n) {
  // A null pivot is a sum of rounding errors from up to n rows: random ones, which add up as
  // sqrt(n), and those that a regular grid repeats. The cap matters in single precision.
  return std::min(1e-3, epsilon<T> * std::max(64 * std::sqrt(n), 1.0 * n));
}

template <class T>
DenseMatrix<T> null_basis(const System<T>& system, Operation operation) {
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  DenseMatrix<T> basis(system.n(), std::ssize(pivots));
  if (pivots.empty()) return basis;
  for (Offset k = 0; k < basis.columns(); ++k) {
    basis(operation == Operation::plain ? pivots[k].column : pivots[k].row, k) = 1;
  }
  project_on_null_space(system, operation, basis.view());
  return basis;
}

template <class T>
std::optional<double> refute_null_pivots(const System<T>& system) {
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  if (pivots.empty() || !system.complete()) return std::nullopt;
  const Offset groups = std::min<Offset>(max_groups, std::ssize(pivots));
  PivotTest<T> test(system);
  DenseMatrix<T> u(system.n(), groups);
  DenseMatrix<T> v(system.n(), groups);
  for (Offset k = 0; k < std::ssize(pivots); ++k) {
    const NullPivot pivot = pivots[k];
    u(pivot.row, k % groups) = Real<T>(arbitrary(k) * test.row_scale[pivot.row]);
    v(pivot.column, k % groups) = Real<T>(arbitrary(k) * test.column_scale[pivot.column]);
  }
  project_on_null_space(system, Operation::adjoint, u.view());
  project_on_null_space(system, Operation::plain, v.view());

  std::optional<double> smallest;
  for (Offset j = 0; j < groups; ++j) {
    test.set_right(&v(0, j));
    std::optional<double> largest;
    for (Offset i = 0; i < groups; ++i) {
      const auto result = test.against(&u(0, i));
      if (!std::isfinite(result.bound)) return 0;
      if (result.is_null()) continue;
      largest = std::max(largest.value_or(0), result.pivot);
    }
    if (largest) smallest = std::min(smallest.value_or(*largest), *largest);
  }
  return smallest;
}

template <class T>
bool hides_null_pivot(const System<T>& system) {
  if (!system.complete() || system.summary.smallest_pivot > doubtful_pivot_size<T>()) return false;
  // One step of inverse iteration on each side finds the vectors.
  PivotTest<T> test(system);
  DenseMatrix<T> u(system.n(), 1);
  DenseMatrix<T> v(system.n(), 1);
  for (Index i = 0; i < system.n(); ++i) {
    u(i, 0) = Real<T>((arbitrary(i) - 1.4) / test.column_scale[i]);
    v(i, 0) = Real<T>((arbitrary(i) - 1.4) / test.row_scale[i]);
  }
  system.apply_from_host(Operation::adjoint, u);
  system.apply_from_host(Operation::plain, v);
  test.set_right(&v(0, 0));
  const auto result = test.against(&u(0, 0));
  return !std::isfinite(result.bound) || result.is_null();
}

#define FROND_INSTANTIATE(T)                                           \
  template double suspect_pivot_size<T>(Index);                        \
  template DenseMatrix<T> null_basis(const System<T>&, Operation);     \
  template std::optional<double> refute_null_pivots(const System<T>&); \
  template bool hides_null_pivot(const System<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
