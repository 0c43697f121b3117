#include "solver/exact_solver.hpp"

#include <algorithm>

#include "core/costs.hpp"
#include "core/message.hpp"
#include "core/tasks.hpp"
#include "gpu/blocks/sweeps.hpp"
#include "gpu/symbolic/device_plan.hpp"
#include "numeric/front_times.hpp"
#include "numeric/matrix/symmetry.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

Status failure(StatusCode code, Offset index, std::string text) {
  return Status({code, index, std::move(text)});
}

}  // namespace

template <class T>
ExactSolver<T>::ExactSolver(const std::shared_ptr<const AnalysisData>& analysis,
                            const Context& context)
    : ExactSolver(analysis, context,
                  choose_placement(*analysis, context, workload<T>(*analysis->planning, context))) {
}

template <class T>
ExactSolver<T>::ExactSolver(const std::shared_ptr<const AnalysisData>& analysis,
                            const Context& context, const Placement& placement)
    : Base(analysis, context, placement),
      plan_index_(analysis->planning->kind == Kind::lu ? general_plan : symmetric_plan),
      method_(method_of(analysis->planning->kind)),
      expect_definite_(analysis->planning->kind != Kind::ldlt || !analysis->planning->from_values) {
  plans_[plan_index_] = analysis->planning;
  if (this->device() == Device::cpu &&
      needs_host_plan(*analysis, context, workload<T>(planning(), context))) {
    leave_gpu_plans();
  }
  precision_ = choose_precision(*analysis, workload<T>(planning(), context), placement);
  hold_single(precision_.single);
}

// Of the orderings that `auto` picks for a GPU, only a dissection is sure to suit the host.
template <class T>
void ExactSolver<T>::leave_gpu_plans() {
  for (const PlanIndex index : {symmetric_plan, general_plan}) {
    made_for_gpu_[index] = plans_[index] != nullptr;
  }
  keeps_order_ = fixed_settings().ordering != Ordering::automatic ||
                 analysis_->planning->ordering() == Ordering::nd;
}

template <class T>
double ExactSolver<T>::factor_work() const {
  // Without fronts, threads can share only the few short passes around the elimination.
  constexpr double shared_part = 0.125;
  if (planning().blocks && planning().blocks->frontal.empty()) return shared_part * input().nnz;
  return static_cast<double>(planning().factor_nnz()) +
         planning().factor_flops() / cost::flops_per_entry;
}

template <class T>
void ExactSolver<T>::drop_factors() {
  factors_.reset();
  scales_origin_.reset();
  if (is_for_gpu(*analysis_)) leave_gpu_plans();
  precision_ = choose_precision(*analysis_, workload<T>(planning(), this->context()), {});
}

template <class T>
Status ExactSolver<T>::eliminate(const ValueFacts& facts, Progress& progress) {
  const Method method = choose_method(facts);
  const PlanIndex index = method == Method::lu ? general_plan : symmetric_plan;
  call_ = {};
  return_to_blocks();
  if (!plans_[index] || made_for_gpu_[index] || rematch_ == Rematch::due ||
      (this->device() != Device::cpu && !plans_[index]->suits_gpu())) {
    plan_from_values(index, strictness_ > 0);
  }
  if (rematch_ == Rematch::due) rematch_ = Rematch::done;
  plan_index_ = index;
  const Kind kind = fixed_settings().kind;
  const bool perhaps_definite =
      kind == Kind::cholesky ||
      (kind == Kind::automatic && method == Method::ldlh && facts.positive_diagonal);
  eliminate_in_either_precision(method, perhaps_definite, progress);
  return outcome();
}

// Of those that pivot.
template <class T>
Method ExactSolver<T>::choose_method(const ValueFacts& facts) {
  if (!plans_[symmetric_plan]) return Method::lu;
  const Symmetry symmetry =
      find_symmetry(system_->matrix, facts, fixed_settings().kind, analysis_->known_noise);
  if (symmetry == Symmetry::hermitian) return Method::ldlh;
  if (symmetry == Symmetry::complex_symmetric) return Method::ldlt;
  note("The values are not symmetric, so they were factored by LU.");
  return Method::lu;
}

