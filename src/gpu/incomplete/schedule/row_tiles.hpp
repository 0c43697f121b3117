// Divides the rows of a sparse triangle among warps. A tile is up to 32 neighbouring rows of one
// level, so that none waits for another, and the fewer its rows, the more lanes each gets.
#pragma once

#include "core/types.hpp"

namespace frond::detail::gpu {

inline constexpr int tile_lanes = 32;
// A lane loads so many entries before it needs any, and loops only in a row that has a whole warp.
inline constexpr int entries_per_lane = 4;

// How many of the rows [begin, end), which start at these offsets, fit in the first tile.
constexpr Index rows_in_tile(const Index* offsets, Index begin, Index end) {
  Index room = tile_lanes;
  Index count = 0;
  for (; count < room && count < end - begin; ++count) {
    const Index length = offsets[begin + count + 1] - offsets[begin + count];
    while (room > 1 && length > entries_per_lane * (tile_lanes / room)) room /= 2;
  }
  if (count <= room) return count;
  // The row that shrank the room lies beyond it, so those before it keep their lanes.
  while (2 * room < count) room *= 2;
  return room;
}

}  // namespace frond::detail::gpu
