// LU without fronts, across ranks. Its factors and its choice of pivots are those of
// numeric/scalar/lu.hpp, and each row stays on the rank that has its step.
#pragma once

#include "distributed/block_layout.hpp"
#include "numeric/factors.hpp"
#include "numeric/scalar/sparse_rows.hpp"

namespace frond::detail::mpi {

// The rows of the own steps. Their columns are numbered by the steps that took them as pivots.
template <class T>
struct RowFactors {
  RowFactors(const std::shared_ptr<Executor>& executor, const BlockLayout& layout)
      : lower(executor, layout.own.size(), layout.pattern.nnz()),
        upper(executor, layout.own.size(), 0),
        inverses(executor, layout.own.size()),
        columns(executor, layout.n()),
        step_of(executor, layout.n()) {}

  host::SparseRows<T> lower;  // with the couplings
  host::SparseRows<T> upper;
  Buffer<T> inverses;  // of the pivots, or zero for a null one
  // Every rank has these two whole: the position of each step's column, and the inverse of that.
  Buffer<Index> columns;
  Buffer<Index> step_of;
};

// Collective. `scaled` has a value for each entry of the layout's pattern. Returns the outcome of
// this rank, with the positions of its null pivots.
template <class T>
FactorSummary eliminate_rows(Ranks& ranks, const std::shared_ptr<Executor>& executor,
                             const BlockLayout& layout, T* scaled, const Pivoting& pivoting,
                             RowFactors<T>& factors);

}  // namespace frond::detail::mpi