// The only place where a factorization plans. With `insist`, an automatic matching is made whatever
// the diagonal is like, and its scales are the tight ones, which delay the fewest pivots.
template <class T>
void ExactSolver<T>::plan_from_values(PlanIndex index, bool insist) {
  Settings merged = fixed_settings();
  merged.progress = settings().progress;
  if (dissect_) merged.ordering = Ordering::nd;
  if (wants_blocks_) merged.block_triangular = Use::always;
  PlanningGoal goal{
      index == general_plan           ? Kind::lu
      : merged.kind == Kind::cholesky ? Kind::cholesky
                                      : Kind::ldlt,
      insist && merged.matching == Matching::automatic ? Matching::weighted : merged.matching,
      is_complex<T>,
      this->device() != Device::cpu,
      keeps_order_ && !dissect_ ? analysis_->planning->plan.get() : nullptr,
      this->context().gpu_index()};
  goal.fronts = front_choice(this->device());
  if (goal.fronts == FrontChoice::by_cost &&
      (wants_fronts_ || (strictness_ > 0 && index == general_plan))) {
    goal.fronts = FrontChoice::unless_ruinous;
    wants_fronts_ = true;
  }
  goal.joined = departure_.joined;
  goal.caution = departure_.caution;
  if (plans_[index]) {
    const bool needs_gpu_plan = this->device() != Device::cpu && !plans_[index]->suits_gpu();
    note(made_for_gpu_[index] ? "The matrix was analysed again, for the host."
         : needs_gpu_plan     ? "The matrix was analysed again, for the GPU."
                              : "The matrix was analysed again, to match its present values.");
  }
  with_threads(thread_count(), [&] {
    plans_[index] = make_planning(input(), system_->matrix.magnitudes(), goal, merged);
  });
  made_for_gpu_[index] = false;
  remedies_ = {.relaxation = std::min(remedies_.relaxation, 0)};
  ++this->reanalyses_;
}

// Whether other values could give another plan.
template <class T>
bool ExactSolver<T>::may_plan_again() const {
  const Matching matching = fixed_settings().matching;
  return (matching == Matching::automatic || matching == Matching::weighted) &&
         fixed_settings().kind != Kind::cholesky;
}

template <class T>
double ExactSolver<T>::perturbation(Method method) const {
  const bool allowed =
      strictness_ == 0 && method != Method::cholesky && fixed_settings().kind != Kind::cholesky;
  return allowed ? settings().pivot_perturbation : 0;
}

// An elimination without fronts costs little more than scaling does, and can tell as it goes
// whether the last scales still suit.
template <class T>
void ExactSolver<T>::scale(Method method, bool rematch) {
  const bool automatic = settings().scaling == Scaling::automatic;
  call_.old_scales = automatic && !rematch && scaled_for_ == method && method == method_ &&
                     this->device() == Device::cpu && factors_ && !in_single_ &&
                     planning().blocks && factors_plan_ == plans_[plan_index_];
  if (call_.old_scales) return;
  scaled_for_.reset();
  scale_afresh(method, rematch);
  if (automatic) scaled_for_ = method;
}

template <class T>
void ExactSolver<T>::scale_afresh(Method method, bool rematch) {
  const Scaling scaling = settings().scaling;
  const ResidentMatrix<T>& a = system_->matrix;
  Scales<T>& scales = system_->scales;
  for (std::vector<Index>& dropped : call_.dropped) dropped.clear();
  if (head_start_ && !rematch && has_factors_for(method)) return;
  head_start_.reset();
  if (scaling == Scaling::none) return scales.normalize_uniformly(a, method != Method::lu);
  if (method == Method::cholesky) return scales.normalize_diagonal(a);

  const bool symmetric = method != Method::lu;
  const std::shared_ptr<const Planning>& planning = plans_[plan_index_];
  // The origin is cleared first, in case the new start is left half made.
  const bool started = std::exchange(scales_origin_, nullptr) == planning;
  if (rematch || scaling == Scaling::matching) {
    scales.start_from(std::make_shared<MatchingScales>(
        matching_scales(*input().pattern, a.magnitudes(), symmetric)));
  } else if (scaling == Scaling::equilibrate) {
    scales.start_from(nullptr);
  } else if (!started) {
    scales.start_from({planning, &planning->scales});
  }
  if (scaling == Scaling::automatic) scales_origin_ = planning;
  scales.confine_to(planning->blocks);
  scales.equilibrate(a, symmetric);
}

template <class T>
void ExactSolver<T>::drop(std::vector<Index> rows, std::vector<Index> columns) {
  if (!rows.empty() || !columns.empty()) head_start_.reset();
  scaled_for_.reset();
  system_->scales.drop(rows, columns);
  call_.dropped[0] = std::move(rows);
  call_.dropped[1] = std::move(columns);
}

