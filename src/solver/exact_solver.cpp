#include "solver/exact_solver.hpp"

#include <algorithm>
#include <limits>

#include "core/message.hpp"
#include "numeric/front_times.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/rank/null_pivots.hpp"
#include "solver/rank/probe.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

// So many operations of a factorization take about as long as reading an entry.
constexpr double flops_per_entry = 20;

// The least pivot threshold at each strictness. Above 0, LU uses rook pivoting.
constexpr double strict_thresholds[] = {0, 0.1, 0.49};
constexpr int max_strictness = std::size(strict_thresholds) - 1;

// The budget of one `factor`, in eliminations.
constexpr int max_attempts = 6;

// Factors whose backward error is above this have lost too much to growth. It is measured once a
// scaled pivot is large enough to cause it.
template <class T>
constexpr double most_instability = is_single<T> ? 5e-4 : 1e-10;
template <class T>
constexpr double large_pivot = most_instability<T> / (8 * epsilon<T>);

// The first null tolerance. A null pivot is a sum of rounding errors from up to n rows: random
// ones, which add up as sqrt(n), and those that a regular grid repeats. The cap matters in single
// precision.
template <class T>
double usual_null_tolerance(Index n) {
  return std::min(1e-3, epsilon<T> * std::max(64 * std::sqrt(n), 1.0 * n));
}
// The null tolerance that keeps every pivot with a safe reciprocal.
template <class T>
constexpr double least_null_tolerance = std::numeric_limits<Real<T>>::min() / epsilon<T>;
// Rounding can lift a null pivot this high where its row has a small share in the dependence, so
// any pivot of this size has the factors probed.
template <class T>
constexpr double small_pivot = is_single<T> ? 0.05 : 2e-7;

// A plan is stale once the delays pass twice their usual count by a part of n, and by enough to
// cost more than the fixed part of an analysis. On `kkt`, 0.45 n delays take 2.4 times as long as
// none.
constexpr Offset stale_part = 2;
constexpr Offset stale_part_without_values = 8;
constexpr Offset least_stale_delays = 1000;

constexpr const char* cholesky_note =
    "Cholesky met a pivot that was not safely positive, so LDL^T was used.";
constexpr const char* growth_note =
    "Entries grew too much in the elimination, so the pivoting was made stricter.";
constexpr const char* unstable_note =
    "Entries grew too much even under the strictest pivoting, so only a checked solve can be "
    "trusted.";
constexpr const char* doubt_note =
    "No clear gap parts the null pivots from the others, so the rank and the inertia are in doubt.";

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
  return static_cast<double>(plan().factor_nnz) + plan().factor_flops / flops_per_entry;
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

// A definite matrix ends with Cholesky's factors, and any other with those of LDL^T, whichever is
// tried first. Under `Kind::cholesky` an indefinite one ends with Cholesky's refusal, which names a
// column.
template <class T>
void ExactSolver<T>::eliminate_perhaps_definite(Progress& progress) {
  const bool demanded = fixed_settings().kind == Kind::cholesky;
  const FactorSummary& summary = system_->summary;
  std::optional<FactorSummary> refusal;
  if (expect_definite_) {
    if (cholesky_succeeds(progress)) return;
    if (demanded && summary.failed_pivot < -small_pivot<T>)
      return;  // too far below zero to be null
    refusal = summary;
  }
  eliminate_with_pivoting(Method::ldlh, progress);
  const bool semidefinite = system_->complete() && summary.negative_count == 0;
  const bool definite = semidefinite && summary.null_pivots.empty();
  const bool refused = demanded && !semidefinite;
  expect_definite_ = definite || refused;
  if (refused && refusal && refusal->outcome != Outcome::complete) return system_->adopt(*refusal);
  if (refused || (definite && !refusal)) {
    if (cholesky_succeeds(progress) || refused) return;
    eliminate_with_pivoting(Method::ldlh, progress);
  }
  if (refusal || demanded) note(cholesky_note);
}

template <class T>
bool ExactSolver<T>::cholesky_succeeds(Progress& progress) {
  scale(Method::cholesky, false);
  const double tolerance =
      confirms_rank(Method::cholesky) ? epsilon<T> : settings().null_pivot_tolerance;
  return attempt_stably(Method::cholesky, tolerance, progress).empty() && system_->complete();
}

template <class T>
void ExactSolver<T>::eliminate_with_pivoting(Method method, Progress& progress) {
  scale(method, false);
  if (confirms_rank(method)) {
    find_rank(method, progress);
  } else {
    const double given = settings().null_pivot_tolerance;
    attempt_stably(method, given > 0 ? given : usual_null_tolerance<T>(input().n()), progress);
  }
  judge_plan();
}

