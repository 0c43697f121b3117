// Improves a vertex separator by moves in the manner of Fiduccia and Mattheyses (Ashcraft and Liu,
// report CS-94-05, York University). A vertex that leaves the separator for one side pulls in its
// neighbours from the other. Each pass moves towards one side only, so gains only rise, and a
// vertex needs no lock.
#include <algorithm>
#include <bit>

#include "symbolic/ordering/separator.hpp"

namespace frond::detail {
namespace {

// Passes nearly always stop gaining well before this.
constexpr int most_passes = 12;
// A pass that gains less than this part of the cost is the last.
constexpr double least_gain = 0.001;
// A pass that has raised the cost this much, and is spoiling the balance, seldom recovers.
constexpr double hopeless = 1.2;

// Vertices by rounded gain, the latest first among equals. A vertex whose gain rises is just pushed
// again, and the caller skips what is stale.
class GainQueue {
 public:
  explicit GainQueue(const Subgraph& graph)
      : scale_(steps_per_vertex * static_cast<float>(graph.n()) / graph.total_weight) {}

  void clear() {
    occupied_ = 0;
    heads_.fill(none);
    count_ = 0;
  }
  [[nodiscard]] bool empty() const { return occupied_ == 0; }

  void push(Index vertex, Index gain) {
    const int bucket = static_cast<int>(std::clamp(gain * scale_ + zero_bucket, 0.0F, 63.0F));
    if (count_ == entries_.size()) entries_.resize(2 * count_ + 1024);
    entries_[count_] = {vertex, heads_[bucket]};
    heads_[bucket] = count_++;
    occupied_ |= std::uint64_t{1} << bucket;
  }

  Index pop() {
    const int bucket = 63 - std::countl_zero(occupied_);
    const Entry entry = entries_[heads_[bucket]];
    heads_[bucket] = entry.next;
    if (entry.next == none) occupied_ &= ~(std::uint64_t{1} << bucket);
    return entry.vertex;
  }

 private:
  // The buckets cover gains from -13 to 3 vertices of mean weight.
  static constexpr float steps_per_vertex = 4;
  static constexpr float zero_bucket = 52.5F;

  struct Entry {
    Index vertex;
    Index next;
  };
  float scale_;
  std::uint64_t occupied_ = 0;
  std::array<Index, 64> heads_{};
  PooledArray<Entry> entries_;
  Index count_ = 0;
};

class Mover {
 public:
  Mover(const Subgraph& graph, Separator& separator)
      : graph_(graph), separator_(separator), gains_(graph.n()), queue_(graph) {}

  void pass(Side to, Index patience) {
    start(opposite(to));
    SideWeights weights = separator_.weights;
    double best_cost = separator_.cost();
    std::size_t best_moved = 0;
    std::size_t best_pulled = 0;
    while (!queue_.empty() && moved_.size() - best_moved < patience) {
      const Index v = queue_.pop();
      if (separator_.sides[v] != middle) continue;
      move(v, to, weights);
      const double cost = separator_cost(weights);
      if (cost < best_cost) {
        best_cost = cost;
        best_moved = moved_.size();
        best_pulled = pulled_.size();
        separator_.weights = weights;
      } else if (cost > hopeless * best_cost && weights[to] > weights[opposite(to)]) {
        break;
      }
    }
    keep_only(best_moved, best_pulled, opposite(to));
  }

 private:
  void start(Side from) {
    queue_.clear();
    moved_.clear();
    pulled_.clear();
    const Side* sides = separator_.sides.data();
    const Index* weight = graph_.weights.data();
    for (const Index v : separator_.vertices) {
      Index gain = weight[v];
      for (const Index u : graph_.neighbours(v)) gain -= weight[u] * (sides[u] == from);
      gains_[v] = gain;
      queue_.push(v, gain);
    }
  }

  void move(Index v, Side to, SideWeights& weights) {
    const Side from = opposite(to);
    Side* sides = separator_.sides.data();
    const Index* weight = graph_.weights.data();
    sides[v] = to;
    weights[to] += weight[v];
    weights[middle] -= weight[v];
    moved_.push_back(v);
    for (const Index u : graph_.neighbours(v)) {
      if (sides[u] != from) continue;
      const Index pulled_weight = weight[u];
      sides[u] = middle;
      weights[from] -= pulled_weight;
      weights[middle] += pulled_weight;
      pulled_.push_back(u);
      // Which side a neighbour is on is unpredictable, so those in the middle are gathered first.
      const auto neighbours = graph_.neighbours(u);
      if (touched_.size() < neighbours.size()) touched_.resize(2 * neighbours.size());
      Index count = 0;
      Index gain = pulled_weight;
      for (const Index x : neighbours) {
        gain -= weight[x] * (sides[x] == from);
        touched_[count] = x;
        count += sides[x] == middle ? 1 : 0;
      }
      for (const Index x : std::span(touched_).first(count)) {
        queue_.push(x, gains_[x] += pulled_weight);
      }
      gains_[u] = gain;
      queue_.push(u, gain);
    }
  }

  void keep_only(std::size_t moved, std::size_t pulled, Side from) {
    PooledArray<Side>& sides = separator_.sides;
    for (std::size_t k = moved; k < moved_.size(); ++k) sides[moved_[k]] = middle;
    for (std::size_t k = pulled; k < pulled_.size(); ++k) sides[pulled_[k]] = from;
    if (moved == 0) return;
    PooledArray<Index>& vertices = separator_.vertices;
    vertices.insert(vertices.end(), pulled_.data(), pulled_.data() + pulled);
    std::erase_if(vertices, [&](Index v) { return sides[v] != middle; });
  }

  const Subgraph& graph_;
  Separator& separator_;
  PooledArray<Index> gains_;  // of moving each vertex of the middle; unset for the others
  GainQueue queue_;
  std::vector<Index> moved_;
  std::vector<Index> pulled_;
  std::vector<Index> touched_;
};

}  // namespace

void refine_by_moves(const Subgraph& graph, Separator& separator, Index patience) {
  Mover mover(graph, separator);
  Side to = separator.weights[left] < separator.weights[right] ? left : right;
  for (int pass = 0; pass < most_passes; ++pass, to = opposite(to)) {
    const double before = separator.cost();
    mover.pass(to, patience);
    if (pass > 0 && separator.cost() >= (1 - least_gain) * before) break;
  }
}

}  // namespace frond::detail
