// `factor`: picks the method and the plan, scales, and factors again where the
// outcome shows that a choice was wrong.
#include "solver/exact_solver.hpp"

#include <algorithm>
#include <limits>

#include "core/message.hpp"
#include "numeric/front_times.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/rank/null_pivots.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

// So many operations of a factorization take about as long as reading an entry.
constexpr double flops_per_entry = 20;

// The least pivot threshold after each call of `increase_quality`.
constexpr double strict_thresholds[] = {0, 0.1, 1};
constexpr int max_strictness = std::size(strict_thresholds) - 1;

// A refuted null pivot sets the tolerance this far below its estimated size.
constexpr double refuted_margin = 16;
// After so many refutations, only exact zeros are null.
constexpr int max_refutations = 3;
// A hidden null pivot sets it this far above the smallest pivot, at most so often in one `factor`.
constexpr double hidden_margin = 3;
constexpr int max_raises = 6;
// A pivot is like one that proved not to be null if it is at most so many times smaller.
constexpr double cleared_margin = 16;

// A plan is stale once the delays pass twice their usual count by a part of n, and by enough to
// cost more than the fixed part of an analysis. On `kkt`, 0.45 n delays take 2.4 times as long as
// none.
constexpr Offset stale_part = 2;
constexpr Offset stale_part_without_values = 8;
constexpr Offset least_stale_delays = 1000;

constexpr const char* cholesky_note =
    "Cholesky met a pivot that was not safely positive, so LDL^T was used.";
constexpr const char* hidden_note =
    "The matrix seems to have a null vector that no pivot shows, so the rank may be too high and "
    "the inertia wrong.";

Status failure(StatusCode code, Offset index, std::string text) {
  return Status({code, index, std::move(text)});
}

}  // namespace

template <class T>
ExactSolver<T>::ExactSolver(const std::shared_ptr<const AnalysisData>& analysis,
                            const Context& context)
    : Base(analysis, context,
           choose_placement(*analysis, context, workload<T>(*analysis->planning->plan, context))),
      null_tolerance_(suspect_pivot_size<T>(input().n())) {
  const Planning& planning = *analysis_->planning;
  course_ = planning.kind == Kind::lu ? general_course : symmetric_course;
  courses_[course_].planning = analysis_->planning;
  if (!planning.from_values) courses_[course_].usual_delays = 0;
  method_ = method_of(planning.kind);
  cholesky_doomed_ = planning.kind == Kind::ldlt && planning.from_values;
}

template <class T>
double ExactSolver<T>::factor_work() const {
  return static_cast<double>(plan().factor_nnz) + plan().factor_flops / flops_per_entry;
}

template <class T>
void ExactSolver<T>::start_system() {
  scales_origin_.reset();
  system_->method = method_;
}

template <class T>
Status ExactSolver<T>::eliminate(const ValueFacts& facts, Progress& progress) {
  const Method method = choose_method(facts);
  follow_course(method == Method::lu ? general_course : symmetric_course);
  const Kind kind = fixed_settings().kind;
  if (kind == Kind::cholesky) {
    eliminate_definite(progress);
  } else if (kind == Kind::automatic && method == Method::ldlh && facts.positive_diagonal) {
    eliminate_perhaps_definite(progress);
  } else {
    eliminate_with_pivoting(method, progress);
  }
  return outcome();
}

// Of those that pivot.
template <class T>
Method ExactSolver<T>::choose_method(const ValueFacts& facts) {
  if (!courses_[symmetric_course].planning) return Method::lu;
  const Symmetry symmetry = find_symmetry(system_->matrix, facts, fixed_settings().kind);
  if (symmetry == Symmetry::hermitian) return Method::ldlh;
  if (symmetry == Symmetry::complex_symmetric) return Method::ldlt;
  note("The values are not symmetric, so they were factored by LU.");
  return Method::lu;
}

template <class T>
void ExactSolver<T>::follow_course(CourseIndex index) {
  Course& course = courses_[index];
  if (!course.planning || course.stale) {
    Settings merged = fixed_settings();
    merged.progress = settings().progress;
    const bool insist = strictness_ > 0 && merged.matching == Matching::automatic;
    const PlanningGoal goal{index == general_course ? Kind::lu : Kind::ldlt,
                            insist ? Matching::weighted : merged.matching, is_complex<T>,
                            this->device() != Device::cpu, analysis_->planning->plan.get()};
    if (course.stale) note("The matrix was analysed again, to match its present values.");
    course = {make_planning(input(), system_->matrix.magnitudes(), goal, merged), {}, false};
    ++this->reanalyses_;
  }
  course_ = index;
}

