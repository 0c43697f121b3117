// Approximate minimum degree on a quotient graph (Amestoy, Davis and Duff, SIAM J. Matrix Anal.
// Appl. 17, 1996). The halo, the neighbours that come later, counts in the degrees but is never
// eliminated (Pellegrini, Roman and Amestoy, Concurrency Pract. Exper. 12, 2000). In a whole graph,
// pivots are chosen by the fill that their degrees imply (Rothberg and Eisenstat, SIAM J. Matrix
// Anal. Appl. 19, 1998). In the leaves of a dissection that would add 1% to the factor.
//
// An eliminated variable becomes an element: the clique of its neighbours, kept as a list.
#include "symbolic/ordering/minimum_degree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

#include "symbolic/ordering/buckets.hpp"

namespace frond::detail {
namespace {

// The share of the newest clique's edges that a score leaves out. On public and generated meshes it
// saves a quarter of the flops of a plain degree. A share of 1 saves no more, and costs networks
// 20% more flops where this costs 5 to 10%.
constexpr float clique_credit = 0.8F;
constexpr float highest_score = 2e9F;  // so that it fits in an Index

// Numbers vertices in the order that they are first met.
class Numbering {
 public:
  explicit Numbering(Offset most) : slots_(std::bit_ceil<std::size_t>(most + most / 2 + 2), none) {}

  Index operator()(Index vertex) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = (static_cast<std::uint64_t>(vertex) * 0x9e3779b97f4a7c15 >> 32) & mask;
    while (slots_[slot] != none && vertices_[slots_[slot]] != vertex) slot = (slot + 1) & mask;
    if (slots_[slot] == none) {
      slots_[slot] = static_cast<Index>(vertices_.size());
      vertices_.push_back(vertex);
    }
    return slots_[slot];
  }
  [[nodiscard]] const std::vector<Index>& vertices() const { return vertices_; }

 private:
  PooledArray<Index> slots_;
  std::vector<Index> vertices_;
};

class QuotientGraph {
 public:
  QuotientGraph(const Subgraph& graph, std::span<const Index> vertices)
      : interior_(static_cast<Index>(vertices.size())), queue_(interior_, 2 * interior_ + 256) {
    read(graph, vertices);
    start();
  }

  // A whole graph, which has no halo.
  explicit QuotientGraph(Subgraph graph)
      : interior_(graph.n()),
        by_fill_(true),
        queue_(interior_, 2 * interior_ + 256),
        variables_(interior_),
        weights_(std::move(graph.weights)),
        remaining_(graph.total_weight) {
    for (Index v = 0; v < interior_; ++v) {
      Index degree = 0;
      for (const Index u : graph.neighbours(v)) degree += weights_[u];
      const Subgraph::List list = graph.lists[v];
      variables_[v] = {list.begin, 0, list.end - list.begin, degree, 0, none, 0};
    }
    lists_ = std::move(graph.targets);
    start();
  }

  // Calls `emit` with each interior vertex's number, in the order of elimination. `outside` is the
  // weight of any further rows that every column is counted to have.
  template <class Emit>
  FactorCost eliminate_all(Index outside, const Emit& emit) {
    FactorCost cost;
    for (Index done = 0; done < interior_;) {
      const Index before = remaining_;
      const Index pivot = queue_.pop();
      const std::span<Index> clique = form_element(pivot);
      measure_overlaps(clique);
      for (const Index v : clique) update(v, pivot);
      merge_indistinguishable(clique);
      finish(pivot, clique);
      Index member = pivot;
      do {
        emit(member);
        ++done;
        member = next_member_[member];
      } while (member != pivot);
      cost += cost_of_supernode(before - remaining_, elements_[pivot].weight + outside);
    }
    return cost;
  }

 private:
  // Its list in `lists_` has its elements and then its variables, and never grows.
  struct Variable {
    Offset begin;
    Index element_count;
    Index length;
    Index degree;  // an upper bound on the weight of its neighbours
    Index hash;
    Index next_same_hash;
    Index score;
  };
  struct Element {
    Offset begin;
    Index length;
    Index weight;   // 0 once it is absorbed
    Index outside;  // the weight that is not in the newest element, if `step` is the current one
    Index step;
  };

  void start() {
    const auto n = static_cast<Index>(variables_.size());
    unit_ = static_cast<float>(n) / static_cast<float>(remaining_);
    elements_.resize(interior_);
    next_member_.resize(n);
    for (Index v = 0; v < n; ++v) next_member_[v] = v;
    same_hash_.assign(std::bit_ceil<std::size_t>(n), none);
    marks_.assign(n, 0);
    for (Index v = 0; v < interior_; ++v) queue_.insert(v, score(v, 0));
  }

