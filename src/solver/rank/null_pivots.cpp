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
#include "solver/rank/null_pivots.hpp"

#include <algorithm>
#include <cmath>

#include "core/scalar.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

// How many roundings an entry of a singular matrix may have suffered as the caller made it.
constexpr double roundings = 4;
// More null pivots than this are tested in as many combinations.
constexpr Offset max_groups = 8;
// Null vectors are made so many at a time, to bound the back end's memory.
constexpr Offset block_columns = 32;

constexpr double infinity = std::numeric_limits<double>::infinity();

// A fixed number in [1, 2) that follows no pattern that a matrix is likely to have.
double arbitrary(std::uint64_t k) {
  constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
  k = (k + 1) * golden;
  return 1 + static_cast<double>((k ^ k >> 29) * golden >> 11) * 0x1p-53;
}

// v -= G op(A) v for each column. Later passes refine the first.
template <class T>
void project_on_null_space(const System<T>& system, Operation operation, DenseView<T> vectors,
                           int passes) {
  const Target<T>& target = system.target;
  const Offset n = system.n();
  const Offset width = std::min(block_columns, vectors.columns());
  const Buffer<T> v(target.executor(), n * width);
  const Buffer<T> w(target.executor(), n * width);
  const Buffer<std::byte> scratch(target.executor(), system.factors->scratch_bytes(width));
  for (Offset first = 0; first < vectors.columns(); first += width) {
    const Offset count = std::min(width, vectors.columns() - first);
    const DenseView<T> block = target.view(v, n, count);
    const DenseView<T> image = target.view(w, n, count);
    target.copy(block, columns_of(vectors, first, count));
    for (int pass = 0; pass < passes; ++pass) {
      target.backend().multiply(system.matrix.csr(operation), block, image);
      system.factors->apply(operation, image, image, scratch.data(), system.stream());
      target.backend().combine(n * count, T(-1), w.data(), T(1), v.data());
    }
    target.copy(columns_of(vectors, first, count), block);
  }
}

// u^H A v and its bounds, on the host, in double precision.
template <class T>
class PivotTest {
 public:
  explicit PivotTest(const System<T>& system)
      : row_scale(system.target.download(system.scales.rows(), system.n())),
        column_scale(system.target.download(system.scales.columns(), system.n())),
        pattern_(system.matrix.input().pattern.by_row),
        values_(system.matrix.host_values(storage_)),
        product_(system.n()),
        product_bound_(system.n()) {}

  // For each column of v, the largest |u^H A v| that rounding does not explain: zero if there is
  // none, and infinite after an overflow. Negligible ones are waived on request, and also where
  // another column shows that the matrix is singular anyway.
  std::vector<double> unexplained_pivots(const DenseMatrix<T>& u, const DenseMatrix<T>& v,
                                         bool waive_negligible) {
    std::vector<double> strict(v.columns());
    std::vector<double> lenient(v.columns());
    for (Offset j = 0; j < v.columns(); ++j) {
      set_right(&v(0, j));
      for (Offset i = 0; i < u.columns(); ++i) {
        const Result result = against(&u(0, i));
        const double size = std::isfinite(result.bound) ? result.pivot : infinity;
        if (size < infinity && result.cancels()) continue;
        strict[j] = std::max(strict[j], size);
        if (size == infinity || !result.negligible()) lenient[j] = std::max(lenient[j], size);
      }
    }
    return waive_negligible || std::count(strict.begin(), strict.end(), 0) > 0 ? lenient : strict;
  }

  const Array<Real<T>> row_scale;
  const Array<Real<T>> column_scale;

 private:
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

