// Runs of rows of incomplete factors that share their structure, as the unknowns of one mesh node
// do. Each run is a dense block on the diagonal, with dense rows on either side:
//
//   x . x x . [x x x] . x . x
//   x . x x . [x x x] . x . x
//   x . x x . [x x x] . x . x
#pragma once

#include <cstdint>

#include "symbolic/incomplete/plan.hpp"

namespace frond::detail {

struct Supernodes {
  static constexpr int widest = 4;  // a longer run is cut
  // Shorter rows are quicker one by one.
  static constexpr Index least_shared_columns = 8;
  // Of the entries. Below it, the other rows lose more than the blocks gain.
  static constexpr double least_share = 0.25;

  // At the first row of each, its number of rows, and zero at the others. A single row counts as
  // one. All is empty unless wider ones have a good part of the entries.
  Array<std::uint8_t> widths;
  // At the first row of each wider one, the columns outside its block.
  Pattern lower;
  Pattern upper;

  [[nodiscard]] bool empty() const { return widths.empty(); }
  [[nodiscard]] int width(Offset row) const { return empty() ? 1 : widths[row]; }
  // The first row of the one that has this row.
  [[nodiscard]] Index start(Index row) const {
    while (row < std::ssize(widths) && widths[row] == 0) --row;
    return row;
  }
};

// If one triangle is empty, only the other counts.
Supernodes find_supernodes(const IncompletePlan& plan);

}  // namespace frond::detail
