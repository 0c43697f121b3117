// With dependents as the rows of B and their supporters as its columns, a leading block of
//
//   [H  B']
//   [B  0 ]
//
// is regular, for a definite H, if its part of B has full row rank. Choosing each supporter before
// the ordering ensures that at a high price in fill. Here they are chosen afterwards, by an
// elimination of B's columns in their order that keeps two entries of each: the supporter releases
// the earlier dependent, and the later one stands in for both from then on.
//
// This is exact where no column has more than two entries and those cancel, as in a discrete
// gradient (de Niet and Wubs, IMA J. Numer. Anal. 29, 2009): of the pressures in an enclosed
// region, one waits for the separator.
#include "symbolic/pivot_constraints.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// For each step of a dependent, the step that it must follow; `none` for the other steps.
Array<Index> find_supporters(std::span<const Index> order, const PivotConstraints& constraints) {
  const auto count = static_cast<Index>(order.size());
  Array<Index> step(constraints.role.size());
  for_each_index(count, item_grain, [&](Index k) {
    step[order[k]] = k;
    if (constraints.role[order[k]] == Role::paired) step[constraints.mate[order[k]]] = k;
  });
  const Lists supported = collect_lists(count, [&](Index k, const auto& emit) {
    for (const Index v : constraints.supported[order[k]]) emit(step[v]);
  });

  // A released dependent points to a later one, or to `ground` if none is left to stand in for it.
  const Index ground = count;
  Array<Index> stand_in = tabulate<Index>(count + 1, [](Index k) { return k; });
  Array<Index> supporter = tabulate<Index>(count, [&](Index k) {
    return constraints.role[order[k]] == Role::dependent ? step[constraints.mate[order[k]]] : none;
  });
  for (Index k = 0; k < count; ++k) {
    const std::span<const Index> dependents = supported[k];
    Index first = ground;
    Index second = ground;
    bool grounded = dependents.size() == 1;
    for (Index d : dependents) {
      while (stand_in[d] != d) d = stand_in[d] = stand_in[stand_in[d]];
      grounded = grounded || d == ground;
      if (d != first) second = std::min(second, std::max(first, d));
      first = std::min(first, d);
    }
    if (first == ground) continue;
    if (second != ground || grounded) {
      supporter[first] = k;
      stand_in[first] = second;
      first = second;
    }
    // One that is never released waits for the last supporter that came near it.
    if (first != ground) supporter[first] = std::max(supporter[first], k);
  }
  return supporter;
}

}  // namespace

PairedGraph merge_pairs(const Graph& graph, const PivotConstraints& constraints) {
  Selection leaders =
      select_indices(graph.n(), [&](Index v) { return !follows_mate(constraints, v); });
  const auto count = static_cast<Index>(leaders.chosen.size());
  const Array<Index> merged = tabulate<Index>(graph.n(), [&](Index v) {
    return leaders.rank[follows_mate(constraints, v) ? constraints.mate[v] : v];
  });
  const auto is_pair = [&](Index k) { return constraints.role[leaders.chosen[k]] == Role::paired; };

  Lists repeated = collect_lists(count, [&](Index k, const auto& emit) {
    const Index v = leaders.chosen[k];
    for (const Index u : graph.neighbours(v)) emit(merged[u]);
    if (!is_pair(k)) return;
    for (const Index u : graph.neighbours(constraints.mate[v])) emit(merged[u]);
  });
  for_each_index(count, row_grain, [&](Index k) {
    const auto targets = repeated.items.begin();
    std::sort(targets + repeated.offsets[k], targets + repeated.offsets[k + 1]);
  });
  Lists distinct = collect_lists(count, [&](Index k, const auto& emit) {
    Index previous = none;
    for (const Index target : repeated[k]) {
      if (target != previous && target != k) emit(target);
      previous = target;
    }
  });
  Array<Index> weights = tabulate<Index>(count, [&](Index k) { return is_pair(k) ? 2 : 1; });
  return {{std::move(distinct.offsets), std::move(distinct.items), std::move(weights)},
          std::move(leaders.chosen)};
}

ConstrainedOrder constrain_order(std::span<const Index> order,
                                 const PivotConstraints& constraints) {
  const auto count = static_cast<Index>(order.size());
  const Array<Index> supporter = find_supporters(order, constraints);
  const auto moves = [&](Index k) { return supporter[k] > k; };
  const auto role = [&](Index k) { return constraints.role[order[k]]; };

  // How many vertices each step has, and for one that moves, how many are before it in its new
  // step.
  Array<Index> size = tabulate<Index>(count, [&](Index k) {
    return moves(k) ? 0 : role(k) == Role::paired ? 2 : 1;
  });
  Array<Index> slot(count);
  for (const Index k : indices_where(count, moves)) slot[k] = size[supporter[k]]++;
  const Array<Index> offsets = prefix_sums<Index>(count, [&](Index k) { return size[k]; });

  ConstrainedOrder result{Array<Index>(offsets.back()), Array<Tie>(offsets.back())};
  for_each_index(count, item_grain, [&](Index k) {
    const Index place = moves(k) ? offsets[supporter[k]] + slot[k] : offsets[k];
    result.order[place] = order[k];
    const bool late = role(k) == Role::dependent || (role(k) == Role::free && size[k] > 1);
    result.ties[place] = late ? Tie::late : Tie::loose;
    if (moves(k) && slot[k] == 1) result.ties[place] = Tie::to_previous;
    if (role(k) != Role::paired) return;
    result.order[place + 1] = constraints.mate[order[k]];
    result.ties[place + 1] = Tie::to_previous;
  });
  return result;
}

}  // namespace frond::detail
