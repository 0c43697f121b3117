#include "symbolic/symbolic_factorization.hpp"

#include <utility>

#include "core/scan.hpp"
#include "symbolic/amalgamation.hpp"
#include "symbolic/assembly_maps.hpp"
#include "symbolic/column_counts.hpp"
#include "symbolic/elimination_tree.hpp"
#include "symbolic/front_order.hpp"

namespace frond::detail {
namespace {

// For each node, whether the next step is tied to it and is its parent.
Array<std::uint8_t> tie_nodes(const EliminationTree& tree, const PivotSequence& pivots) {
  if (pivots.ties.empty()) return {};
  Array<std::uint8_t> tied(tree.size());
  for_each_index(tree.size(), item_grain, [&](Index k) {
    const Index node = tree.node[pivots.order[k]];
    const bool followed = k + 1 < tree.size() && pivots.ties[k + 1] == Tie::to_previous;
    tied[node] = followed && tree.parent[node] == tree.node[pivots.order[k + 1]] ? 1 : 0;
  });
  return tied;
}

// The keys that order the nodes of a front. Sorting its rows by their first column groups those
// that each subtree touches, so that a contribution is added in a few long runs.
Array<Offset> rank_nodes(const EliminationTree& tree, const ColumnCounts& counts,
                         const PivotSequence& pivots) {
  const auto tie = [&](Index k) { return pivots.ties.empty() ? Tie::loose : pivots.ties[k]; };
  const auto first_in_row = [&](Index k) {
    return counts.first_in_row[tree.node[pivots.order[k]]];
  };
  const auto group = [&](Index k) -> Offset {
    if (!pivots.rearrange) return 0;
    if (tie(k) == Tie::to_previous) --k;
    return tie(k) == Tie::late ? tree.size() : first_in_row(k);
  };
  Array<Offset> rank(tree.size());
  for_each_index(tree.size(), item_grain,
                 [&](Index k) { rank[tree.node[pivots.order[k]]] = group(k) << 31 | k; });
  return rank;
}

// A column with b entries under the diagonal costs (b + 1)^2 in Cholesky, and 2 b^2 + b in LU.
void record_cost(const FactorCost& cholesky, Plan& plan) {
  const Offset n = plan.tree.n();
  plan.factor_nnz = plan.symmetric ? cholesky.nnz : 2 * cholesky.nnz - n;
  plan.factor_flops = plan.symmetric
                          ? cholesky.flops
                          : 2 * cholesky.flops - static_cast<double>(3 * cholesky.nnz - n);
}

}  // namespace

Plan factor_symbolically(const TwoWayPattern& pattern, const Graph& graph,
                         const PivotSequence& pivots, const FrontCostModel& cost,
                         Progress& progress, double share) {
  const Index n = pattern.n();
  const EliminationTree tree = elimination_tree(graph, pivots.order);
  const ColumnCounts counts = column_counts(graph, tree);
  progress.advance(share / 4);
  OrderedFronts fronts = order_fronts(amalgamate(tree, counts.below, tie_nodes(tree, pivots), cost),
                                      rank_nodes(tree, counts, pivots));
  progress.advance(share / 4);

  Plan plan;
  plan.symmetric = pivots.symmetric;
  plan.tree = std::move(fronts.tree);
  plan.column_order = tabulate<Index>(n, [&](Index k) { return tree.order[fronts.nodes[k]]; });
  plan.row_order = tabulate<Index>(n, [&](Index k) {
    const Index column = plan.column_order[k];
    return pivots.row_of_column.empty() ? column : pivots.row_of_column[column];
  });
  record_cost(factor_cost(graph, tree, counts), plan);
  map_assembly(pattern, fronts.forest, plan);
  progress.advance(share / 2);
  return plan;
}

}  // namespace frond::detail
