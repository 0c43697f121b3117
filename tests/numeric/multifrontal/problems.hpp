// Random sparse matrices held densely, and what LAPACK says of them.
#pragma once

#include <frond/dense.hpp>

#include <complex>
#include <memory>
#include <vector>

#include "core/pattern.hpp"
#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::testing {

using Complex = std::complex<double>;
using Dense = DenseMatrix<Complex>;

enum class Diagonal {
  dominant,  // and positive
  weak,      // like any other entry, or much smaller
  saddle,    // zero in every third row
};

struct Recipe {
  Method method = Method::lu;
  bool complex = false;
  Index n = 0;
  Index clique = 1;  // rows come in cliques of this size, each joined to a few earlier ones
  Diagonal diagonal = Diagonal::dominant;
  unsigned seed = 1;
};

// Its entries are exact in single precision.
Dense random_matrix(const Recipe& recipe);
Dense random_block(Index rows, Index columns, bool complex, unsigned seed);

// Of the nonzero entries and the diagonal.
Pattern pattern_of(const Dense& a);
// Without matching, so that a weak diagonal forces delays.
std::shared_ptr<const Plan> plan_for(const Pattern& pattern, Method method, Ordering ordering);

Dense times(const Dense& a, Operation operation, const Dense& x);
// The largest over the columns of |b - op(A) x|_inf / (|op(A)|_inf |x|_inf + |b|_inf).
double backward_error(const Dense& a, Operation operation, const Dense& x, const Dense& b);
bool same_bits(const Dense& x, const Dense& y);

ScaledDeterminant lapack_determinant(Dense a);
Index lapack_negative_count(Dense hermitian);

}  // namespace frond::detail::testing