template <class T>
bool ExactSolver<T>::cholesky_succeeds(Progress& progress) {
  scale(Method::cholesky, false);
  attempt(Method::cholesky, progress);
  return system_->complete() && !(confirms_rank() && null_pivot_is_hidden());
}

template <class T>
void ExactSolver<T>::eliminate_perhaps_definite(Progress& progress) {
  if (!cholesky_doomed_) {
    if (cholesky_succeeds(progress)) return;
    note(cholesky_note);
  }
  cholesky_doomed_ = true;
  eliminate_with_pivoting(Method::ldlh, progress);
}

// A semidefinite matrix goes on to LDL^T, and so do those after it for as long as they are
// singular.
template <class T>
void ExactSolver<T>::eliminate_definite(Progress& progress) {
  FactorSummary& summary = system_->summary;
  FactorSummary refusal;
  if (!cholesky_doomed_) {
    if (cholesky_succeeds(progress)) return;
    refusal = summary;
    if (!system_->complete() && plainly_indefinite(*system_, progress)) return;
  }
  eliminate_with_pivoting(Method::ldlh, progress);
  const bool semidefinite = system_->complete() && summary.negative_count == 0;
  cholesky_doomed_ = semidefinite && !summary.null_pivots.empty();
  if (semidefinite) {
    note(cholesky_note);
  } else if (refusal.outcome != Outcome::complete) {
    summary = refusal;
  } else {
    cholesky_succeeds(progress);  // only Cholesky can name the column
  }
}

template <class T>
void ExactSolver<T>::eliminate_with_pivoting(Method method, Progress& progress) {
  scale(method, false);
  may_rematch_ = settings().scaling == Scaling::automatic;
  attempt(method, progress);
  if (confirms_rank() && perturbation(method) == 0) {
    const double ceiling = drop_false_null_pivots(method, progress);
    find_hidden_null_pivots(method, ceiling, progress);
  }
  judge_course();
}

// They come from a poor scaling or from too high a tolerance. Returns the lowest tolerance that
// proved too high.
template <class T>
double ExactSolver<T>::drop_false_null_pivots(Method method, Progress& progress) {
  double ceiling = std::numeric_limits<double>::infinity();
  for (int refutations = 0; null_tolerance_ > 0; attempt(method, progress)) {
    const std::optional<double> size = refute_null_pivots(*system_);
    if (!size) break;
    if (rescale_by_matching(method)) continue;
    ceiling = null_tolerance_;
    null_tolerance_ =
        ++refutations < max_refutations ? std::min(*size, ceiling) / refuted_margin : 0;
  }
  return ceiling;
}

// Rounding leaves a null pivot above the tolerance where its row has a small part in the
// dependence.
template <class T>
void ExactSolver<T>::find_hidden_null_pivots(Method method, double ceiling, Progress& progress) {
  for (int raises = 0; raises < max_raises; ++raises) {
    const double higher =
        hidden_margin * std::max(system_->summary.smallest_pivot, null_tolerance_);
    if (higher >= ceiling) break;
    if (!null_pivot_is_hidden()) return;
    const double safe = null_tolerance_;
    if (!rescale_by_matching(method)) null_tolerance_ = higher;
    attempt(method, progress);
    if (refute_null_pivots(*system_)) {
      null_tolerance_ = safe;
      attempt(method, progress);
      break;
    }
  }
  if (null_pivot_is_hidden()) note(hidden_note);
}

// The test leaves the device, so it is not repeated for a pivot like one that it has cleared,
// unless that is small enough to be suspect by itself.
template <class T>
bool ExactSolver<T>::null_pivot_is_hidden() {
  const double smallest = system_->summary.smallest_pivot;
  const double trusted =
      std::max(cleared_pivot_ / cleared_margin, suspect_pivot_size<T>(input().n()));
  if (!system_->complete() || smallest > std::min(trusted, doubtful_pivot_size<T>)) return false;
  if (hides_null_pivot(*system_)) return true;
  cleared_pivot_ = smallest;
  return false;
}

// Returns whether it did, which it does at most once in a `factor`.
template <class T>
bool ExactSolver<T>::rescale_by_matching(Method method) {
  if (!std::exchange(may_rematch_, false)) return false;
  scale(method, true);
  return true;
}

template <class T>
double ExactSolver<T>::perturbation(Method method) const {
  const bool allowed =
      strictness_ == 0 && method != Method::cholesky && fixed_settings().kind != Kind::cholesky;
  return allowed ? settings().pivot_perturbation : 0;
}

