// What lies behind a `SparseOperator`.
#pragma once

#include <frond/operator.hpp>

#include "solver/iterative/rows.hpp"

namespace frond::detail {

template <class T>
struct SparseOperatorData {
  SparseOperatorData(const MatrixView<T>& a, const Context& context);

  VectorTarget<T> target;
  Index n;
  Offset nnz;
  std::unique_ptr<iterative::PackedMatrix<T>> matrix;
};

}  // namespace frond::detail
