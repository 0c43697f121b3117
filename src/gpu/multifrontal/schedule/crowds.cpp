#include "gpu/multifrontal/schedule/crowds.hpp"

#include <algorithm>
#include <numeric>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// How many columns the crowds before each one have.
Array<Index> columns_before(const FrontTable& table) {
  return prefix_sums<Index>(
      static_cast<Index>(table.crowded.size()),
      [&](Index k) {
        const Front& front = table.fronts[table.crowded[k]];
        Index count = 0;
        for (Index c = front.crowd_begin; c < front.child_end; ++c) {
          count += table.fronts[c].boundary;
        }
        return count;
      },
      1);
}

}  // namespace

CrowdLists::CrowdLists(const AssemblyTree& tree, const FrontTable& table) {
  const Array<Index> bases = columns_before(table);
  starts.resize(table.first_crowd_list.back() + 1);
  starts.back() = bases.back();
  columns.resize(bases.back());

  // Each list's end is found first, and the children then fill it from the back.
  parallel_each(std::ssize(table.crowded), [&](Offset k) {
    const Front& front = table.fronts[table.crowded[k]];
    const std::span<Index> ends(&starts[table.first_crowd_list[k]], front.own + front.boundary);
    const auto places_of = [&](Index c) { return tree.relative(table.tree_index[c]); };
    std::ranges::fill(ends, 0);
    for (Index c = front.crowd_begin; c < front.child_end; ++c) {
      for (const Index place : places_of(c)) ++ends[place];
    }
    std::inclusive_scan(ends.begin(), ends.end(), ends.begin(), std::plus(), bases[k]);
    for (Index c = front.child_end - 1; c >= front.crowd_begin; --c) {
      Index column = 0;
      for (const Index place : places_of(c)) {
        columns[--ends[place]] = CrowdColumn::of(c - front.crowd_begin, column++);
      }
    }
  });
}

Offset CrowdLists::bytes(const FrontTable& table) {
  if (table.crowded.empty()) return 0;
  return (table.first_crowd_list.back() + 1) * Offset{sizeof(Index)} +
         columns_before(table).back() * Offset{sizeof(CrowdColumn)};
}

void add_crowd_task(TaskBatch<CrowdTask>& batch, const FrontTable& table, Index f, Range columns) {
  if (!table.fronts[f].crowded() || columns.size() == 0) return;
  const Offset k = std::ranges::lower_bound(table.crowded, f) - table.crowded.begin();
  batch.add({0, f, columns.begin, table.first_crowd_list[k]}, columns.size());
}

}  // namespace frond::detail::gpu
