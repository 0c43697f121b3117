// A revised order mends its separators, but never moves them far, so it could fall ever further
// behind a fresh one. Each revision therefore adds to a *wear*, and at a wear of 1 the order is
// made afresh. That happens when as many vertices have changed as there are; or when the flops have
// outgrown the order of the matrix both by `tolerated_growth` and by the time of a fresh analysis;
// or after a share of each.
#include "numeric/replanner.hpp"

#include <cmath>

#include "numeric/blocks/elimination_time.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/revision/graft.hpp"
#include "symbolic/tree/chains.hpp"
#include "symbolic/tree/front_maps.hpp"

namespace frond::detail {
namespace {

// Two fresh dissections of one mesh differ by up to a tenth in their flops.
constexpr double tolerated_growth = 1.25;
// Only a block with this part of the earlier rows is revised, since each costs a pass over them.
constexpr Index most_blocks_revised = 16;

// The graph of a pattern with matched rows, which is made only if the pattern cannot stand for it.
class MatchedGraph {
 public:
  MatchedGraph(const TwoWayPattern& pattern, std::span<const Index> row_of_column)
      : made_(pattern.symmetric && row_of_column.empty()
                  ? std::nullopt
                  : std::optional(pattern_graph(pattern, row_of_column))),
        pattern_(&pattern.by_row) {}
  explicit MatchedGraph(Graph graph) : made_(std::move(graph)) {}

  [[nodiscard]] Adjacency view() const { return made_ ? Adjacency(*made_) : Adjacency(*pattern_); }

