// The kernels at the edges of a part of the tree, as functions that enqueue them.
#pragma once

#include "gpu/multifrontal/kernels/kernels.hpp"

namespace frond::detail::gpu {

// A part of the tree, as its sweeps see it.
struct PartEdges {
  SolveTiles pivots;  // all of the part's, in blocks
  SolveTiles roots;
  SolveTiles cuts;
  // Position `boundary[k]` gets the roots' updates for the items of the tree's boundary list that
  // are named in `items`, from `item_starts[k]` to `item_starts[k + 1]`.
  Index boundary_count;
  const Index* boundary;
  const Index* item_starts;
  const Index* items;
};

// A sweep apart runs the kernels of the fused solve between `enter` and `leave`. Those two move the
// caller's vectors, and make the device's triangles act as unit ones.
template <class T>
struct SeamKernels {
  static void enter(const SolveJob& pass, bool forward, const PartEdges& edges,
                    DenseView<const T> from, Stream stream);
  static void leave(const SolveJob& pass, bool forward, const PartEdges& edges, DenseView<T> to,
                    Stream stream);
  // As `Sweeps::diagonal`.
  static void diagonal(const SolveJob& pass, SolveTiles pivots, DenseView<const T> y,
                       DenseView<T> x, Stream stream);

  // Copies the values and scales that an `InputList` names to `out`, each as a T.
  static void pick_inputs(const Input& input, const Index* items, Index count, Index entry_count,
                          Index row_count, T* out, Stream stream);
};

}  // namespace frond::detail::gpu
