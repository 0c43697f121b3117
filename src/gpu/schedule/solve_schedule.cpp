#include "gpu/schedule/solve_schedule.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace frond::detail::gpu {
namespace {

// Warps fill the device only in levels this wide, and a taller front keeps one busy for too long.
constexpr Index wide_level = 512;
constexpr Index warp_rows = 192;  // from 128 to 256, poisson2d solves within 3%

// The height of each front that takes a warp, as all below it must, and `none` for the others.
std::vector<Index> small_heights(const FrontTable& table) {
  std::vector<Index> heights(table.size(), none);
  const auto wide = std::find_if(table.levels.begin(), table.levels.end(),
                                 [](Range level) { return level.size() >= wide_level; });
  for (Index f = table.size() - 1; wide != table.levels.end() && f >= wide->begin; --f) {
    const Front& front = table.fronts[f];
    bool small = front.eliminated <= tile_size && front.size() <= warp_rows;
    Index height = 0;
    for (Index c = front.child_begin; c < front.child_end; ++c) {
      small = small && heights[c] != none;
      height = std::max(height, heights[c] + 1);
    }
    if (small) heights[f] = height;
  }
  return heights;
}

class Lister {
 public:
  Lister(const FrontTable& table, Array<SolveTile>& tiles)
      : table_(table), heights_(small_heights(table)), offsets_(table.size()), tiles_(tiles) {
    std::transform_exclusive_scan(table.fronts.begin(), table.fronts.end(), offsets_.begin(), 0,
                                  std::plus(), [](const Front& front) { return front.eliminated; });
  }

  Range small() {
    for (Index f = table_.size() - 1; f >= 0; --f) {
      if (heights_[f] != none) add(f, 0);
    }
    std::stable_sort(tiles_.begin() + begin_, tiles_.end(), [&](SolveTile a, SolveTile b) {
      return heights_[a.front] < heights_[b.front];
    });
    return close();
  }

  Range forward() {
    std::for_each(table_.levels.rbegin(), table_.levels.rend(), [&](Range level) {
      interleave(level, [](const Front& front, Index k) {
        const Index pivot_tiles = divide_up(front.eliminated, tile_size);
        const Index begin =
            k < pivot_tiles ? k * tile_size : front.eliminated + (k - pivot_tiles) * tile_size;
        return begin < front.size() ? begin : none;
      });
    });
    return close();
  }

  Range backward() {
    for (const Range level : table_.levels) {
      interleave(level, [](const Front& front, Index k) {
        return round_up(front.eliminated, tile_size) - (k + 1) * tile_size;
      });
    }
    return close();
  }

  // The diagonal blocks with more than `low` pivots and at most `high`.
  Range blocks(Index low, Index high) {
    for (Index f = 0; f < table_.size(); ++f) {
      for (Index begin = 0, end = table_.fronts[f].eliminated; begin < end; begin += tile_size) {
        if (end - begin > low && std::min(end - begin, tile_size) <= high) add(f, begin);
      }
    }
    return close();
  }

 private:
  // Lists the first tile of each front, then the second of each, and so on, so that their chains
  // advance side by side. `begin_of(front, k)` is negative past the last.
  template <class Begin>
  void interleave(Range level, const Begin& begin_of) {
    std::vector<Index> fronts;
    for (Index f = level.begin; f < level.end; ++f) {
      if (heights_[f] == none) fronts.push_back(f);
    }
    for (Index k = 0; !fronts.empty(); ++k) {
      std::erase_if(fronts, [&](Index f) { return begin_of(table_.fronts[f], k) < 0; });
      for (const Index f : fronts) add(f, begin_of(table_.fronts[f], k));
    }
  }

  void add(Index f, Index begin) { tiles_.push_back({f, begin, offsets_[f]}); }

  Range close() {
    const auto end = static_cast<Index>(tiles_.size());
    return {std::exchange(begin_, end), end};
  }

  const FrontTable& table_;
  std::vector<Index> heights_;
  std::vector<Index> offsets_;
  Array<SolveTile>& tiles_;
  Index begin_ = 0;
};

}  // namespace

SolveSchedule::SolveSchedule(const FrontTable& table) {
  Lister lister(table, tiles);
  small = lister.small();
  forward = lister.forward();
  backward = lister.backward();
  for (std::size_t k = 0; k < blocks.size(); ++k) {
    blocks[k] = lister.blocks(k == 0 ? 0 : block_classes[k - 1], block_classes[k]);
  }
}

}  // namespace frond::detail::gpu