 private:
  std::optional<Graph> made_;
  const Pattern* pattern_ = nullptr;
};

// One earlier tree of fronts, and the graph that it was made for.
struct EarlierTree {
  const Plan* plan;
  MatchedGraph graph;
  Array<Index> order;   // the vertex at each position
  Array<Index> vertex;  // that each new column was; empty if they keep their numbers
  FactorCost cost;      // of the Cholesky factor
};

FactorCost cholesky_cost(const Plan& plan) {
  const FactorCost cost{plan.factor_nnz, plan.factor_flops};
  return plan.symmetric ? cost : cholesky_cost_of_lu(cost, plan.tree.n());
}

// A file has the size of the whole, so that loaded blocks only have estimates of their own.
bool has_exact_sizes(const BlockPlan& blocks) {
  FactorCost sum;
  for (const FrontalBlock& block : blocks.frontal)
    sum += {block.plan->factor_nnz, block.plan->factor_flops};
  sum += {blocks.scalar.nnz() + blocks.coupling_nnz, blocks.scalar.flops};
  return sum.nnz == blocks.factor_nnz && sum.flops == blocks.factor_flops;
}

EarlierTree whole_tree(const Precedent& precedent) {
  const Plan& plan = *precedent.plan;
  Array<Index> rows(plan.row_order == plan.column_order ? 0 : plan.row_order.size());
  for_each_index(static_cast<Index>(rows.size()), item_grain,
                 [&](Index k) { rows[plan.column_order[k]] = plan.row_order[k]; });
  return {&plan,
          MatchedGraph(*precedent.pattern, rows),
          plan.column_order,
          {precedent.earlier_column.begin(), precedent.earlier_column.end()},
          cholesky_cost(plan)};
}

// The frontal block that holds over half of the n columns, if there is one.
std::optional<EarlierTree> tree_of_block(const Precedent& precedent, Index n) {
  const BlockPlan& blocks = *precedent.blocks;
  if (blocks.frontal.empty()) return std::nullopt;
  const Array<Index> position = inverse_permutation(blocks.column_order);
  for (const FrontalBlock& block : blocks.frontal) {
    const Range own = blocks.positions(block.block);
    const auto inside = [&](Index j) {
      return j != none && position[j] >= own.begin && position[j] < own.end;
    };
    const auto held = [&](Index j) { return inside(precedent.column_before(j)) ? 1 : 0; };
    if (own.size() <= n / 2 || sum_over<Index>(n, held) <= n / 2) continue;

    const Selection columns = select_indices(blocks.n(), inside);
    Lists rows = collect_lists(own.size(), [&](Index k, const auto& emit) {
      const Index row = blocks.row_order[position[columns.chosen[k]]];
      for (const Index j : precedent.pattern->by_row.row(row)) {
        if (inside(j)) emit(columns.rank[j]);
      }
    });
    const auto vertex = [&](Index j) { return inside(j) ? columns.rank[j] : none; };
    Graph graph = pattern_graph(with_transpose({std::move(rows.offsets), std::move(rows.items)}));
    Array<Index> order = tabulate<Index>(
        own.size(), [&](Index k) { return vertex(blocks.column_order[own.begin + k]); });
    const FactorCost cost =
        has_exact_sizes(blocks) ? cholesky_cost(*block.plan) : factor_cost(graph, order);
    return EarlierTree{
        block.plan.get(), MatchedGraph(std::move(graph)), std::move(order),
        tabulate<Index>(n, [&](Index j) { return vertex(precedent.column_before(j)); }), cost};
  }
  return std::nullopt;
}

// The flops that the part which was ordered anew has gained. A fresh order would have them too.
double local_growth(const Revision& revision, const Graft& graft, const EarlierFronts& fronts) {
  const double now = sum_over<double>(static_cast<Index>(revision.loose.size()), [&](Index k) {
    return cost_of_supernode(1, graft.below[revision.loose[k]]).flops;
  });
  const double before = sum_over<double>(fronts.tree.front_count(), [&](Index f) {
    if (fronts.fates[f] != FrontFate::dissolved) return 0.0;
    return cost_of_supernode(fronts.tree.own_count(f), fronts.tree.boundary_count(f)).flops;
  });
  return std::max(0.0, std::min(now - before, graft.gain.flops));
}

// The wear that a revision adds by its flops, which is negative if it saves some. Flops rise at
// least as the order does, and at most as its square in the meshes that matter.
double wear_from_flops(const FactorCost& before, Index n_before, const FactorCost& after,
                       const Pattern& pattern, const OrderingRequest& machine) {
  const double size = static_cast<double>(pattern.n()) / n_before;
  const double expected = before.flops * std::min(size, size * size);
  const auto time = [&](double flops) {
    return machine.flop_weight * time_in_fronts({pattern.n(), 0, after.nnz, flops}, machine);
  };
  const double by_ratio = std::log(after.flops / expected) / std::log(tolerated_growth);
  const double by_time = (time(after.flops) - time(expected)) / time_to_plan(pattern);
  return std::abs(by_ratio) < std::abs(by_time) ? by_ratio : by_time;
}

std::optional<PlannedPattern> revise_tree(const TwoWayPattern& pattern,
                                          std::span<const Index> row_of_column,
                                          const PivotConstraints& constraints,
                                          const PlanRequest& request, const EarlierTree& earlier) {
  const Plan& old = *earlier.plan;
  const Index n = pattern.n();
  const MatchedGraph graph(pattern, row_of_column);
  const Changes changes =
      find_changes(graph.view(), earlier.graph.view(), earlier.order, earlier.vertex);
  const Index changed = sum_over<Index>(n, [&](Index v) { return changes.position[v] == none; });
  const double changed_share = static_cast<double>(changed) / n;

  OrderingRequest ordering = request.ordering;
  ordering.method = old.ordering;
  EarlierFronts fronts(old.tree);
  const std::optional<Revision> revision =
      revise_order(graph.view(), changes, fronts, ordering, constraints);
  if (!revision) return std::nullopt;
  const bool symmetric = request.kind != Kind::lu;
  const PivotSequence rest{revision->rest.order, {}, revision->rest.ties, symmetric, true};
  Graft graft = graft_fronts(
      graph.view(), changes, rest, earlier.graph.view(), earlier.order, fronts,
      ordering.for_gpu ? gpu_front_cost(static_cast<double>(earlier.cost.nnz)) : host_front_cost);

  const FactorCost after = earlier.cost + graft.gain;
  const FactorCost blamed{after.nnz, after.flops - local_growth(*revision, graft, fronts)};
  const double wear = request.precedent->wear + changed_share +
                      wear_from_flops(earlier.cost, old.tree.n(), blamed, pattern.by_row, ordering);
  // Sizes that cannot be true come from a file.
  if (after.nnz < n || after.flops < n || !(wear < 1)) return std::nullopt;

  auto plan = std::make_shared<Plan>();
  plan->symmetric = symmetric;
  plan->ordering = old.ordering;
  plan->tree = std::move(graft.fronts.tree);
  plan->column_order = std::move(graft.fronts.nodes);
  plan->row_order = tabulate<Index>(n, [&](Index k) {
    return row_of_column.empty() ? plan->column_order[k] : row_of_column[plan->column_order[k]];
  });
  const FactorCost cost = symmetric ? after : lu_cost_of_cholesky(after, n);
  plan->factor_nnz = cost.nnz;
  plan->factor_flops = cost.flops;
  map_fronts(pattern, graft.fronts.forest, *plan);
  if (ordering.for_gpu) split_wide_fronts(*plan, widest_gpu_front);
  return PlannedPattern{
      std::move(plan), nullptr, {}, {1 - revision->moved, std::max(wear, changed_share)}};
}

// The other orders are not there to make a small factor, or have no tree that can be mended.
bool may_revise(Ordering used) {
  return used == Ordering::nd || used == Ordering::amd || used == Ordering::metis;
}

}  // namespace

std::optional<PlannedPattern> replan(const TwoWayPattern& pattern,
                                     std::span<const Index> row_of_column,
                                     const PivotConstraints& constraints,
                                     const PlanRequest& request) {
  const Precedent& precedent = *request.precedent;
  const Index n = pattern.n();
  const Index earlier_n = precedent.pattern->n();
  if (precedent.plan == nullptr && precedent.blocks == nullptr) return std::nullopt;
  if (request.fronts == FrontChoice::never || earlier_n == 0 ||
      n <= earlier_n / most_blocks_revised)
    return std::nullopt;
  if (!may_revise(precedent.plan != nullptr ? precedent.plan->ordering
                                            : precedent.blocks->ordering))
    return std::nullopt;
  const std::optional<EarlierTree> earlier =
      precedent.plan != nullptr ? whole_tree(precedent) : tree_of_block(precedent, n);
  if (!earlier) return std::nullopt;
  return revise_tree(pattern, row_of_column, constraints, request, *earlier);
}

}  // namespace frond::detail
