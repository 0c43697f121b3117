// Nested dissection, a whole level at a time. The pieces of a level are the connected components of
// one graph. Once their separators are gone, the components of what is left are the next level's.
//
// Levels of distance from landmarks compete with phase fields at the top. Where they win clearly,
// as on grids, they serve alone for as long as their separators shrink.
#include "gpu/symbolic/ordering/ordering.cuh"
#include "gpu/symbolic/ordering/separators.cuh"
#include "symbolic/ordering/level_rules.hpp"

namespace frond::detail::gpu {
namespace {

// A piece this small is a leaf. Once few vertices remain, so is one of `largest_leaf`, which spares
// the last levels.
constexpr Index usual_leaf = 128;
constexpr Index few_in = 8;
// A piece of up to so many vertices is cut even by a separator that outweighs a side.
constexpr Index largest_forced = 1024;
// The separators of so many levels are thinned twice, which saves meshes 3% of their flops.
constexpr int levels_thinned_twice = 4;

// Levels serve alone unless they stall for this share of the vertices.
constexpr double most_stalled = 0.2;

// The weights of the separators one and two levels above a piece, or zero.
using Above = std::array<Index, 2>;

// The vertices that are still to be ordered.
struct Level {
  Pieces pieces;
  Buffer<Index> starts;  // the first vertex of each piece
  Buffer<Above> above;
  // These are indexed by vertex.
  Buffer<Index> names;
  Buffer<Index> steps;  // ascending: each piece has those of its own vertices to give away
  Buffer<Distances> distances;
};

struct Result {
  Index* order;
  Index* extent;
};

// Whether a piece of `size` vertices is worth cutting.
FROND_INLINE bool is_taken(const SideWeights& weights, Index size) {
  if (size > largest_forced) return is_worthwhile(weights);
  const Offset lighter = min(weights[left], weights[right]);
  return 4 * lighter > weights[middle] && 32 * lighter >= max(weights[left], weights[right]);
}

// The greatest vertex of each one's component, once the separators that are taken have gone. Those
// of a separator get a key above all others of their piece, and it is odd.
Buffer<Index> component_keys(const DeviceMachine& machine, GraphView g, const Level& level,
                             const Side* side, const std::uint8_t* taken) {
  const Index* piece = level.pieces.piece.data();
  const Index* start = level.starts.data();
  const Buffer<std::uint8_t> gone_flags =
      table<std::uint8_t>(machine, g.n, [=] FROND_STEP(Index v) {
        return side != nullptr && side[v] == middle && taken[piece[v]] != 0;
      });
  const std::uint8_t* gone = gone_flags.data();
  const Buffer<Index> links = table<Index>(machine, g.n, [=] FROND_STEP(Index v) {
    const Index last = g.degree(v) > 0 ? g.to[g.offsets[v + 1] - 1] : v;
    return last > v && gone[v] == 0 && gone[last] == 0 ? last : v;
  });
  const Sets sets{links.data()};
  // From the last vertex down, most paths end at one that has been shortened already.
  machine.each(g.n, [=] FROND_STEP(Index k) { sets.link[g.n - 1 - k] = sets.root(g.n - 1 - k); });
  machine.each(g.edges, [=] FROND_STEP(Index e) {
    if (g.from[e] < g.to[e] && (gone[g.from[e]] | gone[g.to[e]]) == 0)
      sets.join(g.from[e], g.to[e]);
  });
  return table<Index>(machine, g.n, [=] FROND_STEP(Index v) {
    return gone[v] != 0 ? 2 * start[piece[v] + 1] - 1 : 2 * sets.root(v);
  });
}

// Gives steps to all vertices of `g`, with each separator last in its piece, and marks the leaves.
// Returns the level that is left. Without `separators` it only parts the components.
Level next_level(const DeviceMachine& machine, GraphView g, const Level& level,
                 const Separators& separators, Index leaf, Result result) {
  const SideWeights* weights = separators.weights.data();
  const Index* piece = level.pieces.piece.data();
  const Buffer<std::uint8_t> takings = table<std::uint8_t>(
      machine, length(separators.weights), [=, start = level.starts.data()] FROND_STEP(Index p) {
        return is_taken(weights[p], start[p + 1] - start[p]);
      });
  const std::uint8_t* taken = takings.data();
  Buffer<Index> keys = component_keys(machine, g, level, separators.sides.data(), taken);
  Buffer<Index> sorted = identity(machine, g.n);
  machine.sort(keys, sorted, bits_for(2 * Offset{g.n}));

  const Index* key = keys.data();
  const Index* vertex = sorted.data();
  const Index* step = level.steps.data();
  const Buffer<Index> runs = machine.select(
      g.n + 1, [=] FROND_STEP(Index k) { return k == 0 || k == g.n || key[k] != key[k - 1]; });
  const Index* run = runs.data();
  machine.each(g.n, [=, name = level.names.data()] FROND_STEP(Index k) {
    result.order[step[k]] = name[vertex[k]];
  });
  const Buffer<Index> open = machine.select(length(runs) - 1, [=] FROND_STEP(Index r) {
    if (key[run[r]] % 2 != 0) return false;
    const Index size = run[r + 1] - run[r];
    const bool is_leaf = size <= leaf || (taken != nullptr && taken[piece[vertex[run[r]]]] == 0);
    if (is_leaf) result.extent[step[run[r]]] = size;
    return !is_leaf;
  });
  const Index count = length(open);
  if (count == 0) return {};

  Level next;
  const Index* run_of = open.data();
  next.starts = offsets_of(machine, count,
                           [=] FROND_STEP(Index p) { return run[run_of[p] + 1] - run[run_of[p]]; });
  next.above = table<Above>(machine, count, [=, above = level.above.data()] FROND_STEP(Index p) {
    if (taken == nullptr) return Above{};
    const Index whole = piece[vertex[run[run_of[p]]]];
    return Above{weights[whole][middle], above[whole][0]};
  });
  const Index* start = next.starts.data();
  const Index n = machine.read(next.starts, count);
  next.pieces.piece = rows_of_entries(machine, start, count, n);
  next.steps = machine.array<Index>(n);
  const Buffer<Index> kept = table<Index>(
      machine, n, [=, part = next.pieces.piece.data(), to = next.steps.data()] FROND_STEP(Index v) {
        const Index k = run[run_of[part[v]]] + (v - start[part[v]]);
        to[v] = step[k];
        return vertex[k];
      });
  next.names = gathered(machine, level.names.data(), kept);
  if (level.distances.size() > 0) next.distances = gathered(machine, level.distances.data(), kept);
  next.pieces.graph = induced(machine, g, kept);
  next.pieces.weights = sums_by_group<1>(
      machine, next.pieces.piece, count,
      [weight = next.pieces.graph.weights.data()] FROND_STEP(Index v, int) { return weight[v]; });
  return next;
}

bool mostly_shrink(const DeviceMachine& machine, const Level& level, const Separators& found) {
  const Offset stalling =
      total_of(machine, level.pieces.count(),
               [start = level.starts.data(), above = level.above.data(),
                weights = found.weights.data()] FROND_STEP(Index p) {
                 const Index size = start[p + 1] - start[p];
                 const bool heavy = above[p][1] > 0 && weights[p][middle] > stalled * above[p][1];
                 // A large piece without a separator would be left to the host, so it counts for
                 // more.
                 if (!is_taken(weights[p], size))
                   return size > largest_leaf ? Offset{INT32_MAX} : size;
                 return heavy ? Offset{size} : 0;
               });
  return static_cast<double>(stalling) <= most_stalled * level.pieces.graph.n();
}

void take_cheaper(const DeviceMachine& machine, const Pieces& pieces, Separators& best,
                  const Separators& rival) {
  const Buffer<std::uint8_t> wins = table<std::uint8_t>(
      machine, pieces.count(),
      [own = best.weights.data(), other = rival.weights.data()] FROND_STEP(Index p) {
        if (!(separator_cost(other[p]) < separator_cost(own[p]))) return false;
        own[p] = other[p];
        return true;
      });
  machine.each(pieces.graph.n(),
               [won = wins.data(), piece = pieces.piece.data(), own = best.sides.data(),
                other = rival.sides.data()] FROND_STEP(Index v) {
                 if (won[piece[v]] != 0) own[v] = other[v];
               });
}

double total_cost(const DeviceMachine& machine, const Separators& separators) {
  double sum = 0;
  for (const SideWeights& weights : download(*machine.executor, separators.weights))
    sum += separator_cost(weights);
  return sum;
}

Separators find_separators(const DeviceMachine& machine, Level& level, int depth) {
  const Pieces& pieces = level.pieces;
  Separators by_levels;
  if (level.distances.size() > 0) {
    by_levels = separate_by_levels(machine, pieces, level.distances);
    if (mostly_shrink(machine, level, by_levels)) return by_levels;
  }
  const Hierarchy hierarchy = coarsen(machine, pieces, scrambled(depth));
  Separators best = separate_by_phases(machine, pieces, hierarchy, scrambled(~depth));
  for (int round = depth < levels_thinned_twice ? 0 : 1; round < 2; ++round)
    thin(machine, pieces, best);
  if (depth == 0) level.distances = measure_distances(machine, pieces, hierarchy);
  if (depth == 0 && level.distances.size() > 0) {
    by_levels = separate_by_levels(machine, pieces, level.distances);
    if (!(total_cost(machine, by_levels) < clear_win * total_cost(machine, best)))
      level.distances = {};
  }
  if (level.distances.size() > 0) take_cheaper(machine, pieces, best, by_levels);
  return best;
}

// Whether a piece with over half of the `whole` vertices has a separator like a random graph's.
bool has_thick_top(const DeviceMachine& machine, const Level& level, const Separators& found,
                   Index whole) {
  return 2 * Offset{level.pieces.graph.n()} > whole &&
         holds_for_any(
             machine, level.pieces.count(),
             [=, start = level.starts.data(), weights = found.weights.data()] FROND_STEP(Index p) {
               return start[p + 1] - start[p] > whole / 2 &&
                      (is_thick(weights[p]) || !is_worthwhile(weights[p]));
             });
}

}  // namespace

Buffer<Index> order_by_dissection(OrderingJob& job, const DeviceGraph& graph) {
  const DeviceMachine& machine = job.machine;
  const Index n = graph.n();
  Buffer<Index> order = machine.array<Index>(n);
  const Buffer<Index> extent = machine.zeros<Index>(n);
  const Result result{order.data(), extent.data()};
  Level level;
  level.names = identity(machine, n);
  level.steps = identity(machine, n);
  level = next_level(machine, graph.view(), level, {}, usual_leaf, result);
  double share_left = job.share;
  for (int depth = 0; level.pieces.count() > 0; ++depth) {
    const Separators found = find_separators(machine, level, depth);
    if (job.is_abandoned() || (depth < 2 && has_thick_top(machine, level, found, n))) return {};
    const GraphView g = level.pieces.graph.view();
    level =
        next_level(machine, g, level, found, g.n < n / few_in ? largest_leaf : usual_leaf, result);
    const double part = std::min(share_left, job.share / bits_for(n));
    job.progress.advance(part);
    share_left -= part;
  }
  order_leaves(machine, graph, extent, order);
  job.progress.advance(share_left);
  return order;
}

}  // namespace frond::detail::gpu
