// The symbolic factorization on a GPU, step by step as in symbolic/tree.
#pragma once

#include "gpu/symbolic/device_plan.hpp"
#include "gpu/symbolic/graph.cuh"
#include "symbolic/pivot_constraints.hpp"
#include "symbolic/tree/column_counts.hpp"
#include "symbolic/tree/front_cost.hpp"

namespace frond::detail::gpu {

// ---- forest.cu

// A post-order of a forest.
struct PostOrder {
  Buffer<Index> number;            // of each node
  Buffer<Index> first_descendant;  // by number
  Buffer<Index> parent;            // by number
};

enum class Heaviest { first, last };  // where the child with the largest subtree comes

PostOrder post_order(const DeviceMachine& machine, const Buffer<Index>& parent, Heaviest heaviest);

// ---- elimination_tree.cu

// As the host's `EliminationTree`.
struct NodeTree {
  Buffer<Index> order;
  Buffer<Index> node;
  Buffer<Index> parent;
  Buffer<Index> first_descendant;
};

NodeTree elimination_tree(const DeviceMachine& machine, GraphView graph,
                          const Buffer<Index>& order);

// ---- column_counts.cu

// As the host's `ColumnCounts`, for vertices of weight 1.
struct NodeCounts {
  Buffer<Index> below;
  Buffer<Index> first_in_row;
  FactorCost cholesky;
};

NodeCounts column_counts(const DeviceMachine& machine, GraphView graph, const NodeTree& tree);

// ---- fronts.cu

// Sets the plan's `column_order`, `first` and `parent`. `ties` is empty, or has one for each step
// of the `order` that the tree was made from. No front is wider than `widest`.
void find_fronts(const DeviceMachine& machine, const NodeTree& tree, const NodeCounts& counts,
                 const Buffer<Index>& order, const Buffer<Tie>& ties, const FrontCostModel& cost,
                 Index widest, DevicePlan& plan);

// ---- front_maps.cu

// Sets the rest of a plan that has both its orders. Throws `out_of_memory` if the boundaries have
// 2^31 rows in all.
void map_fronts(const DeviceMachine& machine, RowsView pattern, DeviceGraph graph, bool symmetric,
                DevicePlan& plan);

}  // namespace frond::detail::gpu
