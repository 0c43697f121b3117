// What elimination leaves of a vector t in the null rows, and what rounding could put there.
//
// The inverse operator G solves every row but the null ones. With u the left null vector that is 1
// in null row i, that row of t - A G t is the remainder u^H t. Changing each row j by at most d_j
// changes the remainder by at most |u|^T d (Oettli and Prager, 1964). No scaling alters the ratio.
// A few solves give both for all the null rows at once, however many there are.
#pragma once

#include <vector>

#include "solver/equation.hpp"

namespace frond::detail {

// Results are in host memory, in the order of the equation's null rows.
template <class T>
class Remainders {
 public:
  // The equation must outlive this.
  explicit Remainders(const Equation<T>& equation);

  // In doubled precision: a second round takes out the rounding errors of the first. t is lost.
  // `solution` may be empty, and else gets G t.
  [[nodiscard]] Array<T> of(DenseView<T> t, int rounds = 2, DenseView<T> solution = {}) const;
  // Lower estimates of |u|^T sizes, which are exact for a component with one null row. They are
  // improved only until each reaches what is `needed`. Null sizes are ones. `rough` ones are also
  // left once they are far too small to reach it.
  [[nodiscard]] std::vector<double> bounds(const Real<T>* sizes, std::span<const double> needed,
                                           bool rough = false) const;

 private:
  const Equation<T>& equation_;
  Vector<T> work_;
  Buffer<Real<T>> sizes_;
};

// Sets v to a null vector of op(A), and returns its entries in the null columns, in the order of
// those. They are arbitrary, but all near 1 as the scaled matrix sees them, or zero in the
// `omitted` columns, which ascend.
template <class T>
Array<T> mix_null_vectors(const Equation<T>& equation, int seed, DenseView<T> v, DenseView<T> work,
                          std::span<const Index> omitted = {});

}  // namespace frond::detail
