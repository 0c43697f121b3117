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

// Sharing a warp makes each front slower, which pays only where they are too many for the device.
constexpr Index crowded_level = 4096;
constexpr Index tiny_children = 8;  // which it adds two at a time

constexpr Index left_out = -2;

// A front takes a warp if it is small and all the members below it do, and shares one if they are
// all tiny. Returns the list of each such front, `none` for the other members, and `left_out` for
// the rest. The lists are those of the tiny fronts of each height, and then of the small ones.
Array<Index> small_lists(const FrontTable& table, std::span<const char> members) {
  Array<Index> lists = tabulate<Index>(
      table.size(), [&](Index f) { return members.empty() || members[f] != 0 ? none : left_out; });
  const auto first_with = [&](Index fronts) {
    return std::ranges::find_if(table.levels, [&](Range level) { return level.size() >= fronts; });
  };
  const auto wide = first_with(wide_level);
  const auto crowded = first_with(crowded_level);
  const auto first_small = static_cast<Index>(table.levels.size());
  for (auto level = table.levels.end(); level != wide;) {
    --level;
    for_each_index(level->size(), front_grain, [&](Index k) {
      const Front& front = table.fronts[level->begin + k];
      bool small = lists[level->begin + k] == none && front.eliminated <= tile_size &&
                   front.size() <= warp_rows;
      const bool tiny = level >= crowded && front.eliminated <= tiny_pivots &&
                        front.size() <= tiny_rows &&
                        front.child_end - front.child_begin <= tiny_children;
      Index list = tiny ? 0 : first_small;
      for (Index c = front.child_begin; c < front.child_end; ++c) {
        small = small && lists[c] != none;
        list = std::max(list, lists[c] + 1);
      }
      if (small) lists[level->begin + k] = list;
    });
  }
  return lists;
}

using Tiles = Array<SolveTile>;

class Lister {
 public:
  Lister(const FrontTable& table, std::span<const char> members)
      : table_(table),
        lists_(small_lists(table, members)),
        offsets_(prefix_sums<Index>(
            table.size(), [&](Index f) { return table.fronts[f].eliminated; }, front_grain)) {}

  // The tiny and the small fronts of each height, and then the diagonal blocks of each class, are a
  // list each.
  [[nodiscard]] Index list_count() const {
    return 2 * height_count() + Index{block_classes.size()};
  }
  [[nodiscard]] Index height_count() const { return static_cast<Index>(table_.levels.size()); }

  // Calls `visit(list, tile)` for what those lists have of some fronts.
  template <class Visit>
  void for_each_listed(Index begin, Index end, const Visit& visit) const {
    for (Index f = end - 1; f >= begin; --f) {
      if (lists_[f] == left_out) continue;
      if (lists_[f] != none) visit(lists_[f], tile(f, 0));
      const Index pivots = offsets_[f + 1] - offsets_[f];
      for (Index first = 0; first < pivots; first += tile_size) {
        const Index size = std::min(pivots - first, tile_size);
        const auto smaller =
            std::ranges::count_if(block_classes, [&](Index most) { return most < size; });
        visit(2 * height_count() + static_cast<Index>(smaller), tile(f, first));
      }
    }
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

 private:
  // Lists the first tile of each front, then the second of each, and so on, so that their chains
  // advance side by side. `begin_of(front, k)` is negative past the last.
  template <class Begin>
  void interleave(Range level, Tiles& tiles, const Begin& begin_of) const {
    std::vector<Index> fronts;
    for (Index f = level.begin; f < level.end; ++f) {
      if (lists_[f] == none) fronts.push_back(f);
    }
    for (Index k = 0; !fronts.empty(); ++k) {
      std::erase_if(fronts, [&](Index f) { return begin_of(table_.fronts[f], k) < 0; });
      for (const Index f : fronts) tiles.push_back(tile(f, begin_of(table_.fronts[f], k)));
    }
  }

  [[nodiscard]] SolveTile tile(Index f, Index begin) const { return {f, begin, offsets_[f]}; }

  const FrontTable& table_;
  Array<Index> lists_;
  Array<Index> offsets_;
};

}  // namespace

SolveSchedule::SolveSchedule(const FrontTable& table, std::span<const char> members) {
  const Lister lister(table, members);
  // A counting sort, in which each chunk of fronts has a counter for each list. The last come
  // first.
  constexpr Index most_chunks = 64;
  const Index grain = std::max(front_grain, divide_up(table.size(), most_chunks));
  const Index chunks = divide_up(table.size(), grain);
  std::vector<Array<Index>> next(chunks);
  std::array<Tiles, 2> large;
  parallel_each(chunks + 2, [&](Offset k) {
    if (k < 2) return void(large[k] = k == 0 ? lister.forward() : lister.backward());
    const auto begin = static_cast<Index>((k - 2) * grain);
    Array<Index> counts(lister.list_count(), 0);
    lister.for_each_listed(begin, std::min(begin + grain, table.size()),
                           [&](Index list, SolveTile /*tile*/) { ++counts[list]; });
    next[k - 2] = std::move(counts);
  });

  Index count = 0;
  const auto place = [&](Index first_list, Index end_list) {
    const Index begin = count;
    for (Index list = first_list; list < end_list; ++list) {
      for (Index chunk = chunks - 1; chunk >= 0; --chunk)
        count += std::exchange(next[chunk][list], count);
    }
    return Range{begin, count};
  };
  std::vector<Index> gaps;
  const Index heights = lister.height_count();
  for (Index height = 0; height < heights; ++height) {
    place(height, height + 1);
    while (count % tiny_fronts_in_a_warp != 0) gaps.push_back(count++);
  }
  tiny_count = count;
  small = {0, place(heights, 2 * heights).end};
  forward = {count, count + static_cast<Index>(large[0].size())};
  backward = {forward.end, count = forward.end + static_cast<Index>(large[1].size())};
  for (Index k = 0; k < std::ssize(blocks); ++k)
    blocks[k] = place(2 * heights + k, 2 * heights + k + 1);

  tiles.resize(count);
  for (const Index gap : gaps) tiles[gap] = {0, none, 0};
  std::ranges::copy(large[0], tiles.begin() + forward.begin);
  std::ranges::copy(large[1], tiles.begin() + backward.begin);
  parallel_for(table.size(), grain, [&](Index begin, Index end) {
    Array<Index>& places = next[begin / grain];
    lister.for_each_listed(begin, end,
                           [&](Index list, SolveTile tile) { tiles[places[list]++] = tile; });
  });
}

}  // namespace frond::detail::gpu
