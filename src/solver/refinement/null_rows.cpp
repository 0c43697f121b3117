// Whatever x is, null row i keeps the remainder u^H b, where u is its left null vector. The system
// is consistent if the rounding errors of all the rows can add up to that much: see
// solver/rank/remainders.hpp. Least squares then spreads the remainder back over those rows.
#include "solver/refinement/null_rows.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "solver/rank/remainders.hpp"
#include "solver/refinement/kept_pivots.hpp"
#include "solver/refinement/least_squares.hpp"
#include "solver/refinement/verdict.hpp"

namespace frond::detail {
namespace {

// Steps towards a least-squares solution. Each gains many digits or none.
constexpr int least_squares_steps = 3;
// A remainder above this share of b is no solution, even where rounding can explain it.
constexpr double gross_share = 0.1;
// The most, as a share of x, that the noise which would explain a remainder may move x.
constexpr double harmless_share = 0.01;
// Where b_i is all but this share of its row's terms, no terms cancel in it: a penalty, say.
constexpr double least_cancellation = 1e-3;

template <class T>
class NullRowTest {
 public:
  NullRowTest(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r)
      : refinement_(refinement),
        equation_(refinement.equation),
        tolerances_(refinement.tolerances),
        rows_(equation_.null_rows->list),
        column_(column),
        r_(r) {}

  StatusData operator()() {
    StatusData status = judge();
    for (Component& x : column_.components) {
      if (x.null_error > tolerances_.backward_error && passes_alone(x))
        x.null_error = x.residual / x.solution;
    }
    return status;
  }

 private:
  StatusData judge() {
    const auto passes = [&](const Component& x) { return passes_alone(x); };
    const bool all_pass = std::ranges::all_of(column_.components, passes);
    if (all_pass && std::ranges::none_of(equation_.unused_pivots(), &KeptPivot<T>::notable))
      return {};

    refinement_.measure(column_, r_);
    const Remainders<T> remainders(equation_);
    const Array<T> left = remainders.of(r_);
    std::vector<double> needed(rows_.size());
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      if (!passes_alone(component_of(k))) needed[k] = magnitude(left[k]) / (roundings * epsilon<T>);
    }
    std::vector<double> bounds = remainders.bounds(refinement_.sizes(), needed);
    const std::vector<Index> unmet = unmet_rows(needed, bounds);
    if (!unmet.empty() && !within_noise(remainders, left, bounds)) {
      return solve_with_kept_pivots(refinement_, column_, left, unmet, r_)
                 ? StatusData()
                 : failure(StatusCode::inconsistent, unmet);
    }
    if (const std::vector<Index> gross = gross_rows(remainders, left); !gross.empty()) {
      return solve_with_kept_pivots(refinement_, column_, left, gross, r_)
                 ? StatusData()
                 : failure(StatusCode::inaccurate, gross);
    }
    if (solve_with_kept_pivots(refinement_, column_, left, {}, r_)) return {};
    const bool spreads =
        !all_pass && unmet.empty() && LeastSquares<T>::possible(equation_) && spread();
    for (const KeptPivot<T>& pivot : equation_.unused_pivots()) {
      const std::size_t k = equation_.place_of(pivot);
      const double added = pivot.notable ? magnitude(left[k]) / std::abs(pivot.value) : 0;
      component_of(k).left_out = std::max(component_of(k).left_out, added);
    }
    if (spreads) return {};

    // The remainders stay where they are, and each is judged against the rows that it came from.
    for (Component& x : column_.components) {
      if (!passes_alone(x)) x.null_error = 0;
    }
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      double& error = component_of(k).null_error;
      if (needed[k] > 0) error = std::max(error, magnitude(left[k]) / bounds[k]);
    }
    return {};
  }

  [[nodiscard]] Component& component_of(std::size_t k) const {
    return column_.components[components_.of(rows_[k])];
  }

  // A tiny row can make x, and the scaled b, so large that they hide any remainder. So the residual
  // must be small beside b as it stands, too.
  [[nodiscard]] bool is_small(const Component& x) const {
    return tolerances_.small_residual(x) && x.plain_residual <= tolerances_.residual * x.plain_rhs;
  }
  // The usual case, which needs no null vector: rounding errors have gathered in the null rows, but
  // are still rounding beside x, and small beside those rows.
  [[nodiscard]] bool passes_alone(const Component& x) const {
    return is_small(x) && (x.null_error <= tolerances_.backward_error ||
                           (x.null_error <= tolerances_.residual &&
                            x.residual <= tolerances_.backward_error * x.solution));
  }

