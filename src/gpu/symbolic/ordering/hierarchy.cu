// Coarsening by heavy edges (Gilbert, Acer, Boman, Madduri and Rajamanickam, IPDPS 2021). Each
// vertex names its favourite neighbour, and each tree of such choices becomes a coarse vertex. It
// has four members on average.
#include "gpu/symbolic/ordering/separators.cuh"

namespace frond::detail::gpu {
namespace {

// A vertex with over this part of its piece's weight seeks no neighbour. With 24, the flops of
// meshes rose by a tenth.
constexpr Sum coarsest_parts = 100;
// Coarsening has stalled when it leaves this share of the vertices.
constexpr double stalled = 0.7;
// A longer chain of choices is cut.
constexpr int longest_chain = 64;

// A separator needs only one end of an edge, and a vertex of high degree covers many.
Buffer<float> weigh_edges(const DeviceMachine& machine, GraphView g) {
  return table<float>(machine, g.edges, [g] FROND_STEP(Index e) {
    const Index u = g.from[e];
    const Index v = g.to[e];
    return static_cast<float>(g.weights[u]) * static_cast<float>(g.weights[v]) /
           static_cast<float>(max(g.degree(u), g.degree(v)));
  });
}

// The neighbour with the heaviest edge for its weight. Both ends of an edge add the same noise of
// up to a quarter, which breaks ties.
FROND_INLINE Index favourite(GraphView g, const float* edge_weights, Index v, std::uint32_t seed) {
  Index best = v;
  float best_rating = 0;
  for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e) {
    const Index u = g.to[e];
    const std::uint32_t noise = scrambled(min(u, v) * 0x10001U + scrambled(max(u, v) + seed));
    const float rating = edge_weights[e] / static_cast<float>(g.weights[u]) *
                         (1 + static_cast<float>(noise >> 8) * 0x1p-26F);
    if (rating <= best_rating) continue;
    best_rating = rating;
    best = u;
  }
  return best;
}

// It has no groups if coarsening has stalled.
Coarse contract(const DeviceMachine& machine, GraphView g, const Index* piece, const Sum* totals,
                const Buffer<float>& edge_weights, std::uint32_t seed) {
  const Buffer<Index> choices =
      table<Index>(machine, g.n, [=, edge = edge_weights.data()] FROND_STEP(Index v) {
        return g.weights[v] * coarsest_parts > totals[piece[v]] ? v : favourite(g, edge, v, seed);
      });
  const Buffer<Index> numbers = machine.zeros<Index>(Offset{g.n} + 1);
  Index* number = numbers.data();
  const Buffer<Index> roots =
      table<Index>(machine, g.n, [=, choice = choices.data()] FROND_STEP(Index v) {
        for (int step = 0; step < longest_chain && choice[choice[v]] != v; ++step) v = choice[v];
        v = min(v, choice[v]);
        number[v] = 1;
        return v;
      });
  machine.scan(number, g.n + 1);
  const Index count = machine.read(numbers, g.n);
  if (count > stalled * g.n) return {};

  Coarse coarse;
  coarse.piece = machine.array<Index>(count);
  coarse.group = table<Index>(
      machine, g.n, [=, root = roots.data(), to = coarse.piece.data()] FROND_STEP(Index v) {
        to[number[root[v]]] = piece[v];
        return number[root[v]];
      });
  coarse.graph =
      contracted(machine, g, coarse.group, count, edge_weights.data(), &coarse.edge_weights);
  return coarse;
}

}  // namespace

Hierarchy coarsen(const DeviceMachine& machine, const Pieces& pieces, std::uint32_t seed) {
  Hierarchy hierarchy{weigh_edges(machine, pieces.graph.view()), {}};
  const auto coarser = [&](const auto& fine, const Buffer<float>& edge_weights) {
    return contract(machine, fine.graph.view(), fine.piece.data(), pieces.weights.data(),
                    edge_weights, seed = scrambled(seed));
  };
  for (Coarse next = coarser(pieces, hierarchy.edge_weights); next.group.size() > 0;) {
    const Coarse& last = hierarchy.levels.emplace_back(std::move(next));
    next = coarser(last, last.edge_weights);
  }
  return hierarchy;
}

}  // namespace frond::detail::gpu
