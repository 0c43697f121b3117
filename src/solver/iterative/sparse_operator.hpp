// What lies behind a `SparseOperator`.
#pragma once

#include <frond/operator.hpp>

#include "iterative/row_sizes.hpp"
#include "solver/iterative/rows.hpp"

namespace frond::detail {

template <class T>
struct SparseOperatorData {
  SparseOperatorData(const MatrixView<T>& a, const Context& context)
      : target(context, a.values().memory()),
        n(static_cast<Index>(a.pattern().n())),
        nnz(a.pattern().nnz()) {
    const Rows<T> rows(target, a);
    row_sizes = {*target.vectors, rows.csr()};
    matrix = target.vectors->pack(rows.csr());
    target.executor()->synchronize();
  }

  VectorTarget<T> target;
  Index n;
  Offset nnz;
  std::unique_ptr<iterative::PackedMatrix<T>> matrix;
  iterative::RowSizes<T> row_sizes;
};

}  // namespace frond::detail
