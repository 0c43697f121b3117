// The work of a solve. A sweep has a launch for the subtrees of tiny fronts, which share warps, one
// for those of small fronts, which take a warp each, and one for the tiles of all the others.
#pragma once

#include <array>
#include <span>

#include "core/array.hpp"
#include "gpu/multifrontal/schedule/front_table.hpp"

namespace frond::detail::gpu {

// Diagonal blocks are inverted in classes, so that one SM holds many of the smallest.
inline constexpr std::array<Index, 4> block_classes{16, 32, 48, tile_size};

inline constexpr Index tiny_pivots = 16;
inline constexpr Index tiny_rows = 32;  // up to 80, sparse problems solve within 4%
inline constexpr Index tiny_fronts_in_a_warp = 4;

// Where the tile that starts at row `begin` ends, unless the pivots or the front end sooner. The
// tiles below the pivots fall in with the cache lines, so that none is read twice.
constexpr Index tile_end(Index begin) {
  return begin / 16 * 16 + tile_size;
}

// Each list is a range of `tiles`, and an item waits only for items before it in its sweep.
struct SolveSchedule {
  // Of the fronts that `members` marks, or of all if it is empty.
  explicit SolveSchedule(const FrontTable& table, std::span<const char> members = {});

  Range small;  // children first
  // So many of those are tiny. They are padded, so that none depends on another in its warp.
  Index tiny_count = 0;
  Range forward;
  Range backward;
  std::array<Range, block_classes.size()> blocks;
  Array<SolveTile> tiles;
};

// Several right-hand sides are solved for in groups, as wide as a tensor core's product.
inline constexpr int group_width = 8;

constexpr int max_groups(Offset scalar_bytes) {
  return scalar_bytes > 8 ? 2 : 4;
}

}  // namespace frond::detail::gpu
