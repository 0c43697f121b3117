// The kernels of sparse triangular factors. Rows are sorted by level, and all pointers are to the
// device. A kernel whose rows wait for others hands them out in order, by a counter, so the
// earliest unfinished row is always in a running thread block.
#pragma once

#include "numeric/incomplete/factors.hpp"

namespace frond::detail::gpu {

struct SparseRows {
  const Index* offsets = nullptr;
  const Index* columns = nullptr;
};

// All its bits are set at first.
struct EliminationState {
  unsigned ticket;
  unsigned bad_diagonal;
  unsigned sound;  // until a pivot is bad
};

template <class T>
struct RowElimination {
  Index n;
  SparseRows lower;
  SparseRows upper;
  T* lower_values;
  T* upper_values;
  T* diagonal;  // left inverted
  const Index* row_order;
  const Index* position;    // of each column of A
  Index* done;              // for each row
  const Index* node_first;  // null if each row is by itself
  Index node_count;
  EliminationState* state;
};

// Columns in the caller's numbering, of which `order[i]` is row i. Null is the plan's numbering.
template <class T>
struct NumberedColumns {
  T* data = nullptr;
  Offset stride = 0;
  const Index* order = nullptr;
};

// x_i = (b_i - sum_j t_ij y_j) / d_i, on the rows of some tiles.
template <class T>
struct RowSweep {
  SparseRows rows;
  const Index* tile_first;
  Index tile_count;
  const char* node_width;  // for each row; null if all are 1
  bool forward;
  const T* values;
  SparseRows transposed;  // if set, the pattern of `values`, and t_ij is its entry (j, i)
  const T* inverse;       // null for a unit diagonal
  bool conjugated;
  Offset stride;  // of x and y

  Index columns = 0;
  NumberedColumns<const T> b = {};
  bool substitutes = true;       // whether a supernode's rows take each other's x, and not y
  const T* y = nullptr;          // null for zeros
  T* x = nullptr;                // may be null
  NumberedColumns<T> copy = {};  // gets x too, if set
};

// Warps in a thread block. Each takes a tile in a sweep, and a row or a supernode in an
// elimination.
inline constexpr int row_block_warps = 8;

// Loads A and eliminates, in so many thread blocks.
template <class T>
void eliminate_rows(const RowElimination<T>& job, const Csr<T>& a, const Attempt& attempt,
                    Index blocks, Stream stream);

// All of y that the rows need is known.
template <class T>
void sweep_at_once(const RowSweep<T>& job, Stream stream);

// y is x, and unknown at first. `tickets` has a counter for each column, with all its bits set.
template <class T>
void sweep_waiting(const RowSweep<T>& job, unsigned* tickets, Index blocks, Stream stream);

}  // namespace frond::detail::gpu
