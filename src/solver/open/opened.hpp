// Exact factors in the form that the calls which open them read: one L D U of the whole matrix.
//
// Factors that were made block by block are no such product, and those with perturbed pivots are
// of another matrix. A twin then stands in.
#pragma once

#include <cmath>
#include <optional>

#include "numeric/open/in_place.hpp"
#include "solver/open/twin.hpp"

namespace frond::detail {

// Nothing here can be refined, so a result must keep a quarter of its digits.
template <class T>
double most_open_error() {
  return std::sqrt(std::sqrt(epsilon<T>));
}

template <class T>
struct Opened {
  // The solver's factors are in one piece, and n is positive.
  explicit Opened(const ExactSolver<T>& solver);

  // Whether growth has left their product near the matrix.
  [[nodiscard]] Status stability() const;
  // Whether they can also stand for the inverse, with no test of a residual.
  [[nodiscard]] Status as_inverse() const;
  // The relative error of an arbitrary solve without refinement. Zero under `apply_only`.
  [[nodiscard]] double solve_error() const;
  // Null unless the factors are fronts on a device.
  [[nodiscard]] const OpensInPlace<T>* in_place() const;

  const ExactSolver<T>& solver;
  const System<T>& system;
  std::optional<FactoredTree<T>> tree;
  Triangles<T> triangles;  // if there is no tree
  // Of the rows and the columns, on the host. None is zero.
  std::array<Array<Real<T>>, 2> scales;

 private:
  mutable Lazy<double> error_;
};

template <class T>
class HalfSolver;

// What a solver keeps for those calls.
template <class T>
struct Openings {
  Lazy<Twin<T>> twin;
  Lazy<Twin<T>> cholesky;
  Lazy<Opened<T>> opened;
  Lazy<std::shared_ptr<const HalfSolver<T>>> half_solver;
};

template <class T>
Openings<T>& openings_of(const Solver<T>& solver);

// The options and the device of a twin that can be opened.
template <class T>
Options options_to_open(const ExactSolver<T>& solver);
inline Device device_to_open(Device first) {
  return first == Device::cpu ? Device::cpu : Device::automatic;
}

// Null, with the reason in `status`, if a twin was needed and has no factors. n must be positive.
template <class T>
const Opened<T>* open(const ExactSolver<T>& solver, std::string_view call, Status& status);

// Null unless they can stand for the inverse too.
template <class T>
const Opened<T>* open_inverse(const ExactSolver<T>& solver, std::string_view call, Status& status);

// Adds C A^-1 B, for a border that is not scaled.
template <class T>
void add_products(const Opened<T>& opened, Border<T> border, Sums<T> sums);

// Sets `s` to the matrix with the ascending rows `corner`, less those products. `target` can reach
// `s`.
template <class T>
Status form_complement(const Opened<T>& opened, const Target<T>& target, Border<T> border,
                       const SparseLines<T>& corner, DenseView<T> s);

// Copies a result from host memory to `out`, unless it lies there. It is not empty. Returns
// `not_finite` if one of its entries is not.
template <class T>
Status hand_over(const Target<T>& target, DenseView<T> result, DenseView<T> out);

// Runs `fill` on `out` or, if that is on a device, on a block on the host, and hands that over.
template <class T>
Status fill_on_host(const Target<T>& target, DenseView<T> out, Callback<DenseView<T>> fill);

}  // namespace frond::detail
