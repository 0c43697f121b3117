#include "numeric/matrix/by_components.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "core/float_mode.hpp"
#include "numeric/dense/vectorized.hpp"
#include "numeric/matrix/products.hpp"

namespace frond::detail::host {
namespace {

// Raises the maxima of each component to `found(i)` for its rows i. `Maxima` consists of doubles.
template <class Maxima, class Found>
void raise_by_components(Index n, Index grain, Components components, std::span<Maxima> maxima,
                         const Found& found) {
  constexpr std::size_t bytes = sizeof(Maxima);
  using Fields = std::array<double, bytes / sizeof(double)>;
  std::ranges::fill(maxima, Maxima{});
  const auto publish = [&](Index component, const Fields& run) {
    for (std::size_t k = 0; k < run.size() && !maxima.empty(); ++k) {
      const std::atomic_ref whole(reinterpret_cast<double*>(&maxima[component])[k]);
      double seen = whole.load(std::memory_order_relaxed);
      while (run[k] > seen && !whole.compare_exchange_weak(seen, run[k])) {
      }
    }
  };
  parallel_for(n, grain, [&](Index begin, Index end) {
    vectorized([&] {
      for (Index i = begin; i < end;) {
        const Index component = components.of(i);
        Fields run{};
        for (; i < end && components.of(i) == component; ++i) {
          const auto row = std::bit_cast<Fields>(found(i));
          for (std::size_t k = 0; k < run.size(); ++k) run[k] = std::max(run[k], row[k]);
        }
        publish(component, run);
      }
    });
  });
}

}  // namespace

template <class T>
void doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b, const T* x, T* r,
                      Real<T>* sizes, std::span<ComponentNorms> norms) {
  const double least = FloatMode::current().least<double>();
  raise_by_components(a.n, grain_of(a), test.components, norms, [&](Index i) {
    const double given = magnitude(b[i]);
    DoubledSum real{std::real(b[i])};
    DoubledSum imaginary{std::imag(b[i])};
    double size = given;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Wide<T> entry = value_of(a, k);
      const Wide<T> unknown = x[a.columns[k]];
      real.add_product(-std::real(entry), std::real(unknown));
      if constexpr (is_complex<T>) {
        real.add_product(entry.imag(), unknown.imag());
        imaginary.add_product(-entry.real(), unknown.imag());
        imaginary.add_product(-entry.imag(), unknown.real());
      }
      size += magnitude(entry * unknown);
    }
    Wide<T> left = real.value();
    if constexpr (is_complex<T>) left.imag(imaginary.value());
    r[i] = static_cast<T>(left);
    sizes[i] = static_cast<Real<T>>(std::min<double>(std::numeric_limits<Real<T>>::max(), size));
    return norms_of_row(test, i, magnitude(left), given, size, least);
  });
}

template <class T>
void largest(Index n, const T* x, Components components, std::span<double> maxima) {
  raise_by_components(n, item_grain, components, maxima, [&](Index i) {
    const double size = magnitude(x[i]);
    return std::isnan(size) ? std::numeric_limits<double>::infinity() : size;
  });
}

#define FROND_INSTANTIATE(T)                                                               \
  template void doubled_residual(const Csr<T>&, const RowTest<T>&, const T*, const T*, T*, \
                                 Real<T>*, std::span<ComponentNorms>);                     \
  template void largest(Index, const T*, Components, std::span<double>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
