// The kernels of a factorization and of a solve, as functions that enqueue them.
#pragma once

#include <frond/context.hpp>
#include <frond/dense.hpp>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

// The matrix at hand. It lies in device memory, so that a graph outlives a change of arrays.
struct Input {
  const void* values;
  const void* row_scale;
  const void* column_scale;
};

// The tree and the kind of factorization.
struct DeviceTree {
  const Front* fronts;
  const Index* boundary;
  const Index* relative;
  const Index* row_order;
  const Index* column_order;
  const Input* input;
  Index front_count;
  Index n;
  bool cholesky;
  bool lu;
  bool hermitian;

  [[nodiscard]] constexpr bool has_d() const { return !cholesky && !lu; }
  [[nodiscard]] constexpr int halves() const { return lu ? 2 : 1; }
};

struct EntryArrays {  // see symbolic/plan.hpp
  const Index* offsets;
  const Index* entry;
  const Index* place;
};

// All that the kernels of one factorization share.
struct FactorJob : DeviceTree {
  EntryArrays lower_entries;
  EntryArrays upper_entries;
  const Index* crowd_starts;  // see schedule/crowds.hpp
  const CrowdColumn* crowd_columns;
  Tally* tally;
  // What each small front achieved. A large one has its planned count there, or `none` if that has
  // failed.
  Index* eliminated;
  double threshold;
  double reuse_threshold;  // in a replay, for the pivots that the recording counts on
  double null_tolerance;
  double perturbation;
  bool rook;
  bool exploring;  // the host will read outcomes and adapt, rather than replay a schedule
};

template <class T>
struct ExtendAddKernels {
  // Sets columns, counted among the planned rows, to the sum of the children's contributions, but
  // for those of a crowd.
  static void gather(const FactorJob& job, TaskList<ColumnTask> list, Stream stream);
  // Adds the matrix's entries and numbers the rows; a tile is `tile_size` own columns.
  static void add_entries(const FactorJob& job, TaskList<ColumnTask> list, Stream stream);
  // Adds the contributions of crowds, to one column in each tile.
  static void add_crowds(const FactorJob& job, TaskList<CrowdTask> list, Stream stream);
  // A tile is one delayed column.
  static void inherit(const FactorJob& job, TaskList<InheritTask> list, Stream stream);
};

template <class T>
struct SmallKernels {
  // Gathers and factors fronts, with their contributions where SmallLayout says so.
  static void factor(const FactorJob& job, const Index* fronts, Index count, int threads,
                     int shared_bytes, Stream stream);
};

template <class T>
struct StepKernels {
  // A tile is a strip of the rows below the block, or, unless Cholesky, of the columns to its left.
  static void step(const FactorJob& job, TaskList<StepTask> list, Stream stream);
  // A tile is a strip of the rows from the block down.
  static void restore(const FactorJob& job, TaskList<StepTask> list, Stream stream);
  // A tile is a strip of rows, and one more takes the crossings of the swapped rows and columns.
  static void swap(const FactorJob& job, TaskList<SwapTask> list, Stream stream);
  static void finish(const FactorJob& job, TaskList<FinishTask> list, Stream stream);
};

template <class T>
struct UpdateKernels {
  // Applies pivots to fully summed columns.
  static void update(const FactorJob& job, TaskList<ColumnTask> list, Stream stream);
  // Makes whole contributions, from the pivots and from the children.
  static void contribute(const FactorJob& job, TaskList<ColumnTask> list, Stream stream);
};

// The pivot in a row. The first row of a 2x2 pivot stands for both, and the second holds 1.
struct PivotRecord {
  Index column;
  double log_magnitude;  // minus infinity for a null pivot
  double phase[2];
};

template <class T>
struct PivotKernels {
  // Adds the counts of negative, 2x2 and null pivots, and their extreme sizes, to the tally.
  static void count(const DeviceTree& tree, Tally* tally, Stream stream);
  static void list(const DeviceTree& tree, PivotRecord* records, Stream stream);
  // Replaces the diagonal entries of these columns of a Cholesky factor by their reciprocals.
  static void invert_diagonal(const DeviceTree& tree, TaskList<ColumnTask> list, Stream stream);
};

inline constexpr int sweep_launches = 6;

// One pass of a solve, over `width` right-hand sides stored row by row.
struct SolveJob : DeviceTree {
  const Index* row_place;  // the inverses of the plan's orders
  const Index* column_place;
  const Index* slot_starts;  // see schedule/update_slots.hpp
  const Index* slots;
  std::uint8_t* inverted;  // for each half, whether the block that starts at a pivot is
  Offset slot_count;
  int width;          // 1, or a multiple of `group_width`
  bool transposed;    // LU's panels exchange roles
  bool conjugated;    // b and x are conjugated on their way in and out
  Address values;     // y, and then x, in the plan's order
  Address halfway;    // z, in the order of the pivots; the updates follow it
  unsigned* arrived;  // how many entries of y each front's children have delayed to it so far
  unsigned* tickets;  // for each of the `sweep_launches`, how many thread blocks have taken work
};

struct SolveTiles {
  const SolveTile* tiles;
  Index count;
};

template <class T>
struct SolveKernels {
  // Inverts diagonal blocks of at most `size` pivots, for all later passes. It does nothing if
  // `veto` points to a word that is set.
  static void invert(const SolveJob& pass, SolveTiles blocks, Index size, const Index* veto,
                     Stream stream);
  // Starts a pass, with zeros in the columns that b lacks.
  static void load(const SolveJob& pass, DenseView<const T> b, Stream stream);
  // The backward sweep takes the fronts from the end of their list, which starts with the tiny
  // ones.
  static void sweep_small(const SolveJob& pass, bool forward, SolveTiles fronts, Index tiny_count,
                          Stream stream);
  static void sweep_tiles(const SolveJob& pass, bool forward, SolveTiles tiles, Stream stream);
  static void store(const SolveJob& pass, DenseView<T> x, Stream stream);
};

void invert_order(const Index* order, Index n, Index* place, Stream stream);

}  // namespace frond::detail::gpu
