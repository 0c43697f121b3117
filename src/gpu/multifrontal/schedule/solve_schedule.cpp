#include "gpu/multifrontal/schedule/solve_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/scan.hpp"

namespace frond::detail::gpu {
namespace {

// Warps fill the device only in levels this wide, and a taller front keeps one busy for too long.
constexpr Index wide_level = 512;
constexpr Index warp_rows = 128;  // from 96 to 192, poisson2d and poisson3d solve within 3%

constexpr Index left_out = -2;

// A front takes a warp if it is small and all the members below it do. Returns the height of each
// such front, `none` for the other members, and `left_out` for the rest.
Array<Index> small_heights(const FrontTable& table, std::span<const char> members) {
  Array<Index> heights = tabulate<Index>(
      table.size(), [&](Index f) { return members.empty() || members[f] != 0 ? none : left_out; });
  const auto wide = std::find_if(table.levels.begin(), table.levels.end(),
                                 [](Range level) { return level.size() >= wide_level; });
  std::for_each(table.levels.rbegin(), std::reverse_iterator(wide), [&](Range level) {
    for_each_index(level.size(), front_grain, [&](Index k) {
      const Front& front = table.fronts[level.begin + k];
      bool small = heights[level.begin + k] == none && front.eliminated <= tile_size &&
                   front.size() <= warp_rows;
      Index height = 0;
      for (Index c = front.child_begin; c < front.child_end; ++c) {
        small = small && heights[c] != none;
        height = std::max(height, heights[c] + 1);
      }
      if (small) heights[level.begin + k] = height;
    });
  });
  return heights;
}

using Tiles = Array<SolveTile>;

// Threads may make different lists at once.
class Lister {
 public:
  Lister(const FrontTable& table, std::span<const char> members)
      : table_(table),
        heights_(small_heights(table, members)),
        offsets_(prefix_sums<Index>(
            table.size(), [&](Index f) { return table.fronts[f].eliminated; }, front_grain)) {}

  // By a counting sort on the heights.
  [[nodiscard]] Tiles small() const {
    std::vector<Index> next(table_.levels.size() + 1);
    for (const Index height : heights_) {
      if (height >= 0) ++next[height + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    Tiles tiles(next.back());
    for (Index f = table_.size() - 1; f >= 0; --f) {
      if (heights_[f] >= 0) tiles[next[heights_[f]]++] = tile(f, 0);
    }
    return tiles;
  }

  [[nodiscard]] Tiles forward() const {
    Tiles tiles;
    std::for_each(table_.levels.rbegin(), table_.levels.rend(), [&](Range level) {
      interleave(level, tiles, [](const Front& front, Index k) {
        const Index pivot_tiles = divide_up(front.eliminated, tile_size);
        const Index below = k - pivot_tiles;
        const Index begin = below < 0    ? k * tile_size
                            : below == 0 ? front.eliminated
                                         : tile_end(front.eliminated) + (below - 1) * tile_size;
        return begin < front.size() ? begin : none;
      });
    });
    return tiles;
  }

  [[nodiscard]] Tiles backward() const {
    Tiles tiles;
    for (const Range level : table_.levels) {
      interleave(level, tiles, [](const Front& front, Index k) {
        return round_up(front.eliminated, tile_size) - (k + 1) * tile_size;
      });
    }
    return tiles;
  }

  // The diagonal blocks of one class.
  [[nodiscard]] Tiles blocks(std::size_t block_class) const {
    const Index low = block_class == 0 ? 0 : block_classes[block_class - 1];
    const Index high = block_classes[block_class];
    Tiles tiles;
    for (Index f = 0; f < table_.size(); ++f) {
      if (heights_[f] == left_out) continue;
      const Index end = offsets_[f + 1] - offsets_[f];
      for (Index begin = 0; end - begin > low; begin += tile_size) {
        if (std::min(end - begin, tile_size) <= high) tiles.push_back(tile(f, begin));
      }
    }
    return tiles;
  }

 private:
  // Lists the first tile of each front, then the second of each, and so on, so that their chains
  // advance side by side. `begin_of(front, k)` is negative past the last.
  template <class Begin>
  void interleave(Range level, Tiles& tiles, const Begin& begin_of) const {
    std::vector<Index> fronts;
    for (Index f = level.begin; f < level.end; ++f) {
      if (heights_[f] == none) fronts.push_back(f);
    }
    for (Index k = 0; !fronts.empty(); ++k) {
      std::erase_if(fronts, [&](Index f) { return begin_of(table_.fronts[f], k) < 0; });
      for (const Index f : fronts) tiles.push_back(tile(f, begin_of(table_.fronts[f], k)));
    }
  }

  [[nodiscard]] SolveTile tile(Index f, Index begin) const { return {f, begin, offsets_[f]}; }

  const FrontTable& table_;
  Array<Index> heights_;
  Array<Index> offsets_;
};

}  // namespace

SolveSchedule::SolveSchedule(const FrontTable& table, std::span<const char> members) {
  const Lister lister(table, members);
  constexpr std::array sweeps{&Lister::small, &Lister::forward, &Lister::backward};
  std::array<Tiles, sweeps.size() + block_classes.size()> lists;
  parallel_each(std::ssize(lists), [&](std::size_t k) {
    lists[k] = k < sweeps.size() ? (lister.*sweeps[k])() : lister.blocks(k - sweeps.size());
  });

  std::array<Range, lists.size()> ranges;
  Index count = 0;
  for (std::size_t k = 0; k < lists.size(); ++k) {
    ranges[k] = {count, count + static_cast<Index>(lists[k].size())};
    count = ranges[k].end;
  }
  tiles.resize(count);
  parallel_each(std::ssize(lists),
                [&](Offset k) { std::ranges::copy(lists[k], tiles.begin() + ranges[k].begin); });
  small = ranges[0];
  forward = ranges[1];
  backward = ranges[2];
  std::copy(ranges.begin() + sweeps.size(), ranges.end(), blocks.begin());
}

}  // namespace frond::detail::gpu
