// For LU: the order of the rows that brings large entries to the diagonal, and the scaling under
// which they are the largest (Olschowka and Neumaier, 1996; Duff and Koster, 2001).
#pragma once

#include <span>

#include "core/pattern.hpp"
#include "numeric/matching/scales.hpp"

namespace frond::detail {

struct RowMatching {
  Array<Index> row_of_column;  // a permutation, or empty for the identity
  MatchingScales scales;
};

// In both, `magnitudes` has one for each entry by rows, or is empty to go by the pattern alone.

// Whether every diagonal entry is near the largest of its row, or every one near that of its
// column.
bool diagonal_leads(const TwoWayPattern& pattern, std::span<const double> magnitudes);

RowMatching match_rows(const TwoWayPattern& pattern, std::span<const double> magnitudes);

}  // namespace frond::detail
