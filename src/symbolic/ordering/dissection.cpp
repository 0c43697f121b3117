// Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): a separator goes last, and each side
// is a task that orders itself the same way.
#include "symbolic/ordering/dissection.hpp"

#include <algorithm>
#include <memory>

#include "symbolic/ordering/components.hpp"
#include "symbolic/ordering/minimum_degree.hpp"
#include "symbolic/ordering/renumbering.hpp"
#include "symbolic/ordering/search.hpp"
#include "symbolic/tree/column_counts.hpp"

namespace frond::detail {
namespace {

struct Piece {
  PooledArray<Index> vertices;  // in the whole graph
  Index first = 0;              // its first place in the order
  Subgraph graph;               // empty in a leaf
  Survey survey;
  bool connected = false;  // if known to be
};

// Minimum degree does better than a separator that outweighs a side, or that only chips off a
// little.
bool is_worthwhile(const SideWeights& weights) {
  const auto [lighter, heavier] = std::minmax(weights[left], weights[right]);
  return lighter > weights[middle] && lighter >= heavier / 32;
}

// Separators of random graphs are, and those of meshes with over a thousand vertices are not.
bool is_thick(const SideWeights& weights) {
  return weights[middle] > std::min(weights[left], weights[right]) / 3;
}

class Dissection {
 public:
  Dissection(Subgraph graph, int effort, Progress& progress, double share)
      : order_(graph.n()),
        effort_(effort),
        leaf_size_(leaf_size(effort, graph.n())),
        progress_(progress),
        share_(share) {
    whole_.graph = std::move(graph);
    whole_.vertices.resize(order_.size());
    for_each_index(whole_.graph.n(), [&](Index v) { whole_.vertices[v] = v; });
  }

  // One order, or two if the top separator is so thick that minimum degree alone may do better.
  std::vector<PooledArray<Index>> run() && {
    process(whole_);
    whole_.vertices = PooledArray<Index>();
    whole_.survey = Survey();
    tasks_.wait();
    if (order_.empty()) progress_.advance(share_);
    std::vector<PooledArray<Index>> orders;
    orders.push_back(std::move(order_));
    if (doubtful_) {
      PooledArray<Index> all(whole_.graph.n());
      std::iota(all.begin(), all.end(), 0);
      order_by_minimum_degree(whole_.graph, all, orders.emplace_back(all.size()).data());
    }
    return orders;
  }

 private:
  void process(Piece& piece) {
    if (piece.vertices.size() <= leaf_size_) return order_leaf(piece.vertices, piece.first);
    const Subgraph& graph = piece.graph;
    if (!piece.survey.made && !piece.connected) {
      const Components components(graph);
      if (components.count() > 1) return separate(piece, components);
    }
    const double share = static_cast<double>(graph.n()) / order_.size();
    const std::uint64_t seed = scramble(std::uint64_t(piece.first) << 32 | graph.n());
    const Separator separator =
        find_separator(graph, piece.survey, search_effort(effort_, share), seed);
    if (!is_worthwhile(separator.weights)) return order_leaf(piece.vertices, piece.first);
    if (share > 0.5 && is_thick(separator.weights)) doubtful_ = true;
    divide(piece, separator);
  }

  // A heavy component is taken out by parallel passes. Light ones are sorted out all at once, and
  // the smallest share leaves.
  void separate(const Piece& piece, const Components& components) {
    const Separator gap = components.heaviest(piece.graph);
    if (gap.weights[left] >= piece.graph.total_weight / 4) return divide(piece, gap);
    const Components::Lists lists = components.lists();
    std::vector<Index> cuts(1, 0);
    for (Index c = 1; c < components.count(); ++c) {
      if (lists.offsets[c + 1] - cuts.back() > leaf_size_) cuts.push_back(lists.offsets[c]);
    }
    cuts.push_back(piece.graph.n());
    parallel_each(std::ssize(cuts) - 1, [&](Offset k) {
      const PooledArray<Index> kept(lists.vertices.begin() + cuts[k],
                                    lists.vertices.begin() + cuts[k + 1]);
      spawn(piece, kept, lists.place, piece.first + cuts[k], true);
    });
  }

  void divide(const Piece& piece, const Separator& separator) {
    const Index n = piece.graph.n();
    const auto size = static_cast<Index>(separator.vertices.size());
    Index* last = order_.data() + piece.first + n - size;
    for (const Index v : separator.vertices) *last++ = piece.vertices[v];
    report(size);
    const Halves halves = split(separator.sides);
    each_of(2, piece.graph.is_large(), [&](Offset side) {
      const auto before = static_cast<Index>(side == left ? 0 : halves.kept[left].size());
      spawn(piece, halves.kept[side], halves.place, piece.first + before,
            !piece.survey.made && side == left);
    });
  }

  // Orders the vertices `kept` of a piece, now if they make a leaf, or else in a task.
  void spawn(const Piece& piece, const PooledArray<Index>& kept, const PooledArray<Index>& place,
             Index first, bool connected) {
    if (kept.size() <= leaf_size_) return order_leaf(gather(piece.vertices, kept), first);
    auto part =
        std::make_shared<Piece>(Piece{gather(piece.vertices, kept), first, {}, {}, connected});
    part->graph = induce(piece.graph, piece.graph.weights, kept, place);
    part->survey = restrict_to(piece.survey, part->graph, kept);
    tasks_.run([this, part] { process(*part); });
  }

  void order_leaf(const PooledArray<Index>& vertices, Index first) {
    order_by_minimum_degree(whole_.graph, vertices, order_.data() + first);
    report(static_cast<Index>(vertices.size()));
  }

  void report(Index ordered) {
    if (ordered > 0) progress_.advance(share_ * ordered / static_cast<double>(order_.size()));
  }

  Piece whole_;
  PooledArray<Index> order_;
  int effort_;
  Index leaf_size_;
  std::atomic<bool> doubtful_ = false;
  Progress& progress_;
  double share_;
  TaskGroup tasks_;  // last, so that its tasks end before what they use is destroyed
};

}  // namespace

Array<Index> order_by_dissection(const Graph& graph, const Reduction& reduction, int effort,
                                 Progress& progress, double share) {
  PooledArray<Index> kept = reduction.kept;
  arrange_for_locality(graph, reduction.weights, kept);
  Subgraph reduced = induce(graph, reduction.weights, kept, places_in(kept, graph.n()));
  std::vector<Array<Index>> orders;
  for (const auto& order : Dissection(std::move(reduced), effort, progress, share).run()) {
    orders.push_back(expand(graph, reduction, gather(kept, order)));
  }
  const auto flops = [&](const Array<Index>& order) { return factor_cost(graph, order).flops; };
  return std::move(*std::ranges::min_element(orders, {}, flops));
}

}  // namespace frond::detail
