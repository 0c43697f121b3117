// Steps towards the least-squares solutions of a singular system. The factors alone gather the
// rounding errors of all rows in the null rows, and may give a solution far longer than it need be.
#pragma once

#include <vector>

#include "core/scalar.hpp"
#include "solver/equation.hpp"

namespace frond::detail {

// Vectors are one column in the back end's memory.
template <class T>
class LeastSquares {
 public:
  // Whether the null pivots are few enough for dense bases of the null spaces.
  static bool possible(const Equation<T>& equation);

  // The equation must outlive this.
  explicit LeastSquares(const Equation<T>& equation) : equation_(equation) {}

  // Sets what each row's residual is divided by.
  void weigh_rows(Array<Real<T>> weights);
  // Adds to x the correction for its residual r, which is lost, leaving the least weighted
  // residual.
  void correct(DenseView<T> r, DenseView<T> x) const;
  // Removes the part of x that lies in the null space.
  void shorten(DenseView<T> x) const;

 private:
  using Basis = std::vector<std::vector<Wide<T>>>;  // orthonormal, in host memory

  const Equation<T>& equation_;
  Array<Real<T>> weights_;
  Basis unreachable_;  // the weighted residuals that no x can change
};

}  // namespace frond::detail
