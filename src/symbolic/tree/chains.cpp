#include "symbolic/tree/chains.hpp"

#include <algorithm>
#include <vector>

#include "core/scan.hpp"
#include "symbolic/tree/children.hpp"

namespace frond::detail {
namespace {

// Any link but the last, which keeps its front's boundary.
struct Link {
  Index end;  // of its positions
  Array<Index> boundary = {};
  Array<Index> relative = {};
};

// Cuts one front, and turns all places among its planned rows into places among a link's.
std::vector<Link> cut_front(Plan& plan, Index f, Index width) {
  AssemblyTree& tree = plan.tree;
  const Index first = tree.first[f];
  const Index own = tree.own_count(f);
  const Index rows = own + tree.boundary_count(f);
  const Index step = link_width(own, width);
  std::vector<Link> links;
  std::vector<std::span<Index>> lists;  // of the places that the next link receives
  for (const Index child : tree.children(f)) {
    lists.emplace_back(&tree.relative_list.edit()[tree.boundary_offsets[child]],
                       tree.boundary_count(child));
  }
  for (Index begin = 0; begin < own; begin += step) {
    const Index end = std::min(begin + step, own);
    for (EntryMap* map : {&plan.lower.edit(), &plan.upper.edit()}) {
      if (map->offsets.empty()) continue;
      lists.emplace_back(map->place.data() + map->offsets[first + begin],
                         map->place.data() + map->offsets[first + end]);
    }
    Array<Index> place = filled(rows, none);
    std::fill(place.begin() + begin, place.begin() + end, 0);
    for (const std::span<Index> list : lists) {
      for (const Index row : list) place[row] = 0;
    }
    Link link{first + end};
    for (Index row = begin, count = 0; row < rows; ++row) {
      if (place[row] == none) continue;
      place[row] = count++;
      if (row < end) continue;
      link.boundary.push_back(row < own ? first + row : tree.boundary(f)[row - own]);
      link.relative.push_back(row);
    }
    for (const std::span<Index> list : lists) {
      for (Index& row : list) row = place[row];
    }
    if (end < own) lists = {links.emplace_back(std::move(link)).relative};
  }
  return links;
}

}  // namespace

void split_wide_fronts(Plan& plan, Index width) {
  const AssemblyTree& old = plan.tree;
  const Selection wide =
      select_indices(old.front_count(), [&](Index f) { return old.own_count(f) > width; });
  if (wide.chosen.empty()) return;
  std::vector<std::vector<Link>> chains(wide.chosen.size());
  parallel_each(std::ssize(chains),
                [&](Offset k) { chains[k] = cut_front(plan, wide.chosen[k], width); });
  const auto links_of = [&](Index f) {
    return old.own_count(f) > width ? chains[wide.rank[f]] : std::span<const Link>();
  };

  const Array<Index> numbers =
      prefix_sums<Index>(old.front_count(), [&](Index f) { return 1 + links_of(f).size(); });
  AssemblyTree tree;
  const auto add = [&](Index end, Index parent, Offset boundary_count) {
    tree.first.push_back(end);
    tree.parent.push_back(parent);
    tree.boundary_offsets.push_back(tree.boundary_offsets.back() + boundary_count);
  };
  for (Index f = 0; f < old.front_count(); ++f) {
    for (const Link& link : links_of(f))
      add(link.end, tree.front_count() + 1, std::ssize(link.boundary));
    add(old.first[f + 1], old.parent[f] == none ? none : numbers[old.parent[f]],
        old.boundary_count(f));
  }
  list_children(tree);
  tree.boundary_list.edit().resize(tree.boundary_offsets.back());
  tree.relative_list.edit().resize(tree.boundary_offsets.back());
  for_each_index(old.front_count(), row_grain, [&](Index f) {
    Offset item = tree.boundary_offsets[numbers[f]];
    const auto copy = [&](std::span<const Index> boundary, std::span<const Index> relative) {
      std::ranges::copy(boundary, tree.boundary_list.edit().begin() + item);
      std::ranges::copy(relative, tree.relative_list.edit().begin() + item);
      item += std::ssize(boundary);
    };
    for (const Link& link : links_of(f)) copy(link.boundary, link.relative);
    copy(old.boundary(f), old.relative(f));
  });
  plan.tree = std::move(tree);
}

}  // namespace frond::detail
