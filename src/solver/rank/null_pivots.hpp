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
};

template <class T>
NullPivotReview<T> review_null_pivots(const System<T>& system);

}  // namespace frond::detail
