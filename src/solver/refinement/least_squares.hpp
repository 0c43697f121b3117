// Steps towards the least-squares solutions of a singular system. The factors alone gather the
// rounding errors of all rows in the null rows, and may give a solution far longer than it need be.
#pragma once

#include <vector>

#include "core/scalar.hpp"
#include "solver/system.hpp"

namespace frond::detail {

// Vectors are one column in the back end's memory.
template <class T>
class LeastSquares {
 public:
  // Whether there are null pivots, and few enough for dense bases of the null spaces.
  static bool possible(const System<T>& system);

  // The equation must outlive this.
  explicit LeastSquares(const Equation<T>& equation);

  // Adds to x the correction for its residual r, which is lost, leaving the least weighted
  // residual.
  void correct(DenseView<T> r, DenseView<T> x) const;
  // Removes the part of x that lies in the null space.
  void shorten(DenseView<T> x);

 private:
  using Basis = std::vector<std::vector<Wide<T>>>;  // orthonormal, in host memory

  void project_out(const Basis& basis, DenseView<T> v) const;

  const Equation<T>& equation_;
  Basis unreachable_;  // the weighted residuals that no x can change
  Basis null_;         // made when first needed
};

}  // namespace frond::detail