template <class T>
void ExactSolver<T>::scale(Method method, bool rematch) {
  const Scaling scaling = settings().scaling;
  const ResidentMatrix<T>& a = system_->matrix;
  Scales<T>& scales = system_->scales;
  if (scaling == Scaling::none) return scales.normalize_uniformly(a);
  if (method == Method::cholesky) return scales.normalize_diagonal(a);

  const bool symmetric = method != Method::lu;
  const std::shared_ptr<const Planning>& planning = courses_[course_].planning;
  // The origin is cleared first, in case the new start is left half made.
  const bool started = std::exchange(scales_origin_, nullptr) == planning;
  if (rematch || scaling == Scaling::matching) {
    scales.start_from(matching_scales(input().pattern, a.magnitudes(), symmetric));
  } else if (scaling == Scaling::equilibrate) {
    scales.start_from({});
  } else if (!started) {
    scales.start_from(planning->scales);
  }
  if (scaling == Scaling::automatic) scales_origin_ = planning;
  scales.equilibrate(a, symmetric);
}

template <class T>
void ExactSolver<T>::attempt(Method method, Progress& progress) {
  System<T>& system = *system_;
  const std::shared_ptr<const Plan>& plan = courses_[course_].planning->plan;
  // The version rises first, since an exception leaves the layout unknown.
  ++this->layout_version_;
  const bool reusable = system.factors && method == method_ && plan == factors_plan_;
  if (!reusable) {
    system.factors.reset();
    system.factors = system.target.backend().make_factors(plan, method);
    factors_plan_ = plan;
    system.method = method_ = method;
    system.factor_nnz = plan->factor_nnz;
  }
  Pivoting pivoting;
  pivoting.threshold = std::max(settings().pivot_threshold, strict_thresholds[strictness_]);
  pivoting.null_tolerance = confirms_rank() ? null_tolerance_ : settings().null_pivot_tolerance;
  pivoting.perturbation = perturbation(method);

  const ScaledValues<T> values{system.matrix.csr().values, system.scales.rows(),
                               system.scales.columns()};
  if (this->front_times) this->front_times->fronts.assign(plan->tree.front_count(), {});
  this->count_attempt(progress);
  system.summary = system.factors->factor(values, pivoting, progress);
  if (reusable && !system.summary.layout_changed) --this->layout_version_;
}

template <class T>
void ExactSolver<T>::judge_course() {
  Course& course = courses_[course_];
  const Offset delays = system_->summary.delayed_count;
  const Offset usual = course.usual_delays.value_or(delays);
  course.usual_delays = usual;
  const Offset part = course.planning->from_values ? stale_part : stale_part_without_values;
  const Matching matching = fixed_settings().matching;
  course.stale = (matching == Matching::automatic || matching == Matching::weighted) &&
                 fixed_settings().kind != Kind::cholesky &&
                 delays > 2 * usual + std::max<Offset>(input().n() / part, least_stale_delays);
}

template <class T>
Status ExactSolver<T>::outcome() const {
  const FactorSummary& summary = system_->summary;
  const int base = input().base;
  const Offset column = summary.failed_column == none ? -1 : summary.failed_column + base;
  if (summary.outcome == Outcome::not_positive) {
    return failure(StatusCode::not_positive_definite, column,
                   message({"the matrix is not positive definite: the pivot of column ", column,
                            " is not positive"}));
  }
  if (summary.outcome == Outcome::not_finite) {
    return failure(StatusCode::not_finite, column, "the elimination overflowed");
  }
  if (summary.null_pivots.empty()) return {};
  const Offset row = summary.null_pivots.front().row + base;
  return failure(
      StatusCode::singular, row,
      message({"the matrix is singular, with rank ", input().n() - std::ssize(summary.null_pivots),
               " of ", input().n(), ": row ", row, " has a null pivot"}));
}

template <class T>
bool ExactSolver<T>::increase_quality() {
  if (strictness_ == max_strictness || fixed_settings().kind == Kind::cholesky) return false;
  ++strictness_;
  const Matching matching = fixed_settings().matching;
  if (strictness_ == 1 && method_ != Method::cholesky &&
      (matching == Matching::automatic || matching == Matching::weighted)) {
    courses_[course_].stale = true;
  }
  // A higher threshold delays more, through no fault of the plan.
  for (Course& course : courses_) course.usual_delays.reset();
  return true;
}

template <class T>
ReportData ExactSolver<T>::describe() const {
  ReportData report = detail::describe(input(), workload<T>(plan(), this->context()));
  const bool refused = fixed_settings().kind == Kind::cholesky && !this->usable_;
  report.kind = refused ? Kind::cholesky : kind_of(method_);
  return report;
}

#define FROND_INSTANTIATE(T) template class ExactSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
