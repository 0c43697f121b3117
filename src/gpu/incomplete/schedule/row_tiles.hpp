// Divides the rows of a sparse triangle among warps. A tile is up to 32 neighbouring rows of one
// level, so that none waits for another, and the fewer its rows, the more lanes each gets. Or it
// is up to 8 supernodes of one width, each with at least a lane for each of its rows.
#pragma once

#include "symbolic/incomplete/supernodes.hpp"

namespace frond::detail::gpu {

inline constexpr int tile_lanes = 32;
// A lane loads so many entries before it needs any, and loops only in a row that has a whole warp.
inline constexpr int entries_per_lane = 4;

// How many of the nodes in the rows [begin, end), which start at these offsets, fit in the first
// tile. Each has `width` rows.
constexpr Index nodes_in_tile(const Index* offsets, Index begin, Index end, Index width = 1) {
  Index room = width == 1 ? tile_lanes : tile_lanes / Supernodes::widest;
  Index count = 0;
  for (Index i = begin; count < room && i < end; ++count, i += width) {
    const Index length = offsets[i + 1] - offsets[i];
    while (room > 1 && length > entries_per_lane * (tile_lanes / room)) room /= 2;
  }
  if (count <= room) return count;
  // The node that shrank the room lies beyond it, so those before it keep their lanes.
  while (2 * room < count) room *= 2;
  return room;
}

}  // namespace frond::detail::gpu