// Eliminates until every pivot that is left out is null, and what remains is regular. The tolerance
// only proposes null pivots: each is confirmed by its null vectors.
template <class T>
void ExactSolver<T>::find_rank(Method method, Progress& progress) {
  System<T>& system = *system_;
  const FactorSummary& summary = system.summary;
  const double usual = usual_null_tolerance<T>(input().n());
  const auto regular = [&] { return system.complete() && summary.null_pivots.empty(); };
  bool done = expect_tiny_pivots_ &&
              attempt_stably(method, least_null_tolerance<T>, progress).empty() && regular();

  enum { by_tolerance, by_peaks, dropped_peaks, given_up } search = by_tolerance;
  for (double tolerance = usual; !done;) {
    const std::vector<NullPivot> hidden = attempt_stably(method, tolerance, progress);
    if (!system.complete()) break;
    if (!hidden.empty() && may_try_again() && search != given_up) {
      // A higher tolerance may find many at once. A peak finds one in each part, wherever it hides.
      const double higher = std::max(8 * summary.smallest_pivot, 10 * std::sqrt(epsilon<T>));
      if (search == by_tolerance && summary.smallest_pivot <= small_pivot<T>) {
        tolerance = higher;
        search = by_peaks;
        continue;
      }
      // Pivots that were put back hid more null vectors than peaks can find: leave them out again.
      if (tolerance < usual && search == dropped_peaks && this->attempts() + 1 == max_attempts) {
        system.scales.drop({}, {});
        tolerance = usual;
        continue;
      }
      std::vector<Index> rows = system.null_rows[0].list;
      std::vector<Index> columns = system.null_rows[1].list;
      for (const NullPivot peak : hidden) {
        rows.push_back(peak.row);
        columns.push_back(peak.column);
      }
      system.scales.drop(rows, columns);
      search = dropped_peaks;
      continue;
    }
    NullPivotReview<T> review = review_null_pivots(system, search == dropped_peaks);
    done = !review.refuted || !may_try_again();
    if (done) {
      system.kept_pivots = std::move(review.kept);
      if (review.refuted || (!hidden.empty() && search != given_up)) note(doubt_note);
      break;
    }
    // A true pivot that looked null is a sign of a poor scaling.
    if (tolerance != least_null_tolerance<T> && settings().scaling == Scaling::automatic)
      scale(method, true);
    system.scales.drop(review.null_rows, review.null_columns);
    tolerance = least_null_tolerance<T>;
    search = search == dropped_peaks || search == given_up ? given_up : by_peaks;
  }
  if (system.complete() && !regular()) try_extreme_scales(method, progress);
  expect_tiny_pivots_ = regular() && summary.smallest_pivot <= usual;
}

// Where the plan's matching gave scales too extreme to use, the scaled matrix can have true pivots
// far below what doubled precision resolves. Under those scales it has none.
template <class T>
void ExactSolver<T>::try_extreme_scales(Method method, Progress& progress) {
  System<T>& system = *system_;
  const Planning& planning = *plans_[plan_index_].planning;
  if (settings().scaling != Scaling::automatic || !planning.from_values ||
      !planning.scales.rows.empty() || this->attempts() > 1 || !null_pivots_may_be_swamped(system))
    return;
  const bool symmetric = method != Method::lu;
  const double tolerance = usual_null_tolerance<T>(input().n());
  std::vector<KeptPivot<T>> kept = std::move(system.kept_pivots);
  scales_origin_ = nullptr;
  system.scales.start_from(
      matching_scales(input().pattern, system.matrix.magnitudes(), symmetric, ScaleFit::extreme));
  system.scales.equilibrate(system.matrix, symmetric);
  attempt(method, tolerance, progress);
  if (system.complete() && system.summary.null_pivots.empty() &&
      roundings * Probe<T>(system).doubt() < 1)
    return;
  scale(method, false);
  attempt(method, tolerance, progress);
  system.kept_pivots = std::move(kept);
}

// Eliminates, with stricter pivoting for as long as growth voids the factors. Returns the peaks of
// the null vectors that no null pivot shows, where the rank is to be confirmed.
template <class T>
std::vector<NullPivot> ExactSolver<T>::attempt_stably(Method method, double null_tolerance,
                                                      Progress& progress) {
  System<T>& system = *system_;
  std::optional<Probe<T>> probe;
  for (;; ++strictness_) {
    probe.reset();
    attempt(method, null_tolerance, progress);
    if (method == Method::cholesky || perturbation(method) > 0) break;
    if (system.complete() && (system.summary.largest_pivot < large_pivot<T> ||
                              probe.emplace(system).instability() <= most_instability<T>)) {
      break;
    }
    if (strictness_ == max_strictness || !may_try_again()) {
      if (system.complete()) note(unstable_note);
      system.exact = false;
      return {};
    }
    note(growth_note);
    for (PlanRecord& record : plans_) record.usual_delays.reset();
  }
  const bool suspect = system.summary.smallest_pivot <= small_pivot<T> || strictness_ > 0;
  if (!system.complete() || !confirms_rank(method) || !suspect) return {};
  if (!probe) probe.emplace(system);
  system.doubt = probe->doubt();
  return roundings * system.doubt < 1 ? std::vector<NullPivot>() : probe->peaks();
}

template <class T>
bool ExactSolver<T>::confirms_rank(Method method) const {
  return settings().null_pivot_tolerance == 0 && perturbation(method) == 0;
}

template <class T>
bool ExactSolver<T>::may_try_again() const {
  return this->attempts() < max_attempts;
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
