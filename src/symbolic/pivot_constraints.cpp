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
#include <atomic>

#include "core/scan.hpp"
#include "symbolic/tree/forest.hpp"

namespace frond::detail {
namespace {

// The elimination of B's columns. Everything is numbered by step. Ranges of steps run in parallel:
// a dependent belongs to the range of the first step that can support it, and a step waits if it
// needs one from an earlier range, or one that a waiting step needs.
class Releases {
 public:
  Releases(Lists supported, Array<Index> fallback)
      : ground_(static_cast<Index>(fallback.size())),
        supported_(std::move(supported)),
        supporter_(std::move(fallback)),
        stand_in_(tabulate<Index>(ground_ + 1, [](Index k) { return k; })),
        first_offer_(filled(ground_, ground_)),
        wanted_in_(filled<std::int8_t>(ground_ + 1, none)) {
    for_each_index(ground_, row_grain, [&](Index k) {
      for (const Index d : supported_[k]) {
        const std::atomic_ref first(first_offer_[d]);
        for (Index seen = first.load(); k < seen && !first.compare_exchange_weak(seen, k);) {
        }
      }
    });
  }

  Array<Index> supporters() && {
    const auto step = [&](Index k, Index begin, int round) {
      if (begin > 0 && must_wait(k, begin, round)) return false;
      eliminate(k);
      return true;
    };
    in_widening_ranges(ground_, row_grain, step, [](const auto& /*waiting*/) {});
    return std::move(supporter_);
  }

 private:
  Index last_stand_in(Index d) {
    while (stand_in_[d] != d) d = stand_in_[d] = stand_in_[stand_in_[d]];
    return d;
  }

  bool must_wait(Index k, Index begin, int round) {
    const auto taken = [&](Index d) {
      return first_offer_[d] < begin || wanted_in_[last_stand_in(d)] == round;
    };
    if (std::ranges::none_of(supported_[k], taken)) return false;
    for (const Index d : supported_[k]) {
      const Index own = first_offer_[d] < begin ? ground_ : last_stand_in(d);
      if (own != ground_) wanted_in_[own] = static_cast<std::int8_t>(round);
    }
    return true;
  }

  void eliminate(Index k) {
    Index first = ground_;
    Index second = ground_;
    bool grounded = supported_[k].size() == 1;
    for (const Index dependent : supported_[k]) {
      const Index d = last_stand_in(dependent);
      grounded = grounded || d == ground_;
      if (d != first) second = std::min(second, std::max(first, d));
      first = std::min(first, d);
    }
    if (first == ground_) return;
    if (second != ground_ || grounded) {
      supporter_[first] = k;
      stand_in_[first] = second;
      first = second;
    }
    // One that is never released waits for the last supporter that came near it.
    if (first != ground_) supporter_[first] = std::max(supporter_[first], k);
  }

  Index ground_;
  Lists supported_;
  Array<Index> supporter_;
  // A released dependent points to a later one, or to `ground_` if none is left to stand in for it.
  Array<Index> stand_in_;
  Array<Index> first_offer_;
  Array<std::int8_t> wanted_in_;  // the last round in which a waiting step needed it
};

// For each step of a dependent, the step that it must follow; `none` for the other steps.
Array<Index> find_supporters(std::span<const Index> order, const PivotConstraints& constraints) {
  const auto count = static_cast<Index>(order.size());
  Array<Index> step(constraints.role.size());
  for_each_index(count, item_grain, [&](Index k) {
    step[order[k]] = k;
    if (constraints.role[order[k]] == Role::paired) step[constraints.mate[order[k]]] = k;
  });
  Lists supported = collect_lists(count, [&](Index k, const auto& emit) {
    for (const Index v : constraints.supported[order[k]]) emit(step[v]);
  });
  Array<Index> fallback = tabulate<Index>(count, [&](Index k) {
    return constraints.role[order[k]] == Role::dependent ? step[constraints.mate[order[k]]] : none;
  });
  return Releases(std::move(supported), std::move(fallback)).supporters();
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
