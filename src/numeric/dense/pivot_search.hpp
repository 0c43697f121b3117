// Threshold pivoting with whole columns in view (Duff and Reid, 1983), for small fronts, for the
// diagonal blocks of large ones, and for the columns that those blocks leave over.
#pragma once

#include "numeric/dense/front.hpp"
#include "numeric/dense/kernels/kernels.hpp"

namespace frond::detail::host {

using Outcome = FactorSummary::Outcome;

// What becomes of the columns that have no acceptable pivot.
enum class Leftovers {
  stay,     // the front is only a diagonal block, so nothing can be said of them
  delayed,  // null or perturbed pivots where the options say so, and delayed otherwise
  settled,  // at a root: null or perturbed pivots, all of them
};

// Pivots whose update of the rest of the front is put off, to be made as one product.
inline constexpr Index search_depth = 32;

// Scalars of scratch, for a front whose padded height is `height`.
constexpr Offset search_scratch(Method method, Index height) {
  return Offset{2} * side_count(method) * search_depth * height;
}

// Eliminates as many more columns as it can, trying `first_candidate` first, and updates the rest
// of the front. If Cholesky fails, it does so at column `front.eliminated`.
template <class T>
Outcome search_pivots(const Kernels<T>& kernels, const Pivoting& pivoting, Leftovers leftovers,
                      Index first_candidate, Front<T>& front, T* scratch);

}  // namespace frond::detail::host
