// Tells a null pivot from one that is merely small.
//
// A back end leaves out each pivot below its tolerance, so its factors are those of A without that
// row and column. The pivot is then u^H A v for its null vectors u and v, and is null if
//
//   |u^H A v| <= roundings * epsilon * |u|^T |A| |v|,
//
// since a few roundings of each entry of A can cancel it.
#pragma once

#include <vector>

#include "solver/system.hpp"

namespace frond::detail {

template <class T>
struct NullPivotReview {
  bool refuted = false;  // whether some pivot that was left out is not null
  // If so, the rows and the columns that are.
  std::vector<Index> null_rows = {};
  std::vector<Index> null_columns = {};
  std::vector<KeptPivot<T>> kept = {};
  // Where a null row's own scaled terms are tiny, the rounding of the others could hide a true
  // pivot.
  bool all_swamped = false;
  bool one_swamped = false;  // whose pivot is not exactly zero
};

// The right side of that test can be exactly zero, where A is zero between the supports of u and v.
// So once a probe has found a null vector (`probed`), a scaled pivot is also null if it is below
// what doubled precision can resolve.
template <class T>
NullPivotReview<T> review_null_pivots(const System<T>& system, bool probed);

}  // namespace frond::detail
