// The launches of a solve. A stage is a wide level of the tree or a run of thin ones; it has fronts
// that take one warp each, and the tiles of the others.
#pragma once

#include <vector>

#include "core/array.hpp"
#include "gpu/schedule/front_table.hpp"

namespace frond::detail::gpu {

struct SolveSchedule {
  SolveSchedule() = default;
  explicit SolveSchedule(const FrontTable& table);

  struct Stage {
    Range fronts;
    Range small;  // this and the next two are ranges of `tiles`
    Range forward;
    Range backward;
    Index small_rows = 0;  // of the largest small front
  };
  std::vector<Stage> stages;  // the roots first
  // A tile waits only for tiles that are listed before it in its range.
  Array<SolveTile> tiles;
};

// Right-hand sides that share one reading of the factors: a row of them is 64 bytes at most.
constexpr Index solve_width(Offset scalar_bytes) {
  return scalar_bytes > 8 ? 4 : 8;
}

}  // namespace frond::detail::gpu
