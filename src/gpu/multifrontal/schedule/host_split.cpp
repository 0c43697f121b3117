#include "gpu/multifrontal/schedule/host_split.hpp"

#include <algorithm>

namespace frond::detail::gpu {

HostSplit::HostSplit(const FrontTable& table, Index front_threshold) {
  if (front_threshold == 0) return;
  marks.resize(table.size());
  for (Index f = table.size() - 1; f >= 0; --f) {
    const Front& front = table.fronts[f];
    const bool children_on_host =
        std::all_of(marks.begin() + front.child_begin, marks.begin() + front.child_end,
                    [](std::uint8_t mark) { return mark != 0; });
    marks[f] = left_to_host(front.own + front.boundary, front_threshold, children_on_host);
  }
  for (Index f = 0; f < table.size(); ++f) {
    if (marks[f] == 0) continue;
    fronts.push_back(f);
    const Index parent = table.fronts[f].parent;
    if (parent == none || marks[parent] == 0) roots.push_back(f);
  }
}

}  // namespace frond::detail::gpu
