#include "solver/exact_solver.hpp"

#include <algorithm>

#include "core/costs.hpp"
#include "core/message.hpp"
#include "numeric/front_times.hpp"
#include "numeric/matrix/symmetry.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

// A plan is stale once the delays pass twice their usual count by a part of n, and by enough to
// cost more than the fixed part of an analysis. On `kkt`, 0.45 n delays take 2.4 times as long as
// none.
constexpr Offset stale_part = 2;
constexpr Offset stale_part_without_values = 8;
constexpr Offset least_stale_delays = 1000;

Status failure(StatusCode code, Offset index, std::string text) {
  return Status({code, index, std::move(text)});
}

}  // namespace

template <class T>
ExactSolver<T>::ExactSolver(const std::shared_ptr<const AnalysisData>& analysis,
                            const Context& context)
    : Base(analysis, context,
           choose_placement(*analysis, context, workload<T>(*analysis->planning->plan, context))),
      plan_index_(analysis->planning->kind == Kind::lu ? general_plan : symmetric_plan),
      method_(method_of(analysis->planning->kind)),
      expect_definite_(analysis->planning->kind != Kind::ldlt || !analysis->planning->from_values) {
  plans_[plan_index_].planning = analysis->planning;
  if (!analysis->planning->from_values) plans_[plan_index_].usual_delays = 0;
}

template <class T>
double ExactSolver<T>::factor_work() const {
  return static_cast<double>(plan().factor_nnz) + plan().factor_flops / cost::flops_per_entry;
}

template <class T>
void ExactSolver<T>::drop_factors() {
  factors_.reset();
  scales_origin_.reset();
}

template <class T>
Status ExactSolver<T>::eliminate(const ValueFacts& facts, Progress& progress) {
  const Method method = choose_method(facts);
  use_plan(method == Method::lu ? general_plan : symmetric_plan);
  const Kind kind = fixed_settings().kind;
  if (kind == Kind::cholesky ||
      (kind == Kind::automatic && method == Method::ldlh && facts.positive_diagonal)) {
    eliminate_perhaps_definite(progress);
  } else {
    eliminate_with_pivoting(method, progress);
  }
  return outcome();
}

// Of those that pivot.
template <class T>
Method ExactSolver<T>::choose_method(const ValueFacts& facts) {
  if (!plans_[symmetric_plan].planning) return Method::lu;
  const Symmetry symmetry =
      find_symmetry(system_->matrix, facts, fixed_settings().kind, analysis_->known_noise);
  if (symmetry == Symmetry::hermitian) return Method::ldlh;
  if (symmetry == Symmetry::complex_symmetric) return Method::ldlt;
  note("The values are not symmetric, so they were factored by LU.");
  return Method::lu;
}

template <class T>
void ExactSolver<T>::use_plan(PlanIndex index) {
  PlanRecord& record = plans_[index];
  if (!record.planning || record.stale) {
    Settings merged = fixed_settings();
    merged.progress = settings().progress;
    const bool insist = strictness_ > 0 && merged.matching == Matching::automatic;
    const PlanningGoal goal{index == general_plan ? Kind::lu : Kind::ldlt,
                            insist ? Matching::weighted : merged.matching, is_complex<T>,
                            this->device() != Device::cpu, analysis_->planning->plan.get()};
    if (record.stale) note("The matrix was analysed again, to match its present values.");
    record = {make_planning(input(), system_->matrix.magnitudes(), goal, merged), {}, false};
    ++this->reanalyses_;
  }
  plan_index_ = index;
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
  if (scaling == Scaling::none) return scales.normalize_uniformly(a, method != Method::lu);
  if (method == Method::cholesky) return scales.normalize_diagonal(a);

  const bool symmetric = method != Method::lu;
  const std::shared_ptr<const Planning>& planning = plans_[plan_index_].planning;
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
void ExactSolver<T>::attempt(Method method, double null_tolerance, Progress& progress) {
  System<T>& system = *system_;
  const std::shared_ptr<const Plan>& plan = plans_[plan_index_].planning->plan;
  // The version rises first, since an exception leaves the layout unknown.
  ++this->layout_version_;
  const bool reusable = factors_ && method == method_ && plan == factors_plan_;
  if (!reusable) {
    factors_.reset();
    factors_ = system.target.backend().make_factors(plan, method);
    factors_plan_ = plan;
    system.inverse = factors_.get();
    // A root without children may be a bundle of small components.
    if (plan->tree.front_count() > 1 && std::ranges::count(plan->tree.parent, none) == 1)
      system.partition.assume_connected();
    system.method = method_ = method;
    system.factor_nnz = plan->factor_nnz;
  }
  Pivoting pivoting;
  pivoting.threshold = std::max(settings().pivot_threshold, strict_thresholds[strictness_]);
  pivoting.null_tolerance = null_tolerance;
  pivoting.rook = strictness_ > 0;
  pivoting.perturbation = perturbation(method);

  const ScaledValues<T> values{system.matrix.csr().values, system.scales.rows(),
                               system.scales.columns()};
  if (this->front_times) this->front_times->fronts.assign(plan->tree.front_count(), {});
  this->count_attempt(progress);
  system.adopt(factors_->factor(values, pivoting, progress));
  system.exact = system.summary.perturbed_count == 0;
  if (reusable && !system.summary.layout_changed) --this->layout_version_;
}

template <class T>
void ExactSolver<T>::judge_plan() {
  PlanRecord& record = plans_[plan_index_];
  const Offset delays = system_->summary.delayed_count;
  const Offset usual = record.usual_delays.value_or(delays);
  record.usual_delays = usual;
  const Offset part = record.planning->from_values ? stale_part : stale_part_without_values;
  const Matching matching = fixed_settings().matching;
  record.stale = (matching == Matching::automatic || matching == Matching::weighted) &&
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
  const Matching matching = fixed_settings().matching;
  if (!std::exchange(rematched_, true) && method_ != Method::cholesky &&
      (matching == Matching::automatic || matching == Matching::weighted)) {
    plans_[plan_index_].stale = true;
  }
  ++strictness_;
  // A higher threshold delays more, through no fault of the plan.
  for (PlanRecord& record : plans_) record.usual_delays.reset();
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
