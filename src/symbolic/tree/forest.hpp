// Forests in post-order, and parallel walks from their leaves to their roots.
#pragma once

#include <utility>
#include <vector>

#include "core/array.hpp"
#include "core/scan.hpp"
#include "core/tasks.hpp"
#include "core/types.hpp"

namespace frond::detail {

// Calls `step(k, begin, round)` for each k in [0, count), in rounds, until it has returned true for
// that k. A round cuts the indices into ranges that run in parallel, each ascending from its
// `begin`. A step returns false if it needs a result from below `begin`. The ranges widen in each
// round. The last round has one range, with `begin` 0, and there every step must return true.
//
// Dissection and post-order make each subtree a run of indices, so only the few nodes whose subtree
// straddles a cut have to wait. After the first round, `review` is given the waiting indices of
// each range.
template <class Step, class Review>
void in_widening_ranges(Index count, Index least_width, const Step& step, const Review& review) {
  constexpr Index ranges_per_thread = 8;  // enough to even out their unequal costs
  constexpr Index widening = 4;
  const Index threads = thread_count();
  const Index ranges = threads == 1 ? 1 : threads * ranges_per_thread;
  Offset width = std::max<Offset>(least_width, divide_up<Offset>(count, ranges));

  std::vector<Array<Index>> waiting(divide_up<Offset>(count, width));
  parallel_for(count, static_cast<Index>(width), [&](Index begin, Index end) {
    Array<Index> refused;
    for (Index k = begin; k < end; ++k) {
      if (!step(k, begin, 0)) refused.push_back(k);
    }
    waiting[begin / width] = std::move(refused);
  });
  if (waiting.size() > 1) review(waiting);
  for (int round = 1; waiting.size() > 1; ++round) {
    std::vector<Array<Index>> still(divide_up(waiting.size(), widening));
    parallel_for(static_cast<Index>(waiting.size()), widening, [&](Index first, Index last) {
      Array<Index> refused;
      for (Index range = first; range < last; ++range) {
        for (const Index k : waiting[range]) {
          if (!step(k, static_cast<Index>(first * width), round)) refused.push_back(k);
        }
      }
      still[first / widening] = std::move(refused);
    });
    waiting = std::move(still);
    width *= widening;
  }
}

// Adds to each node's value those of all its ancestors, in a forest where parents come after their
// children. Each range of nodes first adds the ancestors that lie inside it, in parallel. The
// ranges then add the rest, from the last range to the first.
inline void add_ancestors(const Array<Index>& parent, Array<Index>& values) {
  const auto count = static_cast<Index>(parent.size());
  const Index width = std::max(item_grain, divide_up(count, thread_count()));
  Array<Index> exit(count);  // the first ancestor outside the range
  parallel_for(count, width, [&](Index begin, Index end) {
    for (Index k = end - 1; k >= begin; --k) {
      const bool inside = parent[k] != none && parent[k] < end;
      exit[k] = inside ? exit[parent[k]] : parent[k];
      if (inside) values[k] += values[parent[k]];
    }
  });
  for (Index end = (count - 1) / width * width; end > 0; end -= width) {
    for_each_index(width, item_grain, [&](Index i) {
      const Index k = end - width + i;
      if (exit[k] != none) values[k] += values[exit[k]];
    });
  }
}

// The subtree of node k is the nodes from `first_descendant[k]` to k.
struct Forest {
  Array<Index> first_descendant;

  [[nodiscard]] Index size() const { return static_cast<Index>(first_descendant.size()); }

  // Visits the children of k, from the last to the first. With k = `size()` it visits the roots.
  template <class Visit>
  void for_each_child(Index k, const Visit& visit) const {
    const Index first = k == size() ? 0 : first_descendant[k];
    for (Index child = k - 1; child >= first; child = first_descendant[child] - 1) visit(child);
  }

  // Visits each node after its descendants, in parallel, at least `grain` nodes to a thread.
  template <class Visit>
  void climb(Index grain, const Visit& visit) const {
    const auto step = [&](Index k, Index begin, int /*round*/) {
      if (first_descendant[k] < begin) return false;
      visit(k);
      return true;
    };
    in_widening_ranges(size(), grain, step, [](const auto& /*waiting*/) {});
  }

  // The forest left when every node but the chosen is merged into its parent.
  [[nodiscard]] Forest contracted(const Selection& kept) const {
    return {tabulate<Index>(kept.rank.back(),
                            [&](Index k) { return kept.rank[first_descendant[kept.chosen[k]]]; })};
  }
};

}  // namespace frond::detail
