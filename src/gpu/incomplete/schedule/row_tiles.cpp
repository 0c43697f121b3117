#include "gpu/incomplete/schedule/row_tiles.hpp"

#include <algorithm>
#include <bit>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// How many rows from `begin` on fit in one tile.
Index rows_in_tile(const Pattern& triangle, Index begin, Index end) {
  Index room = tile_lanes;
  Index count = 0;
  for (; count < std::min(room, end - begin); ++count) {
    const auto length = static_cast<Index>(triangle.row(begin + count).size());
    while (room > 1 && length > entries_per_lane * (tile_lanes / room)) room /= 2;
  }
  // The row that shrank the room may lie beyond it, and then those before it keep their lanes.
  return count <= room ? count : static_cast<Index>(std::bit_floor(unsigned(count - 1)));
}

}  // namespace

RowTiles tile_rows(const Pattern& triangle, const Array<Index>& level_first) {
  const Index n = triangle.n();
  std::vector<std::vector<Index>> parts(divide_up<Offset>(n, item_grain));
  parallel_for(n, item_grain, [&](Index begin, Index end) {
    std::vector<Index> starts;
    auto level_end = std::ranges::upper_bound(level_first, begin);
    for (Index i = begin; i < end; i += rows_in_tile(triangle, i, std::min(end, *level_end))) {
      if (i == *level_end) ++level_end;
      starts.push_back(i);
    }
    parts[begin / item_grain] = std::move(starts);
  });
  RowTiles tiles;
  for (const std::vector<Index>& part : parts) {
    tiles.first.insert(tiles.first.end(), part.begin(), part.end());
  }
  tiles.first.push_back(n);
  tiles.level_first = tabulate<Index>(std::ssize(level_first), [&](Index l) {
    return std::ranges::lower_bound(tiles.first, level_first[l]) - tiles.first.begin();
  });
  return tiles;
}

}  // namespace frond::detail::gpu
