#include "solver/rank/null_space.hpp"

#include <algorithm>

#include "solver/equation.hpp"

namespace frond::detail {

template <class T>
DenseMatrix<T> null_basis(const System<T>& system, Operation operation) {
  constexpr Offset block_columns = 32;  // at a time, to bound the back end's memory
  const std::vector<NullPivot>& pivots = system.summary.null_pivots;
  const Offset n = system.n();
  DenseMatrix<T> basis(n, std::ssize(pivots));
  if (pivots.empty()) return basis;
  for (Offset k = 0; k < basis.columns(); ++k) {
    basis(operation == Operation::plain ? pivots[k].column : pivots[k].row, k) = 1;
  }
  const Target<T>& target = system.target;
  const Offset width = std::min(block_columns, basis.columns());
  const OwnEquation<T> equation(system, operation, 0, width);
  const Buffer<T> vectors(target.executor(), n * width);
  const Buffer<T> work(target.executor(), n * width);
  for (Offset first = 0; first < basis.columns(); first += width) {
    const Offset count = std::min(width, basis.columns() - first);
    const DenseView<T> block = target.view(vectors, n, count);
    target.copy(block, columns_of(basis.view(), first, count));
    // The second pass refines the first.
    for (int pass = 0; pass < 2; ++pass)
      equation.project_on_null_space(block, target.view(work, n, count));
    target.copy(columns_of(basis.view(), first, count), block);
  }
  return basis;
}

#define FROND_INSTANTIATE(T) template DenseMatrix<T> null_basis(const System<T>&, Operation);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