    [[nodiscard]] bool cancels() const { return pivot <= roundings * epsilon<T> * bound; }
    // It nearly cancels, and no singular value decomposition would tell it from zero.
    [[nodiscard]] bool negligible() const {
      return pivot <= std::sqrt(epsilon<T>) * bound && pivot <= 1e-3 * epsilon<T> * sizes;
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
DenseMatrix<T> null_vectors(const System<T>& system, Operation operation,
                            std::span<const NullPivot> pivots) {
  DenseMatrix<T> basis(system.n(), std::ssize(pivots));
  if (pivots.empty()) return basis;
  for (Offset k = 0; k < basis.columns(); ++k) {
    basis(operation == Operation::plain ? pivots[k].column : pivots[k].row, k) = 1;
  }
  project_on_null_space(system, operation, basis.view(), 2);
  return basis;
}

template <class T>
DenseMatrix<T> left_null_vectors(const Equation<T>& equation, std::span<const NullPivot> pivots) {
  const Operation operation = equation.operation;
  DenseMatrix<T> u =
      null_vectors(equation.system,
                   operation == Operation::plain ? Operation::adjoint : Operation::plain, pivots);
  if (operation == Operation::transpose) {
    for (T& value : std::span(u.view().data(), u.rows() * u.columns())) value = conjugate(value);
  }
  return u;
}

template <class T>
std::optional<double> refute_null_pivots(const System<T>& system) {
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  if (pivots.empty() || !system.complete()) return std::nullopt;
  const Offset groups = std::min<Offset>(max_groups, std::ssize(pivots));
  const bool hermitian = system.hermitian();
  PivotTest<T> test(system);
  DenseMatrix<T> u(system.n(), groups);
  DenseMatrix<T> v(system.n(), groups);
  for (Offset k = 0; k < std::ssize(pivots); ++k) {
    const NullPivot pivot = pivots[k];
    u(pivot.row, k % groups) = Real<T>(arbitrary(k) * test.row_scale[pivot.row]);
    v(pivot.column, k % groups) = Real<T>(arbitrary(k) * test.column_scale[pivot.column]);
  }
  const auto measure = [&](int passes) {
    project_on_null_space(system, Operation::plain, v.view(), passes);
    if (!hermitian) project_on_null_space(system, Operation::adjoint, u.view(), passes);
    return test.unexplained_pivots(hermitian ? v : u, v, false);
  };
  std::vector<double> first;
  for (int pass = 0; pass < 2; ++pass) {
    first = measure(1);
    if (std::count(first.begin(), first.end(), 0) == groups) return std::nullopt;
  }

  // A true pivot comes out the same from vectors that were rounded differently; a product of their
  // errors does not.
  constexpr Real<T> stretch = 1.1;
  for (Offset k = 0; k < system.n() * groups; ++k) {
    u.view().data()[k] *= stretch;
    v.view().data()[k] *= stretch;
  }
  const std::vector<double> second = measure(2);
  std::optional<double> smallest;
  for (Offset j = 0; j < groups; ++j) {
    if (std::isinf(first[j] + second[j])) return 0;
    if (first[j] == 0 || std::abs(first[j] - second[j] / (stretch * stretch)) > first[j] / 8)
      continue;
    smallest = std::min(smallest.value_or(first[j]), first[j]);
  }
  return smallest;
}

template <class T>
bool hides_null_pivot(const System<T>& system) {
  // One step of inverse iteration on each side finds the vectors.
  PivotTest<T> test(system);
  DenseMatrix<T> u(system.n(), 1);
  DenseMatrix<T> v(system.n(), 1);
  for_each_index(system.n(), item_grain, [&](Index i) {
    u(i, 0) = Real<T>((arbitrary(i) - 1.4) / test.column_scale[i]);
    v(i, 0) = Real<T>((arbitrary(i) - 1.4) / test.row_scale[i]);
  });
  if (!system.hermitian()) system.apply_from_host(Operation::adjoint, u);
  system.apply_from_host(Operation::plain, v);
  const double size = test.unexplained_pivots(system.hermitian() ? v : u, v, true)[0];
  return size == 0 || std::isinf(size);
}

template <class T>
bool plainly_indefinite(const System<T>& system, Progress& progress) {
  const Pattern& pattern = system.matrix.input().pattern.by_row;
  Array<T> raised = system.target.download(system.matrix.csr().values, pattern.nnz());
  bool zero_diagonal = false;
  for (Index i = 0; i < pattern.n(); ++i) {
    const Index entry = pattern.find(i, i);
    if (entry == none || raised[entry] == T(0)) {
      zero_diagonal = true;
    } else if (std::real(raised[entry] *= Real<T>(1 + std::sqrt(epsilon<T>))) < 0) {
      return true;
    }
  }
  if (zero_diagonal) return false;
  const Buffer<T> values(system.target.executor(), std::span<const T>(raised));
  const ScaledValues<T> scaled{values.data(), system.scales.rows(), system.scales.columns()};
  return system.factors->factor(scaled, {}, progress).outcome != FactorSummary::Outcome::complete;
}

#define FROND_INSTANTIATE(T)                                                                     \
  template double suspect_pivot_size<T>(Index);                                                  \
  template DenseMatrix<T> null_vectors(const System<T>&, Operation, std::span<const NullPivot>); \
  template DenseMatrix<T> left_null_vectors(const Equation<T>&, std::span<const NullPivot>);     \
  template std::optional<double> refute_null_pivots(const System<T>&);                           \
  template bool hides_null_pivot(const System<T>&);                                              \
  template bool plainly_indefinite(const System<T>&, Progress&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
