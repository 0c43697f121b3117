// The pattern of incomplete factors as a GPU works on it, in its memory. The rows are sorted by
// level, which is their depth among the dependencies of L and of U^T, and are cut into tiles. The
// rows of a supernode are neighbours, and share a level.
#pragma once

#include "gpu/symbolic/device_rows.hpp"
#include "symbolic/incomplete/plan.hpp"

namespace frond::detail::gpu {

struct TiledRows {
  DeviceRows rows;
  Buffer<Index> tile_first;  // tile t is rows [tile_first[t], tile_first[t + 1])
  Array<Index> level_first;  // level l is tiles [level_first[l], level_first[l + 1])
};

struct RowSchedule {
  std::shared_ptr<Executor> device;
  TiledRows lower;
  TiledRows upper;
  bool symmetric = false;
  TiledRows lower_transposed;  // both are left empty if `symmetric`
  TiledRows upper_transposed;
  Buffer<Index> row_order;
  Buffer<Index> column_order;  // empty if it is that of the rows
  Buffer<Index> position;      // of each column of A
  // Row k of the plan is row `place[k]` here. It is empty if no row has moved, or if the host has
  // the plan.
  Buffer<Index> place;
  // Both are empty if there are no supernodes. A row that is in none counts as one.
  Buffer<char> node_width;   // for each row
  Buffer<Index> node_first;  // node k is rows [node_first[k], node_first[k + 1])
  Index level_count = 0;     // that the rows would have without them, as `count_levels`
  double update_count = 0;   // as `count_updates`

  [[nodiscard]] Index n() const { return static_cast<Index>(row_order.size()); }
  [[nodiscard]] Index node_levels() const {
    return static_cast<Index>(lower.level_first.size()) - 1;
  }
  [[nodiscard]] Offset bytes() const;
};

// Of a schedule that was planned on the device: the plan, which lacks the name of its ordering, and
// the one order of its rows and columns.
IncompletePlan download_plan(const RowSchedule& schedule);
Array<Index> download_order(const RowSchedule& schedule);

}  // namespace frond::detail::gpu
