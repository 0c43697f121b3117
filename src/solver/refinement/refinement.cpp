#include "solver/refinement/refinement.hpp"

#include <algorithm>

#include "solver/refinement/gmres.hpp"

namespace frond::detail {
namespace {

// Whether x is right to working precision.
template <class T>
bool accurate(const Component& x) {
  return x.correction <= 2 * epsilon<T> * x.solution;
}

}  // namespace

template <class T>
Refinement<T>::Refinement(const Equation<T>& equation, const Tolerances<T>& tolerances,
                          RefinementScratch<T>& scratch)
    : equation(equation), tolerances(tolerances), scratch(scratch) {
  const Target<T>& target = equation.system.target;
  target.reserve(scratch.trial, equation.a.n);
  target.reserve(scratch.sizes, equation.a.n);
  trial_ = target.view(scratch.trial, equation.a.n);
}

template <class T>
std::vector<Component> Refinement<T>::measure(const T* b, const T* x, T* r,
                                              std::span<const Component> earlier) const {
  const std::vector<ComponentNorms> norms =
      equation.measure_components(b, x, r, scratch.sizes.data());
  const std::vector<double> solutions = equation.largest(x);
  std::vector<Component> components(norms.size());
  for (std::size_t p = 0; p < components.size(); ++p) {
    components[p] = {norms[p], solutions[p]};
    if (!earlier.empty()) components[p].correction = earlier[p].correction;
  }
  return components;
}

template <class T>
Array<Real<T>> Refinement<T>::row_weights(const Column<T>& column) const {
  using Limits = std::numeric_limits<Real<T>>;
  const Target<T>& target = equation.system.target;
  Array<Real<T>> weights = target.download(sizes(), equation.a.n);
  const Array<Real<T>> norms = target.download(equation.row_norms, equation.a.n);
  const Components components = equation.row_components(true);
  for (Index i = 0; i < equation.a.n; ++i) {
    const double rounding = epsilon<T> * norms[i] * column.components[components.of(i)].solution;
    weights[i] = Real<T>(std::clamp<double>(weights[i] + rounding, Limits::min(), Limits::max()));
  }
  return weights;
}

// A row that is mere rounding never passes, so it is refined until its residual is the rounding
// error of a rounding error.
template <class T>
bool Refinement<T>::unfinished(const Column<T>& column) const {
  if (column.steps >= tolerances.max_steps || !column.finite()) return false;
  return std::ranges::any_of(column.components, [&](const Component& x) {
    if (!x.gaining) return false;
    if (tolerances.every_row_passes(x)) return column.wants_accuracy && !accurate<T>(x);
    return !accurate<T>(x) || x.miss > tolerances.backward_error * epsilon<T> * x.solution;
  });
}

template <class T>
void Refinement<T>::refine(std::span<Column<T>> columns, DenseView<T> block) const {
  std::vector<Column<T>*> active;
  const auto note_aim = [&](Column<T>& column) {
    const auto small = [&](const Component& x) {
      return tolerances.small_residual(x) || !tolerances.nearly_passes(x);
    };
    column.wants_accuracy = column.wants_accuracy || !std::ranges::all_of(column.components, small);
  };
  for (Column<T>& column : columns) {
    measure(column, columns_of(block, std::ssize(active)));
    note_aim(column);
    if (unfinished(column)) active.push_back(&column);
  }
  while (!active.empty()) {
    const DenseView<T> corrections = columns_of(block, 0, std::ssize(active));
    equation.apply(corrections, corrections);
    Offset count = 0;
    for (Offset k = 0; k < corrections.columns(); ++k) {
      Column<T>& column = *active[k];
      ++column.steps;
      try_correction(column, columns_of(block, k));
      note_aim(column);
      if (!unfinished(column)) continue;
      if (count != k) equation.system.target.copy(columns_of(block, count), columns_of(block, k));
      active[count++] = &column;
    }
    active.resize(count);
  }
}

template <class T>
void Refinement<T>::refine_by_gmres(Column<T>& column, bool for_accuracy, DenseView<T> r) const {
  const auto falls_short = [&](const Component& x) {
    const bool enough = tolerances.converged(x) || (tolerances.small_residual(x) && !for_accuracy);
    return !tolerances.stable(x) || !enough;
  };
  const auto may_go_on = [&](bool first) {
    return column.steps < tolerances.max_steps &&
           std::ranges::any_of(column.components, [&](const Component& x) {
             return falls_short(x) && (first || x.gaining);
           });
  };
  if (!may_go_on(true)) return;
  std::vector<std::size_t> short_components;
  for (std::size_t p = 0; p < column.components.size(); ++p) {
    if (falls_short(column.components[p])) short_components.push_back(p);
  }
  const auto forget_corrections = [&] {
    for (const std::size_t p : short_components) column.components[p].correction = infinity;
  };
  forget_corrections();  // those that shrink slowly say too little of the error
  do {
    measure(column, r);
    const GmresCycle cycle =
        correct_by_gmres<T>(equation, row_weights(column), tolerances.max_steps - column.steps, r);
    column.steps += cycle.steps;
    try_correction(column, r);
    if (!cycle.solved) forget_corrections();
  } while (may_go_on(false));
}

// If any component keeps it, the correction is replaced by the new residual.
template <class T>
void Refinement<T>::try_correction(Column<T>& column, DenseView<T> correction) const {
  const Target<T>& target = equation.system.target;
  const std::vector<double> sizes = equation.largest(correction.data());
  target.copy(trial_, column.x);
  equation.backend().combine(equation.a.n, T(1), correction.data(), T(1), trial_.data());
  const std::vector<Component> tried =
      measure(column.b.data(), trial_.data(), correction.data(), {});

  std::vector<bool> kept(tried.size());
  for (std::size_t p = 0; p < tried.size(); ++p) {
    Component& x = column.components[p];
    const Component& next = tried[p];
    const bool shrinks = sizes[p] < std::min(x.correction, x.solution) / 2;
    const bool harmless = (tolerances.nearly_passes(next) || !tolerances.nearly_passes(x)) &&
                          (tolerances.small_residual(next) || !tolerances.small_residual(x));
    x.correction = sizes[p];
    kept[p] = std::isfinite(next.solution + next.miss) &&
              (next.miss < x.miss || ((shrinks || accurate<T>(x)) && harmless));
    const bool gaining = kept[p] && (shrinks || next.miss < x.miss / 2);
    if (kept[p]) x = {next, next.solution, sizes[p]};
    x.gaining = gaining;
  }
  const auto count = std::ranges::count(kept, true);
  if (count == std::ssize(kept)) return target.copy(column.x, trial_);
  if (count == 0) return;
  keep_some_components(column, kept);
  equation.subtract(column.b.data(), column.x.data(), correction.data(), scratch.sizes.data());
}

template <class T>
void Refinement<T>::keep_some_components(Column<T>& column, const std::vector<bool>& kept) const {
  const Target<T>& target = equation.system.target;
  Array<T> x = target.download(column.x.data(), equation.a.n);
  const Array<T> trial = target.download(trial_.data(), equation.a.n);
  const Components components = equation.column_components(true);
  for (Index i = 0; i < equation.a.n; ++i) {
    if (kept[components.of(i)]) x[i] = trial[i];
  }
  target.copy(column.x, x);
}

#define FROND_INSTANTIATE(T) template class Refinement<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
