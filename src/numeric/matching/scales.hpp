// The scalings that a weighted matching gives.
#pragma once

#include "core/array.hpp"

namespace frond::detail {

// Powers of two under which the matched entries are near 1 and no entry is much larger. Equal for a
// symmetric plan. Empty if they would be far more extreme than the entries are.
struct MatchingScales {
  Array<double> rows;
  Array<double> columns;
};

}  // namespace frond::detail
