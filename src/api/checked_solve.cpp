// Applies the factors and tests the residual. Columns that fail are refined together for as long as
// that halves their error (Arioli, Demmel and Duff, 1989), and then one by one: by GMRES, and after
// null pivots by least squares. A trial is kept only if it helps, so x holds the best answer found.
#include "api/checked_solve.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "api/gmres.hpp"
#include "api/least_squares.hpp"
#include "api/precision.hpp"
#include "core/message.hpp"
#include "core/outcome.hpp"

namespace frond::detail {
namespace {

// Right-hand sides solved together: enough to amortize reading the factors.
constexpr Offset chunk_columns = 64;
// Steps towards each of the two least-squares solutions. Each gains many digits or none.
constexpr int least_squares_steps = 3;
// Where both measures are above this, rounding is not the cause.
constexpr double plainly_inconsistent = 1e-3;
// GMRES aims this far below the tolerance, since it minimizes another norm.
constexpr double gmres_margin = 0.01;
constexpr double infinity = std::numeric_limits<double>::infinity();

double scaled_residual(const ResidualNorms& norms) {
  return norms.residual == 0 ? 0 : norms.residual / norms.rhs;
}

struct Tolerances {
  double backward_error;
  double residual;

  // At most 1 if both tests are passed.
  [[nodiscard]] double excess(const ResidualNorms& norms) const {
    const double first = norms.backward_error / backward_error;
    const double second = scaled_residual(norms) / residual;
    return norms.finite && !std::isnan(first + second) ? std::max(first, second) : infinity;
  }
};

template <class T>
Tolerances tolerances_of(const Settings& settings) {
  const auto chosen = [](double given, double usual) { return given > 0 ? given : usual; };
  return {chosen(settings.backward_error_tolerance, is_single<T> ? 5e-5 : 1e-13),
          chosen(settings.residual_tolerance, is_single<T> ? 1e-2 : 1e-5)};
}

// Up to `chunk_columns` right-hand sides, with b and x apart and in the back end's memory.
template <class T>
class Chunk {
 public:
  Chunk(const Equation<T>& equation, const Settings& settings, DenseView<const T> b, DenseView<T> x,
        SolveScratch<T>& scratch)
      : equation_(equation),
        site_(equation.system.site),
        tolerances_(tolerances_of<T>(settings)),
        max_steps_(static_cast<int>(settings.max_refinement_steps)),
        scratch_(scratch),
        b_(b),
        x_(x),
        r_(site_.view(scratch.residual, b.rows(), b.columns())) {}

  // Adds the outcome to `status`, where the first failure stands. The caller's number for the first
  // column is `label`, or none if there is only one.
  void solve(StatusData& status, Offset label) {
    equation_.apply(b_, x_);
    measure(x_, 0, b_.columns(), norms_);
    const int shared_steps = refine();
    for (Offset j = 0; j < b_.columns(); ++j) {
      int steps = shared_steps;
      const Index unsatisfied = passes(j) || !norms_[j].finite ? none : rescue(j, steps);
      const bool finite = norms_[j].finite;
      status.refinement_steps = std::max(status.refinement_steps, steps);
      status.backward_error =
          finite ? std::max(status.backward_error, norms_[j].backward_error) : infinity;
      status.scaled_residual =
          finite ? std::max(status.scaled_residual, scaled_residual(norms_[j])) : infinity;
      if (passes(j) || status.code != StatusCode::success) continue;
      explain(j, unsatisfied, status);
      if (label != none) status.message += message({" (right-hand side ", label + j, ")"});
    }
  }

 private:
  using Norms = std::array<ResidualNorms, chunk_columns>;

  [[nodiscard]] double excess(Offset j) const { return tolerances_.excess(norms_[j]); }
  [[nodiscard]] bool passes(Offset j) const { return excess(j) <= 1; }

  void measure(DenseView<const T> x, Offset first, Offset count, Norms& norms) const {
    site_.backend().residual(equation_.a, equation_.row_norms, columns_of(b_, first, count),
                             columns_of(x, first, count), columns_of(r_, first, count),
                             std::span(norms).subspan(first, count));
  }

