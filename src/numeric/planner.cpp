#include "numeric/planner.hpp"

#include "symbolic/pattern_graph.hpp"
#include "symbolic/symbolic_factorization.hpp"

namespace frond::detail {

PlannedPattern make_plan(const TwoWayPattern& pattern, std::span<const double> /*magnitudes*/,
                         const PlanRequest& request, Progress& progress) {
  const Graph graph = pattern_graph(pattern);
  OrderingResult ordered{{request.given_order.begin(), request.given_order.end()},
                         request.ordering.method};
  if (ordered.method == Ordering::colamd) ordered.order = order_columns(pattern.by_column());
  if (ordered.method == Ordering::colamd || ordered.method == Ordering::given) {
    progress.advance(0.75);
  } else {
    ordered = order_graph(graph, request.ordering, progress, 0.75);
  }
  const PivotSequence pivots{ordered.order, {}, {}, request.kind != Kind::lu};
  const FrontCostModel& cost = request.ordering.for_gpu ? gpu_front_cost : host_front_cost;
  auto plan =
      std::make_shared<Plan>(factor_symbolically(pattern, graph, pivots, cost, progress, 0.25));
  plan->ordering = ordered.method;
  return {plan, {}};
}

MatchingScales matching_scales(const TwoWayPattern& /*pattern*/,
                               std::span<const double> /*magnitudes*/, bool /*symmetric*/) {
  return {};
}

}  // namespace frond::detail
