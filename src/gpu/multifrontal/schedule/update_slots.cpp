#include "gpu/multifrontal/schedule/update_slots.hpp"

#include <frond/error.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/scan.hpp"

namespace frond::detail::gpu {

UpdateSlots::UpdateSlots(const AssemblyTree& tree) {
  const Offset count = tree.boundary_offsets.back();
  if (count > std::numeric_limits<Index>::max()) {
    throw Error(ErrorCode::out_of_memory, "the fronts have more than 2^31 rows in all");
  }
  slots.resize(count);
  starts.resize(tree.n() + count + 1);
  starts.back() = static_cast<Index>(count);

  const Array<Index> bases = prefix_sums<Index>(tree.front_count(), [&](Index f) {
    Index rows = 0;
    for (const Index child : tree.children(f)) rows += tree.boundary_count(child);
    return rows;
  });

  // Each row's end is found first, and the children then fill its slots from the back.
  parallel_for(tree.front_count(), 256, [&](Index begin, Index end) {
    for (Index f = begin; f < end; ++f) {
      const std::span<Index> rows(&starts[tree.first[f] + tree.boundary_offsets[f]],
                                  tree.own_count(f) + tree.boundary_count(f));
      const std::span<const Index> children = tree.children(f);
      std::fill(rows.begin(), rows.end(), 0);
      for (const Index child : children) {
        for (const Index place : tree.relative(child)) ++rows[place];
      }
      std::inclusive_scan(rows.begin(), rows.end(), rows.begin(), std::plus(), bases[f]);
      for (const bool leaves : {false, true}) {
        std::for_each(children.rbegin(), children.rend(), [&](Index child) {
          if (tree.children(child).empty() != leaves) return;
          Offset item = tree.boundary_offsets[child];
          for (const Index place : tree.relative(child)) slots[item++] = --rows[place];
        });
      }
    }
  });
}

}  // namespace frond::detail::gpu
