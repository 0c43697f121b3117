// Solves with null pivots after all, where they are not exactly zero.
#pragma once

#include <vector>

#include "solver/refinement/refinement.hpp"

namespace frond::detail {

// Uses the separate pivots, and those of the `unmet` null rows. If the result passes the test of
// success, it replaces x. `left` has the remainders of the null rows, and `r` is room for a column.
template <class T>
bool solve_with_kept_pivots(const Refinement<T>& refinement, Column<T>& column,
                            const Array<T>& left, std::vector<Index> unmet, DenseView<T> r);

}  // namespace frond::detail
