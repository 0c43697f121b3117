// Cells grow breadth first from scattered seeds, all at once, and are then numbered one after
// another. Unlike a single search, this has work for every thread in each of its few steps. A
// vertex goes to the cell that reaches it in the earliest step, and among those to the first, so
// the threads' timing does not matter.
#include "symbolic/ordering/renumbering.hpp"

#include <algorithm>
#include <cstdlib>

#include "symbolic/ordering/subgraph.hpp"

namespace frond::detail {
namespace {

// A numbering is good if this share of the edges, at a sample of the vertices, are short enough to
// lie within a block. Grids in their natural order have 0.65 or more, and shuffled ones under 0.1.
constexpr double least_short_share = 0.6;
constexpr Index sample_size = 256;

// The cell that has reached a vertex in this step, or one of two marks.
using Claim = std::uint8_t;

class Cells {
 public:
  Cells(const Graph& graph, const PooledArray<Index>& weights, const PooledArray<Index>& vertices)
      : graph_(graph), claims_(graph.n()) {
    for_each_index(graph.n(), [&](Index v) { claims_[v] = weights[v] > 0 ? unclaimed : settled; });
    const auto n = static_cast<Index>(vertices.size());
    cells_.resize(divide_up<Offset>(n, block_size(n)));
    for (Index c = 0; c < std::ssize(cells_); ++c) {
      const Index seed = vertices[scramble(c) % n];
      claims_[seed] = static_cast<Claim>(c);
      cells_[c].members.reserve(2 * (n / cells_.size()));
      cells_[c].claimed = {seed};
    }
  }

  void grow() {
    for (Offset front = 1; front > 0;) {
      const bool wide = front >= vertex_grain / 8;
      each_of(std::ssize(cells_), wide, [&](Offset c) { settle(cells_[c], c); });
      each_of(std::ssize(cells_), wide, [&](Offset c) { claim(cells_[c], c); });
      front = 0;
      for (const Cell& cell : cells_) front += std::ssize(cell.claimed);
    }
  }

  // Components without a seed come last.
  void list(PooledArray<Index>& vertices) const {
    const PooledArray<Index> rest =
        select(graph_.n(), [&](Index v) { return claims_[v] == unclaimed; });
    std::vector<Offset> first(1, 0);
    for (const Cell& cell : cells_) first.push_back(first.back() + std::ssize(cell.members));
    parallel_each(std::ssize(first), [&](Offset c) {
      const PooledArray<Index>& members = c < std::ssize(cells_) ? cells_[c].members : rest;
      std::copy(members.begin(), members.end(), vertices.begin() + first[c]);
    });
  }

 private:
  static constexpr Claim unclaimed = 255;
  static constexpr Claim settled = 254;
  static_assert(most_blocks < settled);

  struct alignas(64) Cell {
    PooledArray<Index> members;
    Index front = 0;  // the first of the members that joined in the last step
    PooledArray<Index> claimed;
  };

  void settle(Cell& cell, Claim own) {
    cell.front = static_cast<Index>(cell.members.size());
    for (const Index v : cell.claimed) {
      const std::atomic_ref claim(claims_[v]);
      if (claim.load(std::memory_order_relaxed) != own) continue;
      claim.store(settled, std::memory_order_relaxed);
      cell.members.push_back(v);
    }
    cell.claimed.clear();
  }

  void claim(Cell& cell, Claim own) {
    const Index* members = cell.members.data();
    const auto end = static_cast<Index>(cell.members.size());
    for (Index k = cell.front; k < end; ++k) {
      if (k + 2 * lookahead < end) __builtin_prefetch(&graph_.offsets[members[k + 2 * lookahead]]);
      if (k + lookahead < end) __builtin_prefetch(graph_.neighbours(members[k + lookahead]).data());
      for (const Index u : graph_.neighbours(members[k])) {
        const std::atomic_ref claim(claims_[u]);
        Claim seen = claim.load(std::memory_order_relaxed);
        while (seen != settled && seen > own) {
          if (!claim.compare_exchange_weak(seen, own, std::memory_order_relaxed)) continue;
          cell.claimed.push_back(u);
          break;
        }
      }
    }
  }

  const Graph& graph_;
  PooledArray<Claim> claims_;
  std::vector<Cell> cells_;
};

}  // namespace

bool is_local(const Graph& graph, const PooledArray<Index>& weights,
              const PooledArray<Index>& vertices) {
  if (vertices.empty()) return true;
  const Index reach = graph.n() / most_blocks;
  Offset edges = 0;
  Offset short_edges = 0;
  for (Index k = 0; k < sample_size; ++k) {
    const Index v = vertices[scramble(k) % vertices.size()];
    for (const Index u : graph.neighbours(v)) {
      edges += weights[u] > 0 ? 1 : 0;
      short_edges += weights[u] > 0 && std::abs(u - v) <= reach ? 1 : 0;
    }
  }
  return short_edges >= least_short_share * edges;
}

void arrange_for_locality(const Graph& graph, const PooledArray<Index>& weights,
                          PooledArray<Index>& vertices) {
  if (is_local(graph, weights, vertices)) return;
  Cells cells(graph, weights, vertices);
  cells.grow();
  cells.list(vertices);
}

}  // namespace frond::detail
