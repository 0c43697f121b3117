#include "solver/rank/remainders.hpp"

#include <algorithm>

namespace frond::detail {
namespace {

// Where null vectors overlap, each trial sees a random share of a bound. The best of so many is
// below a quarter of the 2-norm of its terms for one row in 400,000.
constexpr int most_trials = 8;
// Trials that all see at most a share s of what is needed have a chance below s^trials if it is
// there. At this chance, a rough estimate is given up.
constexpr double hopeless = 1e-8;

}  // namespace

template <class T>
Remainders<T>::Remainders(const Equation<T>& equation)
    : equation_(equation),
      work_(equation.system),
      sizes_(equation.system.target.executor(), equation.a.n) {}

template <class T>
Array<T> Remainders<T>::of(DenseView<T> t, int rounds, DenseView<T> solution) const {
  for (int round = 0; round < rounds; ++round) {
    const DenseView<T> x = round == 0 && solution.data() != nullptr ? solution : work_.view;
    equation_.apply(t, x);
    equation_.subtract(t.data(), x.data(), t.data(), sizes_.data());
  }
  return equation_.read(*equation_.null_rows, t.data());
}

// Each trial is the remainder of `sizes`, with the signs of a mixture of the left null vectors. The
// vector of another row could give the same signs every time, under which the terms cancel. So
// later trials mix only those of the rows that still fall short, and are exact once one is left.
template <class T>
std::vector<double> Remainders<T>::bounds(const Real<T>* sizes, std::span<const double> needed,
                                          bool rough) const {
  std::vector<double> bounds(needed.size());
  const auto enough = [&] { return std::ranges::equal(needed, bounds, std::less_equal()); };
  if (enough()) return bounds;
  const auto raise = [&](const Array<T>& found) {
    for (std::size_t k = 0; k < bounds.size(); ++k) {
      if (is_finite(found[k])) bounds[k] = std::max(bounds[k], magnitude(found[k]) / epsilon<T>);
    }
  };
  const Equation<T> dual = equation_.dual();
  const Vector<T> t(equation_.system);
  std::vector<Index> settled;
  for (int trial = 0; trial < most_trials && !enough(); ++trial) {
    (void)mix_null_vectors(dual, trial, t.view, work_.view, settled);
    equation_.backend().align(equation_.a.n, t.data(), equation_.dual_is_conjugated(), sizes,
                              epsilon<T>, t.data());
    raise(equation_.read(*equation_.null_rows, t.data()));  // the row's own term
    if (!enough()) raise(of(t.view, 1));
    if (settled.size() + 1 == needed.size()) break;
    settled.clear();
    for (std::size_t k = 0; k < bounds.size(); ++k) {
      if (needed[k] <= bounds[k]) settled.push_back(equation_.null_rows->list[k]);
    }
    const double share = std::pow(hopeless, 1.0 / (trial + 1));
    const auto decided = [&](double need, double bound) {
      return need <= bound || bound < share * need;
    };
    if (rough && trial > 0 && std::ranges::equal(needed, bounds, decided)) break;
  }
  return bounds;
}

template <class T>
Array<T> mix_null_vectors(const Equation<T>& equation, int seed, DenseView<T> v, DenseView<T> work,
                          std::span<const Index> omitted) {
  const System<T>& system = equation.system;
  const bool plain = equation.operation == Operation::plain;
  const NullRows& columns = system.null_rows[plain ? 1 : 0];
  std::vector<T> shares(columns.count());
  for (Index k = 0; k < columns.count(); ++k) {
    if (!std::ranges::binary_search(omitted, columns.list[k]))
      shares[k] = Real<T>(arbitrary(Offset{seed} * system.n() + k));
  }
  equation.clear(v.data());
  equation.write(columns, shares, v.data());
  equation.backend().weigh(system.n(), v.data(), system.scales.undropped(plain ? 1 : 0), false,
                           v.data());
  Array<T> entries = equation.read(columns, v.data());
  equation.project_on_null_space(v, work);
  return entries;
}

#define FROND_INSTANTIATE(T)                                                              \
  template class Remainders<T>;                                                           \
  template Array<T> mix_null_vectors(const Equation<T>&, int, DenseView<T>, DenseView<T>, \
                                     std::span<const Index>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
