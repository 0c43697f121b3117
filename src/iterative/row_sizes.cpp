#include "iterative/row_sizes.hpp"

#include <algorithm>

namespace frond::detail::iterative {
namespace {

// A row's terms may cancel in a product with noise. With k products, its size is underestimated by
// a factor f with a chance of about f^-k. With four, the square of a weight has a finite mean, so
// that no unlucky row dominates a weighted norm.
constexpr int probes = 4;
constexpr std::uint64_t first_seed = 4;  // lower seeds serve the other uses of `Noise`

template <class T>
void run(const VectorBackend<T>& backend, Offset count, const AnyMap<T>& map) {
  backend.run(count, map, backend.executor()->context().stream());
}

}  // namespace

template <class T>
RowSizes<T>::RowSizes(const VectorBackend<T>& backend, const Csr<T>& a) {
  if (a.n == 0) return;
  reserve(backend, a.n);
  run<T>(backend, a.n, SizeRows<T>{numbers(a), sizes_.data()});
  find_range(backend, a.n);
  if (even()) *this = {};
}

template <class T>
void RowSizes<T>::estimate(const VectorBackend<T>& backend, Index n, const Product& product,
                           Columns<T> scratch) {
  reserve(backend, n);
  backend.executor()->clear(sizes_.data(), n * sizeof(Real<T>));
  for (int k = 0; k < probes; ++k) {
    run<T>(backend, n, Noise<T>{first_seed + k, scratch[0]});
    product(scratch[0], scratch[1]);
    run<T>(backend, n, RaiseSizes<T>{scratch[1], sizes_.data()});
  }
  find_range(backend, n);
}

template <class T>
void RowSizes<T>::reserve(const VectorBackend<T>& backend, Index n) {
  if (sizes_.size() == static_cast<std::size_t>(n)) return;
  *this = {};
  const Offset groups = divide_up<Offset>(n, FindRanges<T>::group_rows);
  groups_on_host_.resize(groups);
  groups_ = Buffer<SizeRange>(backend.executor(), groups);
  sizes_ = Buffer<Real<T>>(backend.executor(), n);
}

template <class T>
void RowSizes<T>::find_range(const VectorBackend<T>& backend, Index n) {
  run<T>(backend, groups_.size(), FindRanges<T>{sizes_.data(), n, groups_.data()});
  backend.executor()->copy(groups_on_host_.data(), groups_.data(), groups_.size());
  range_ = {};
  for (const SizeRange& group : groups_on_host_) {
    range_ = {std::min(range_.low, group.low), std::max(range_.high, group.high)};
  }
}

#define FROND_INSTANTIATE(T) template class RowSizes<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
