// The kernels that open the factors, as functions that enqueue them.
#pragma once

#include "gpu/multifrontal/kernels/kernels.hpp"
#include "gpu/open/schedule/border_front.hpp"
#include "gpu/open/schedule/front_inverse.hpp"

namespace frond::detail::gpu {

template <class T>
struct DenseKernels {
  static void multiply(TaskList<ProductTask> list, Stream stream);
  // It leaves the columns beyond the triangle as they are.
  static void solve(TaskList<SolveTask> list, Stream stream);
  static void divide(TaskList<DivideTask> list, Stream stream);
};

// An entry of Z, by the front that holds it and its place there.
struct WantedEntry {
  Index front;
  Index row;
  Index column;
};

struct InverseJob : DeviceTree {
  InverseRules rules;
  const InversePlace* places;
  // For each position: the front that owns it, and where that has its row and its column.
  Index* owners;
  Index* indices[2];
  WantedEntry* wanted;
  Index wanted_count;
};

struct WantedPattern {
  const Index* offsets;
  const Index* columns;
  const Index* row_place;  // the inverses of the plan's orders
  const Index* column_place;
};

// Fills the job's arrays, and sets `outside` if the factors lack an entry.
void locate_entries(const InverseJob& job, const WantedPattern& pattern, Index* outside,
                    Stream stream);

// A tile of the square of one front.
struct SquareTask {
  Index first_tile;
  Index front;
  Index size;

  [[nodiscard]] constexpr Index tiles() const { return tiles_in(size) * tiles_in(size); }
};

template <class T>
struct InverseKernels {
  // All the work on those of these fronts that are small.
  static void invert_small(const InverseJob& job, Range fronts, Stream stream);
  // Takes Z22 from the parent, and sets Y to its right-hand side.
  static void start(const InverseJob& job, TaskList<SquareTask> list, Stream stream);
  // Copies the wanted entries that these fronts hold.
  static void deliver(const InverseJob& job, Range fronts, T* values, Stream stream);
};

// The vectors of one side, each by ascending position.
struct BorderVectors {
  const Offset* offsets;
  const Index* positions;
  Address values;
};

struct BorderJob : DeviceTree {
  const BorderFront* border;
  const Index* lists;
  BorderVectors vectors[2];
  bool mirrored;  // only the lower triangle of a front's G is made
};

// S = corner - G^T, for the top's G.
struct ComplementJob {
  Index order;
  Operand g;
  Operand s;
  BorderVectors corner;  // by rows, whose positions are columns of S
  Index* not_finite;     // is set if an entry is not
};

template <class T>
struct BorderKernels {
  // Sets matrices to the sums of the children's, and of the vectors' own entries.
  static void gather(const BorderJob& job, TaskList<BorderTask> list, Stream stream);
  static void complement(const ComplementJob& job, Stream stream);
};

}  // namespace frond::detail::gpu
