#include "solver/rank/null_pivots.hpp"

#include <algorithm>

#include "solver/rank/remainders.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {
namespace {

// One rounding to the nearest number changes an entry by at most so many epsilons.
constexpr double one_rounding = 0.5;

// `values` in the null rows. `work` holds any vector, and is lost.
template <class T>
Array<T> in_null_rows(const Equation<T>& equation, const Real<T>* values, T* work) {
  equation.backend().align(equation.a.n, work, false, values, 1, work);
  return equation.read(*equation.null_rows, work);
}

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
      const Array<T> scales = in_null_rows(
          equation, system.scales.undropped(operation == Operation::plain ? 0 : 1), r.data());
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

template <class T>
bool null_pivots_may_be_swamped(const System<T>& system) {
  const OwnEquation<T> equation(system, Operation::plain);
  const Vector<T> v(system);
  const Vector<T> work(system);
  const Buffer<Real<T>> sizes(system.target.executor(), system.n());
  (void)mix_null_vectors(equation, 0, v.view, work.view);
  equation.clear(work.data());
  equation.subtract(work.data(), v.data(), work.data(), sizes.data());
  const Array<T> terms = in_null_rows(equation, sizes.data(), work.data());
  const Array<T> scales = in_null_rows(equation, system.scales.undropped(0), work.data());
  const Array<Index>& offsets = system.matrix.input().pattern.by_row.offsets;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const Index row = equation.null_rows->list[k];
    if (offsets[row] == offsets[row + 1] ||
        magnitude(terms[k]) * magnitude(scales[k]) > std::sqrt(epsilon<T>))
      return false;
  }
  return true;
}

#define FROND_INSTANTIATE(T)                                              \
  template NullPivotReview<T> review_null_pivots(const System<T>&, bool); \
  template bool null_pivots_may_be_swamped(const System<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
