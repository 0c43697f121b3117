// For LU: the order of the rows that brings large entries to the diagonal, and the scaling under
// which they are the largest (Olschowka and Neumaier, 1996; Duff and Koster, 2001).
#pragma once

#include <span>

#include "core/pattern.hpp"
#include "numeric/matching/scales.hpp"
#include "symbolic/pivot_constraints.hpp"

namespace frond::detail {

struct RowMatching {
  Array<Index> row_of_column;    // a permutation, or empty for the identity
  PivotConstraints constraints;  // without pairs
  MatchingScales scales;
};

// No entry is so many times as large as a diagonal entry that leads.
inline constexpr double leading_ratio = 4;

// In both, `magnitudes` has one for each entry by rows, or is empty to go by the pattern alone.

// Whether every diagonal entry is near the largest of its row and of its column.
bool diagonal_leads(const TwoWayPattern& pattern, std::span<const double> magnitudes);

// If the order of the columns is `adjustable`, a row stays in place where eliminating a neighbour
// first will fill its diagonal entry.
RowMatching match_rows(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                       bool adjustable, ScaleFit fit = ScaleFit::tight);

}  // namespace frond::detail
