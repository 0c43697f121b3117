// One-call solves, which go as far as a stricter refactorization to reach an answer.
#pragma once

#include <frond/factorization.hpp>
#include <frond/sparse.hpp>

#include <type_traits>
#include <vector>

namespace frond {

// Returns the solution of A x = b, or throws `numerical` if it cannot be trusted. Blocks.
template <Scalar T>
std::vector<T> solve(const MatrixView<T>& a, std::type_identity_t<DenseView<const T>> b,
                     const Options& options = {}, const Context& context = {});

template <Scalar T>
std::vector<T> solve(const Matrix<T>& a, std::type_identity_t<DenseView<const T>> b,
                     const Options& options = {}, const Context& context = {}) {
  return solve(a.view(), b, options, context);
}

// Solves with `factors`, already made from `values`. While the answer is not to be trusted and the
// quality can be increased, it factors again. Blocks.
template <Scalar T>
Status solve_or_refactor(Factorization<T>& factors, std::type_identity_t<DenseView<const T>> values,
                         std::type_identity_t<DenseView<const T>> b,
                         std::type_identity_t<DenseView<T>> x);

}  // namespace frond
