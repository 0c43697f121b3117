// Multiple elimination (Liu, ACM Trans. Math. Softw. 11, 1985) on explicit graphs. A round takes
// vertices of which no two are adjacent, so it runs in parallel and adds one level to the tree.
//
// Eliminating v joins its neighbours: each loses v, and gains those of the others that it lacked.
// The *growth* of v is that change of degree over the degree, summed over the neighbours. It is
// negative without fill, near 0 among neighbours of far higher degree, 1 in a honeycomb, and 2 in a
// square grid. A vertex is cheap if its growth is at most 1.
#include "symbolic/ordering/core.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "symbolic/lists.hpp"
#include "symbolic/ordering/renumbering.hpp"
#include "symbolic/ordering/slots.hpp"
#include "symbolic/ordering/subgraph.hpp"
#include "symbolic/tree/forest.hpp"

namespace frond::detail {
namespace {

// A round must remove this share of the vertices. With 0.08 the rounds took 7% longer for 1% fewer
// flops, and with 0.17 they saved 4% for 2% more.
constexpr double least_removed = 0.12;
// A dissection leaves a graph of this size to minimum degree, which makes less fill than rounds.
constexpr Index smallest_graph = 64;
constexpr Index most_samples = 128;

// Finds the growth of vertices. Those of weight 0 do not count as part of the graph.
template <class AnyGraph>
class Growth {
 public:
  Growth(const AnyGraph& graph, const PooledArray<Index>& weights, Offset longest)
      : graph_(graph), weights_(weights), longest_(longest) {
    listed_.fill(none);
  }

  // `degree(u)` is the weight of the neighbours of u.
  template <class Degree>
  bool is_cheap(Index v, const Degree& degree) {
    const std::span<const Index> neighbours = graph_.neighbours(v);
    for (const Index u : neighbours) slot(u) = u;
    const Index others = degree(v) - weights_[v];
    float growth = 0;
    covered_.clear();
    for (const Index u : neighbours) {
      if (weights_[u] == 0) continue;
      Index shared = 0;
      if (const auto list = graph_.neighbours(u); std::ssize(list) <= longest_) {
        for (const Index x : list) shared += weights_[x] * (slot(x) == x);
      }
      const Index before = degree(u);
      if (shared + weights_[v] == before) covered_.push_back(u);
      growth += static_cast<float>(others - weights_[u] - shared) / static_cast<float>(before);
      if (growth > 2 * cheap::most_growth) break;
    }
    for (const Index u : neighbours) slot(u) = none;
    return growth <= cheap::most_growth;
  }

  // After a cheap vertex: those of its neighbours that have no neighbour which it lacks.
  [[nodiscard]] const std::vector<Index>& covered() const { return covered_; }

 private:
  // A collision hides a shared neighbour, which only makes the vertex seem dearer.
  Index& slot(Index v) { return listed_[static_cast<std::uint32_t>(v) % listed_.size()]; }

  const AnyGraph& graph_;
  const PooledArray<Index>& weights_;
  Offset longest_;
  std::array<Index, 1024> listed_;
  std::vector<Index> covered_;
};

// A vertex that is found dear is not judged again until its list changes. A follower is covered by
// a pivot, and is eliminated after it with no further fill.
enum class Fate : std::uint8_t { open, dear, stays, pivot, follower };

// The vertices of one round, and for each the neighbours of its pivot.
struct Round {
  PooledArray<Index> vertices;
  Lists cliques;
};

class Elimination {
 public:
  Elimination(const Graph& graph, const Reduction& classes) : names_(classes.kept) {
    arrange_for_locality(graph, classes.weights, names_);
    rest_ = induce(graph, classes.weights, names_, places_in(names_, graph.n()));
    degrees_.resize(names_.size());
    fates_.assign(names_.size(), Fate::open);
    for_each_index(rest_.n(), list_grain(rest_), [&](Index v) {
      Index sum = 0;
      for (const Index u : rest_.neighbours(v)) sum += rest_.weights[u];
      degrees_[v] = sum;
    });
    while (rest_.n() > 0 && run_round()) {
    }
  }

  [[nodiscard]] bool removed_any() const { return !rounds_.empty(); }

  Graph take_core() {
    const Subgraph rest = std::move(rest_);
    Graph core{prefix_sums<Index>(rest.n(), [&](Index v) { return rest.neighbours(v).size(); }),
               {},
               {rest.weights.begin(), rest.weights.end()}};
    core.targets.resize(core.offsets.back());
    for_each_index(rest.n(), list_grain(rest), [&](Index v) {
      std::ranges::copy(rest.neighbours(v), core.targets.begin() + core.offsets[v]);
    });
    return core;
  }

