// Eliminates cheap vertices in rounds, by the rule of symbolic/ordering/core.cpp. The pivots of a
// round are an independent set (Luby, SIAM J. Comput. 15, 1986) that prefers low degrees.
#include <limits>

#include "gpu/symbolic/ordering/ordering.cuh"
#include "symbolic/ordering/core.hpp"

namespace frond::detail::gpu {
namespace {

// A round must remove this share of the vertices. It costs less than the host's, and removes less.
constexpr double least_removed = 0.08;
// Pivots are chosen in every other step, and a fourth choice adds under 1% to them.
constexpr int choosing_steps = 5;

enum class Fate : std::uint8_t { stays, open, pivot, follower };

// The weight of the neighbours that u and v have in common, unless u has too many to compare.
FROND_INLINE Index shared_weight(GraphView g, Index v, Index u) {
  if (g.degree(u) > cheap::longest_compared) return 0;
  Index shared = 0;
  for (Index a = g.offsets[v], b = g.offsets[u]; a < g.offsets[v + 1] && b < g.offsets[u + 1];) {
    const Index x = g.to[a];
    const Index y = g.to[b];
    if (x == y) shared += g.weights[x];
    a += x <= y ? 1 : 0;
    b += y <= x ? 1 : 0;
  }
  return shared;
}

// `degree` has the weight of each vertex's neighbours.
FROND_INLINE bool is_cheap(GraphView g, const Sum* degree, Index v) {
  if (g.degree(v) > cheap::most_neighbours) return false;
  const Index others = static_cast<Index>(degree[v]) - g.weights[v];
  float growth = 0;
  for (Index e = g.offsets[v]; e < g.offsets[v + 1] && growth <= 2 * cheap::most_growth; ++e) {
    const Index u = g.to[e];
    growth += static_cast<float>(others - g.weights[u] - shared_weight(g, v, u)) /
              static_cast<float>(degree[u]);
  }
  return growth <= cheap::most_growth;
}

// An open vertex becomes a pivot if it comes before all its open neighbours.
FROND_INLINE Fate next_fate(GraphView g, const Sum* degree, const Fate* fate, Index v) {
  if (fate[v] != Fate::open) return fate[v];
  const Sum own = degree[v] << 32 | scrambled(v);
  Fate next = Fate::pivot;
  for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e) {
    const Index u = g.to[e];
    if (fate[u] == Fate::pivot) return Fate::stays;
    if (fate[u] == Fate::open && (degree[u] << 32 | scrambled(u)) < own) next = Fate::open;
  }
  return next;
}

// Empty unless the share `least_cheap` of the vertices is cheap. A follower has no neighbour that
// its pivot lacks, and is eliminated after it with no further fill.
Buffer<Fate> choose_pivots(const DeviceMachine& machine, const DeviceGraph& graph,
                           double least_cheap) {
  const GraphView g = graph.view();
  const Buffer<Sum> degrees = sums_by_group<1>(
      machine, graph.from, g.n, [g] FROND_STEP(Index e, int) { return g.weights[g.to[e]]; });
  const Sum* degree = degrees.data();
  Buffer<Fate> fates = table<Fate>(machine, g.n, [=] FROND_STEP(Index v) {
    return is_cheap(g, degree, v) ? Fate::open : Fate::stays;
  });
  const Offset cheap_count = total_of(
      machine, g.n, [fate = fates.data()] FROND_STEP(Index v) { return fate[v] == Fate::open; });
  if (static_cast<double>(cheap_count) < least_cheap * g.n) return {};
  for (int step = 0; step < choosing_steps; ++step) {
    fates = table<Fate>(machine, g.n, [=, fate = fates.data()] FROND_STEP(Index v) {
      return next_fate(g, degree, fate, v);
    });
  }
  return table<Fate>(machine, g.n, [=, fate = fates.data()] FROND_STEP(Index u) {
    if (fate[u] == Fate::pivot) return Fate::pivot;
    for (Index e = g.offsets[u]; g.degree(u) <= cheap::most_neighbours && e < g.offsets[u + 1];
         ++e) {
      const Index v = g.to[e];
      if (fate[v] != Fate::pivot) continue;
      const bool covered = Sum(shared_weight(g, v, u) + g.weights[v]) == degree[u];
      return covered ? Fate::follower : Fate::stays;
    }
    return Fate::stays;
  });
}

// How many edges stem from edge e: itself, or those from its end to its pivot's neighbours.
FROND_INLINE Index offspring(GraphView g, const Fate* fate, Index e) {
  if (fate[g.to[e]] != Fate::stays || fate[g.from[e]] == Fate::follower) return 0;
  return fate[g.from[e]] == Fate::stays ? 1 : g.degree(g.from[e]);
}

// The graph among `kept` after the round. It has no offsets if it might be too large.
DeviceGraph join_neighbours(const DeviceMachine& machine, GraphView g, const Fate* fate,
                            const Buffer<Index>& kept) {
  const auto count = [=] FROND_STEP(Index e) { return offspring(g, fate, e); };
  const Offset total = total_of(machine, g.edges, count);
  if (total >= std::numeric_limits<Index>::max()) return {};
  const Buffer<Index> starts = offsets_of(machine, g.edges, count);
  const Buffer<Index> places = places_in(machine, kept, g.n);
  const PairKeys pair{bits_for(length(kept))};
  Buffer<Key> keys = machine.array<Key>(total);
  machine.each(g.edges, [=, start = starts.data(), place = places.data(),
                         to = keys.data()] FROND_STEP(Index e) {
    const Index v = g.from[e];
    const Index u = place[g.to[e]];
    for (Index k = 0; k < start[e + 1] - start[e]; ++k) {
      const Index other = place[fate[v] == Fate::stays ? v : g.to[g.offsets[v] + k]];
      to[start[e] + k] = pair(u, other == none ? u : other);
    }
  });
  return graph_of_pairs(machine, std::move(keys), gathered(machine, g.weights, kept));
}

Buffer<Index> with_fate(const DeviceMachine& machine, const Buffer<Fate>& fates, Fate wanted) {
  return machine.select(length(fates),
                        [=, fate = fates.data()] FROND_STEP(Index v) { return fate[v] == wanted; });
}

}  // namespace

Core find_core(const DeviceMachine& machine, const DeviceGraph& graph) {
  Core core{.names = identity(machine, graph.n())};
  for (const DeviceGraph* rest = &graph; rest->n() > 0; rest = &core.graph) {
    const Buffer<Fate> fates =
        choose_pivots(machine, *rest, core.rounds.empty() ? cheap::least_share : least_removed);
    if (fates.size() == 0) break;
    const Buffer<Index> kept = with_fate(machine, fates, Fate::stays);
    if (length(kept) > (1 - least_removed) * rest->n()) break;
    DeviceGraph next = join_neighbours(machine, rest->view(), fates.data(), kept);
    if (next.offsets.size() == 0) break;
    for (const Fate fate : {Fate::pivot, Fate::follower})
      core.rounds.push_back(gathered(machine, core.names.data(), with_fate(machine, fates, fate)));
    core.names = gathered(machine, core.names.data(), kept);
    core.graph = std::move(next);
  }
  return core;
}

}  // namespace frond::detail::gpu
