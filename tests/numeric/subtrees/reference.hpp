// Random problems for the tests of the seam, and the dense algebra that checks it.
#pragma once

#include "gpu/multifrontal/plans.hpp"
#include "numeric/subtrees/part.hpp"

namespace frond::detail::test {

// Each method in each scalar that it serves, without values.
std::vector<Problem> problems_of(const Shape& shape);

// Unless the method is Cholesky, the diagonal is so weak that pivots are delayed.
void draw_values(Problem& problem, unsigned seed);
Dense random_block(const Problem& problem, Index columns);

double epsilon_of(const Problem& problem);
double largest(const Dense& a);  // infinite for NaN
double distance(const Dense& a, const Dense& b);

// B, the scaled matrix in the plan's order.
Dense dense_matrix(const Problem& problem);
Dense multiply(const Dense& a, Operation operation, const Dense& x);
Dense magnitudes(Dense a);
Dense solve(Dense a, Dense b);  // by LAPACK
Dense submatrix(const Dense& a, const std::vector<Index>& rows, const std::vector<Index>& columns);

// B = L D U, with the rows and the columns of each factor at the positions of the pivots.
struct DenseFactors {
  explicit DenseFactors(Index n) : l(n, n), d(n, n), u(n, n) {}
  void add(const Problem& problem, const Piece& front);

  Dense l;
  Dense d;
  Dense u;
};

}  // namespace frond::detail::test
