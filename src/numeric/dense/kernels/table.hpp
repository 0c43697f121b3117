// Gathers the kernels of one instruction set. `Isa` gives the shape of the register tile and, for
// vectors of floats and of doubles, the few operations that the compiler's vector types lack.
#pragma once

#include "numeric/dense/kernels/factor_kernels.hpp"
#include "numeric/dense/kernels/move_kernels.hpp"
#include "numeric/dense/kernels/solve_kernels.hpp"

namespace frond::detail::host {

template <class Isa, class T>
Kernels<T> kernel_table() {
  using Factor = FactorKernels<Isa, T>;
  using Move = MoveKernels<Isa, T>;
  using Solve = SolveKernels<Isa, T>;
  return {.lanes = Factor::lanes,
          .strip_rows = Factor::strip_rows,
          .update = Factor::update,
          .update_column = Factor::update_column,
          .scale_column = Factor::scale_column,
          .eliminate = Factor::eliminate,
          .solve_rows = Factor::solve_rows,
          .store_rows = Factor::store_rows,
          .extend_add = Move::extend_add,
          .pack_columns = Move::pack_columns,
          .add_rows = Move::add_rows,
          .gather_rows = Move::gather_rows,
          .scatter_rows = Move::scatter_rows,
          .divide = Move::divide,
          .forward = Solve::forward,
          .forward_packed = Solve::forward_packed,
          .backward = Solve::backward};
}

}  // namespace frond::detail::host
