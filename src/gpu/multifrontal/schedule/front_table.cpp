#include "gpu/multifrontal/schedule/front_table.hpp"

#include <algorithm>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// Contributions of so many entries are always allowed: fewer launches then matter more than memory.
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

// Sums of the entries in the fronts' panels and contributions, over ranges of fronts.
class Sizes {
 public:
  explicit Sizes(const FrontTable& table)
      : table_(table),
        panels_(sums(
            [](const Front& front) { return Offset{front.own} * (front.own + front.boundary); })),
        contributions_(
            sums([](const Front& front) { return ContributionLayout(front.boundary).size(); })) {}

  [[nodiscard]] Offset panels(Range range) const {
    return panels_[range.end] - panels_[range.begin];
  }
  [[nodiscard]] Offset contributions(Range range) const {
    return contributions_[range.end] - contributions_[range.begin];
  }
  // The contributions that a batch reads and writes.
  [[nodiscard]] Offset traded(Range batch) const {
    return contributions(batch) + contributions(table_.children(batch));
  }

 private:
  template <class Size>
  [[nodiscard]] Array<Offset> sums(const Size& size) const {
    return prefix_sums<Offset>(
        table_.size(), [&](Index f) { return size(table_.fronts[f]); }, front_grain);
  }

  const FrontTable& table_;
  Array<Offset> panels_;
  Array<Offset> contributions_;
};

// `fits(batch, held)` is told what the arena holds beside the contributions that the batch trades:
// the panels up to its own, and the contributions that wait for later batches. It is asked of a
// single front too, but cannot refuse that.
template <class Fits>
std::vector<Range> batches_that(const FrontTable& table, const Sizes& sizes, const Fits& fits) {
  // Built backwards: a forest's roots, and then what lies below them.
  std::vector<Range> batches;
  std::vector<Range> forests(table.levels.begin(), table.levels.begin() + !table.levels.empty());
  Offset held = sizes.panels({0, table.size()});
  if (!forests.empty()) held += sizes.contributions(forests.back());
  const auto take = [&](Range& roots) {
    batches.push_back(roots);
    held -= sizes.panels(roots);
    roots = table.children(roots);
  };
  const auto all_fit = [&](Range level) {
    for (Offset left = held; level.size() > 0; level = table.children(level)) {
      if (!fits(level, std::exchange(left, left - sizes.panels(level)))) return false;
    }
    return true;
  };
  while (!forests.empty()) {
    Range roots = forests.back();
    forests.pop_back();
    held -= sizes.contributions(roots);
    for (; roots.size() == 1; take(roots)) fits(roots, held);
    if (all_fit(roots)) {
      while (roots.size() > 0) take(roots);
    } else {
      const Index middle = roots.begin + roots.size() / 2;
      forests.push_back({roots.begin, middle});
      forests.push_back({middle, roots.end});
      held += sizes.contributions(roots);
    }
  }
  std::reverse(batches.begin(), batches.end());
  return batches;
}

// They may raise it by one part in `slack_parts` of the factors.
std::vector<Range> batches_near_the_peak(const FrontTable& table, bool copies_panels,
                                         Offset slack_parts) {
  const Sizes sizes(table);
  Offset peak = sizes.panels({0, table.size()});
  const Offset slack = peak / slack_parts;
  const auto fits = [&](Range batch, Offset held) {
    const Offset temporary = sizes.traded(batch) + (copies_panels ? sizes.panels(batch) : 0);
    if (batch.size() == 1) peak = std::max(peak, held + temporary);
    return sizes.traded(batch) <= budget_floor || held + temporary <= peak + slack;
  };
  batches_that(table, sizes, fits);  // which finds the peak
  return batches_that(table, sizes, fits);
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

std::vector<Range> make_narrow_batches(const FrontTable& table, Offset budget) {
  const Sizes sizes(table);
  return batches_that(table, sizes, [&](Range batch, Offset /*held*/) {
    return sizes.traded(batch) + sizes.panels(batch) + sizes.panels(table.children(batch)) <=
           budget;
  });
}

std::vector<Range> make_batches(const FrontTable& table, bool copies_panels) {
  // A sixteenth saved 14% of the peak of maxwell, and cost 13% of its time.
  return batches_near_the_peak(table, copies_panels, 8);
}

std::vector<Range> make_wide_batches(const FrontTable& table) {
  return batches_near_the_peak(table, false, 2);
}

}  // namespace frond::detail::gpu