  [[nodiscard]] DenseView<T> trial() const {
    site_.reserve(scratch_.trial, b_.rows() * b_.columns());
    return site_.view(scratch_.trial, b_.rows(), b_.columns());
  }

  // Tries x + d for the `active` columns in a range, with d in `trial()`. A column stays active if
  // that halved its error and it still fails; the residuals of the others are lost.
  void try_corrections(Offset first, Offset count, std::span<bool> active) {
    const DenseView<T> d = trial();
    for (Offset j = first; j < first + count; ++j) {
      if (active[j]) site_.backend().combine(b_.rows(), T(1), x_.column(j), T(1), d.column(j));
    }
    Norms tried;
    measure(d, first, count, tried);
    for (Offset j = first; j < first + count; ++j) {
      if (!active[j]) continue;
      const double before = excess(j);
      keep_if_better(j, tried[j]);
      active[j] = !passes(j) && excess(j) < before / 2;
    }
  }

  void keep_if_better(Offset j, const ResidualNorms& tried) {
    if (tolerances_.excess(tried) >= excess(j)) return;
    site_.copy(columns_of(x_, j), columns_of(trial(), j));
    norms_[j] = tried;
  }

  int refine() {
    std::array<bool, chunk_columns> active{};
    for (Offset j = 0; j < b_.columns(); ++j) active[j] = norms_[j].finite && !passes(j);
    int steps = 0;
    for (; steps < max_steps_; ++steps) {
      const Offset first = std::find(active.begin(), active.end(), true) - active.begin();
      if (first == chunk_columns) break;
      const Offset count = active.rend() - std::find(active.rbegin(), active.rend(), true) - first;
      equation_.apply(columns_of(r_, first, count), columns_of(trial(), first, count));
      try_corrections(first, count, active);
    }
    return steps;
  }

  // Counts its `steps`. Returns the null row that the factors cannot satisfy, if there is one.
  Index rescue(Offset j, int& steps) {
    std::array<bool, chunk_columns> active{};
    active[j] = true;
    Index unsatisfied = null_row_at_fault(j);
    for (; active[j] && unsatisfied == none && steps < max_steps_;
         unsatisfied = null_row_at_fault(j)) {
      steps += correct_by_gmres<T>(equation_, columns_of(r_, j), norms_[j].residual,
                                   std::max(epsilon<T>, gmres_margin / excess(j)),
                                   max_steps_ - steps, columns_of(trial(), j));
      try_corrections(j, 1, active);
    }
    const bool may_be_rounding =
        std::min(norms_[j].backward_error, scaled_residual(norms_[j])) <= plainly_inconsistent;
    if (may_be_rounding && LeastSquares<T>::possible(equation_.system)) {
      try_least_squares(j, steps);
    }
    return unsatisfied;
  }

  // The shortest solution comes last, since its null components are not zero.
  void try_least_squares(Offset j, int& steps) {
    const DenseView<T> y = columns_of(trial(), j);
    site_.copy(y, columns_of(x_, j));
    Norms tried;
    measure(trial(), j, 1, tried);
    for (int k = 0; k < 2 * least_squares_steps && !passes(j) && steps < max_steps_; ++k, ++steps) {
      if (!least_squares_) least_squares_.emplace(equation_);
      least_squares_->correct(columns_of(r_, j), y);
      if (k >= least_squares_steps) least_squares_->shorten(y);
      measure(trial(), j, 1, tried);
      keep_if_better(j, tried[j]);
    }
  }

  // Renews the residual. The worst null row is at fault if no other row is much worse, or if it
  // alone fails the second test.
  Index null_row_at_fault(Offset j) {
    measure(x_, j, 1, norms_);
    const std::vector<NullPivot>& pivots = equation_.system.summary.null_pivots;
    if (pivots.empty()) return none;
    const Array<T> r = site_.download(r_.column(j), equation_.a.n);
    const Array<Real<T>> norms = site_.download(equation_.row_norms, equation_.a.n);
    const auto miss = [&](Index i) { return std::abs(r[i]) / norms[i]; };
    Index worst = none;
    for (const NullPivot pivot : pivots) {
      const Index row = equation_.operation == Operation::plain ? pivot.row : pivot.column;
      if (worst == none || miss(row) > miss(worst)) worst = row;
    }
    const double allowed = std::min(norms_[j].residual / 2, tolerances_.residual * norms_[j].rhs);
    return miss(worst) > allowed ? worst : none;
  }

