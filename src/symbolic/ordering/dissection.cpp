// Nested dissection (George, SIAM J. Numer. Anal. 10, 1973): a separator goes last, and each side
// is a task that orders itself the same way.
#include "symbolic/ordering/dissection.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "symbolic/ordering/amd.hpp"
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

// What the separators say of the graph. The sums are of integers, so their order does not matter.
struct Findings {
  bool thick = false;  // whether the top separator is
  std::uint64_t cubes = 0;
  std::uint64_t stalled_cubes = 0;
};

// A separator has stalled if it keeps this share of the weight of the one two steps above. Those of
// meshes keep a half or less.
constexpr double stalled_weight = 0.75;
// From this share of stalled work, a band is at least 16 times as long as it is wide.
constexpr double stalled_work = 0.6;
// A separator of weight s between two others of its size takes 6 s^3 flops.
constexpr double flops_per_cube = 6;

class Dissection {
 public:
  Dissection(Subgraph graph, bool is_core, int effort, Progress& progress, double share)
      : order_(graph.n()),
        whole_count_(graph.n()),
        is_core_(is_core),
        effort_(effort),
        leaf_size_(leaf_size(effort, graph.n())),
        progress_(progress),
        share_(share) {
    whole_.graph = std::move(graph);
    whole_.vertices.resize(order_.size());
    for_each_index(whole_.graph.n(), [&](Index v) { whole_.vertices[v] = v; });
  }

  // Makes the graph a piece of a larger one. `with_halo` has its neighbours there too.
  void place_within(const Subgraph& with_halo, Index whole_count) {
    with_halo_ = &with_halo;
    whole_count_ = whole_count;
    leaf_size_ = leaf_size(effort_, whole_count);
  }

  PooledArray<Index> run() {
    process(whole_);
    whole_.vertices = PooledArray<Index>();
    whole_.survey = Survey();
    tasks_.wait();
    if (order_.empty()) progress_.advance(share_);
    return std::move(order_);
  }

  [[nodiscard]] const Findings& findings() const { return findings_; }

 private:
  void process(Piece& piece) {
    if (piece.vertices.size() <= leaf_size_) return order_leaf(piece.vertices, piece.first);
    const Subgraph& graph = piece.graph;
    if (!piece.survey.made && !piece.connected) {
      const Components components(graph);
      if (components.count() > 1) return separate(piece, components);
    }
    const double share = static_cast<double>(graph.n()) / whole_count_;
    const std::uint64_t seed = scramble(std::uint64_t(piece.first) << 32 | graph.n());
    const Index above = piece.survey.above[0];
    SearchEffort effort = search_effort(effort_, share);
    effort.edge_cut = is_core_ && merits_edge_cut(share, graph.n());
    const Separator separator = find_separator(graph, piece.survey, effort, seed);
    if (!is_worthwhile(separator.weights)) return order_leaf(piece.vertices, piece.first);
    note(separator.weights, above, share);
    divide(piece, separator);
  }

  void note(const SideWeights& weights, Index above, double share) {
    const std::scoped_lock hold(lock_);
    if (share > 0.5 && is_thick(weights)) findings_.thick = true;
    const std::uint64_t weight = weights[middle];
    const std::uint64_t cube = weight * weight * weight;
    findings_.cubes += cube;
    if (above > 0 && weights[middle] >= stalled_weight * above) findings_.stalled_cubes += cube;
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
    order_by_minimum_degree(*with_halo_, vertices, order_.data() + first);
    report(static_cast<Index>(vertices.size()));
  }

  void report(Index ordered) {
    if (ordered > 0) progress_.advance(share_ * ordered / static_cast<double>(order_.size()));
  }

  Piece whole_;
  const Subgraph* with_halo_ = &whole_.graph;
  PooledArray<Index> order_;
  Index whole_count_;
  bool is_core_;
  int effort_;
  Index leaf_size_;
  Findings findings_;
  SpinLock lock_;
  Progress& progress_;
  double share_;
  TaskGroup tasks_;  // last, so that its tasks end before what they use is destroyed
};

}  // namespace

DissectedOrder order_by_dissection(const Graph& graph, const Reduction& reduction, int effort,
                                   Progress& progress, double share) {
  PooledArray<Index> kept = reduction.kept;
  arrange_for_locality(graph, reduction.weights, kept);
  Dissection dissection(induce(graph, reduction.weights, kept, places_in(kept, graph.n())),
                        reduction.of_core, effort, progress, share);
  Array<Index> order = expand(graph, reduction, gather(kept, dissection.run()));
  const Findings& found = dissection.findings();
  if (found.thick) {
    Array<Index> rival = order_by_amd(graph, reduction).order;
    if (factor_cost(graph, rival).flops < factor_cost(graph, order).flops) order = std::move(rival);
  }
  return {std::move(order), flops_per_cube * found.cubes,
          !found.thick && found.stalled_cubes > stalled_work * found.cubes};
}

PooledArray<Index> dissect_part(const Subgraph& graph, Index interior, Index whole, int effort) {
  const PooledArray<Index> inner = select(interior, [](Index /*v*/) { return true; });
  Progress unwatched;
  Dissection dissection(induce(graph, graph.weights, inner, places_in(inner, graph.n())), false,
                        effort, unwatched, 0);
  dissection.place_within(graph, whole);
  return dissection.run();
}

}  // namespace frond::detail
