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

// ---- supernodes.cu

// For each row, the first row of its supernode, and how many that has. Both are empty if too few
// rows share their structure.
struct RowNodes {
  Buffer<Index> head;
  Buffer<char> width;
};

// The transpose has no entries if the plan is symmetric.
RowNodes find_nodes(const DeviceMachine& machine, const Triangles& plan, RowsView upper_transposed);

// ---- labels.cu

// A label for each row, from 0 to `count - 1`.
struct Labels {
  Buffer<Index> of_row;
  Index count = 0;
};

// In both, row i depends on the columns below i that it has in either of two sorted patterns, of
// which the second may have no entries. A row's level is one above the highest that it depends on,
// and its colour is the lowest that none of them has. Given the `head` of each row's supernode, its
// rows share a level.
Labels find_levels(const DeviceMachine& machine, RowsView first, RowsView second,
                   const Index* head = nullptr);
Labels find_colors(const DeviceMachine& machine, RowsView first, RowsView second);

// Sorts the labels, and returns how that moves the rows. Those with one label keep their order.
Renumbering sort_labels(const DeviceMachine& machine, Labels& labels);

// ---- fill.cu

// Adds the fill of levels up to `level`, and `share` to `progress`.
Triangles with_fill(const DeviceMachine& machine, Triangles given, int level, Progress& progress,
                    double share);

}  // namespace frond::detail::gpu
