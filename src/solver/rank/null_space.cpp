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
  const Buffer<Real<T>> sizes(target.executor(), n);
  for (Offset first = 0; first < basis.columns(); first += width) {
    const Offset count = std::min(width, basis.columns() - first);
    const DenseView<T> block = target.view(vectors, n, count);
    target.copy(block, columns_of(basis.view(), first, count));
    const DenseView<T> residuals = target.view(work, n, count);
    equation.project_on_null_space(block, residuals);
    // The null rows magnify what a residual in working precision would leave of the error.
    for (Offset k = 0; k < count; ++k) {
      equation.clear(residuals.column(k));
      equation.subtract(residuals.column(k), block.column(k), residuals.column(k), sizes.data());
    }
    equation.apply(residuals, residuals);
    target.backend().combine(n * count, T(1), residuals.data(), T(1), block.data());
    target.copy(columns_of(basis.view(), first, count), block);
  }
  return basis;
}

#define FROND_INSTANTIATE(T) template DenseMatrix<T> null_basis(const System<T>&, Operation);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
