#include "gpu/incomplete/schedule/row_tiles.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>

namespace frond::detail::gpu {
namespace {

TEST(RowTiles, StayInOneLevelAndGiveEachRowItsLanes) {
  std::mt19937 random(1);
  Pattern triangle;
  Array<Index> level_first(1, 0);
  const Index n = 40000;
  for (Index i = 1; i <= n; ++i) {
    const unsigned most = i < n / 2 ? 5 : random() % 20 == 0 ? 300 : 12;
    triangle.offsets.push_back(triangle.nnz() + static_cast<Index>(random() % most));
    if (i == n || random() % 500 == 0) level_first.push_back(i);
  }
  triangle.columns.resize(triangle.nnz());
  const RowTiles tiles = tile_rows(triangle, level_first);

  ASSERT_EQ(tiles.level_first.size(), level_first.size());
  for (std::size_t l = 0; l < level_first.size(); ++l) {
    EXPECT_EQ(tiles.first[tiles.level_first[l]], level_first[l]);
  }
  for (std::size_t t = 0; t + 1 < tiles.first.size(); ++t) {
    const Index count = tiles.first[t + 1] - tiles.first[t];
    ASSERT_TRUE(count >= 1 && count <= tile_lanes) << "tile " << t;
    const auto lanes = tile_lanes / std::bit_ceil(unsigned(count));
    for (Index i = tiles.first[t]; i < tiles.first[t + 1] && count > 1; ++i) {
      ASSERT_LE(triangle.row(i).size(), entries_per_lane * lanes) << "row " << i;
    }
  }
  const auto short_tiles = std::ranges::lower_bound(tiles.first, n / 2) - tiles.first.begin();
  EXPECT_LE(short_tiles, n / 2 / tile_lanes + std::ssize(level_first));
}

}  // namespace
}  // namespace frond::detail::gpu
