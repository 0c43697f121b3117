// Two searches compete for each separator, one in a hierarchy of coarser graphs and one among the
// levels of distance from landmarks. A piece drops the one that is clearly losing.
#include "symbolic/ordering/search.hpp"

#include "symbolic/ordering/edge_cut.hpp"
#include "symbolic/ordering/level_rules.hpp"

namespace frond::detail {
namespace {

// Beside `clear_win`, the other bounds on a level's cost over the multilevel separator's.
constexpr double refined_win = 0.9;
constexpr double clear_loss = 1.1;
// A level that moves improve by this factor more than they did the winner is not trusted alone.
constexpr double rough = 0.8;
constexpr Index patience_to_check = 4;

void polish(const Subgraph& graph, Separator& separator, int rounds, std::uint64_t seed) {
  for (int round = 0; round < rounds; ++round) {
    if (!refine_by_flow(graph, separator, scramble(seed + round))) break;
  }
}

// The best separator from the inherited hierarchy, from some fresh ones, and from an edge cut. The
// hierarchy that gave it is the one handed down.
Separator search_hierarchies(const Subgraph& graph, Hierarchy& inherited,
                             const SearchEffort& effort, std::uint64_t seed) {
  std::vector<Hierarchy> fresh(effort.fresh_hierarchies);
  std::vector<Separator> found(fresh.size() + (effort.edge_cut ? 2 : 1));
  each_of(std::ssize(found), graph.is_large(), [&](Offset k) {
    const std::uint64_t own = scramble(seed + k);
    if (k > std::ssize(fresh)) {
      found[k] = separator_from_edge_cut(graph, inherited);
      if (found[k].sides.empty()) return;
      refine_by_moves(graph, found[k], effort.patience);
    } else {
      if (k > 0) fresh[k - 1] = coarsen(graph, own);
      found[k] = multilevel_separator(graph, k > 0 ? fresh[k - 1] : inherited, effort.tries,
                                      effort.patience, own);
    }
    if (!fresh.empty()) polish(graph, found[k], 1, own);
  });
  const Offset best = std::ranges::min_element(found, {}, &Separator::cost) - found.begin();
  if (best > 0 && best <= std::ssize(fresh)) inherited = std::move(fresh[best - 1]);
  return std::move(found[best]);
}

Separator hold_contest(const Subgraph& graph, Survey& survey, const SearchEffort& effort,
                       std::uint64_t seed) {
  const bool first = !std::exchange(survey.made, true);
  Separator level;
  double unrefined = level.cost();
  const auto search_levels = [&](Index patience) {
    if (survey.distances.empty()) return;
    level = level_separator(graph, survey.distances);
    unrefined = level.cost();
    if (!level.sides.empty()) refine_by_moves(graph, level, patience);
  };

  const bool levels_alone = survey.lead > 0 && !effort.contested;
  if (levels_alone) {
    search_levels(patience_to_check);
    const bool shrinks = survey.above[0] == 0 || level.weights[middle] < stalled * survey.above[0];
    if (shrinks && level.cost() > rough * survey.lead * unrefined) {
      survey.hierarchy.clear();
      return level;
    }
  }
  if (survey.hierarchy.empty()) survey.hierarchy = coarsen(graph, seed);

  // The landmarks are chosen before the second job can replace the hierarchy.
  const bool measure = first && has_smooth_levels(graph);
  const auto landmarks = measure ? choose_landmarks(graph, survey.hierarchy) : std::vector<Index>();
  Separator best;
  each_of(2, graph.is_large(), [&](Offset job) {
    if (job == 0) {
      if (measure) survey.distances = measure_distances(graph, landmarks);
      if (!levels_alone) search_levels(effort.patience);
    } else {
      best = search_hierarchies(graph, survey.hierarchy, effort, seed);
    }
  });

  if (unrefined <= best.cost()) {
    if (unrefined < clear_win * best.cost()) survey.lead = 1;
    return level;
  }
  survey.lead = level.cost() < refined_win * best.cost() ? level.cost() / unrefined : 0;
  if (effort.flow_rounds == 0 && level.cost() > clear_loss * best.cost()) {
    survey.distances = PooledArray<Distances>();
  }
  if (level.cost() < best.cost()) best = std::move(level);
  polish(graph, best, effort.flow_rounds, seed);
  return best;
}

}  // namespace

Separator find_separator(const Subgraph& graph, Survey& survey, const SearchEffort& effort,
                         std::uint64_t seed) {
  Separator separator = hold_contest(graph, survey, effort, seed);
  survey.above = {survey.above[1], separator.weights[middle]};
  return separator;
}

Survey restrict_to(const Survey& whole, const Subgraph& part, const PooledArray<Index>& kept) {
  Survey survey{whole.made, restrict_to(whole.hierarchy, part, kept), {}, whole.lead, whole.above};
  if (!whole.distances.empty()) survey.distances = gather(whole.distances, kept);
  return survey;
}

}  // namespace frond::detail
