// All that a back end needs to know of a pattern in order to factor it.
#pragma once

#include <frond/choices.hpp>

#include "core/array.hpp"
#include "core/types.hpp"
#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail {

// Where one triangle of the matrix goes in the fronts. The items of position k are
// [offsets[k], offsets[k + 1]), in no particular order.
struct EntryMap {
  Array<Index> offsets;
  Array<Index> entry;  // which entry of the matrix, counted by rows
  Array<Index> place;  // its other index, as a place among the planned rows of k's front
};

struct DevicePlan;

// The factorization is of B(i, j) = A(row_order[i], column_order[j]).
struct Plan {
  Array<Index> row_order;
  Array<Index> column_order;
  AssemblyTree tree;
  OnDemand<EntryMap> lower;  // B(i, k) for i >= k
  OnDemand<EntryMap> upper;  // B(k, j) for j > k; empty if `symmetric`

  // Whether it is for Cholesky and LDL^T, with the two orders equal, or for LU.
  bool symmetric = false;
  Ordering ordering = Ordering::natural;
  // In real arithmetic, without the zeros that merging fronts adds.
  Offset factor_nnz = 0;
  double factor_flops = 0;

  // Of a plan that a GPU made. The maps and the tree's lists then come to the host only if they are
  // read. A copy that is changed must drop it.
  std::shared_ptr<const DevicePlan> on_device = nullptr;
};

}  // namespace frond::detail
