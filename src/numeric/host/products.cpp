// Many vectors are taken a group at a time, and first copied side by side. An entry of the matrix
// then meets a whole group in one cache line, wherever its column lies.
#include "numeric/host/products.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/scan.hpp"
#include "numeric/host/scalars.hpp"
#include "numeric/host/trapezoid.hpp"

namespace frond::detail::host {
namespace {

// Fewer vectors than this are not worth the copy.
constexpr Index least_group = 3;
// Rows whose products wait in the first-level cache to be measured.
constexpr Index tile_rows = 64;
// Entries of the matrix by which the fetch of a group's line runs ahead.
constexpr Index prefetch_distance = 24;

// `Count` vectors, stored by rows.
template <Index Count, class U>
struct Group {
  const U* rows;

  // Row i of A times each.
  template <class T>
  std::array<Wide<T>, Count> times(const Csr<T>& a, Index i) const {
    std::array<Wide<T>, Count> sums{};
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (Count > 1 && k < a.nnz - prefetch_distance) {
        __builtin_prefetch(rows + Offset{a.columns[k + prefetch_distance]} * Count);
      }
      const Wide<T> value = value_of(a, k);
      const U* row = rows + Offset{a.columns[k]} * Count;
      for (Index c = 0; c < Count; ++c) sums[c] += value * Wide<T>(row[c]);
    }
    return sums;
  }
};

// Raises `largest` to top / bottom, dividing only if that is larger.
void raise_to(double& largest, double top, double bottom) {
  if (top > largest * bottom) [[unlikely]] {
    largest = std::max(largest, top / bottom);
  }
}

// |x|_inf, or NaN if x is not finite.
template <class T>
double largest_magnitude(const T* x, Index count) {
  if (!all_finite(x, count)) return NAN;
  std::array<double, 4> parts{};
  Index i = 0;
  for (; i + std::ssize(parts) <= count; i += std::ssize(parts)) {
    for (Index p = 0; p < std::ssize(parts); ++p)
      parts[p] = std::max(parts[p], magnitude(x[i + p]));
  }
  for (; i < count; ++i) parts[0] = std::max(parts[0], magnitude(x[i]));
  return std::ranges::max(parts);
}

template <class T>
class Residual {
 public:
  static constexpr Index group_size = line<Wide<T>>;

  Residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b, DenseView<const T> x,
           DenseView<T> r, std::span<ResidualNorms> norms)
      : a_(a), row_norms_(row_norms), b_(b), x_(x), r_(r), norms_(norms) {}

  void run_one(Offset j) {
    select(j, 1);
    parallel_for(a_.n, item_grain, [&](Index begin, Index end) { measure_x({begin, end}); });
    subtract(Group<1, T>{x_.column(j)});
  }

  // `rows` is room for n x `group_size` entries.
  void run_group(Offset first, Index count, Wide<T>* rows) {
    select(first, count);
    parallel_for(a_.n, row_grain / 2, [&](Index begin, Index end) {
      measure_x({begin, end});
      for (Index c = 0; c < group_size; ++c) {
        // Spare places repeat the last vector.
        const T* x = x_.column(first + std::min(c, count - 1));
        for (Offset i = begin; i < end; ++i) rows[i * group_size + c] = x[i];
      }
    });
    subtract(Group<group_size, Wide<T>>{rows});
  }

 private:
  void select(Offset first, Index count) {
    first_ = first;
    count_ = count;
    x_norms_ = {};
    std::fill_n(&norms_[first], count, ResidualNorms{});
  }

  void measure_x(Range rows) {
    std::array<double, group_size> parts;
    for (Index c = 0; c < count_; ++c) {
      parts[c] = largest_magnitude(x_.column(first_ + c) + rows.begin, rows.size());
    }
    const std::lock_guard guard(lock_);
    for (Index c = 0; c < count_; ++c) {
      x_norms_[c] = std::max(x_norms_[c], parts[c]);
      if (std::isnan(parts[c])) norms_[first_ + c].finite = false;
    }
  }