  // The order of all the classes, in a graph of n vertices. The eliminated ones are in post-order,
  // each just before its parent, since later steps need subtrees to be runs to work in parallel.
  [[nodiscard]] PooledArray<Index> order_with(std::span<const Index> core_order, Index n) const {
    PooledArray<Index> steps;
    for (const Round& round : rounds_) {
      steps.insert(steps.end(), round.vertices.begin(), round.vertices.end());
    }
    for (const Index v : core_order) steps.push_back(names_[v]);
    const auto count = static_cast<Index>(steps.size());
    const Array<Index> parent = parents(places_in(steps, n), count);

    Array<Index> size = filled(count, 1);
    Array<Index> start(count);
    for (Index k = 0, placed = 0; k < count; ++k) {
      start[k] = parent[k] == none ? placed : size[parent[k]] - 1;
      (parent[k] == none ? placed : size[parent[k]]) += size[k];
    }
    add_ancestors(parent, start);
    PooledArray<Index> order(count);
    for_each_index(count, [&](Index k) { order[start[k] + size[k] - 1] = steps[k]; });
    return order;
  }

 private:
  // In the elimination tree, by step; `none` for the steps of the core.
  [[nodiscard]] Array<Index> parents(const PooledArray<Index>& step, Index count) const {
    Array<Index> parent = filled(count, none);
    for (const Round& round : rounds_) {
      for_each_index(static_cast<Index>(round.vertices.size()), [&](Index k) {
        const Index own = step[round.vertices[k]];
        Index next = count;
        for (const Index u : round.cliques[k])
          next = std::min(next, step[u] > own ? step[u] : count);
        if (next < count) parent[own] = next;
      });
    }
    return parent;
  }

  bool run_round() {
    const PooledArray<Fate> fate = choose_pivots(std::move(fates_));
    const PooledArray<Index> kept =
        select(rest_.n(), [&](Index v) { return fate[v] <= Fate::stays; });
    if (kept.size() > (1 - least_removed) * rest_.n()) return false;
    std::optional<Subgraph> next = join_neighbours(fate, kept);
    if (!next) return false;
    record(fate);
    names_ = gather(names_, kept);
    rest_ = *std::move(next);
    return true;
  }

  // Greedily within each block, though a vertex yields to a neighbour of lower degree that is still
  // to come. Across blocks, the degree and then chance decide which end of an edge may be a pivot.
  [[nodiscard]] PooledArray<Fate> choose_pivots(PooledArray<Fate> fate) const {
    parallel_for(rest_.n(), block_size(rest_.n()), [&](Index begin, Index end) {
      Growth growth(rest_, rest_.weights, cheap::longest_compared);
      const auto inside = [&](Index u) { return u >= begin && u < end; };
      const auto degree = [&](Index u) { return degrees_[u]; };
      for (Index v = begin; v < end; ++v) {
        const std::span<const Index> neighbours = rest_.neighbours(v);
        if (fate[v] != Fate::open || std::ssize(neighbours) > cheap::most_neighbours) continue;
        bool yields = false;
        for (const Index u : neighbours) {
          if (inside(u)) {
            const bool lower = degree(u) < degree(v);
            const bool open = fate[u] == Fate::open;
            yields |= (u > v) & lower & open;
          } else {
            yields |= std::pair(degree(u), scramble(u)) < std::pair(degree(v), scramble(v));
          }
        }
        if (yields) continue;
        fate[v] = growth.is_cheap(v, degree) ? Fate::pivot : Fate::dear;
        if (fate[v] == Fate::dear) continue;
        for (const Index u : neighbours) {
          if (inside(u)) fate[u] = Fate::stays;
        }
        for (const Index u : growth.covered()) {
          if (inside(u)) fate[u] = Fate::follower;
        }
      }
    });
    return fate;
  }

