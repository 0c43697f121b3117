// Tries fresh factors on an arbitrary right-hand side, where their pivots give cause for doubt.
#pragma once

#include <vector>

#include "solver/equation.hpp"

namespace frond::detail {

// Sizes are those that the scaled matrix sees, and each figure is the worst over the components.
// Null rows and columns are left out.
template <class T>
class Probe {
 public:
  // Solves for x. The system must outlive this.
  explicit Probe(const System<T>& system);

  // The normwise backward error of x, which shows what growth has done to the factors.
  [[nodiscard]] double instability();
  // Whether x is large enough for `doubt`, which takes three more solves, to be worth asking.
  [[nodiscard]] bool may_be_null();
  // The relative error in x that a step of refinement shows.
  [[nodiscard]] double error();
  // That, or the effect of one rounding of A, whichever is larger.
  // At 1 / `roundings` or more, x is a null vector that no null pivot shows.
  [[nodiscard]] double doubt();
  // After `doubt`: for each component with such a vector, the row and the column in which the left
  // and the right one peak. Without these, the matrix is as far from singular as it can be made.
  [[nodiscard]] std::vector<NullPivot> peaks() const;

 private:
  void measure();  // the residual, and the size of x in each component
  // The largest |x_i| / column_scale_i in each component.
  [[nodiscard]] std::vector<double> scaled_sizes(const T* x) const;

  const System<T>& system_;
  OwnEquation<T> equation_;
  Vector<T> x_;
  Vector<T> r_;
  Vector<T> work_;
  Buffer<Real<T>> sizes_;
  std::vector<double> solutions_;
  std::vector<double> doubts_;
};

}  // namespace frond::detail
