#include "solver/rank/probe.hpp"

#include <algorithm>

#include "solver/rank/thresholds.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {
namespace {

// Raises each of `ratios` to the quotient for its component. An overflow counts as infinite.
void raise(std::vector<double>& ratios, const std::vector<double>& top,
           const std::vector<double>& bottom) {
  ratios.resize(top.size());
  for (std::size_t p = 0; p < top.size(); ++p) {
    if (top[p] > 0)
      ratios[p] = std::max(ratios[p], std::isinf(bottom[p]) ? infinity : top[p] / bottom[p]);
  }
}

// The solution for a right-hand side of arbitrary scaled entries, which is left in b.
template <class T>
void solve_arbitrary(const Equation<T>& equation, const Real<T>* row_scale, DenseView<T> b,
                     DenseView<T> x) {
  equation.clear(b.data());
  equation.backend().align(equation.a.n, b.data(), false, nullptr, 1, b.data());
  equation.backend().weigh(equation.a.n, b.data(), row_scale, true, b.data());
  equation.apply(b, x);
}

}  // namespace

template <class T>
Probe<T>::Probe(const System<T>& system)
    : system_(system),
      equation_(system, Operation::plain),
      x_(system),
      r_(system),
      work_(system),
      sizes_(system.target.executor(), system.n()) {
  solve_arbitrary(equation_, system.scales.undropped(0), r_.view, x_.view);
}

// On a GPU the length of x is bounded, since fetching x would cost as much as the rest of the
// probe.
template <class T>
bool Probe<T>::may_be_null() {
  const Index n = system_.n();
  equation_.backend().weigh(n, x_.data(), system_.scales.undropped(1), true, work_.data());
  double length = 0;
  if (system_.target.memory() == Memory::host) {
    for (Index i = 0; i < n; ++i) length += std::norm(Wide<T>(work_.data()[i]));
    length = std::sqrt(length);
  } else {
    equation_.backend().largest(n, work_.data(), {}, {&length, 1});
    length *= std::sqrt(n);
  }
  // Growth lifts a null pivot as far as it does the backward error, which has been measured
  // wherever growth is suspected.
  const bool measured = !solutions_.empty();
  const double rounding = measured ? std::max(epsilon<T>, instability()) : epsilon<T>;
  return !(null_vector_margin * length * rounding < 1);
}

template <class T>
void Probe<T>::measure() {
  if (!solutions_.empty()) return;
  equation_.subtract(r_.data(), x_.data(), r_.data(), sizes_.data());
  equation_.write(*equation_.null_rows, std::vector<T>(equation_.null_rows->count()), r_.data());
  solutions_ = scaled_sizes(x_.data());
}

template <class T>
std::vector<double> Probe<T>::scaled_sizes(const T* x) const {
  equation_.backend().weigh(system_.n(), x, system_.scales.undropped(1), true, work_.data());
  return equation_.largest(work_.data());
}

template <class T>
double Probe<T>::instability() {
  measure();
  std::vector<double> residuals(solutions_.size());
  equation_.backend().weigh(system_.n(), r_.data(), system_.scales.undropped(0), false,
                            work_.data());
  equation_.backend().largest(system_.n(), work_.data(), equation_.row_components(), residuals);
  std::vector<double> ratios;
  raise(ratios, residuals, solutions_);
  return std::ranges::max(ratios);
}

template <class T>
double Probe<T>::error() {
  measure();
  equation_.apply(r_.view, work_.view);
  raise(doubts_, scaled_sizes(work_.data()), solutions_);
  return std::ranges::max(doubts_);
}

template <class T>
double Probe<T>::doubt() {
  (void)error();
  equation_.estimate_rounding_effect(x_.data(), sizes_.data(), work_.view);
  raise(doubts_, scaled_sizes(work_.data()), solutions_);
  return std::ranges::max(doubts_);
}

template <class T>
std::vector<NullPivot> Probe<T>::peaks() const {
  const auto peaks_of = [&](const T* x, int side, Components components) {
    const Array<T> entries = system_.target.download(x, system_.n());
    const Array<Real<T>> scales =
        system_.target.download(system_.scales.undropped(side), system_.n());
    std::vector<Index> peaks(components.count, none);
    std::vector<double> largest(components.count);
    for (Index i = 0; i < system_.n(); ++i) {
      const double size = magnitude(entries[i]) / scales[i];
      if (!(size > largest[components.of(i)])) continue;
      largest[components.of(i)] = size;
      peaks[components.of(i)] = i;
    }
    return peaks;
  };
  const std::vector<Index> columns = peaks_of(x_.data(), 1, equation_.column_components(true));
  std::vector<Index> rows = columns;
  if (system_.method == Method::lu) {
    solve_arbitrary(equation_.dual(), system_.scales.undropped(1), work_.view, work_.view);
    rows = peaks_of(work_.data(), 0, equation_.row_components(true));
  }
  std::vector<NullPivot> peaks;
  for (std::size_t p = 0; p < doubts_.size(); ++p) {
    if (roundings * doubts_[p] >= 1 && rows[p] != none && columns[p] != none)
      peaks.push_back({rows[p], columns[p]});
  }
  return peaks;
}

#define FROND_INSTANTIATE(T) template class Probe<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