  void read(const Subgraph& graph, std::span<const Index> vertices) {
    Offset edges = 0;
    for (const Index v : vertices) edges += std::ssize(graph.neighbours(v));
    Numbering number(std::min<Offset>(interior_ + edges, graph.n()));
    for (const Index v : vertices) number(v);
    lists_.resize(2 * edges);
    variables_.resize(interior_);
    Offset next = 0;
    for (Index v = 0; v < interior_; ++v) {
      const Offset begin = next;
      Index degree = 0;
      for (const Index u : graph.neighbours(vertices[v])) {
        degree += graph.weights[u];
        lists_[next++] = number(u);
      }
      variables_[v] = {begin, 0, static_cast<Index>(next - begin), degree, 0, none, 0};
    }
    for (const Index v : number.vertices()) remaining_ += weights_.emplace_back(graph.weights[v]);

    // The halo's lists are the transpose of the interior's references to it.
    variables_.resize(weights_.size(), Variable{});
    for (Offset k = 0; k < next; ++k) variables_[lists_[k]].length += lists_[k] >= interior_;
    for (Index v = interior_; v < std::ssize(variables_); ++v) {
      variables_[v].begin = next;
      next += std::exchange(variables_[v].length, 0);
    }
    for (Index v = 0; v < interior_; ++v) {
      for (const Index u : list(v)) {
        if (u >= interior_) lists_[variables_[u].begin + variables_[u].length++] = v;
      }
    }
  }

  std::span<Index> list(Index v) {
    return {lists_.data() + variables_[v].begin, static_cast<std::size_t>(variables_[v].length)};
  }

  // The degree of v, or the root of the fill that it would cause, in vertices of mean weight.
  // `clique` is the weight of its neighbours in the newest element, which are joined already. A
  // heavy variable shares the fill among its members.
  [[nodiscard]] Index score(Index v, Index clique) const {
    const float degree = static_cast<float>(variables_[v].degree) * unit_;
    if (!by_fill_) return static_cast<Index>(std::min(degree, highest_score));
    const float joined = static_cast<float>(clique) * unit_;
    const float fill = degree * degree - clique_credit * joined * joined;
    const float members = std::sqrt(static_cast<float>(weights_[v]) * unit_);
    return static_cast<Index>(std::min(std::sqrt(std::max(fill, 0.F) / members), highest_score));
  }

  // Makes room for one more element, first by dropping those that were absorbed.
  void reserve_element() {
    const auto most = std::ssize(variables_);
    if (used_ + most <= std::ssize(members_)) return;
    Offset live = 0;
    for (const Index e : pivots_) {
      Element& element = elements_[e];
      if (element.weight == 0) continue;
      for (Index k = 0; k < element.length; ++k) members_[live + k] = members_[element.begin + k];
      element.begin = std::exchange(live, live + element.length);
    }
    std::erase_if(pivots_, [&](Index e) { return elements_[e].weight == 0; });
    used_ = live;
    members_.resize(std::max(std::ssize(members_), 2 * live + 8 * most));
  }

  // Gathers the pivot's neighbours, absorbing its elements. Their weights are negated until
  // `finish`, to mark them.
  std::span<Index> form_element(Index pivot) {
    reserve_element();
    remaining_ -= std::exchange(weights_[pivot], 0);
    Index* clique = members_.data() + used_;
    Index size = 0;
    const auto add = [&](Index v) {
      const Index weight = weights_[v];
      clique[size] = v;
      size += weight > 0 ? 1 : 0;
      weights_[v] = -std::abs(weight);
    };
    const std::span<Index> own = list(pivot);
    const Index element_count = variables_[pivot].element_count;
    for (const Index e : own.first(element_count)) {
      Element& element = elements_[e];
      for (const Index v : std::span(members_).subspan(element.begin, element.length)) add(v);
      element.weight = 0;
    }
    for (const Index v : own.subspan(element_count)) add(v);
    return {clique, static_cast<std::size_t>(size)};
  }

  void measure_overlaps(std::span<const Index> clique) {
    const Index step = ++step_;
    for (const Index v : clique) {
      if (v < interior_) queue_.remove(v);
      const Index weight = -weights_[v];
      for (const Index e : list(v).first(variables_[v].element_count)) {
        Element& element = elements_[e];
        element.outside = (element.step == step ? element.outside : element.weight) - weight;
        element.step = step;
      }
    }
  }

