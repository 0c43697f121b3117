// The null rows of a singular system, which the factors leave unsolved.
#pragma once

#include "core/outcome.hpp"
#include "solver/refinement/refinement.hpp"

namespace frond::detail {

// For a column whose other rows are refined. Succeeds if the null rows pass, or can be made to pass
// by least squares or by kept pivots; x may then have changed. `r` is room for one column.
template <class T>
StatusData settle_null_rows(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r);

}  // namespace frond::detail
