// The correction that refinement would make to x estimates its error.
#include "solver/refinement/forward_error.hpp"

namespace frond::detail {

template <class T>
double estimate_forward_error(const System<T>& system, Operation operation, DenseView<const T> b,
                              DenseView<const T> x) {
  const Target<T>& target = system.target;
  const Buffer<T> storage(target.executor(), std::size_t{3} * system.n());
  const Buffer<std::byte> scratch(target.executor(), system.inverse().scratch_bytes(1));
  const Equation<T> equation{system, operation, system.matrix.csr(operation),
                             system.matrix.row_norms(operation), scratch.data()};
  const auto column = [&](int k) { return columns_of(target.view(storage, system.n(), 3), k); };
  double worst = 0;
  for (Offset j = 0; j < b.columns(); ++j) {
    target.copy(column(0), columns_of(b, j));
    target.copy(column(1), columns_of(x, j));
    ResidualNorms of_x;
    ResidualNorms of_correction;
    equation.measure(column(0), column(1), column(2), {&of_x, 1});
    equation.apply(column(2), column(2));
    equation.measure(column(0), column(2), {}, {&of_correction, 1});
    if (of_correction.solution > 0) worst = std::max(worst, of_correction.solution / of_x.solution);
  }
  return worst;
}

#define FROND_INSTANTIATE(T)                                                              \
  template double estimate_forward_error(const System<T>&, Operation, DenseView<const T>, \
                                         DenseView<const T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
