#include "gpu/schedule/solve_schedule.hpp"

#include <algorithm>
#include <span>

namespace frond::detail::gpu {
namespace {

constexpr Index warp_columns = 32;  // a lane each
constexpr Index warp_rows = 192;    // taller fronts keep one warp busy for too long

bool takes_a_warp(const Front& front, Range level) {
  return !is_thin(level) && front.summed <= warp_columns && front.size() <= warp_rows;
}

// Lists the first tile of each front, then the second of each, and so on, so that the fronts'
// chains of dependent tiles advance side by side.
void list_tiles(const FrontTable& table, Range level, bool forward, Array<SolveTile>& tiles) {
  const auto count = [&](Index f) {
    return divide_up(forward ? table.fronts[f].size() : table.fronts[f].eliminated, tile_size);
  };
  std::vector<Index> fronts;
  for (Index f = level.begin; f < level.end; ++f) {
    if (!takes_a_warp(table.fronts[f], level)) fronts.push_back(f);
  }
  for (Index k = 0; !fronts.empty(); ++k) {
    std::erase_if(fronts, [&](Index f) { return k >= count(f); });
    for (const Index f : fronts) tiles.push_back({f, forward ? k : count(f) - 1 - k});
  }
}

SolveSchedule::Stage make_stage(const FrontTable& table, std::span<const Range> levels,
                                Array<SolveTile>& tiles) {
  const auto listed = [&] { return static_cast<Index>(tiles.size()); };
  SolveSchedule::Stage stage;
  stage.fronts = {levels.front().begin, levels.back().end};
  stage.small.begin = listed();
  for (Index f = levels[0].begin; f < levels[0].end; ++f) {
    if (!takes_a_warp(table.fronts[f], levels[0])) continue;
    tiles.push_back({f, 0});
    stage.small_rows = std::max(stage.small_rows, table.fronts[f].size());
  }
  stage.small.end = stage.forward.begin = listed();
  std::for_each(levels.rbegin(), levels.rend(),
                [&](Range level) { list_tiles(table, level, true, tiles); });
  stage.forward.end = stage.backward.begin = listed();
  for (const Range level : levels) list_tiles(table, level, false, tiles);
  stage.backward.end = listed();
  return stage;
}

}  // namespace

SolveSchedule::SolveSchedule(const FrontTable& table) {
  for (auto level = table.levels.begin(); level != table.levels.end();) {
    const auto end = std::max(level + 1, std::find_if_not(level, table.levels.end(), is_thin));
    stages.push_back(make_stage(table, {level, end}, tiles));
    level = end;
  }
}

}  // namespace frond::detail::gpu
