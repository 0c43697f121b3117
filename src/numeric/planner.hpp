// From a pattern, and the sizes of its entries where they are known, to a plan.
#pragma once

#include <frond/choices.hpp>

#include <memory>
#include <span>

#include "core/pattern.hpp"
#include "core/progress.hpp"
#include "numeric/matching/scales.hpp"
#include "symbolic/ordering/ordering.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

struct PlanRequest {
  Kind kind = Kind::lu;  // not `automatic`; the symmetric kinds need a symmetric pattern
  OrderingRequest ordering;
  std::span<const Index> given_order;  // a checked permutation, under Ordering::given
  Matching matching = Matching::automatic;
  // A plan of the same pattern under the same options, if there is one. Its ordering is used again
  // unless the matching changes the graph.
  const Plan* earlier = nullptr;
};

struct PlannedPattern {
  std::shared_ptr<const Plan> plan;
  MatchingScales scales;  // empty unless a weighted matching was made
};

// `magnitudes` is |a_ij| for each entry by rows, all finite, or empty for a pattern alone. A
// structurally singular pattern gets a plan too.
PlannedPattern make_plan(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                         const PlanRequest& request, Progress& progress);

// The scalings alone, to renew them for new values.
MatchingScales matching_scales(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                               bool symmetric, ScaleFit fit = ScaleFit::tight);

}  // namespace frond::detail
