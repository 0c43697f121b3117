#include "solver/rank/null_pivots.hpp"

#include <algorithm>

#include "solver/rank/remainders.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {
namespace {

// One rounding to the nearest number changes an entry by at most so many epsilons.
constexpr double one_rounding = 0.5;

// The pivots of all the null rows of op(A), from one mixture v of the null vectors.
template <class T>
struct Pivots {
  Pivots(const System<T>& system, Operation operation, bool probed) {
    const OwnEquation<T> equation(system, operation);
    const Vector<T> v(system);
    const Vector<T> r(system);
    const Buffer<Real<T>> sizes(system.target.executor(), system.n());
    shares = mix_null_vectors(equation, 0, v.view, r.view);
    equation.clear(r.data());
    equation.subtract(r.data(), v.data(), r.data(), sizes.data());
    const Remainders<T> remainders(equation);
    left = remainders.of(r.view);

    if (probed) {
      const Real<T>* row_scale = system.scales.undropped(operation == Operation::plain ? 0 : 1);
      equation.backend().align(system.n(), v.data(), false, row_scale, 1, r.data());
      const Array<T> scales = equation.read(*equation.null_rows, r.data());
      for (std::size_t k = 0; k < left.size(); ++k) {
        if (magnitude(left[k]) * magnitude(scales[k]) <= epsilon<T> * epsilon<T>) left[k] = 0;
      }
    }
    std::vector<double> needed(left.size());
    std::ranges::transform(left, needed.begin(),
                           [](T x) { return magnitude(x) / (one_rounding * epsilon<T>); });
    const std::vector<double> bounds = remainders.bounds(sizes.data(), needed);
    for (std::size_t k = 0; k < left.size(); ++k) {
      roundings_to_cancel.push_back(needed[k] == 0 ? 0 : one_rounding * needed[k] / bounds[k]);
      if (roundings_to_cancel[k] <= roundings) null.push_back(equation.null_rows->list[k]);
    }
  }

  Array<T> shares;  // the entries of v in the null columns
  Array<T> left;    // the remainders of -op(A) v
  std::vector<double> roundings_to_cancel;
  std::vector<Index> null;
};

}  // namespace

template <class T>
NullPivotReview<T> review_null_pivots(const System<T>& system, bool probed) {
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  if (pivots.empty()) return {};
  const Pivots<T> by_row(system, Operation::plain, probed);
  NullPivotReview<T> review{.refuted = by_row.null.size() < pivots.size()};
  if (review.refuted) {
    review.null_rows = by_row.null;
    review.null_columns = system.method == Method::lu
                              ? Pivots<T>(system, Operation::adjoint, probed).null
                              : by_row.null;
  }
  const std::vector<Index>& columns = system.null_rows[1].list;
  for (std::size_t k = 0; k < pivots.size(); ++k) {
    if (!(by_row.roundings_to_cancel[k] > one_rounding)) continue;
    const T share =
        by_row.shares[std::ranges::lower_bound(columns, pivots[k].column) - columns.begin()];
    review.kept.push_back({pivots[k], -Wide<T>(by_row.left[k]) / Wide<T>(share)});
  }
  return review;
}

#define FROND_INSTANTIATE(T) template NullPivotReview<T> review_null_pivots(const System<T>&, bool);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
