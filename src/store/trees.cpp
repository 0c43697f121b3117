#include "store/trees.hpp"

#include <numeric>

#include "core/scan.hpp"

namespace frond::detail::store {
namespace {

// Fronts that one thread takes at least.
constexpr Index front_grain = 32;

// The planned rows of one front at a time.
class alignas(64) FrontRows {
 public:
  void reset(const AssemblyTree& tree, Index f) {
    if (slots_.empty()) slots_.assign(tree.n(), 0);
    own_ = {tree.first[f], tree.first[f + 1]};
    boundary_ = tree.boundary(f);
    for (Index k = 0; k < std::ssize(boundary_); ++k) slots_[boundary_[k]] = k;
    touched_.assign(boundary_.size(), 0);
  }

  // Turns positions into places among those rows. Returns false if one is not among them.
  bool place(std::span<Index> positions) {
    for (Index& k : positions) {
      if (k >= own_.begin && k < own_.end) {
        k -= own_.begin;
      } else if (const Index slot = slots_[k];
                 slot < std::ssize(boundary_) && boundary_[slot] == k) {
        k = own_.size() + slot;
        touched_[slot] = 1;
      } else {
        return false;
      }
    }
    return true;
  }

  // Whether each row of the boundary has been placed.
  [[nodiscard]] bool is_tight() const { return std::ranges::count(touched_, 0) == 0; }

