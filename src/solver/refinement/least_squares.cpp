// With the weights in W and op(A)^H U = 0, no correction can change the part of W^-1 r that lies in
// the span of W U.
#include "solver/refinement/least_squares.hpp"

#include <algorithm>

#include "solver/rank/null_space.hpp"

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
bool LeastSquares<T>::possible(const Equation<T>& equation) {
  const double count = equation.null_rows->count();
  return equation.used_pivots.empty() &&
         (count <= few_null_pivots || equation.a.n * count * count <= most_operations);
}

template <class T>
void LeastSquares<T>::weigh_rows(Array<Real<T>> weights) {
  weights_ = std::move(weights);
  const DenseMatrix<T> u = null_basis(equation_.system, equation_.dual().operation);
  unreachable_ = orthonormal_basis<Wide<T>>(equation_.a.n, u.columns(), [&](Index i, Offset j) {
    return Wide<T>(equation_.dual_is_conjugated() ? conjugate(u(i, j)) : u(i, j)) *
           double{weights_[i]};
  });
}

template <class T>
void LeastSquares<T>::correct(DenseView<T> r, DenseView<T> x) const {
  const Target<T>& target = equation_.system.target;
  Array<T> host = target.download(r.data(), r.rows());
  std::vector<Wide<T>> wide(host.size());
  for (Index i = 0; i < r.rows(); ++i) wide[i] = Wide<T>(host[i]) / double{weights_[i]};
  orthogonalize(unreachable_, wide);
  for (Index i = 0; i < r.rows(); ++i) host[i] = T(wide[i] * double{weights_[i]});
  target.copy(r, host);
  equation_.apply(r, r);
  equation_.backend().combine(r.rows(), T(1), r.data(), T(1), x.data());
}

template <class T>
void LeastSquares<T>::shorten(DenseView<T> x) const {
  const Target<T>& target = equation_.system.target;
  const DenseMatrix<T> v = null_basis(equation_.system, equation_.operation);
  Array<T> host = target.download(x.data(), x.rows());
  std::vector<Wide<T>> wide(host.begin(), host.end());
  orthogonalize(orthonormal_basis<Wide<T>>(equation_.a.n, v.columns(),
                                           [&](Index i, Offset j) { return v(i, j); }),
                wide);
  std::ranges::transform(wide, host.begin(), [](Wide<T> value) { return T(value); });
  target.copy(x, host);
}

#define FROND_INSTANTIATE(T) template class LeastSquares<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
