// The third test, for singular matrices. A tiny row makes x so large that the other two pass
// whatever remains in the null rows.
#pragma once

#include "core/outcome.hpp"
#include "solver/refinement/success.hpp"
#include "solver/system.hpp"

namespace frond::detail {

// Whether a solution that passes the two tests needs the third.
template <class T>
bool consistency_in_doubt(const System<T>& system, const Tolerances& tolerances,
                          const ResidualNorms& norms) {
  return !system.summary.null_pivots.empty() &&
         norms.plain_residual > tolerances.residual * norms.plain_rhs;
}

// For a column whose residual is `r`, in the back end's memory.
template <class T>
StatusData test_consistency(const Equation<T>& equation, const Tolerances& tolerances,
                            const Column<T>& column, DenseView<const T> r);

// The status `inconsistent`, for a null row of op(A).
StatusData unsatisfied_row(Index row, int base);

}  // namespace frond::detail