template <class T>
std::unique_ptr<Factors<T>> ExactSolver<T>::make_factors(const Target<T>& target,
                                                         Method method) const {
  const auto make = [&]<class S>(const Backend<S>& backend) -> std::unique_ptr<Factors<S>> {
    const std::shared_ptr<const BlockPlan>& blocks = planning().blocks;
    if (!blocks) return backend.make_factors(planning().plan, method);
    const Pattern& pattern = input().pattern->by_row;
    if (target.memory() == Memory::host)
      return make_host_block_factors(backend, pattern, blocks, method);
    return make_block_factors(backend, blocks,
                              gpu::make_block_sweeps<S>(target.executor(), pattern, *blocks));
  };
  if constexpr (!is_single<T>) {
    if (in_single_) return make_rounded(make);
  }
  return make(target.backend());
}

template <class T>
void ExactSolver<T>::attempt_once(Method method, double null_tolerance, Progress& progress) {
  System<T>& system = *system_;
  const Plan* plan = planning().plan.get();
  // The version rises first, since an exception leaves the layout unknown.
  ++this->layout_version_;
  const bool reusable = has_factors_for(method);
  if (!reusable) {
    factors_.reset();
    factors_ = make_factors(system.target, method);
    factors_plan_ = plans_[plan_index_];
    system.inverse = factors_.get();
    // A root without children may be a bundle of small components.
    if (plan && plan->tree.front_count() > 1 && std::ranges::count(plan->tree.parent, none) == 1)
      system.partition.assume_connected();
    system.method = method_ = method;
    system.factor_nnz = planning().factor_nnz();
  }
  if (this->front_times && plan) this->front_times->fronts.assign(plan->tree.front_count(), {});
  this->count_attempt(progress);
  const Pivoting rules = pivoting(method, null_tolerance);
  std::optional<FactorSummary> summary;
  if (std::exchange(call_.old_scales, false)) {
    summary =
        static_cast<BlockFactors<T>&>(*factors_).factor_with_old_scales(scaled_values(), rules);
    if (!summary) {
      scaled_for_.reset();
      scale(method, false);
    }
  }
  system.adopt(summary ? *std::move(summary) : factor_or_resume(rules, progress));
  if (system.summary.outcome != Outcome::too_costly) --call_.attempts_left;
  system.exact = system.summary.perturbed_count == 0;
  if (reusable && !system.summary.layout_changed) --this->layout_version_;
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
  if (in_single_ && !precision_.double_too_large && std::exchange(precision_.single, false))
    return true;
  if (strictness_ == max_strictness || fixed_settings().kind == Kind::cholesky) return false;
  if (rematch_ == Rematch::unasked) {
    rematch_ = method_ != Method::cholesky && may_plan_again() ? Rematch::due : Rematch::done;
  }
  if (this->usable_ && planning().has_couplings() && !system_->summary.null_pivots.empty() &&
      strictness_ > 0) {
    departure_.caution = Caution::at_any_cost;
    rematch_ = Rematch::due;
  } else if (departure_.caution == Caution::none) {
    departure_ = {nullptr, {}, Caution::unless_ruinous};
  }
  ++strictness_;
  remedies_.relaxation = 0;
  return true;
}

template <class T>
ReportData ExactSolver<T>::describe() const {
  ReportData report = detail::describe(input(), workload<T>(planning(), this->context()));
  const bool refused = fixed_settings().kind == Kind::cholesky && !this->usable_;
  report.kind = refused ? Kind::cholesky : kind_of(method_);
  if (system_ && this->device() != Device::cpu) {
    const Context& context = this->context();
    const DevicePattern* pattern = input().on_device.get();
    if (pattern != nullptr && share_arrays(pattern->context, context))
      report.peak_device_bytes += pattern->bytes();
    if (const DevicePlan* plan =
            planning().plan ? resident_plan(*planning().plan, context) : nullptr)
      report.peak_device_bytes += plan->bytes();
  }
  if (system_) {
    const FactorSummary& summary = system_->summary;
    report.factor_nnz += summary.added_nnz;
    report.factor_flops += summary.added_flops * (is_complex<T> ? 4 : 1);
    report.largest_front = std::max<Offset>(report.largest_front, summary.largest_front);
  }
  return report;
}

#define FROND_INSTANTIATE(T) template class ExactSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
