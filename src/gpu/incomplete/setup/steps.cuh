// The steps that the set-up is made of.
#pragma once

#include "gpu/incomplete/setup/setup.hpp"
#include "gpu/symbolic/steps.cuh"

namespace frond::detail::gpu {

// Both lack the diagonal.
struct Triangles {
  DeviceRows lower;
  DeviceRows upper;  // may lack even its offsets if `symmetric`
  bool symmetric = false;
};

// ---- labels.cu

// A label for each row, from 0 to `count - 1`.
struct Labels {
  Buffer<Index> of_row;
  Index count = 0;
};

// In both, row i depends on the columns below i that it has in either of two sorted patterns, of
// which the second may have no entries. A row's level is one above the highest that it depends on,
// and its colour is the lowest that none of them has.
Labels find_levels(const DeviceMachine& machine, RowsView first, RowsView second);
Labels find_colors(const DeviceMachine& machine, RowsView first, RowsView second);

// Sorts the labels, and returns how that moves the rows. Those with one label keep their order.
Renumbering sort_labels(const DeviceMachine& machine, Labels& labels);

// ---- fill.cu

// Adds the fill of levels up to `level`, and `share` to `progress`.
Triangles with_fill(const DeviceMachine& machine, Triangles given, int level, Progress& progress,
                    double share);

}  // namespace frond::detail::gpu
