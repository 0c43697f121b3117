#include "solver/rank/null_pivots.hpp"

#include <algorithm>
#include <optional>

#include "solver/rank/remainders.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {
namespace {

// One rounding to the nearest number changes an entry by at most so many epsilons.
constexpr double one_rounding = 0.5;
// A pivot of so many roundings of its own row is notable, so its bound need only show it null.
constexpr double surely_notable = 64;
// The share of a pivot that may be owed to others, for refinement with it to converge quickly.
constexpr double most_coupling = 0.01;

// The pivots of all the null rows of op(A), from one mixture v of the null vectors.
template <class T>
struct Pivots {
  // Only the first mixture, of seed 0, is judged. Any other gives the values alone.
  Pivots(const System<T>& system, Operation operation, bool probed, int seed = 0) {
    const OwnEquation<T> equation(system, operation);
    const Vector<T> v(system);
    const Vector<T> r(system);
    const Buffer<Real<T>> sizes(system.target.executor(), system.n());
    shares = mix_null_vectors(equation, seed, v.view, r.view);
    equation.clear(r.data());
    equation.subtract(r.data(), v.data(), r.data(), sizes.data());
    const Remainders<T> remainders(equation);
    const Vector<T> correction(system);
    left = remainders.of(r.view, 2, correction.view);
    // A pivot can be owed to entries of v that are no larger than their errors. So the sizes of the
    // terms gain those of v's correction, by way of a residual that is not used.
    if (std::ranges::any_of(left, [](T x) { return x != T(0); })) {
      equation.backend().align(system.n(), v.data(), false, sizes.data(), 1, r.data());
      equation.subtract(r.data(), correction.data(), r.data(), sizes.data());
    }
    const Array<T> own_sizes = equation.in_null_rows(sizes.data(), r.data());

    const Array<T> scales = equation.in_null_rows(
        system.scales.undropped(operation == Operation::plain ? 0 : 1), r.data());
    const Array<Index>& offsets = system.matrix.input().pattern->by_row.offsets;
    for (std::size_t k = 0; k < left.size(); ++k) {
      const Index row = equation.null_rows->list[k];
      const double scale = magnitude(scales[k]);
      if (probed && magnitude(left[k]) * scale <= epsilon<T> * epsilon<T>) left[k] = 0;
      scaled_sizes.push_back(magnitude(left[k]) * scale);
      const double own = magnitude(own_sizes[k]);
      const bool tiny = offsets[row] < offsets[row + 1] && own * scale <= std::sqrt(epsilon<T>);
      all_swamped = all_swamped && tiny;
      one_swamped = one_swamped || (tiny && left[k] != T(0));
    }
    if (seed != 0) return;
    std::vector<double> needed(left.size());
    std::vector<double> wanted(left.size());
    for (std::size_t k = 0; k < left.size(); ++k) {
      wanted[k] = needed[k] = magnitude(left[k]) / (one_rounding * epsilon<T>);
      if (needed[k] > surely_notable * magnitude(own_sizes[k]))
        wanted[k] *= one_rounding / roundings;
    }
    const std::vector<double> bounds = remainders.bounds(sizes.data(), wanted, true);
    for (std::size_t k = 0; k < left.size(); ++k) {
      if (needed[k] == 0 || one_rounding * needed[k] / bounds[k] <= roundings)
        null.push_back(equation.null_rows->list[k]);
      // Random errors in N rows like this one add up to sqrt(N) of them, where the bound has N.
      // Beside a light row N would exceed the number of rows.
      const double typical = std::max(magnitude(own_sizes[k]), bounds[k] / system.n());
      notable.push_back(needed[k] > std::sqrt(bounds[k]) * std::sqrt(typical));
    }
  }

  // Of op(A) = A. It is exact if the pivot is coupled to no other.
  [[nodiscard]] Wide<T> value(const System<T>& system, std::size_t k) const {
    const std::vector<Index>& columns = system.null_rows[1].list;
    const auto place = std::ranges::lower_bound(columns, system.summary.null_pivots[k].column);
    return -Wide<T>(left[k]) / Wide<T>(shares[place - columns.begin()]);
  }

  Array<T> shares;                   // the entries of v in the null columns
  Array<T> left;                     // the remainders of -op(A) v
  std::vector<double> scaled_sizes;  // of those, under the rows' scales
  std::vector<bool> notable;
  std::vector<Index> null;
  bool all_swamped = true;
  bool one_swamped = false;
};

// The columns to leave out beside these rows. A pivot needs both its row and its column, and near
// the limit a row can be refuted where no column is. Its component then gets back the column with
// the largest remainder.
template <class T>
std::vector<Index> null_columns_beside(const System<T>& system, std::span<const Index> null_rows,
                                       bool probed) {
  const Components of_rows = system.partition.rows(Operation::plain, true);
  const Components of_columns = system.partition.rows(Operation::adjoint, true);
  const Pivots<T> by_column(system, Operation::adjoint, probed);
  std::vector<bool> lacks_column(of_rows.count);
  for (const Index i : system.null_rows[0].list) {
    if (!std::ranges::binary_search(null_rows, i)) lacks_column[of_rows.of(i)] = true;
  }
  const std::vector<Index>& columns = system.null_rows[1].list;
  std::vector<Index> largest(of_columns.count, none);
  for (Index k = 0; k < std::ssize(columns); ++k) {
    const Index p = of_columns.of(columns[k]);
    if (!std::ranges::binary_search(by_column.null, columns[k])) lacks_column[p] = false;
    if (largest[p] == none || by_column.scaled_sizes[k] > by_column.scaled_sizes[largest[p]])
      largest[p] = k;
  }
  std::vector<Index> null = by_column.null;
  std::erase_if(null, [&](Index j) {
    return lacks_column[of_columns.of(j)] && j == columns[largest[of_columns.of(j)]];
  });
  return null;
}

}  // namespace

template <class T>
NullPivotReview<T> review_null_pivots(const System<T>& system, bool probed) {
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  if (pivots.empty()) return {};
  const Pivots<T> by_row(system, Operation::plain, probed);
  NullPivotReview<T> review{.refuted = by_row.null.size() < pivots.size(),
                            .all_swamped = by_row.all_swamped,
                            .one_swamped = by_row.one_swamped};
  if (review.refuted) {
    review.null_rows = by_row.null;
    review.null_columns = system.method == Method::lu
                              ? null_columns_beside(system, by_row.null, probed)
                              : by_row.null;
  }
  // A pivot that is coupled to others changes with the mixture.
  std::optional<Pivots<T>> again;
  for (std::size_t k = 0; k < pivots.size(); ++k) {
    if (by_row.left[k] == T(0)) continue;
    KeptPivot<T>& pivot = review.kept.emplace_back(
        KeptPivot<T>{pivots[k], by_row.value(system, k), by_row.notable[k]});
    pivot.separate = pivot.notable && pivots.size() == 1;
    if (!pivot.notable || pivots.size() == 1 || review.refuted) continue;
    if (!again) again.emplace(system, Operation::plain, probed, 1);
    pivot.separate = std::abs(again->value(system, k) / pivot.value - 1.0) <= most_coupling;
  }
  return review;
}

#define FROND_INSTANTIATE(T) template NullPivotReview<T> review_null_pivots(const System<T>&, bool);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
