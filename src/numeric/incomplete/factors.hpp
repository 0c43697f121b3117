// The seam between the API and a back end's sparse triangular factors. Incomplete factorizations,
// SSOR and the caller's own triangles differ only in how the values are computed.
#pragma once

#include <array>
#include <memory>

#include "numeric/backend.hpp"
#include "symbolic/incomplete/plan.hpp"

namespace frond::detail {

enum class Recipe {
  lu,
  cholesky,  // U = D L^H, with D positive
  ldlh,      // U = D L^H
  ldlt,      // U = D L^T
  ssor,      // L is divided by D, and nothing is updated
  triangle,  // the plan has one triangle, T, and the factor is D + T
};

constexpr bool is_hermitian(Recipe recipe) {
  return recipe == Recipe::cholesky || recipe == Recipe::ldlh;
}
constexpr bool is_symmetric(Recipe recipe) {
  return is_hermitian(recipe) || recipe == Recipe::ldlt;
}
constexpr bool updates_rows(Recipe recipe) {
  return recipe == Recipe::lu || is_symmetric(recipe);
}

// One try at computing the factors. Entries of A that the plan lacks are left out.
struct Attempt {
  Recipe recipe = Recipe::lu;
  double scale = 1;           // of A
  double diagonal_scale = 1;  // of its diagonal, on top of that
  // Each diagonal entry moves away from zero by this part of its size under Cholesky, and else of
  // the largest entry in its row, or of 1 if the row is zero.
  double shift = 0;
  // A pivot must keep more than this part of the size that it starts with.
  double least_pivot = 0;
};

struct Breakdown {
  // The first row of A whose diagonal entry no shift can help: one that is not positive under
  // Cholesky, or zero where nothing is updated.
  Index bad_diagonal = none;
  bool bad_pivot = false;  // too small, of the wrong sign, or in a row that is not finite

  explicit operator bool() const { return bad_diagonal != none || bad_pivot; }
};

// Where a pivot's row is so many times longer than the row it updates, it is searched, not walked.
inline constexpr Index searched_length_ratio = 16;

// Host work runs on the caller's team of threads.
template <class T>
class IncompleteFactors : public InverseOperator<T> {
 public:
  // Blocks. After a breakdown or an exception there are no factors.
  virtual Breakdown factor(const Csr<T>& a, const Attempt& attempt, Progress& progress) = 0;
};

// Under `neumann`, each triangle is inverted by so many products.
struct Inversion {
  TriangularMethod method = TriangularMethod::exact;
  int terms = 0;
};

// The solve with one triangle.
struct TriangleSolve {
  bool lower;       // which is stored
  bool transposed;  // whether its transpose is solved with
  bool conjugated;
  bool has_diagonal;

  [[nodiscard]] bool forward() const { return lower != transposed; }
};

struct TriangleSolves {
  std::array<TriangleSolve, 2> all;
  int count;
};

// `lower_alone` says which triangle a factor of the recipe `triangle` has.
inline TriangleSolves triangle_solves(Recipe recipe, bool lower_alone, Operation operation) {
  const bool adjoint = operation == Operation::adjoint;
  const bool turned = operation != Operation::plain;
  if (recipe == Recipe::triangle) return {{TriangleSolve{lower_alone, turned, adjoint, true}}, 1};
  if (turned && !is_symmetric(recipe)) {
    return {{TriangleSolve{false, true, adjoint, true}, TriangleSolve{true, true, adjoint, false}},
            2};
  }
  const bool conjugated = turned && adjoint != is_hermitian(recipe);
  return {{TriangleSolve{true, false, conjugated, false},
           TriangleSolve{false, false, conjugated, true}},
          2};
}

template <class T>
std::unique_ptr<IncompleteFactors<T>> make_host_incomplete_factors(
    std::shared_ptr<Executor> host, std::shared_ptr<const IncompletePlan> plan,
    Inversion inversion);

}  // namespace frond::detail
