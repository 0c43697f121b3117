// The three kernels of a step of the blocked factorization, through the BLAS. kernels.hpp says what
// each computes.
//
// A BLAS may round an entry differently in a product of another shape. So the front is cut at every
// multiple of `blas_tile`, whatever the tasks are, and each call takes one tile of that grid.
#pragma once

#include "numeric/dense/blas/blas.hpp"
#include "numeric/dense/kernels/kernels.hpp"

namespace frond::detail::host {

// Ranges begin at the first row below the block or on the grid, and end on the grid or at the end
// of the front. In `unscaled` and `scaled`, the rows of each tile are one column-major matrix.
template <class T>
struct BlasStep {
  Blas& blas;
  Index size;  // of the front

  [[nodiscard]] Index solve_rows(const BlockSolve<T>& block, Range rows) const;
  // Subtracts the product of `block.scaled` and the transpose of `other.unscaled`.
  void update(const BlockSolve<T>& block, const BlockSolve<T>& other, T* const* columns, Range rows,
              Range column_range) const;
  void store_rows(const BlockSolve<T>& block, Range rows) const;
};

}  // namespace frond::detail::host
