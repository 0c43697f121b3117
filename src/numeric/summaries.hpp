// The summary of a factorization from those of its parts.
#pragma once

#include <algorithm>

#include "numeric/factors.hpp"

namespace frond::detail {

// Adds what the pivots of a block, or of a rank's fronts, were like and what they cost. The
// outcome, the null pivots and the counts of D are the caller's to combine. A `Part` has a
// summary's fields.
template <class Part>
void add_costs(FactorSummary& total, const Part& part) {
  total.perturbed_count += part.perturbed_count;
  total.delayed_count += part.delayed_count;
  total.smallest_pivot = std::min(total.smallest_pivot, part.smallest_pivot);
  total.largest_pivot = std::max(total.largest_pivot, part.largest_pivot);
  total.marginal = total.marginal || part.marginal;
  total.added_nnz += part.added_nnz;
  total.added_flops += part.added_flops;
  total.largest_front = std::max(total.largest_front, part.largest_front);
  total.spilled_bytes += part.spilled_bytes;
  total.oversize_fronts += part.oversize_fronts;
}

}  // namespace frond::detail