 private:
  Range own_;
  std::span<const Index> boundary_;
  Array<Index> slots_;  // of each position, in the last boundary that had it
  Array<std::uint8_t> touched_;
};

}  // namespace

std::vector<const Plan*> plans_of(const Planning& planning) {
  if (planning.plan) return {planning.plan.get()};
  std::vector<const Plan*> plans;
  for (const FrontalBlock& block : planning.blocks->frontal) plans.push_back(block.plan.get());
  return plans;
}

void save_trees(const Planning& planning, const std::string& name, Writer& file) {
  const std::vector<const Plan*> plans = plans_of(planning);
  Array<Index> own_counts;
  Array<Index> parents;
  Array<Index> boundary_counts;
  Offset boundary_total = 0;
  for (const Plan* plan : plans) {
    const AssemblyTree& tree = plan->tree;
    for (Index f = 0; f < tree.front_count(); ++f) {
      own_counts.push_back(tree.own_count(f));
      parents.push_back(tree.parent[f]);
      boundary_counts.push_back(tree.boundary_count(f));
    }
    boundary_total += tree.boundary_offsets.back();
  }
  file.add(name + ".own_counts", std::move(own_counts));
  file.add(name + ".parents", std::move(parents));
  file.add(name + ".boundary_counts", std::move(boundary_counts));
  file.stream<Index>(name + ".boundaries", boundary_total, [plans](Pieces& out) {
    for (const Plan* plan : plans)
      out.append(plan->tree.boundary_list->data(), plan->tree.boundary_offsets.back());
  });
}

TreeLoader::TreeLoader(const Reader& file, const std::string& name, const TwoWayPattern& pattern,
                       std::array<std::span<const Index>, 2> orders, bool symmetric)
    : file_(file),
      name_(name),
      pattern_(pattern),
      orders_(orders),
      positions_{inverse_permutation(orders[0]), inverse_permutation(orders[1])},
      symmetric_(symmetric) {
  const Offset n = pattern.n();
  const Offset count = file.count<Index>(name + ".own_counts");
  check(count <= n);
  own_counts_ = file.indices(name + ".own_counts", count, 1, n + 1);
  parents_ = file.indices(name + ".parents", count, none, count);
  boundary_counts_ = file.indices(name + ".boundary_counts", count, 0, n);
  boundaries_ = file.array<Index>(
      name + ".boundaries",
      std::accumulate(boundary_counts_.begin(), boundary_counts_.end(), Offset{0}));
}

Plan TreeLoader::next(Range block, Index front_count) {
  Plan plan;
  plan.symmetric = symmetric_;
  plan.tree = read_tree(block.size(), front_count);
  link_children(plan.tree);
  plan.lower = collect_entries(block, 0);
  if (!symmetric_) plan.upper = collect_entries(block, 1);
  map_fronts(plan);
  return plan;
}

AssemblyTree TreeLoader::read_tree(Index rows, Index front_count) {
  check(front_count <= fronts_left());
  const Index start = std::exchange(next_, next_ + front_count);
  check(sum_over<Offset>(front_count, [&](Index f) { return own_counts_[start + f]; }) == rows);
  AssemblyTree tree;
  tree.first = prefix_sums<Index>(front_count, [&](Index f) { return own_counts_[start + f]; });
  tree.parent.assign(parents_.begin() + start, parents_.begin() + next_);
  tree.boundary_offsets =
      prefix_sums<Offset>(front_count, [&](Index f) { return boundary_counts_[start + f]; });
  const auto boundaries = boundaries_.begin() + next_boundary_;
  tree.boundary_list.edit().assign(boundaries, boundaries + tree.boundary_offsets.back());
  next_boundary_ += tree.boundary_offsets.back();
  check(holds_for_all(front_count, front_grain, [&](Index f) {
    const std::span<const Index> boundary = tree.boundary(f);
    if (boundary.empty()) return tree.parent[f] == none;
    return tree.parent[f] > f && tree.parent[f] < front_count &&
           boundary.front() >= tree.first[f + 1] && boundary.back() < rows &&
           std::ranges::adjacent_find(boundary, std::greater_equal()) == boundary.end();
  }));
  return tree;
}

// In a post-order, a front's children are the last of the fronts that wait for their parents.
void TreeLoader::link_children(AssemblyTree& tree) const {
  Array<Index> waiting;
  for (Index f = 0; f < tree.front_count(); ++f) {
    auto children = waiting.end();
    while (children != waiting.begin() && tree.parent[children[-1]] == f) --children;
    tree.child_list.insert(tree.child_list.end(), children, waiting.end());
    tree.child_offsets.push_back(static_cast<Index>(tree.child_list.size()));
    waiting.erase(children, waiting.end());
    if (tree.parent[f] == none) {
      check(waiting.empty());
    } else {
      waiting.push_back(f);
    }
  }
}

// The block's entries from the diagonal down (0) or right of it (1), with positions for places.
EntryMap TreeLoader::collect_entries(Range block, int side) const {
  const Pattern& lines = side == 0 ? pattern_.by_column() : pattern_.by_row;
  const Index* position = positions_[side].data();
  const auto for_each_entry = [&](Index k, const auto& visit) {
    const Index line = orders_[1 - side][block.begin + k];
    for (Index e = lines.offsets[line], end = lines.offsets[line + 1]; e < end; ++e) {
      const Index other = position[lines.columns[e]] - block.begin;
      visit(e, other, other >= k + side && other < block.size());
    }
  };
  const auto count = [&](Index k) {
    Index found = 0;
    for_each_entry(k, [&](Index /*e*/, Index /*other*/, bool wanted) { found += wanted ? 1 : 0; });
    return found;
  };
  EntryMap map{prefix_sums<Index>(block.size(), count, row_grain), {}, {}};
  map.entry.resize(map.offsets.back());
  map.place.resize(map.offsets.back());
  for_each_index(block.size(), row_grain, [&](Index k) {
    Index item = map.offsets[k];
    for_each_entry(k, [&](Index e, Index other, bool wanted) {
      if (!wanted) return;
      map.entry[item] = side == 0 ? pattern_.row_entry[e] : e;
      map.place[item++] = other;
    });
  });
  return map;
}

void TreeLoader::map_fronts(Plan& plan) const {
  AssemblyTree& tree = plan.tree;
  tree.relative_list = tree.boundary_list;
  std::vector<FrontRows> scratch(thread_count());
  for_each_index(tree.front_count(), front_grain, [&](Index f) {
    FrontRows& rows = scratch[thread_index()];
    rows.reset(tree, f);
    for (const Index child : tree.children(f)) {
      check(rows.place(std::span(tree.relative_list.edit())
                           .subspan(tree.boundary_offsets[child], tree.boundary_count(child))));
    }
    for (EntryMap* map : {&plan.lower.edit(), &plan.upper.edit()}) {
      if (map->offsets.empty()) continue;
      check(rows.place({map->place.data() + map->offsets[tree.first[f]],
                        map->place.data() + map->offsets[tree.first[f + 1]]}));
    }
    check(rows.is_tight());
  });
}

}  // namespace frond::detail::store
