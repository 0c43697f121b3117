// Iterative refinement with residuals in doubled precision (Demmel and others, 2006). Each
// component of a system keeps a step only if it helps there, so x always holds the best answer
// found.
#pragma once

#include <span>
#include <vector>

#include "solver/equation.hpp"
#include "solver/refinement/success.hpp"

namespace frond::detail {

// One right-hand side and its solution, apart and in the back end's memory.
template <class T>
struct Column {
  DenseView<const T> b;
  DenseView<T> x;
  int steps = 0;
  bool wants_accuracy = false;  // refinement goes on until x is right to working precision
  std::vector<Component> components = {};

  // Takes over another solution for the same b.
  void adopt(const Target<T>& target, Column other) {
    target.copy(x, other.x);
    other.x = x;
    *this = std::move(other);
  }
  [[nodiscard]] double largest(double Component::*measure) const {
    return std::ranges::max(components, {}, measure).*measure;
  }
  [[nodiscard]] bool finite() const {
    return std::isfinite(largest(&Component::miss)) && std::isfinite(largest(&Component::solution));
  }
};

// Memory that is allocated when first needed, and kept from one solve to the next.
template <class T>
struct RefinementScratch {
  Buffer<T> trial;
  Buffer<Real<T>> sizes;
};

template <class T>
class Refinement {
 public:
  // All three must outlive it.
  Refinement(const Equation<T>& equation, const Tolerances<T>& tolerances,
             RefinementScratch<T>& scratch);

  // Refines the columns together, for as long as each gains. `block` has room for them all.
  void refine(std::span<Column<T>> columns, DenseView<T> block) const;
  // Goes on with GMRES on the factors where refinement has stalled short of its aim. `r` is room
  // for one column.
  void refine_by_gmres(Column<T>& column, bool for_accuracy, DenseView<T> r) const;

  // The components of x, with its residual in r and the sizes of its rows in `sizes()`. Corrections
  // are those of `earlier`, unless that is empty.
  [[nodiscard]] std::vector<Component> measure(const T* b, const T* x, T* r,
                                               std::span<const Component> earlier) const;
  void measure(Column<T>& column, DenseView<T> r) const {
    column.components = measure(column.b.data(), column.x.data(), r.data(), column.components);
  }
  [[nodiscard]] const Real<T>* sizes() const { return scratch.sizes.data(); }
  // The sizes on the host, with none below rounding error. `column` is what was measured last.
  [[nodiscard]] Array<Real<T>> row_weights(const Column<T>& column) const;

  const Equation<T>& equation;
  const Tolerances<T>& tolerances;
  RefinementScratch<T>& scratch;

 private:
  [[nodiscard]] bool unfinished(const Column<T>& column) const;
  void try_correction(Column<T>& column, DenseView<T> correction) const;
  void keep_some_components(Column<T>& column, const std::vector<bool>& kept) const;

  DenseView<T> trial_;
};

}  // namespace frond::detail