  template <Index Count, class U>
  void subtract(Group<Count, U> x) {
    parallel_for(a_.n, row_grain, [&](Index begin, Index end) {
      const Csr<T> a = a_;
      std::array<ResidualNorms, Count> parts{};
      for (Index top = begin; top < end; top += tile_rows) {
        const Range rows{top, std::min(top + tile_rows, end)};
        std::array<std::array<Wide<T>, Count>, tile_rows> sums;
        for (Index i = top; i < rows.end; ++i) sums[i - top] = x.times(a, i);
        for (Index c = 0; c < count_; ++c) parts[c] = measure(rows, sums, c, parts[c]);
      }
      const std::lock_guard guard(lock_);
      for (Index c = 0; c < count_; ++c) merge(parts[c], norms_[first_ + c]);
    });
  }

  // Writes `rows` of one residual, and returns `norms` raised by them.
  template <class Sums>
  [[nodiscard]] ResidualNorms measure(Range rows, const Sums& sums, Index c,
                                      ResidualNorms norms) const {
    const T* b = b_.column(first_ + c);
    T* r = r_.column(first_ + c);
    const double x_norm = x_norms_[c];
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double row_norm = row_norms_[i];
      const double given = magnitude(b[i]);
      const Wide<T> left = Wide<T>(b[i]) - sums[i - rows.begin][c];
      r[i] = static_cast<T>(left);
      const double size = magnitude(left);
      raise_to(norms.backward_error, size, row_norm * x_norm + given);
      raise_to(norms.residual, size, row_norm);
      raise_to(norms.rhs, given, row_norm);
    }
    norms.finite = norms.finite && all_finite(r + rows.begin, rows.size());
    return norms;
  }

  static void merge(const ResidualNorms& part, ResidualNorms& whole) {
    whole.backward_error = std::max(whole.backward_error, part.backward_error);
    whole.residual = std::max(whole.residual, part.residual);
    whole.rhs = std::max(whole.rhs, part.rhs);
    whole.finite = whole.finite && part.finite;
  }

  const Csr<T>& a_;
  const Real<T>* row_norms_;
  DenseView<const T> b_;
  DenseView<const T> x_;
  DenseView<T> r_;
  std::span<ResidualNorms> norms_;
  Offset first_ = 0;
  Index count_ = 0;
  std::array<double, group_size> x_norms_{};
  SpinLock lock_;
};

}  // namespace

template <class T>
void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) {
  for (Offset j = 0; j < x.columns(); ++j) {
    const Group<1, T> column{x.column(j)};
    for_each_index(a.n, row_grain,
                   [&](Index i) { y.column(j)[i] = static_cast<T>(column.times(a, i)[0]); });
  }
}

template <class T>
void residual(const std::shared_ptr<Executor>& executor, const Csr<T>& a, const Real<T>* row_norms,
              DenseView<const T> b, DenseView<const T> x, DenseView<T> r,
              std::span<ResidualNorms> norms) {
  constexpr Offset group_size = Residual<T>::group_size;
  Residual<T> task(a, row_norms, b, x, r, norms);
  Offset j = 0;
  if (x.columns() >= least_group) {
    const Buffer<Wide<T>> rows(executor, a.n * group_size);
    for (; x.columns() - j >= least_group; j += group_size) {
      task.run_group(j, static_cast<Index>(std::min(group_size, x.columns() - j)), rows.data());
    }
  }
  for (; j < x.columns(); ++j) task.run_one(j);
}

#define FROND_INSTANTIATE(T)                                                              \
  template void multiply(const Csr<T>&, DenseView<const T>, DenseView<T>);                \
  template void residual(const std::shared_ptr<Executor>&, const Csr<T>&, const Real<T>*, \
                         DenseView<const T>, DenseView<const T>, DenseView<T>,            \
                         std::span<ResidualNorms>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
