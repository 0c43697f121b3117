// From a pattern, and the sizes of its entries where they are known, to a plan.
#pragma once

#include <frond/choices.hpp>

#include <functional>
#include <memory>
#include <span>

#include "core/pattern.hpp"
#include "core/progress.hpp"
#include "numeric/matching/scales.hpp"
#include "symbolic/blocks/block_plan.hpp"
#include "symbolic/ordering/ordering.hpp"
#include "symbolic/pivot_constraints.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail {

// When a matrix is eliminated in fronts.
enum class FrontChoice {
  always,
  unless_ruinous,  // as for a nearly triangular pattern, which their symmetric structure fills
  by_cost,
  never,
};

class DevicePlanner;
struct Precedent;

// What a plan owes to those of earlier patterns: see replanner.cpp.
struct Lineage {
  double kept = 0;  // the share of the rows that kept their place in the tree
  double wear = 0;  // of the order, from 0 when it is fresh to 1
};

struct PlanRequest {
  Kind kind = Kind::lu;  // not `automatic`; the symmetric kinds need a symmetric pattern
  OrderingRequest ordering;
  std::span<const Index> given_order;  // a checked permutation, under Ordering::given
  Matching matching = Matching::automatic;
  // A plan of the same pattern under the same options, if there is one. Its ordering is used again
  // unless the matching changes the graph.
  const Plan* earlier = nullptr;
  FrontChoice fronts = FrontChoice::always;
  // Asked before fronts are laid out, with their entries and their predicted time. If it says no,
  // nothing is planned.
  std::function<bool(Offset, double)> accepts_fronts = nullptr;
  const Precedent* precedent = nullptr;  // a similar pattern, whose plan may be revised
  DevicePlanner* device = nullptr;       // of the same pattern, if a GPU is to plan it
};

struct PlannedPattern {
  std::shared_ptr<Plan> plan;         // one tree of fronts,
  std::shared_ptr<BlockPlan> blocks;  // or else blocks, which need not have any
  MatchingScales scales;              // empty unless a weighted matching was made
  Lineage lineage = {};
};

// Plans the matrix as one block. `magnitudes` is |a_ij|, with any sign, for each entry by rows, all
// finite, or empty for a pattern alone. A structurally singular pattern gets a plan too.
PlannedPattern make_plan(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                         const PlanRequest& request, Progress& progress);

// Whether a matching has nothing to do, by the request alone or by a diagonal that is all stored.
bool needs_no_matching(const PlanRequest& request, bool has_magnitudes, bool full_diagonal);

// Null if the request names no device, or if that has no room.
std::shared_ptr<Plan> plan_on_device(const PlanRequest& request,
                                     std::span<const Index> row_of_column,
                                     const PivotConstraints& constraints, Progress& progress);

// These orders are the caller's own, and are kept as they are.
inline bool is_prescribed(Ordering method) {
  return method == Ordering::given || method == Ordering::natural;
}

// The scalings alone, to renew them for new values.
MatchingScales matching_scales(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                               bool symmetric, ScaleFit fit = ScaleFit::tight);

}  // namespace frond::detail
