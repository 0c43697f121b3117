#include "gpu/schedule/front_table.hpp"

#include <algorithm>

#include "core/tasks.hpp"

namespace frond::detail::gpu {
namespace {

// Wide levels run while most of the factor's room is still free, so contributions of two thirds of
// its size hardly raise the peak. Below the floor, fewer launches matter more than memory.
constexpr double budget_share = 2.0 / 3;
constexpr Offset budget_floor = Offset{1} << 26;

// Sums of the contributions' sizes over ranges of fronts.
class ContributionSums {
 public:
  explicit ContributionSums(const FrontTable& table) : before_(table.size() + 1, 0) {
    for (Index f = 0; f < table.size(); ++f) {
      before_[f + 1] = before_[f] + ContributionLayout(table.fronts[f].boundary).size();
    }
  }
  Offset operator()(Range range) const { return before_[range.end] - before_[range.begin]; }

 private:
  Array<Offset> before_;
};

}  // namespace

FrontTable::FrontTable(const AssemblyTree& tree) : fronts(tree.front_count()) {
  tree_index.reserve(fronts.size());
  for (Index f = 0; f < size(); ++f) {
    if (tree.parent[f] == none) tree_index.push_back(f);
  }
  const auto listed = [&] { return static_cast<Index>(tree_index.size()); };
  for (Range level{0, listed()}; level.size() > 0; level = {level.end, listed()}) {
    levels.push_back(level);
    for (Index f = level.begin; f < level.end; ++f) {
      const Index child_begin = listed();
      for (const Index child : tree.children(tree_index[f])) tree_index.push_back(child);
      fronts[f].child_begin = child_begin;
      fronts[f].child_end = listed();
      for (Index child = child_begin; child < listed(); ++child) fronts[child].parent = f;
    }
  }

  parallel_for(size(), 4096, [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) {
      Front front{};
      front.boundary_offset = tree.boundary_offsets[tree_index[f]];
      front.first = tree.first[tree_index[f]];
      front.own = front.summed = front.eliminated = tree.own_count(tree_index[f]);
      front.boundary = tree.boundary_count(tree_index[f]);
      front.parent = front.boundary == 0 ? none : fronts[f].parent;
      front.child_begin = fronts[f].child_begin;
      front.child_end = fronts[f].child_end;
      fronts[f] = front;
    }
  });
}

std::vector<Range> make_batches(const FrontTable& table, Offset budget) {
  const ContributionSums contributions(table);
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

std::vector<Range> make_batches(const FrontTable& table) {
  const ContributionSums contributions(table);
  Offset factor = 0;
  Offset largest_family = 0;  // no grouping can go below this
  for (Index f = 0; f < table.size(); ++f) {
    const Front& front = table.fronts[f];
    factor += Offset{front.own} * (front.own + front.boundary);
    largest_family = std::max(
        largest_family, contributions({f, f + 1}) + contributions(table.children({f, f + 1})));
  }
  const auto share = static_cast<Offset>(budget_share * static_cast<double>(factor));
  return make_batches(table, std::max({budget_floor, share, 2 * largest_family}));
}

}  // namespace frond::detail::gpu