  // Prunes from v's list what the new element covers, adds the element, and bounds the weight of
  // v's neighbours outside it. With none there, v is eliminated along with the pivot.
  void update(Index v, Index pivot) {
    Variable& variable = variables_[v];
    const std::span<Index> own = list(v);
    Offset outside = 0;
    std::uint32_t hash = 0;
    Index size = 0;
    const auto keep_if_positive = [&](Index entry, Index weight) {
      const Index keep = -static_cast<Index>(weight > 0);
      own[size] = entry;
      size -= keep;
      outside += weight & keep;
      hash += entry & keep;
    };
    for (const Index e : own.first(variable.element_count)) {
      Element& element = elements_[e];
      element.weight &= -static_cast<Index>(element.outside > 0);
      keep_if_positive(e, element.outside);
    }
    const Index element_count = size;
    for (const Index u : own.subspan(variable.element_count)) keep_if_positive(u, weights_[u]);
    if (size == 0 && v < interior_) {
      remaining_ += weights_[v];
      absorb(pivot, v);
      return;
    }
    own[size] = own[element_count];
    own[element_count] = pivot;
    variable.element_count = element_count + 1;
    variable.length = size + 1;
    variable.degree =
        static_cast<Index>(std::min<Offset>(v < interior_ ? variable.degree : 0, outside));
    variable.hash = static_cast<Index>(hash & (same_hash_.size() - 1));
    variable.next_same_hash = std::exchange(same_hash_[variable.hash], v);
  }

  // Joins two rings of members.
  void absorb(Index keeper, Index v) {
    weights_[v] = 0;
    std::swap(next_member_[keeper], next_member_[v]);
  }

  bool indistinguishable(Index a, Index b) {
    if ((a < interior_) != (b < interior_) || variables_[a].length != variables_[b].length) {
      return false;
    }
    const Offset mark = ++mark_;
    for (const Index x : list(a)) marks_[x] = mark;
    const std::span<Index> other = list(b);
    return std::all_of(other.begin(), other.end(), [&](Index x) { return marks_[x] == mark; });
  }

  void merge_indistinguishable(std::span<const Index> clique) {
    for (const Index v : clique) {
      if (weights_[v] == 0) continue;
      Index a = std::exchange(same_hash_[variables_[v].hash], none);
      for (; a != none; a = variables_[a].next_same_hash) {
        for (Index* link = &variables_[a].next_same_hash; *link != none;) {
          const Index b = *link;
          if (indistinguishable(a, b)) {
            weights_[a] += weights_[b];
            absorb(a, b);
            *link = variables_[b].next_same_hash;
          } else {
            link = &variables_[b].next_same_hash;
          }
        }
      }
    }
  }

  // Stores the new element, and queues its variables under their new scores.
  void finish(Index pivot, std::span<Index> clique) {
    Index size = 0;
    Index weight = 0;
    for (const Index v : clique) {
      weight += weights_[v] = -weights_[v];
      clique[size] = v;
      size += weights_[v] > 0 ? 1 : 0;
    }
    for (const Index v : clique.first(size)) {
      if (v >= interior_) continue;
      Index& degree = variables_[v].degree;
      degree =
          static_cast<Index>(std::min<Offset>(Offset{degree} + weight, remaining_)) - weights_[v];
      variables_[v].score = score(v, weight - weights_[v]);
    }
    // Apart from the scores, whose roots can then overlap.
    for (const Index v : clique.first(size)) {
      if (v < interior_) queue_.insert(v, variables_[v].score);
    }
    elements_[pivot] = {used_, size, weight, 0, 0};
    used_ += size;
    pivots_.push_back(pivot);
  }

  Index interior_;  // the variables before the halo
  bool by_fill_ = false;
  Buckets queue_;
  PooledArray<Variable> variables_;
  PooledArray<Index> weights_;  // 0 once a variable is eliminated or merged into another
  Index remaining_ = 0;         // their sum
  float unit_ = 1;              // the reciprocal of their first mean
  PooledArray<Index> lists_;
  PooledArray<Element> elements_;
  PooledArray<Index> members_;  // the elements' lists, in the order of `pivots_`
  Offset used_ = 0;
  std::vector<Index> pivots_;
  Index step_ = 0;
  PooledArray<Index> next_member_;
  PooledArray<Index> same_hash_;
  PooledArray<Offset> marks_;
  Offset mark_ = 0;
};

}  // namespace

void order_by_minimum_degree(const Subgraph& graph, std::span<const Index> vertices, Index* order) {
  if (vertices.empty()) return;
  QuotientGraph(graph, vertices).eliminate_all(0, [&](Index v) { *order++ = vertices[v]; });
}

void order_ranges_by_minimum_degree(const Graph& graph, std::span<const Range> ranges,
                                    Array<Index>& order) {
  const PooledArray<Index> all = select(graph.n(), [](Index /*v*/) { return true; });
  const Subgraph whole = induce(graph, {graph.weights.begin(), graph.weights.end()}, all, all);
  parallel_each(std::ssize(ranges), [&](Offset k) {
    const Array<Index> vertices(order.begin() + ranges[k].begin, order.begin() + ranges[k].end);
    order_by_minimum_degree(whole, vertices, order.data() + ranges[k].begin);
  });
}

FactorCost order_by_minimum_degree(Subgraph graph, std::span<const Index> names, Index outside,
                                   Index* order) {
  if (names.empty()) return {};
  return QuotientGraph(std::move(graph)).eliminate_all(outside, [&](Index v) {
    *order++ = names[v];
  });
}

}  // namespace frond::detail
