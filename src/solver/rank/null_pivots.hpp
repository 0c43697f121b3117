// Null vectors, and the test that tells a null pivot from one that is merely small.
#pragma once

#include <optional>

#include "core/scalar.hpp"
#include "solver/system.hpp"

namespace frond::detail {

// Scaled pivots up to this size are suspected to be null.
template <class T>
double suspect_pivot_size(Index n);

// Pivots up to this size may be null pivots whose rounding errors were magnified.
template <class T>
inline constexpr double doubtful_pivot_size = is_single<T> ? 0.05 : 2e-7;

// Null vectors of op(A), in host memory: for each of `pivots`, a column with a 1 in its place.
template <class T>
DenseMatrix<T> null_vectors(const System<T>& system, Operation operation,
                            std::span<const NullPivot> pivots);

// Those of all null pivots.
template <class T>
DenseMatrix<T> null_basis(const System<T>& system, Operation operation) {
  return null_vectors(system, operation, system.summary.null_pivots);
}

// Vectors u with u^H op(A) = 0, in host memory: for each of `pivots`, a column with a 1 in its row.
template <class T>
DenseMatrix<T> left_null_vectors(const Equation<T>& equation, std::span<const NullPivot> pivots);

// Nothing if rounding explains all null pivots of the last factorization. Otherwise about the
// scaled size of the smallest that it does not explain.
template <class T>
std::optional<double> refute_null_pivots(const System<T>& system);

// Whether the matrix without its null rows and columns is still singular to working precision.
template <class T>
bool hides_null_pivot(const System<T>& system);

// After Cholesky has failed: whether it also fails with the diagonal raised by far more than
// rounding, so that no null pivot is the cause. The factors keep their layout, but not their
// values.
template <class T>
bool plainly_indefinite(const System<T>& system, Progress& progress);

}  // namespace frond::detail
