#include "numeric/planner.hpp"

#include <utility>

#include "core/room.hpp"
#include "core/scan.hpp"
#include "numeric/blocks/elimination_time.hpp"
#include "numeric/device_planner.hpp"
#include "numeric/matching/row_matching.hpp"
#include "numeric/matching/symmetric_matching.hpp"
#include "numeric/replanner.hpp"
#include "symbolic/blocks/markowitz.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/chains.hpp"
#include "symbolic/tree/symbolic_factorization.hpp"

namespace frond::detail {
namespace {

// The parts of the analysis, by their usual share of its time.
constexpr double matching_share = 0.05;
constexpr double ordering_share = 0.75;
constexpr double symbolic_share = 0.2;

// A pattern is lopsided if so many of its entries have none opposite. Fronts, whose structure is
// symmetric, then store zeros. Public matrices of that kind take 1 to 7 times fewer flops without.
constexpr double least_asymmetry = 0.4;
constexpr double lopsided_gain = 1.7;

// What a matching has to say about the pivots. Any part may be empty.
struct Guidance {
  Array<Index> row_of_column;
  PivotConstraints constraints;
  MatchingScales scales;
};

Guidance match(const TwoWayPattern& pattern, std::span<const double> magnitudes,
               const PlanRequest& request) {
  if (needs_no_matching(request, !magnitudes.empty(), false)) return {};
  if (request.matching == Matching::structural) magnitudes = {};
  const bool demanded = request.matching == Matching::weighted && !magnitudes.empty();
  // A delayed pivot costs the host little, and a GPU a second pass whenever the values change.
  const ScaleFit fit = demanded || request.ordering.for_gpu ? ScaleFit::tight : ScaleFit::mild;
  if (request.kind == Kind::lu) {
    if (!demanded && diagonal_leads(pattern, magnitudes)) return {};
    RowMatching matching =
        match_rows(pattern, magnitudes, !is_prescribed(request.ordering.method), fit);
    return {std::move(matching.row_of_column), std::move(matching.constraints),
            std::move(matching.scales)};
  }
  if (!demanded && diagonal_suffices(pattern.by_row, magnitudes)) return {};
  SymmetricMatching matching = match_symmetrically(pattern, magnitudes, fit);
  if (is_prescribed(request.ordering.method)) matching.constraints = {};
  return {{}, std::move(matching.constraints), std::move(matching.scales)};
}

// The GPU orders meanwhile, for as long as that order may serve.
Guidance match_beside(DevicePlanner& device, const TwoWayPattern& pattern,
                      std::span<const double> magnitudes, const PlanRequest& request) {
  Guidance guidance;
  std::atomic<bool> abandoned = false;
  // This thread takes the first branch. Others would put it off, since they prefer the newest loop.
  parallel_branches(2, [&](Offset branch) {
    if (branch == (thread_count() > 1 ? 0 : 1))
      return if_there_is_room([&] { device.order_ahead(request.ordering, abandoned); });
    guidance = match(pattern, magnitudes, request);
    abandoned = !guidance.row_of_column.empty() || has_pairs(guidance.constraints);
  });
  return guidance;
}

// An order of the columns, without the second of each pair.
OrderingResult order_leaders(const TwoWayPattern& pattern, const Graph& graph,
                             const Guidance& guidance, const PlanRequest& request,
                             Progress& progress) {
  const PivotConstraints& constraints = guidance.constraints;
  const Ordering method = request.ordering.method;
  const bool pairs = has_pairs(constraints);
  const Plan* earlier = request.earlier;
  if (earlier != nullptr && !pairs && guidance.row_of_column.empty() &&
      earlier->row_order == earlier->column_order) {
    progress.advance(ordering_share);
    return {earlier->column_order, earlier->ordering};
  }
  if (method == Ordering::given || method == Ordering::colamd) {
    Array<Index> order = method == Ordering::colamd
                             ? order_columns(pattern.by_column())
                             : Array<Index>(request.given_order.begin(), request.given_order.end());
    if (pairs) std::erase_if(order, [&](Index v) { return follows_mate(constraints, v); });
    progress.advance(ordering_share);
    return {std::move(order), method};
  }
  if (!pairs) return order_graph(graph, request.ordering, progress, ordering_share);
  const PairedGraph paired = merge_pairs(graph, constraints);
  OrderingResult result = order_graph(paired.graph, request.ordering, progress, ordering_share);
  for_each_index(paired.graph.n(), item_grain,
                 [&](Index k) { result.order[k] = paired.leader[result.order[k]]; });
  return result;
}

PlannedPattern without_fronts(Array<Index> order, std::span<const Index> row_of_column,
                              const ScalarSize& size, Ordering method, Kind kind,
                              MatchingScales scales) {
  auto plan = std::make_shared<BlockPlan>();
  const auto n = static_cast<Index>(order.size());
  plan->row_order = row_of_column.empty()
                        ? order
                        : tabulate<Index>(n, [&](Index k) { return row_of_column[order[k]]; });
  plan->column_order = std::move(order);
  plan->first = {0, n};
  plan->symmetric = kind != Kind::lu;
  plan->has_large_scalar_block = true;
  plan->ordering = method;
  plan->scalar = size;
  plan->factor_nnz = size.nnz();
  plan->factor_flops = size.flops;
  return {nullptr, std::move(plan), std::move(scales)};
}

// Returns nothing if the factors would take over `most_flops`. The rule wants every pivot strong
// from the start, so rows that were to depend on a neighbour trade places with their mates.
std::optional<PlannedPattern> plan_by_markowitz(const TwoWayPattern& pattern, Guidance& guidance,
                                                double most_flops, Progress& progress) {
  Array<Index> rows = guidance.row_of_column;
  if (const PivotConstraints& constraints = guidance.constraints; !constraints.empty()) {
    if (rows.empty()) rows = tabulate<Index>(pattern.n(), std::identity());
    for (Index j = 0; j < pattern.n(); ++j) {
      if (constraints.role[j] == Role::dependent) std::swap(rows[j], rows[constraints.mate[j]]);
    }
  }
  std::optional<MarkowitzOrder> found =
      order_by_markowitz(pattern.by_row, rows, most_flops, progress);
  if (!found) return std::nullopt;
  return without_fronts(std::move(found->order), rows, found->size, Ordering::markowitz, Kind::lu,
                        std::move(guidance.scales));
}

template <class Counted>
ScalarSize size_of(const Counted& counted, Index n, bool symmetric) {
  const Offset beside = (counted.factor_nnz - n) / (symmetric ? 1 : 2);
  return {n, symmetric ? 0 : beside, beside, counted.factor_flops};
}

// Whether many entries have none opposite. The graph has two edges for such an entry, and one for
// any other.
bool is_lopsided(const TwoWayPattern& pattern, const Graph& graph) {
  return graph.offsets.back() > (1 + least_asymmetry) * (pattern.by_row.nnz() - pattern.n());
}

}  // namespace

bool needs_no_matching(const PlanRequest& request, bool has_magnitudes, bool full_diagonal) {
  return request.kind == Kind::cholesky || request.matching == Matching::none ||
         (full_diagonal && (!has_magnitudes || request.matching == Matching::structural));
}

std::shared_ptr<Plan> plan_on_device(const PlanRequest& request,
                                     std::span<const Index> row_of_column,
                                     const PivotConstraints& constraints, Progress& progress) {
  if (request.device == nullptr) return nullptr;
  return if_there_is_room([&] {
    return std::make_shared<Plan>(request.device->plan(
        row_of_column, constraints, request.kind != Kind::lu, request.ordering, progress));
  });
}

PlannedPattern make_plan(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                         const PlanRequest& request, Progress& progress) {
  DevicePlanner* device = request.device;
  Guidance guidance = device != nullptr ? match_beside(*device, pattern, magnitudes, request)
                                        : match(pattern, magnitudes, request);
  progress.advance(matching_share);
  if (const auto plan =
          plan_on_device(request, guidance.row_of_column, guidance.constraints, progress)) {
    const ScalarSize size = size_of(*plan, pattern.n(), plan->symmetric);
    if (request.accepts_fronts &&
        !request.accepts_fronts(size.nnz(), time_in_fronts(size, request.ordering)))
      return {};
    return {plan, nullptr, std::move(guidance.scales)};
  }
  if (request.precedent != nullptr) {
    if (auto revised = replan(pattern, guidance.row_of_column, guidance.constraints, request)) {
      progress.advance(ordering_share + symbolic_share);
      revised->scales = std::move(guidance.scales);
      return *std::move(revised);
    }
  }
  const Graph graph = pattern_graph(pattern, guidance.row_of_column);

  const Index n = pattern.n();
  const Ordering asked = request.ordering.method;
  const bool lopsided = request.kind == Kind::lu && is_lopsided(pattern, graph);
  const bool may_leave_fronts = n > 0 && request.fronts != FrontChoice::always;
  const auto by_markowitz = [&](double most_flops) {
    const bool applies = may_leave_fronts && request.kind == Kind::lu && most_flops > 0;
    return applies ? plan_by_markowitz(pattern, guidance, most_flops, progress) : std::nullopt;
  };
  const bool may_try = lopsided && asked == Ordering::automatic;
  if (auto planned = by_markowitz(
          asked == Ordering::markowitz           ? std::numeric_limits<double>::infinity()
          : may_try && !request.ordering.for_gpu ? markowitz_flops_at_first(pattern.by_row)
                                                 : 0)) {
    return *std::move(planned);
  }

  OrderingResult leaders = order_leaders(pattern, graph, guidance, request, progress);
  ConstrainedOrder steps = guidance.constraints.empty()
                               ? ConstrainedOrder{std::move(leaders.order), {}}
                               : constrain_order(leaders.order, guidance.constraints);
  const PivotSequence pivots{.order = steps.order,
                             .row_of_column = guidance.row_of_column,
                             .ties = steps.ties,
                             .symmetric = request.kind != Kind::lu,
                             .rearrange = !is_prescribed(leaders.method)};
  CountedTree counted = count_factors(graph, pivots);
  const ScalarSize size = size_of(counted, n, pivots.symmetric);
  const double in_fronts = time_in_fronts(size, request.ordering);
  if (auto planned =
          by_markowitz(may_try ? markowitz_flops_instead_of(in_fronts, pattern.by_row) : 0))
    return *std::move(planned);
  const bool quicker = request.fronts == FrontChoice::by_cost &&
                       time_without_fronts(size) < (lopsided ? lopsided_gain : 1) * in_fronts;
  if (may_leave_fronts && (request.fronts == FrontChoice::never || quicker)) {
    // The tree's order is the more local, but may part a pair.
    Array<Index>& order = steps.ties.empty() && pivots.rearrange ? counted.tree.order : steps.order;
    return without_fronts(std::move(order), guidance.row_of_column, size, leaders.method,
                          request.kind, std::move(guidance.scales));
  }
  if (request.accepts_fronts && !request.accepts_fronts(size.nnz(), in_fronts)) return {};
  const bool for_gpu = request.ordering.for_gpu;
  const FrontCostModel cost =
      for_gpu ? gpu_front_cost(static_cast<double>(size.upper)) : host_front_cost;
  auto plan = std::make_shared<Plan>(
      factor_symbolically(pattern, pivots, std::move(counted), cost, progress, symbolic_share));
  plan->ordering = leaders.method;
  if (for_gpu) split_wide_fronts(*plan, widest_gpu_front);
  return {std::move(plan), nullptr, std::move(guidance.scales)};
}

MatchingScales matching_scales(const TwoWayPattern& pattern, std::span<const double> magnitudes,
                               bool symmetric, ScaleFit fit) {
  return symmetric ? match_symmetrically(pattern, magnitudes, fit).scales
                   : match_rows(pattern, magnitudes, false, fit).scales;
}

}  // namespace frond::detail
