#include "solver/refinement/rescue.hpp"

#include <algorithm>
#include <cmath>

#include "core/message.hpp"
#include "solver/refinement/consistency.hpp"
#include "solver/refinement/gmres.hpp"

namespace frond::detail {
namespace {

// GMRES aims this far below the tolerance, since it minimizes another norm.
constexpr double gmres_margin = 0.01;
// Steps towards each of the two least-squares solutions. Each gains many digits or none.
constexpr int least_squares_steps = 3;
// Where both measures are above this, rounding is not the cause.
constexpr double plainly_inconsistent = 1e-3;

}  // namespace

template <class T>
Rescue<T>::Rescue(const Equation<T>& equation, const Tolerances& tolerances, int max_steps)
    : equation_(equation),
      target_(equation.system.target),
      tolerances_(tolerances),
      max_steps_(max_steps),
      storage_(target_.executor(), 2 * std::size_t(equation.a.n)),
      residual_(target_.view(storage_, equation.a.n)),
      candidate_(columns_of(residual_, 1)) {}

template <class T>
StatusData Rescue<T>::operator()(Column<T>& column) {
  if (!column.norms.finite) return explain_not_finite(column);
  if (!tolerances_.passes(column.norms)) {
    const Index unsatisfied = try_gmres(column);
    const double miss = std::min(column.norms.backward_error, scaled_residual(column.norms));
    if (miss <= plainly_inconsistent && LeastSquares<T>::possible(equation_.system)) {
      try_least_squares(column);
    }
    if (!tolerances_.passes(column.norms)) return explain(column.norms, unsatisfied);
  }
  if (!consistency_in_doubt(equation_.system, tolerances_, column.norms)) return {};
  (void)measure(column.b, column.x);
  return test_consistency<T>(equation_, tolerances_, column, residual_);
}

// Returns the null row that the factors cannot satisfy, if there is one.
template <class T>
Index Rescue<T>::try_gmres(Column<T>& column) {
  for (bool promising = true;;) {
    const ResidualNorms before = measure(column.b, column.x);
    const Index unsatisfied = null_row_at_fault(column);
    if (!promising || unsatisfied != none || column.steps >= max_steps_) return unsatisfied;
    const double reduction = std::max(epsilon<T>, gmres_margin / tolerances_.excess(before));
    column.steps +=
        correct_by_gmres<T>(equation_, residual_, reduction, max_steps_ - column.steps, candidate_);
    target_.backend().combine(equation_.a.n, T(1), column.x.data(), T(1), candidate_.data());
    try_candidate(column);
    promising = tolerances_.worth_repeating(before, column.norms);
  }
}

// The shortest solution comes last, since its null components are not zero.
template <class T>
void Rescue<T>::try_least_squares(Column<T>& column) {
  target_.copy(candidate_, column.x);
  column.norms = measure(column.b, candidate_);
  for (int k = 0; k < 2 * least_squares_steps; ++k, ++column.steps) {
    if (tolerances_.passes(column.norms) || column.steps >= max_steps_) return;
    if (!least_squares_) least_squares_.emplace(equation_);
    least_squares_->correct(residual_, candidate_);
    if (k >= least_squares_steps) least_squares_->shorten(candidate_);
    try_candidate(column);
  }
}

template <class T>
void Rescue<T>::try_candidate(Column<T>& column) {
  const ResidualNorms norms = measure(column.b, candidate_);
  if (tolerances_.excess(norms) >= tolerances_.excess(column.norms)) return;
  target_.copy(column.x, candidate_);
  column.norms = norms;
}

template <class T>
ResidualNorms Rescue<T>::measure(DenseView<const T> b, DenseView<const T> x) const {
  ResidualNorms norms;
  equation_.measure(b, x, residual_, {&norms, 1});
  return norms;
}

// The worst null row is at fault if no other row is much worse, or if it alone fails the second
// test.
template <class T>
Index Rescue<T>::null_row_at_fault(const Column<T>& column) const {
  const std::vector<NullPivot>& pivots = equation_.system.summary.null_pivots;
  if (pivots.empty()) return none;
  const Array<T> r = target_.download(residual_.data(), equation_.a.n);
  const Array<Real<T>> norms = target_.download(equation_.row_norms, equation_.a.n);
  const auto miss = [&](Index i) { return std::abs(r[i]) / norms[i]; };
  Index worst = none;
  for (const NullPivot pivot : pivots) {
    const Index row = equation_.row_of(pivot);
    if (worst == none || miss(row) > miss(worst)) worst = row;
  }
  const double allowed =
      std::min(column.norms.residual / 2, tolerances_.residual * column.norms.rhs);
  return miss(worst) > allowed ? worst : none;
}

template <class T>
StatusData Rescue<T>::explain_not_finite(const Column<T>& column) const {
  (void)measure(column.b, column.x);
  const std::pair<const T*, const char*> suspects[] = {{column.b.data(), "right-hand side"},
                                                       {column.x.data(), "solution"},
                                                       {residual_.data(), "residual"}};
  for (const auto& [vector, name] : suspects) {
    const Array<T> values = target_.download(vector, equation_.a.n);
    const auto bad =
        std::find_if_not(values.begin(), values.end(), [](T x) { return is_finite(x); });
    if (bad == values.end()) continue;
    const Offset row = bad - values.begin() + equation_.system.matrix.input().base;
    return {StatusCode::not_finite, row, message({"the ", name, " is not finite in row ", row})};
  }
  return {StatusCode::not_finite, -1, "the residual overflowed"};
}

template <class T>
StatusData Rescue<T>::explain(const ResidualNorms& norms, Index unsatisfied) const {
  if (unsatisfied != none)
    return unsatisfied_row(unsatisfied, equation_.system.matrix.input().base);
  if (std::isinf(norms.weight)) {
    return {StatusCode::inaccurate, -1, "a whole row of the matrix is subnormal: scale it up"};
  }
  if (std::isinf(norms.plain_rhs)) {
    return {StatusCode::inaccurate, -1,
            "the right-hand side is so large that its modulus overflows: scale it down"};
  }
  const double strictest = std::min(tolerances_.backward_error, tolerances_.residual);
  if (underflow_error<Real<T>>(norms, equation_.a.n) / norms.rhs >
      std::max(strictest, epsilon<T>)) {
    return {StatusCode::inaccurate, -1,
            "the right-hand side is so small that x or its residual underflows: scale it up"};
  }
  if (norms.backward_error > tolerances_.backward_error) {
    return {StatusCode::inaccurate, -1,
            message({"the backward error is ", norms.backward_error, ", above the tolerance of ",
                     tolerances_.backward_error})};
  }
  return {StatusCode::inaccurate, -1,
          message({"the scaled residual is ", scaled_residual(norms), ", above the tolerance of ",
                   tolerances_.residual,
                   ": the matrix is too close to singular for this right-hand side"})};
}

#define FROND_INSTANTIATE(T) template class Rescue<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
