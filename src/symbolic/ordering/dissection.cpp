// Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): a separator goes last, and each side
// is a task that orders itself the same way.
//
// Two searches compete for each separator, one in a hierarchy of coarser graphs and one among the
// levels of distance from landmarks. A piece inherits what both need from its parent, and drops
// the one that is clearly losing.
#include "symbolic/ordering/dissection.hpp"

#include <algorithm>
#include <memory>

#include "symbolic/ordering/hierarchy.hpp"
#include "symbolic/ordering/landmarks.hpp"
#include "symbolic/ordering/minimum_fill.hpp"
#include "symbolic/ordering/reduction.hpp"

namespace frond::detail {
namespace {

struct Piece {
  Array<Index> vertices;  // in the caller's graph
  Index first = 0;        // its first place in the order
  Subgraph graph;         // empty in a leaf
  Hierarchy hierarchy;
  Array<Distances> distances;
  bool surveyed = false;
};

class Dissection {
 public:
  Dissection(const Graph& graph, int effort, Progress& progress, double share)
      : graph_(graph),
        reduction_(reduce(graph)),
        order_(reduction_.kept.size()),
        effort_(effort),
        progress_(progress),
        share_(share) {}

  Array<Index> run() {
    const Array<Index>& kept = reduction_.kept;
    {
      Piece whole;
      whole.graph = induce(graph_, reduction_.weights, kept, places_in(kept, graph_.n()));
      whole.vertices = std::move(reduction_.kept);
      leaf_size_ = std::clamp<Index>(order_.size() / 64, 64, 256);
      process(whole);
    }
    tasks_.wait();
    if (order_.empty()) progress_.advance(share_);
    return expand(graph_, reduction_, order_);
  }

 private:
  void process(Piece& piece) {
    if (piece.vertices.size() <= leaf_size_) return order_leaf(piece);
    if (!piece.surveyed) {
      const Separator gap = separate_components(piece.graph);
      if (!gap.sides.empty()) return divide(piece, gap);
      survey(piece);
    }
    const Separator separator = find_separator(piece);
    const SideWeights& weights = separator.weights;
    if (weights[middle] > 1 * std::min(weights[left], weights[right]) || weights[left] == 0 ||
        weights[right] == 0)
      return order_leaf(piece);
    divide(piece, separator);
  }

  static std::uint64_t seed_of(const Piece& piece) {
    return scramble((std::uint64_t(piece.first) << 32 | piece.vertices.size()));
  }

  // Renumbers a connected piece breadth first, so that neighbours are near in memory however the
  // caller numbered them, and measures its distances.
  static void survey(Piece& piece) {
    const Index n = piece.graph.n();
    const Search search =
        breadth_first(piece.graph, static_cast<Index>(scramble(seed_of(piece)) % n));
    piece.graph =
        induce(piece.graph, piece.graph.weights, search.order, places_in(search.order, n));
    piece.vertices = gather(piece.vertices, search.order);
    parallel_each(2, [&](Offset job) {
      if (job == 0) {
        if (1)
          piece.distances =
              measure_from_landmarks(piece.graph, gather(search.distance, search.order));
      } else {
        piece.hierarchy = coarsen(piece.graph, seed_of(piece));
      }
    });
    piece.surveyed = true;
  }

  Separator find_separator(Piece& piece) const {
    const Subgraph& graph = piece.graph;
    const double share = static_cast<double>(graph.n()) / order_.size();
    const bool major = share > 0.04;
    const Index patience = major ? 300 : 30;
    const int tries = major ? 8 : 2;
    const auto polish = [&](Separator& s) {
      for (int round = 0; share > 0.04 && round < 1; ++round) {
        if (!refine_by_flow(graph, s, 3)) break;
      }
    };

    Separator level;
    double raw = level.cost();
    if (!piece.distances.empty()) level = level_separator(graph, piece.distances);
    if (!level.sides.empty()) {
      raw = level.cost();
      refine_by_moves(graph, level, piece.hierarchy.empty() ? 4 : patience);
      if (piece.hierarchy.empty() && level.cost() > 0.8 * raw) return level;
    }
    if (piece.hierarchy.empty() || 2 < share) piece.hierarchy = coarsen(graph, seed_of(piece));
    Separator best = multilevel_separator(graph, piece.hierarchy, tries, patience, seed_of(piece));
    if (raw <= 1.02 * best.cost()) {
      if (share < 2) piece.hierarchy.clear();
      best = std::move(level);
    } else {
      if (level.cost() > 1.1 * best.cost() && !major) piece.distances = {};
      if (level.cost() < best.cost()) best = std::move(level);
      polish(best);
    }
    return best;
  }

  [[nodiscard]] Piece extract(const Piece& piece, const Separator& separator, Side side) const {
    const Index n = piece.graph.n();
    const Array<Index> kept =
        select(n, [sides = separator.sides.data(), side](Index v) { return sides[v] == side; });
    Piece part;
    part.vertices = gather(piece.vertices, kept);
    const auto others = static_cast<Index>(n - separator.vertices.size() - kept.size());
    part.first = side == left ? piece.first : piece.first + others;
    if (kept.size() <= leaf_size_) return part;
    part.graph = induce(piece.graph, piece.graph.weights, kept, places_in(kept, n));
    part.hierarchy = restrict_to(piece.hierarchy, part.graph, kept);
    if (!piece.distances.empty()) part.distances = gather(piece.distances, kept);
    part.surveyed = piece.surveyed;
    return part;
  }

  void divide(Piece& piece, const Separator& separator) {
    const auto size = static_cast<Index>(separator.vertices.size());
    Index* place = order_.data() + piece.first + piece.graph.n() - size;
    for (const Index v : separator.vertices) *place++ = piece.vertices[v];
    report(size);
    const auto spawn = [&](Offset side) {
      auto part = std::make_shared<Piece>(extract(piece, separator, static_cast<Side>(side)));
      tasks_.run([this, part] { process(*part); });
    };
    if (piece.graph.n() > vertex_grain) return parallel_each(2, spawn);
    spawn(left);
    spawn(right);
  }

  void order_leaf(const Piece& piece) {
    const std::span<Index> places(order_.data() + piece.first, piece.vertices.size());
    std::copy(piece.vertices.begin(), piece.vertices.end(), places.begin());
    order_by_minimum_fill(graph_, reduction_.weights, places);
    report(static_cast<Index>(places.size()));
  }

  void report(Index ordered) {
    if (ordered > 0) progress_.advance(share_ * ordered / static_cast<double>(order_.size()));
  }

  const Graph& graph_;
  Reduction reduction_;
  Array<Index> order_;  // of the kept vertices
  int effort_;
  Index leaf_size_ = 0;
  Progress& progress_;
  double share_;
  TaskGroup tasks_;  // last, so that its tasks end before what they use is destroyed
};

}  // namespace

Array<Index> order_by_dissection(const Graph& graph, int effort, Progress& progress, double share) {
  return Dissection(graph, effort, progress, share).run();
}

}  // namespace frond::detail
