#include "solver/refinement/verdict.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "solver/refinement/null_rows.hpp"

namespace frond::detail {
namespace {

StatusData inaccurate(std::string why) {
  return {StatusCode::inaccurate, -1, std::move(why)};
}

template <class T>
class Verdict {
 public:
  Verdict(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r)
      : refinement_(refinement),
        equation_(refinement.equation),
        tolerances_(refinement.tolerances),
        column_(column),
        r_(r) {}

  StatusData operator()() {
    StatusData status = column_.finite() ? judge() : explain_not_finite();
    status.refinement_steps = column_.steps;
    if (status.code == StatusCode::not_finite) {
      status.backward_error = status.scaled_residual = infinity;
      return status;
    }
    const double solution = column_.largest(&Component::solution);
    double error = 0;
    for (std::size_t p = 0; p < column_.components.size(); ++p) {
      const Component& x = column_.components[p];
      const double of_failed_rows = x.miss == 0                    ? 0
                                    : tolerances_.nearly_passes(x) ? x.miss / x.solution
                                                                   : x.failed_error;
      status.backward_error =
          std::max({status.backward_error, x.backward_error, x.null_error, of_failed_rows});
      if (x.residual > 0)
        status.scaled_residual = std::max(status.scaled_residual, x.residual / x.rhs);
      const bool known = tolerances_.converged(x) || !effects_.empty();
      error = std::max(
          error, known ? error_in(x, tolerances_, effects_.empty() ? 0 : effects_[p]) : infinity);
    }
    if (std::isfinite(error) && equation_.system.exact && status.code != StatusCode::inconsistent) {
      status.forward_error = error == 0 ? 0 : error / solution;
    }
    return status;
  }

 private:
  StatusData judge() {
    if (std::isinf(column_.largest(&Component::plain_rhs))) {
      return inaccurate(
          "the right-hand side is so large that its modulus overflows: scale it down");
    }
    refinement_.refine_by_gmres(column_, false, r_);
    if (equation_.null_rows->count() > 0) {
      StatusData status = settle_null_rows(refinement_, column_, r_);
      if (status.code != StatusCode::success) return status;
    }
    const double weight = column_.largest(&Component::weight);
    if (tolerances_.out_of_range(column_.largest(&Component::solution), weight, equation_.a.n)) {
      return explain_range(weight);
    }
    const auto evident = [&](const Component& x) {
      return tolerances_.stable(x) && tolerances_.small_residual(x) &&
             (tolerances_.converged(x) || !column_.wants_accuracy);
    };
    if (std::ranges::all_of(column_.components, evident)) return {};
    effects_ = rounding_effects(refinement_, column_, r_);
    for (std::size_t p = 0; p < column_.components.size(); ++p) {
      StatusData status = judge_component(static_cast<Index>(p));
      if (status.code != StatusCode::success) return status;
    }
    return {};
  }

  StatusData judge_component(Index p) {
    const Component& x = column_.components[p];
    // Refinement need not converge on an error that the data leave open.
    const bool within_data = x.correction <= tolerances_.backward_error / epsilon<T> * effects_[p];
    if (!tolerances_.stable(x) && !(tolerances_.nearly_passes(x) && within_data)) {
      if (underflow_error<Real<T>>(x.weight, equation_.a.n) > epsilon<T> * x.rhs)
        return explain_range(x.weight);
      return inaccurate(message({"the backward error is ", x.failed_error,
                                 ", above the tolerance of ", tolerances_.backward_error}));
    }
    if (tolerances_.small_residual(x)) return {};
    const double residual = x.residual / x.rhs;
    if (!(roundings * effects_[p] < x.solution)) {
      const Offset row = worst_row(p) + equation_.system.matrix.input().base;
      return {StatusCode::inconsistent, row,
              message({"the matrix is singular to working precision and the right-hand side is "
                       "outside its range: row ",
                       row, " keeps a scaled residual of ", residual})};
    }
    if (equation_.system.exact && tolerances_.converged(x) && !tolerances_.residual_is_binding)
      return {};
    return inaccurate(message(
        {"the scaled residual is ", residual, ", above the tolerance of ", tolerances_.residual,
         tolerances_.residual_is_binding ? ""
                                         : ", and refinement could not confirm the solution"}));
  }

  Offset worst_row(Index p) {
    equation_.subtract(column_.b.data(), column_.x.data(), r_.data(),
                       refinement_.scratch.sizes.data());
    const Array<T> r = equation_.system.target.download(r_.data(), equation_.a.n);
    const Array<Real<T>> norms =
        equation_.system.target.download(equation_.row_norms, equation_.a.n);
    const Components components = equation_.row_components(true);
    const auto length = [&](Index i) {
      return components.of(i) == p ? magnitude(r[i]) / norms[i] : -1;
    };
    Index worst = 0;
    for (Index i = 1; i < equation_.a.n; ++i) worst = length(i) > length(worst) ? i : worst;
    return worst;
  }

  static StatusData explain_range(double weight) {
    return inaccurate(
        std::isinf(weight)
            ? "a whole row of the matrix is subnormal: scale it up"
            : "the right-hand side is so small that x or its residual underflows: scale it up");
  }

  StatusData explain_not_finite() {
    refinement_.measure(column_, r_);
    const std::pair<const T*, const char*> suspects[] = {{column_.b.data(), "right-hand side"},
                                                         {column_.x.data(), "solution"},
                                                         {r_.data(), "residual"}};
    for (const auto& [vector, name] : suspects) {
      const Array<T> values = equation_.system.target.download(vector, equation_.a.n);
      const auto bad = std::ranges::find_if_not(values, [](T x) { return is_finite(x); });
      if (bad == values.end()) continue;
      const Offset row = bad - values.begin() + equation_.system.matrix.input().base;
      return {StatusCode::not_finite, row, message({"the ", name, " is not finite in row ", row})};
    }
    const double weight = column_.largest(&Component::weight);
    if (std::isinf(weight)) return explain_range(weight);
    return {StatusCode::not_finite, -1, "the residual overflowed"};
  }

  const Refinement<T>& refinement_;
  const Equation<T>& equation_;
  const Tolerances<T>& tolerances_;
  Column<T>& column_;
  DenseView<T> r_;
  std::vector<double> effects_;  // by component, where the test needed them
};

}  // namespace

template <class T>
StatusData conclude(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r) {
  return Verdict<T>(refinement, column, r)();
}

template <class T>
std::vector<double> rounding_effects(const Refinement<T>& refinement, Column<T>& column,
                                     DenseView<T> r) {
  const Equation<T>& equation = refinement.equation;
  if (!equation.system.exact) return std::vector<double>(column.components.size());
  equation.subtract(column.b.data(), column.x.data(), r.data(), refinement.scratch.sizes.data());
  equation.estimate_rounding_effect(column.x.data(), refinement.sizes(), r);
  return equation.largest(r.data());
}

#define FROND_INSTANTIATE(T)                                                    \
  template StatusData conclude(const Refinement<T>&, Column<T>&, DenseView<T>); \
  template std::vector<double> rounding_effects(const Refinement<T>&, Column<T>&, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