  // The graph among `kept` after the round, whose degrees and fates it sets; none if it might be
  // too large.
  std::optional<Subgraph> join_neighbours(const PooledArray<Fate>& fate,
                                          const PooledArray<Index>& kept) {
    const auto n = static_cast<Index>(kept.size());
    const PooledArray<Index> place = places_in(kept, rest_.n());
    PooledArray<std::uint8_t> brings(rest_.n());  // to the list of a neighbour, at most
    for_each_index(rest_.n(), [&](Index v) {
      brings[v] = fate[v] == Fate::pivot ? rest_.neighbours(v).size() : 1;
    });
    PooledArray<Index> room(n);
    const auto total = sum_over<Offset>(n, [&](Index k) {
      Offset sum = 0;
      for (const Index u : rest_.neighbours(kept[k])) sum += brings[u];
      return room[k] = static_cast<Index>(std::min<Offset>(sum, n) + 1);
    });
    if (total > std::numeric_limits<Index>::max()) return std::nullopt;
    const auto grain = static_cast<Index>(1 + Offset{8} * vertex_grain * n / (total + 1));
    const std::vector<Index> starts = chunk_offsets(
        n, [&](Index k) { return room[k]; }, grain);

    Subgraph next{PooledArray<Subgraph::List>(n), PooledArray<Index>(total),
                  gather(rest_.weights, kept)};
    degrees_.resize(n);
    fates_.resize(n);
    parallel_for(n, grain, [&](Index begin, Index end) {
      Slots slots(*std::max_element(room.begin() + begin, room.begin() + end), n);
      PooledArray<Index> pivots;
      Index* targets = next.targets.data();
      Index last = starts[begin / grain];
      for (Index k = begin; k < end; ++k) {
        const std::span<const Index> neighbours = rest_.neighbours(kept[k]);
        if (pivots.size() <= neighbours.size()) pivots.resize(2 * neighbours.size() + 1);
        const Index first = last;
        Index pivot_count = 0;
        Index degree = 0;
        for (const Index u : neighbours) {
          const Index stays = (targets[last] = place[u]) != none ? 1 : 0;
          last += stays;
          degree += stays * rest_.weights[u];
          pivots[pivot_count] = u;
          pivot_count += fate[u] == Fate::pivot ? 1 : 0;
        }
        for (Index e = first; pivot_count > 0 && e < last; ++e) slots.find(targets[e], first) = e;
        for (const Index pivot : std::span(pivots).first(pivot_count)) {
          for (const Index u : rest_.neighbours(pivot)) {
            const Index target = targets[last] = place[u];
            if (target == none || target == k) continue;
            Index& slot = slots.find(target, first);
            const Index fresh = slot < first ? 1 : 0;
            slot = fresh != 0 ? last : slot;
            last += fresh;
            degree += fresh * rest_.weights[u];
          }
        }
        next.lists[k] = {first, last};
        degrees_[k] = degree;
        fates_[k] = fate[kept[k]] == Fate::dear && pivot_count == 0 ? Fate::dear : Fate::open;
      }
    });
    return next;
  }

  void record(const PooledArray<Fate>& fate) {
    const auto is_pivot = [&](Index v) { return fate[v] == Fate::pivot; };
    for (const Fate kind : {Fate::pivot, Fate::follower}) {
      const PooledArray<Index> gone = select(rest_.n(), [&](Index v) { return fate[v] == kind; });
      Lists cliques =
          collect_lists(static_cast<Index>(gone.size()), [&](Index k, const auto& emit) {
            const Index v = gone[k];
            const Index pivot =
                is_pivot(v) ? v : *std::ranges::find_if(rest_.neighbours(v), is_pivot);
            for (const Index u : rest_.neighbours(pivot)) emit(names_[u]);
          });
      rounds_.push_back({gather(names_, gone), std::move(cliques)});
    }
  }

  PooledArray<Index> names_;  // of the vertices of `rest_`, in the whole graph
  Subgraph rest_;
  PooledArray<Index> degrees_;
  PooledArray<Fate> fates_;  // at the start of a round
  std::vector<Round> rounds_;
};

}  // namespace

bool has_cheap_vertices(const Graph& graph, const Reduction& reduction) {
  const PooledArray<Index>& kept = reduction.kept;
  const PooledArray<Index>& weights = reduction.weights;
  if (std::ssize(kept) <= smallest_graph || reduction.of_core) return false;
  // The graph's lists name every member of a class.
  Growth growth(graph, weights,
                cheap::longest_compared * divide_up<Offset>(graph.n(), std::ssize(kept)));
  const auto degree = [&](Index v) {
    Index sum = 0;
    for (const Index u : graph.neighbours(v)) sum += weights[u];
    return sum;
  };
  const Index samples = std::clamp<Index>(kept.size() / 64, 8, most_samples);
  Index found = 0;
  for (Index k = 0; k < samples; ++k) {
    const Index v = kept[scramble(k) % kept.size()];
    const auto counts = [&](Index u) { return weights[u] > 0; };
    const bool few = std::ranges::count_if(graph.neighbours(v), counts) <= cheap::most_neighbours;
    found += few && growth.is_cheap(v, degree) ? 1 : 0;
  }
  return found >= cheap::least_share * samples;
}

Array<Index> order_through_core(const Graph& graph, const Reduction& reduction,
                                const Orderer& orderer) {
  if (!has_cheap_vertices(graph, reduction)) return orderer(graph, reduction);
  // Dense vertices take part, since they may not be dense in the core.
  std::optional<Reduction> with_dense;
  if (!reduction.last.empty()) with_dense = reduce(graph, DenseVertices::kept);
  const Reduction& classes = with_dense ? *with_dense : reduction;
  Elimination elimination(graph, classes);
  if (!elimination.removed_any()) return orderer(graph, reduction);
  const Graph core = elimination.take_core();
  Reduction reduced = reduce(core);
  reduced.of_core = true;
  return expand(graph, classes, elimination.order_with(orderer(core, reduced), graph.n()));
}

}  // namespace frond::detail
