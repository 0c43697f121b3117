// A pivot of the size of rounding errors satisfies any right-hand side, with a huge x. So it may
// meet a remainder only if it is notable and adds a modest amount to x, or if it adds so little
// that the data still determine x.
#include "solver/refinement/kept_pivots.hpp"

#include <algorithm>

#include "solver/refinement/verdict.hpp"

namespace frond::detail {
namespace {

// A modest addition is at most so many times x, and makes terms at most so many times the largest.
// It takes both, since multipliers inflate the first and penalties the second.
constexpr double modest_ratio = 10;
// One rounding of the data moves a well determined x by at most this share.
constexpr double well_determined = 2e-3;

template <class T>
struct Choice {
  std::vector<KeptPivot<T>> pivots;
  std::vector<Index> rows;             // theirs, ascending
  std::vector<Index> weak_components;  // in which x must prove well determined
};

template <class T>
Choice<T> choose(const Refinement<T>& refinement, Column<T>& column, const Array<T>& left,
                 const std::vector<Index>& unmet, DenseView<T> r) {
  const Equation<T>& equation = refinement.equation;
  Array<T> row_norms;
  std::vector<double> largest_terms(column.components.size());
  if (!unmet.empty()) {
    equation.subtract(column.b.data(), column.x.data(), r.data(), refinement.scratch.sizes.data());
    row_norms = equation.in_null_rows(equation.row_norms, r.data());
    (void)equation.in_null_rows(refinement.sizes(), r.data());
    equation.backend().largest(equation.a.n, r.data(), equation.row_components(), largest_terms);
  }
  const Components components = equation.row_components(true);
  Choice<T> choice;
  for (const KeptPivot<T>& pivot : equation.unused_pivots()) {
    const Index row = equation.row_of(pivot.place);
    if (std::ranges::binary_search(unmet, row)) {
      const std::size_t k = equation.place_of(pivot);
      const double added = magnitude(left[k]) / std::abs(pivot.value);
      const double solution = column.components[components.of(row)].solution;
      const bool modest =
          pivot.notable && added <= modest_ratio * solution &&
          added * magnitude(row_norms[k]) <= modest_ratio * largest_terms[components.of(row)];
      if (!modest && !(added <= solution)) continue;
      if (!modest) choice.weak_components.push_back(components.of(row));
    } else if (!pivot.separate) {
      continue;
    }
    choice.pivots.push_back(pivot);
    choice.rows.push_back(row);
  }
  std::ranges::sort(choice.rows);
  return choice;
}

}  // namespace

template <class T>
bool solve_with_kept_pivots(const Refinement<T>& refinement, Column<T>& column,
                            const Array<T>& left, std::vector<Index> unmet, DenseView<T> r) {
  const Equation<T>& equation = refinement.equation;
  if (equation.unused_pivots().empty()) return false;
  std::ranges::sort(unmet);
  const Choice<T> choice = choose(refinement, column, left, unmet, r);
  if (choice.rows.empty() || !std::ranges::includes(choice.rows, unmet)) return false;

  std::vector<Index> rest;
  std::ranges::set_difference(equation.null_rows->list, choice.rows, std::back_inserter(rest));
  const NullRows still_null(equation.system.target.executor(), std::move(rest));
  Equation<T> whole = equation;
  whole.null_rows = &still_null;
  whole.used_pivots = choice.pivots;

  const Refinement<T> with_pivots(whole, refinement.tolerances, refinement.scratch);
  const Vector<T> x(equation.system);
  Column<T> trial{column.b, x.view, column.steps, true};
  whole.apply(trial.b, trial.x);
  with_pivots.refine({&trial, 1}, r);
  if (conclude(with_pivots, trial, r).code != StatusCode::success) return false;
  if (!choice.weak_components.empty()) {
    const std::vector<double> effects = rounding_effects(with_pivots, trial, r);
    const auto determined = [&](Index p) {
      return effects[p] <= well_determined * trial.components[p].solution;
    };
    if (!std::ranges::all_of(choice.weak_components, determined)) return false;
  }
  column.adopt(equation.system.target, std::move(trial));
  return true;
}

#define FROND_INSTANTIATE(T)                                                              \
  template bool solve_with_kept_pivots(const Refinement<T>&, Column<T>&, const Array<T>&, \
                                       std::vector<Index>, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
