#include "symbolic/ordering/separator.hpp"

namespace frond::detail {

Halves split(const PooledArray<Side>& sides) {
  const auto n = static_cast<Index>(sides.size());
  const std::array before{chunk_offsets(n, [&](Index v) { return sides[v] == left ? 1 : 0; }),
                          chunk_offsets(n, [&](Index v) { return sides[v] == right ? 1 : 0; })};
  Halves halves{{PooledArray<Index>(before[left].back()), PooledArray<Index>(before[right].back())},
                PooledArray<Index>(n)};
  parallel_for(n, vertex_grain, [&](Index begin, Index end) {
    Index ignored = 0;
    const std::array kept{halves.kept[left].data(), halves.kept[right].data(), &ignored + 1};
    Index lefts = before[left][begin / vertex_grain];
    Index rights = before[right][begin / vertex_grain];
    for (Index v = begin; v < end; ++v) {
      const Side side = sides[v];
      const Index is_left = side == left ? 1 : 0;
      const Index is_right = side == right ? 1 : 0;
      const Index place = (-is_left & (lefts + 1)) + (-is_right & (rights + 1)) + none;
      halves.place[v] = place;
      kept[side][place] = v;
      lefts += is_left;
      rights += is_right;
    }
  });
  return halves;
}

}  // namespace frond::detail
