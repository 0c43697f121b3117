// Indefinite matrices need factors that are nearly exact, and under a minimum-degree ordering those
// often fit. So the first search drops little. If its entries run out, the second rations them.
#include "solver/incomplete/threshold.hpp"

#include <cmath>

#include "core/scan.hpp"
#include "numeric/incomplete/crout.hpp"
#include "numeric/incomplete/shift.hpp"
#include "numeric/matching/row_matching.hpp"
#include "numeric/matching/symmetric_matching.hpp"
#include "solver/incomplete/planning.hpp"

namespace frond::detail {
namespace {

// Of the powers of ten, this one solves the most public matrices.
constexpr double default_drop_tolerance = 1e-6;

// A search that takes fewer of its pivots before the entries run out is far from exact. A banded
// ordering then loses less by dropping (Duff and Meurant, 1989): on Stokes flow, it takes a quarter
// of the iterations.
constexpr double nearly_done = 0.9;

// Under these, no entry is above 1. Those of a symmetric matrix are equal.
MatchingScales equilibrate(const Pattern& pattern, std::span<const double> magnitudes) {
  MatchingScales scales{filled(pattern.n(), 0.0), filled(pattern.n(), 0.0)};
  for (Index i = 0; i < pattern.n(); ++i) {
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
      for (double* largest : {&scales.rows[i], &scales.columns[pattern.columns[e]]})
        *largest = std::max(*largest, magnitudes[e]);
    }
  }
  for (Array<double>* side : {&scales.rows, &scales.columns}) {
    for (double& scale : *side) scale = scale > 0 ? 1 / std::sqrt(scale) : 1;
  }
  return scales;
}

RowMatching match_and_scale(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                            Recipe recipe, Matching method) {
  RowMatching matching;
  const auto weights = magnitudes.first(method == Matching::structural ? 0 : magnitudes.size());
  if (recipe == Recipe::cholesky) {
    matching.scales.rows = matching.scales.columns = tabulate<double>(pattern.n(), [&](Index i) {
      const Index e = pattern.by_row.find(i, i);
      return e != none && magnitudes[e] > 0 ? 1 / std::sqrt(magnitudes[e]) : 1;
    });
  } else if (method != Matching::none && recipe == Recipe::lu) {
    matching = match_rows(pattern, weights, false, ScaleFit::extreme);
  } else if (method != Matching::none) {
    matching.scales = match_symmetrically(pattern, weights, ScaleFit::extreme).scales;
  }
  if (matching.scales.rows.empty()) matching.scales = equilibrate(pattern.by_row, magnitudes);
  return matching;
}

}  // namespace

double drop_tolerance_of(const Settings& settings) {
  return settings.drop_tolerance > 0 ? settings.drop_tolerance : default_drop_tolerance;
}

template <class T>
SizedPlan plan_by_size(const ResidentMatrix<T>& a, const Settings& settings, bool rationed,
                       Attempt& attempt, Progress& progress, Callback<> begin_search) {
  const TwoWayPattern& pattern = *a.input().pattern;
  const RowMatching matching =
      match_and_scale(pattern, a.magnitudes(), attempt.recipe, settings.matching);
  IncompleteRequest ordering =
      incomplete_request(settings, Kind::lu, false, matching.row_of_column);
  const bool free_to_order = settings.ordering == Ordering::automatic;
  if (free_to_order) ordering.ordering.method = Ordering::amd;
  IncompleteOrders orders = order_incomplete(pattern, ordering, progress);
  Array<T> storage;
  const std::span<const T> values = a.host_values(storage);
  // Nothing tests these factors for growth, and a smaller pivot could take all of their digits.
  const double pivot_threshold = std::max(settings.pivot_threshold, std::sqrt(double{epsilon<T>}));
  const Attempt first = attempt;
  for (;;) {
    begin_search();
    const CroutRequest request{.attempt = attempt,
                               .row_order = orders.rows,
                               .column_order = orders.columns,
                               .tolerance = drop_tolerance_of(settings),
                               .pivot_threshold = pivot_threshold,
                               .most_entries = most_threshold_entries(a.input(), settings),
                               .rationed = rationed};
    CroutResult result = search_by_crout(pattern, values, matching.scales, request, progress);
    if (result.plan) {
      result.plan->ordering = orders.method;
      return {std::move(result.plan), rationed};
    }
    if (result.bad_pivot) {
      if (!raise_shift(attempt)) return {};
      continue;
    }
    rationed = true;
    attempt = first;
    if (free_to_order && result.done < nearly_done) {
      ordering.ordering.method = Ordering::rcm;
      orders = order_incomplete(pattern, ordering, progress);
    }
  }
}

// On saddle points, a matching can spoil what elimination would have done for a zero diagonal.
std::vector<Settings> alternatives(const Settings& settings, Ordering used) {
  std::vector<Settings> others;
  const bool free_to_order = settings.ordering == Ordering::automatic;
  if (settings.matching == Matching::automatic) {
    others.push_back(settings);
    others.back().matching = Matching::none;
    if (free_to_order) others.back().ordering = Ordering::rcm;
  }
  if (free_to_order) {
    others.push_back(settings);
    others.back().ordering = used == Ordering::rcm ? Ordering::amd : Ordering::rcm;
  }
  return others;
}

#define FROND_INSTANTIATE(T)                                                                 \
  template SizedPlan plan_by_size(const ResidentMatrix<T>&, const Settings&, bool, Attempt&, \
                                  Progress&, Callback<>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
