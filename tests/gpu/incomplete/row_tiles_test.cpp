#include "gpu/incomplete/schedule/row_tiles.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>
#include <vector>

namespace frond::detail::gpu {
namespace {

TEST(RowTiles, GiveEachRowItsLanes) {
  std::mt19937 random(1);
  const Index n = 40000;
  std::vector<Index> offsets(1, 0);
  for (Index i = 1; i <= n; ++i) {
    const unsigned most = i <= n / 2 ? 5 : random() % 20 == 0 ? 300 : 12;
    offsets.push_back(offsets.back() + static_cast<Index>(random() % most));
  }
  for (Index first = 0, count = 0; first < n; first += count) {
    count = nodes_in_tile(offsets.data(), first, n);
    ASSERT_TRUE(count >= 1 && count <= std::min(tile_lanes, n - first)) << "row " << first;
    ASSERT_TRUE(first >= n / 2 || count == tile_lanes) << "row " << first;
    const auto lanes = tile_lanes / std::bit_ceil(unsigned(count));
    for (Index i = first; i < first + count && count > 1; ++i) {
      ASSERT_LE(offsets[i + 1] - offsets[i], entries_per_lane * lanes) << "row " << i;
    }
  }
}

}  // namespace
}  // namespace frond::detail::gpu
