// Divides the rows of a sparse triangle among warps. A tile is up to 32 neighbouring rows of one
// level, so that none waits for another, and the fewer its rows, the more lanes each gets.
#pragma once

#include "core/pattern.hpp"

namespace frond::detail::gpu {

inline constexpr int tile_lanes = 32;
// A lane loads so many entries before it needs any, and loops only in a row that has a whole warp.
inline constexpr int entries_per_lane = 4;

struct RowTiles {
  Array<Index> first;        // tile t is rows [first[t], first[t + 1])
  Array<Index> level_first;  // level l is tiles [level_first[l], level_first[l + 1])
};

// Level l is rows [level_first[l], level_first[l + 1]).
RowTiles tile_rows(const Pattern& triangle, const Array<Index>& level_first);

}  // namespace frond::detail::gpu
