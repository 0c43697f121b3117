// Residuals are weighted by W, the reciprocals of the row norms, as in the tests of success. With
// op(A)^H U = 0, no correction can change the part of W r that lies in the span of W^-1 U.
#include "solver/refinement/least_squares.hpp"

#include <algorithm>

#include "solver/rank/null_pivots.hpp"

namespace frond::detail {
namespace {

// A basis of k vectors takes n k^2 operations. These are always affordable, and more while they
// take about a second.
constexpr double few_null_pivots = 32;
constexpr double most_operations = 3e8;

// Gram-Schmidt, done twice.
template <class W>
void orthogonalize(const std::vector<std::vector<W>>& basis, std::vector<W>& v) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::vector<W>& q : basis) {
      W part = 0;
      for (std::size_t i = 0; i < v.size(); ++i) part += conjugate(q[i]) * v[i];
      for (std::size_t i = 0; i < v.size(); ++i) v[i] -= part * q[i];
    }
  }
}

// Returns false if v is zero or not finite.
template <class W>
bool normalize(std::vector<W>& v) {
  double largest = 0;
  for (const W value : v) largest = std::max(largest, std::abs(value));
  double square = 0;
  for (const W value : v) square += std::norm(value / largest);
  for (W& value : v) value /= largest * std::sqrt(square);
  return std::isfinite(square);
}

// An orthonormal basis for the columns `element(i, j)`.
template <class W, class Element>
std::vector<std::vector<W>> orthonormal_basis(Index n, Offset columns, const Element& element) {
  std::vector<std::vector<W>> basis;
  for (Offset j = 0; j < columns; ++j) {
    std::vector<W> v(n);
    for (Index i = 0; i < n; ++i) v[i] = element(i, j);
    orthogonalize(basis, v);
    if (normalize(v)) basis.push_back(std::move(v));
  }
  return basis;
}

}  // namespace

template <class T>
bool LeastSquares<T>::possible(const System<T>& system) {
  const auto count = static_cast<double>(system.summary.null_pivots.size());
  return count > 0 && (count <= few_null_pivots || system.n() * count * count <= most_operations);
}

template <class T>
LeastSquares<T>::LeastSquares(const Equation<T>& equation) : equation_(equation) {
  const DenseMatrix<T> u = left_null_vectors(equation, equation.system.summary.null_pivots);
  const Array<Real<T>> norms = equation.system.target.download(equation.row_norms, equation.a.n);
  unreachable_ = orthonormal_basis<Wide<T>>(equation.a.n, u.columns(), [&](Index i, Offset j) {
    return Wide<T>(u(i, j)) * static_cast<double>(norms[i]);
  });
}

template <class T>
void LeastSquares<T>::correct(DenseView<T> r, DenseView<T> x) const {
  const Backend<T>& backend = equation_.system.target.backend();
  const Index n = equation_.a.n;
  backend.weigh(n, r.data(), equation_.row_norms, true, r.data());
  project_out(unreachable_, r);
  backend.weigh(n, r.data(), equation_.row_norms, false, r.data());
  equation_.apply(r, r);
  backend.combine(n, T(1), r.data(), T(1), x.data());
}

template <class T>
void LeastSquares<T>::shorten(DenseView<T> x) {
  if (null_.empty()) {
    const DenseMatrix<T> v = null_basis(equation_.system, equation_.operation);
    null_ = orthonormal_basis<Wide<T>>(equation_.a.n, v.columns(),
                                       [&](Index i, Offset j) { return v(i, j); });
  }
  project_out(null_, x);
}

template <class T>
void LeastSquares<T>::project_out(const Basis& basis, DenseView<T> v) const {
  const Target<T>& target = equation_.system.target;
  Array<T> host = target.download(v.data(), v.rows());
  std::vector<Wide<T>> wide(host.begin(), host.end());
  orthogonalize(basis, wide);
  std::transform(wide.begin(), wide.end(), host.begin(), [](Wide<T> value) { return T(value); });
  target.copy(v, host);
}

#define FROND_INSTANTIATE(T) template class LeastSquares<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
