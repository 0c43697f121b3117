// Vectors are taken a few at a time, so that they share the reading of the matrix.
#include "numeric/host/products.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/scan.hpp"
#include "numeric/host/scalars.hpp"

namespace frond::detail::host {
namespace {

constexpr Index group = 4;

// Calls `body(first, count)` on groups of columns, with the count as a type.
template <class Body>
void for_each_group(Offset columns, const Body& body) {
  Offset j = 0;
  for (; j + group <= columns; j += group) body(j, std::integral_constant<Index, group>());
  for (; j < columns; ++j) body(j, std::integral_constant<Index, 1>());
}

// Row i of A times `Count` columns from `x` on.
template <Index Count, class T>
std::array<Wide<T>, Count> row_times(const Csr<T>& a, Index i, const T* x, Offset stride) {
  std::array<Wide<T>, Count> sums{};
  for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    const Wide<T> value = value_of(a, k);
    for (Index c = 0; c < Count; ++c) sums[c] += value * Wide<T>(x[a.columns[k] + c * stride]);
  }
  return sums;
}

// Raises `largest` to top / bottom, dividing only if that is larger.
void raise_to(double& largest, double top, double bottom) {
  if (top > largest * bottom) largest = std::max(largest, top / bottom);
}

// Also notes in `norms` whether x is finite.
template <class T>
double largest_magnitude(const T* x, Index n, ResidualNorms& norms) {
  double largest = 0;
  SpinLock lock;
  parallel_for(n, item_grain, [&](Index begin, Index end) {
    std::array<double, group> parts{};
    bool finite = true;
    const auto note = [&](Index i, double& part) {
      part = std::max(part, magnitude(x[i]));
      finite &= is_finite(x[i]);
    };
    Index i = begin;
    for (; i + group <= end; i += group) {
      for (Index c = 0; c < group; ++c) note(i + c, parts[c]);
    }
    for (; i < end; ++i) note(i, parts[0]);
    const std::lock_guard guard(lock);
    largest = std::max(largest, std::ranges::max(parts));
    norms.finite = norms.finite && finite;
  });
  return largest;
}

void merge(const ResidualNorms& part, ResidualNorms& whole) {
  whole.backward_error = std::max(whole.backward_error, part.backward_error);
  whole.residual = std::max(whole.residual, part.residual);
  whole.rhs = std::max(whole.rhs, part.rhs);
  whole.finite = whole.finite && part.finite;
}

}  // namespace

template <class T>
void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) {
  for_each_group(x.columns(), [&](Offset first, auto count) {
    for_each_index(a.n, row_grain, [&](Index i) {
      const auto sums = row_times<count()>(a, i, x.column(first), x.stride());
      for (Index c = 0; c < count; ++c) y.column(first + c)[i] = static_cast<T>(sums[c]);
    });
  });
}

template <class T>
void residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b, DenseView<const T> x,
              DenseView<T> r, std::span<ResidualNorms> norms) {
  SpinLock lock;
  for_each_group(x.columns(), [&](Offset first, auto count) {
    std::array<double, count()> x_norms;
    for (Index c = 0; c < count; ++c) {
      norms[first + c] = {};
      x_norms[c] = largest_magnitude(x.column(first + c), a.n, norms[first + c]);
    }
    parallel_for(a.n, row_grain, [&](Index begin, Index end) {
      std::array<ResidualNorms, count()> parts{};
      for (Index i = begin; i < end; ++i) {
        const auto sums = row_times<count()>(a, i, x.column(first), x.stride());
        for (Index c = 0; c < count; ++c) {
          const Wide<T> given = b.column(first + c)[i];
          const Wide<T> left = given - sums[c];
          if (r.data() != nullptr) r.column(first + c)[i] = static_cast<T>(left);
          parts[c].finite &= is_finite(static_cast<T>(left));
          const double given_size = magnitude(given);
          const double left_size = magnitude(left);
          raise_to(parts[c].backward_error, left_size, row_norms[i] * x_norms[c] + given_size);
          raise_to(parts[c].residual, left_size, row_norms[i]);
          raise_to(parts[c].rhs, given_size, row_norms[i]);
        }
      }
      const std::lock_guard guard(lock);
      for (Index c = 0; c < count; ++c) merge(parts[c], norms[first + c]);
    });
  });
}

#define FROND_INSTANTIATE(T)                                                                    \
  template void multiply(const Csr<T>&, DenseView<const T>, DenseView<T>);                      \
  template void residual(const Csr<T>&, const Real<T>*, DenseView<const T>, DenseView<const T>, \
                         DenseView<T>, std::span<ResidualNorms>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
