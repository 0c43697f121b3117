#include "gpu/multifrontal/schedule/front_table.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// Wide levels run while most of the factor's room is still free, so contributions of two thirds of
// its size hardly raise the peak. Below the floor, fewer launches matter more than memory.
constexpr double budget_share = 2.0 / 3;
constexpr Offset budget_floor = Offset{1} << 26;

// A crowd costs two launches, which is about what so many children do one after another.
constexpr Index least_crowd = 16;

// Lists children with those of the crowd last, and returns how many it has.
Index list_children(const AssemblyTree& tree, std::span<const Index> children, Index* list) {
  const auto is_small = [&](Index c) {
    return tree.boundary_count(c) <= CrowdColumn::most_columns;
  };
  const Offset small = std::ranges::count_if(children, is_small);
  if (small < least_crowd) {
    std::ranges::copy(children, list);
    return 0;
  }
  std::ranges::partition_copy(children, list + children.size() - small, list, is_small);
  return static_cast<Index>(std::min<Offset>(small, CrowdColumn::most_members));
}

// Sums of the contributions' sizes over ranges of fronts, and perhaps of the factors' too.
class ContributionSums {
 public:
  explicit ContributionSums(const FrontTable& table, bool with_factors = false)
      : before_(prefix_sums<Offset>(
            table.size(),
            [&](Index f) {
              const Front& front = table.fronts[f];
              const Offset factors = Offset{front.own} * (front.own + front.boundary);
              return ContributionLayout(front.boundary).size() + (with_factors ? factors : 0);
            },
            front_grain)) {}
  Offset operator()(Range range) const { return before_[range.end] - before_[range.begin]; }

 private:
  Array<Offset> before_;
};

std::vector<Range> batches_within(Offset budget, const FrontTable& table,
                                  const ContributionSums& contributions) {
  const auto fits = [&](Range range) {
    for (; range.size() > 0; range = table.children(range)) {
      if (contributions(range) + contributions(table.children(range)) > budget) return false;
    }
    return true;
  };

  // Built backwards: a forest's roots, and then what lies below them.
  std::vector<Range> batches;
  std::vector<Range> forests(table.levels.begin(), table.levels.begin() + !table.levels.empty());
  while (!forests.empty()) {
    Range roots = forests.back();
    forests.pop_back();
    for (; roots.size() == 1; roots = table.children(roots)) batches.push_back(roots);
    if (fits(roots)) {
      for (; roots.size() > 0; roots = table.children(roots)) batches.push_back(roots);
    } else {
      const Index middle = roots.begin + roots.size() / 2;
      forests.push_back({roots.begin, middle});
      forests.push_back({middle, roots.end});
    }
  }
  std::reverse(batches.begin(), batches.end());
  return batches;
}

}  // namespace

FrontTable::FrontTable(const AssemblyTree& tree, const TreePart& part)
    : tree_index(part.roots), table_index(filled(tree.front_count(), none)) {
  Array<char> is_cut(tree.front_count(), 0);
  for (const Index cut : part.cuts) is_cut[cut] = 1;
  const auto children_of = [&](Index f) {
    return is_cut[tree_index[f]] != 0 ? std::span<const Index>() : tree.children(tree_index[f]);
  };

  const auto roots = static_cast<Index>(tree_index.size());
  tree_index.resize(tree.front_count());
  Array<Index> child_begin(tree.front_count() + 1);
  Array<Index> crowd_size(tree.front_count());
  child_begin[0] = roots;
  for (Range level{0, roots}; level.size() > 0; level = {level.end, child_begin[level.end]}) {
    levels.push_back(level);
    for (Index f = level.begin; f < level.end; ++f) {
      child_begin[f + 1] = child_begin[f] + static_cast<Index>(children_of(f).size());
    }
    for_each_index(level.size(), front_grain, [&](Index k) {
      const Index f = level.begin + k;
      crowd_size[f] = list_children(tree, children_of(f), tree_index.data() + child_begin[f]);
    });
  }
  tree_index.resize(levels.empty() ? 0 : levels.back().end);
  fronts.resize(tree_index.size());

  for_each_index(size(), item_grain, [&](Index f) { table_index[tree_index[f]] = f; });
  for_each_index(size(), front_grain, [&](Index f) {
    const Index source = tree_index[f];
    Front front{};
    front.boundary_offset = tree.boundary_offsets[source];
    front.first = tree.first[source];
    front.own = front.summed = front.eliminated = is_cut[source] != 0 ? 0 : tree.own_count(source);
    front.boundary = tree.boundary_count(source);
    front.parent = f < roots ? none : table_index[tree.parent[source]];
    front.child_begin = child_begin[f];
    front.child_end = child_begin[f + 1];
    front.crowd_begin = front.child_end - crowd_size[f];
    fronts[f] = front;
  });
  for (Index f = 0; f < size(); ++f) {
    if (crowd_size[f] == 0) continue;
    crowded.push_back(f);
    first_crowd_list.push_back(first_crowd_list.back() + fronts[f].own + fronts[f].boundary);
  }
}

std::vector<Range> make_batches(const FrontTable& table, Offset budget) {
  return batches_within(budget, table, ContributionSums(table));
}

std::vector<Range> make_narrow_batches(const FrontTable& table, Offset budget) {
  return batches_within(budget, table, ContributionSums(table, true));
}

std::vector<Range> make_batches(const FrontTable& table) {
  const ContributionSums contributions(table);
  // No grouping can go below the largest family.
  struct Sizes {
    Offset factor = 0;
    Offset family = 0;

    Sizes operator+(Sizes other) const {
      return {factor + other.factor, std::max(family, other.family)};
    }
    Sizes& operator+=(Sizes other) { return *this = *this + other; }
  };
  const auto sizes_of = [&](Index f) {
    const Front& front = table.fronts[f];
    return Sizes{Offset{front.own} * (front.own + front.boundary),
                 contributions({f, f + 1}) + contributions(table.children({f, f + 1}))};
  };
  const auto sizes = sum_over<Sizes>(table.size(), sizes_of, front_grain);
  const auto share = static_cast<Offset>(budget_share * static_cast<double>(sizes.factor));
  return batches_within(std::max({budget_floor, share, 2 * sizes.family}), table, contributions);
}

}  // namespace frond::detail::gpu