  void explain_not_finite(Offset j, StatusData& status) const {
    const std::pair<const T*, const char*> suspects[] = {
        {b_.column(j), "right-hand side"}, {x_.column(j), "solution"}, {r_.column(j), "residual"}};
    status.code = StatusCode::not_finite;
    status.message = "the residual overflowed";
    for (const auto& [column, name] : suspects) {
      const Array<T> values = site_.download(column, b_.rows());
      const auto bad = std::find_if_not(values.begin(), values.end(), is_finite<T>);
      if (bad == values.end()) continue;
      status.index = bad - values.begin() + equation_.system.matrix.input().base;
      status.message = message({"the ", name, " is not finite in row ", status.index});
      return;
    }
  }

  void explain(Offset j, Index unsatisfied, StatusData& status) {
    measure(x_, j, 1, norms_);
    const ResidualNorms& norms = norms_[j];
    if (!norms.finite) return explain_not_finite(j, status);
    status.code = StatusCode::inaccurate;
    if (unsatisfied != none) {
      status.code = StatusCode::inconsistent;
      status.index = unsatisfied + equation_.system.matrix.input().base;
      status.message = message({"the matrix is singular and the right-hand side is outside its ",
                                "range: row ", status.index, " cannot be satisfied"});
    } else if (norms.backward_error > tolerances_.backward_error) {
      status.message = message({"the backward error is ", norms.backward_error,
                                ", above the tolerance of ", tolerances_.backward_error});
    } else {
      status.message = message({"the scaled residual is ", scaled_residual(norms),
                                ", above the tolerance of ", tolerances_.residual,
                                ": the matrix is too close to singular for this right-hand side"});
    }
  }

  const Equation<T>& equation_;
  const Site<T>& site_;
  Tolerances tolerances_;
  int max_steps_;
  SolveScratch<T>& scratch_;
  DenseView<const T> b_;
  DenseView<T> x_;
  DenseView<T> r_;
  Norms norms_;
  std::optional<LeastSquares<T>> least_squares_;
};

}  // namespace

template <class T>
Status checked_solve(const System<T>& system, const Settings& settings, Operation operation,
                     DenseView<const T> b, DenseView<T> x, SolveScratch<T>& scratch) {
  const Site<T>& site = system.site;
  const Offset n = b.rows();
  const Offset width = std::min(chunk_columns, b.columns());
  const bool stage_x = x.memory() != site.memory();
  const bool stage_b = b.memory() != site.memory() || overlap(b, x);
  site.reserve(scratch.for_factors, system.factors->scratch_bytes(width));
  site.reserve(scratch.residual, n * width);
  if (stage_b) site.reserve(scratch.b, n * width);
  if (stage_x) site.reserve(scratch.x, n * width);
  const Equation<T> equation{system, operation, system.matrix.csr(operation),
                             system.matrix.row_norms(operation), scratch.for_factors.data()};

  StatusData status;
  for (Offset first = 0; first < b.columns(); first += width) {
    const Offset count = std::min(width, b.columns() - first);
    const DenseView<const T> given_b = columns_of(b, first, count);
    const DenseView<T> given_x = columns_of(x, first, count);
    if (stage_b) site.copy(site.view(scratch.b, n, count), given_b);
    const DenseView<const T> chunk_b = stage_b ? site.view(scratch.b, n, count) : given_b;
    const DenseView<T> chunk_x = stage_x ? site.view(scratch.x, n, count) : given_x;
    Chunk<T>(equation, settings, chunk_b, chunk_x, scratch)
        .solve(status, b.columns() > 1 ? first + system.matrix.input().base : none);
    if (stage_x) site.copy(given_x, chunk_x);
  }
  // The residual has waited for everything but the copy of a correction.
  if (status.refinement_steps > 0) site.executor()->synchronize();
  return Status(std::move(status));
}

#define FROND_INSTANTIATE(T)                                                                      \
  template Status checked_solve(const System<T>&, const Settings&, Operation, DenseView<const T>, \
                                DenseView<T>, SolveScratch<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