  // An entry of b that was summed from terms that cancel holds their rounding errors, which can be
  // far more than a light row's own: iron beside air, say. So a remainder also passes if it is
  // within the tolerance of its rows or of the largest |b_i|, and does no harm. That is so if it is
  // small beside its own row, or if changing all its rows by its share would hardly move x.
  // Raises the `bounds` of the rows that needed the largest |b_i|.
  bool within_noise(const Remainders<T>& remainders, const Array<T>& left,
                    std::vector<double>& bounds) const {
    const std::vector<double> effects = rounding_effects(refinement_, column_, r_);
    const Array<T> own_sizes = equation_.in_null_rows(refinement_.sizes(), r_.data());
    std::vector<double> loads;
    const auto load_of = [&](std::size_t k) {
      if (loads.empty()) loads = largest_loads();
      return loads[components_.of(rows_[k])];
    };
    std::vector<double> needed(rows_.size());
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      const Component& x = component_of(k);
      const double size = magnitude(left[k]);
      const double share = size / bounds[k];
      if (size == 0 || passes_alone(x) || (share > 0 && share <= roundings * epsilon<T>)) continue;
      const double movement = share / epsilon<T> * effects[components_.of(rows_[k])];
      const bool harmless =
          size <= tolerances_.residual * magnitude(own_sizes[k]) ||
          (share <= tolerances_.residual && movement <= harmless_share * x.solution);
      if (!is_small(x) || !harmless) return false;
      if (share > tolerances_.backward_error)
        needed[k] = size / tolerances_.backward_error / load_of(k);
    }
    const std::vector<double> spans = remainders.bounds(nullptr, needed);
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      if (needed[k] > 0) bounds[k] = std::max(bounds[k], spans[k] * load_of(k));
    }
    return unmet_rows(needed, spans).empty();
  }

  // For each component, the largest |b_i| that is no mere boundary value.
  [[nodiscard]] std::vector<double> largest_loads() const {
    const Target<T>& target = equation_.system.target;
    const Array<T> b = target.download(column_.b.data(), equation_.a.n);
    const Array<Real<T>> sizes = target.download(refinement_.sizes(), equation_.a.n);
    std::vector<double> loads(column_.components.size());
    for (Index i = 0; i < equation_.a.n; ++i) {
      double& load = loads[components_.of(i)];
      if (sizes[i] > (2 + least_cancellation) * magnitude(b[i]))
        load = std::max(load, magnitude(b[i]));
    }
    return loads;
  }

  // The worst comes first.
  [[nodiscard]] std::vector<Index> unmet_rows(const std::vector<double>& needed,
                                              const std::vector<double>& bounds) const {
    std::vector<Index> unmet;
    double worst = 0;
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      if (needed[k] <= bounds[k] && std::isfinite(needed[k])) continue;
      unmet.push_back(rows_[k]);
      if (!(needed[k] / bounds[k] > worst)) continue;
      worst = needed[k] / bounds[k];
      std::swap(unmet.front(), unmet.back());
    }
    return unmet;
  }

  // The rows whose remainders are a large share both of b and of the terms of u^H b.
  std::vector<Index> gross_rows(const Remainders<T>& remainders, const Array<T>& left) {
    std::vector<double> needed(rows_.size());
    for (std::size_t k = 0; k < rows_.size(); ++k) {
      const double size = magnitude(left[k]);
      if (std::min(size, component_of(k).plain_residual) > gross_share * component_of(k).plain_rhs)
        needed[k] = size / gross_share;
    }
    if (std::ranges::max(needed) == 0) return {};
    T* zero = refinement_.scratch.trial.data();
    equation_.clear(zero);
    equation_.subtract(column_.b.data(), zero, r_.data(), refinement_.scratch.sizes.data());
    return unmet_rows(needed, remainders.bounds(refinement_.sizes(), needed));
  }

  // The shortest solution is the last resort, since its null components are not zero.
  bool spread() {
    LeastSquares<T> least_squares(equation_);
    const Vector<T> x(equation_.system);
    for (const bool shortest : {false, true}) {
      Column<T> trial = column_;
      trial.x = x.view;
      equation_.system.target.copy(trial.x, column_.x);
      if (shortest) least_squares.shorten(trial.x);
      refinement_.measure(trial, r_);
      least_squares.weigh_rows(refinement_.row_weights(trial));
      for (int k = 0; k < least_squares_steps && column_.steps < tolerances_.max_steps; ++k) {
        trial.steps = ++column_.steps;
        least_squares.correct(r_, trial.x);
        refinement_.measure(trial, r_);
        const auto passes = [&](const Component& component) {
          return tolerances_.stable(component) && tolerances_.small_residual(component) &&
                 (component.null_error <= tolerances_.backward_error || passes_alone(component));
        };
        if (!std::ranges::all_of(trial.components, passes)) continue;
        column_.adopt(equation_.system.target, std::move(trial));
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] StatusData failure(StatusCode code, const std::vector<Index>& rows) const {
    const Offset row = Offset{rows.front()} + equation_.system.matrix.input().base;
    if (code == StatusCode::inaccurate) {
      return {code, -1,
              message({"the matrix is singular, and too badly scaled for this precision to tell "
                       "whether row ",
                       row, " can be satisfied"})};
    }
    return {code, row,
            message({"the matrix is singular and the right-hand side is outside its range: row ",
                     row, " cannot be satisfied"})};
  }

  const Refinement<T>& refinement_;
  const Equation<T>& equation_;
  const Tolerances<T>& tolerances_;
  const std::vector<Index>& rows_;
  Components components_ = equation_.row_components(true);
  Column<T>& column_;
  DenseView<T> r_;
};

}  // namespace

template <class T>
StatusData settle_null_rows(const Refinement<T>& refinement, Column<T>& column, DenseView<T> r) {
  return NullRowTest<T>(refinement, column, r)();
}

#define FROND_INSTANTIATE(T) \
  template StatusData settle_null_rows(const Refinement<T>&, Column<T>&, DenseView<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
