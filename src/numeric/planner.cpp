#include "numeric/planner.hpp"

#include <utility>

#include "core/scan.hpp"
#include "numeric/matching/row_matching.hpp"
#include "numeric/matching/symmetric_matching.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/symbolic_factorization.hpp"

namespace frond::detail {
namespace {

// The parts of the analysis, by their usual share of its time.
constexpr double matching_share = 0.05;
constexpr double ordering_share = 0.75;
constexpr double symbolic_share = 0.2;

// These orders are the caller's own, and are kept as they are.
bool prescribed(Ordering method) {
  return method == Ordering::given || method == Ordering::natural;
}

// What a matching has to say about the pivots. Any part may be empty.
struct Guidance {
  Array<Index> row_of_column;
  PivotConstraints constraints;
  MatchingScales scales;
};

Guidance match(const TwoWayPattern& pattern, std::span<const double> magnitudes,
               const PlanRequest& request) {
  if (request.kind == Kind::cholesky || request.matching == Matching::none) return {};
  if (request.matching == Matching::structural) magnitudes = {};
  const bool demanded = request.matching == Matching::weighted && !magnitudes.empty();
  // A delayed pivot costs the host little, and a GPU a second pass whenever the values change.
  const ScaleFit fit = demanded || request.ordering.for_gpu ? ScaleFit::tight : ScaleFit::mild;
  if (request.kind == Kind::lu) {
    if (!demanded && diagonal_leads(pattern, magnitudes)) return {};
    RowMatching matching =
        match_rows(pattern, magnitudes, !prescribed(request.ordering.method), fit);
    return {std::move(matching.row_of_column), std::move(matching.constraints),
            std::move(matching.scales)};
  }
  if (!demanded && diagonal_suffices(pattern.by_row, magnitudes)) return {};
  SymmetricMatching matching = match_symmetrically(pattern, magnitudes, fit);
  if (prescribed(request.ordering.method)) matching.constraints = {};
  return {{}, std::move(matching.constraints), std::move(matching.scales)};
}

// An order of the columns, without the second of each pair.
OrderingResult order_leaders(const TwoWayPattern& pattern, const Graph& graph,
                             const Guidance& guidance, const PlanRequest& request,
                             Progress& progress) {
  const PivotConstraints& constraints = guidance.constraints;
  const Ordering method = request.ordering.method;
  const bool has_pairs =
      !constraints.empty() && !holds_for_all(graph.n(), item_grain, [&](Index v) {
        return constraints.role[v] != Role::paired;
      });
  const Plan* earlier = request.earlier;
  if (earlier != nullptr && !has_pairs && guidance.row_of_column.empty() &&
      earlier->row_order == earlier->column_order) {
    progress.advance(ordering_share);
    return {earlier->column_order, earlier->ordering};
  }
  if (method == Ordering::given || method == Ordering::colamd) {
    Array<Index> order = method == Ordering::colamd
                             ? order_columns(pattern.by_column())
                             : Array<Index>(request.given_order.begin(), request.given_order.end());
    if (has_pairs) std::erase_if(order, [&](Index v) { return follows_mate(constraints, v); });
    progress.advance(ordering_share);
    return {std::move(order), method};
  }
  if (!has_pairs) return order_graph(graph, request.ordering, progress, ordering_share);
  const PairedGraph paired = merge_pairs(graph, constraints);
  OrderingResult result = order_graph(paired.graph, request.ordering, progress, ordering_share);
  for_each_index(paired.graph.n(), item_grain,
                 [&](Index k) { result.order[k] = paired.leader[result.order[k]]; });
  return result;
}

}  // namespace

PlannedPattern make_plan(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                         const PlanRequest& request, Progress& progress) {
  Guidance guidance = match(pattern, magnitudes, request);
  const Graph graph = pattern_graph(pattern, guidance.row_of_column);
  progress.advance(matching_share);

  OrderingResult leaders = order_leaders(pattern, graph, guidance, request, progress);
  const ConstrainedOrder steps = guidance.constraints.empty()
                                     ? ConstrainedOrder{std::move(leaders.order), {}}
                                     : constrain_order(leaders.order, guidance.constraints);
  const PivotSequence pivots{.order = steps.order,
                             .row_of_column = guidance.row_of_column,
                             .ties = steps.ties,
                             .symmetric = request.kind != Kind::lu,
                             .rearrange = !prescribed(leaders.method)};
  const FrontCostModel& cost = request.ordering.for_gpu ? gpu_front_cost : host_front_cost;
  auto plan = std::make_shared<Plan>(
      factor_symbolically(pattern, graph, pivots, cost, progress, symbolic_share));
  plan->ordering = leaders.method;
  return {std::move(plan), std::move(guidance.scales)};
}

MatchingScales matching_scales(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                               bool symmetric, ScaleFit fit) {
  return symmetric ? match_symmetrically(pattern, magnitudes, fit).scales
                   : match_rows(pattern, magnitudes, false, fit).scales;
}

}  // namespace frond::detail
