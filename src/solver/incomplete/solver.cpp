#include "solver/incomplete/solver.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "core/scalar.hpp"
#include "gpu/gpu.hpp"
#include "gpu/incomplete/factors.hpp"
#include "gpu/incomplete/setup/setup.hpp"
#include "numeric/incomplete/shift.hpp"
#include "numeric/matching/row_matching.hpp"
#include "numeric/matrix/symmetry.hpp"
#include "solver/incomplete/defect.hpp"
#include "solver/incomplete/planning.hpp"
#include "solver/incomplete/threshold.hpp"

namespace frond::detail {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();

// A pivot that has lost more than this is rounding error.
template <class T>
constexpr double least_pivot = 16 * epsilon<T>;

// Of the public matrices on which ILU(1) converges, nearly all have a smaller defect.
constexpr double stable_defect = 10;

// Threshold factors with a smaller one are not worth another search.
constexpr double doubtful_defect = 100;

// With a larger one, rounding leaves an iteration under three digits to work with.
template <class T>
constexpr double explosive_defect = 1e-3 / epsilon<T>;

// The goals of trials. A shift damps most of an arbitrary load even where it spoils the
// preconditioner, and so must show more.
constexpr double fair_gain = 0.01;
template <class T>
constexpr double quick_gain = std::max(1e-6, 1000 * epsilon<T>);
constexpr double most_small_shift = 0.5;

// Entries that were chosen by size serve new values while the defect is under the first of these,
// or under the second times what it was.
constexpr double harmless_defect = 0.1;
constexpr double most_defect_growth = 4;

Recipe recipe_of(Kind kind) {
  return kind == Kind::cholesky ? Recipe::cholesky : kind == Kind::lu ? Recipe::lu : Recipe::ldlh;
}

Placement choose_incomplete_placement(const AnalysisData& analysis, const Context& context) {
  Placement placement = place_incomplete(analysis.input.nnz, context, data_of(analysis.options));
  if (placement.device == Device::cpu) return placement;
  try {
    (void)gpu::free_bytes(context);
  } catch (const Error& error) {
    if (context.device() != Device::automatic) throw;
    return after_gpu_failure(error);
  }
  return placement;
}

}  // namespace

template <class T>
IncompleteSolver<T>::IncompleteSolver(const std::shared_ptr<const AnalysisData>& analysis,
                                      const Context& context, std::optional<Attempt> fixed)
    : Base(analysis, context, choose_incomplete_placement(*analysis, context)),
      plan_(analysis->planning->incomplete),
      fixed_(fixed),
      recipe_(fixed ? fixed->recipe : recipe_of(analysis->planning->kind)),
      planned_for_gpu_(is_for_gpu(*analysis)) {}

// The colours that suit a GPU would cost the host iterations.
template <class T>
void IncompleteSolver<T>::follow_move_to_host() {
  if (this->device() != Device::cpu || this->context().device() != Device::automatic) return;
  if (!std::exchange(planned_for_gpu_, false) || fixed_settings().ordering != Ordering::automatic)
    return;
  if (search_ || fixed_settings().drop_tolerance >= 0) return;
  const IncompletePlan& plan = *plan_->on_host();
  Array<Index> row_of_column(plan_->matched ? plan.n() : 0);
  for (Index k = 0; k < std::ssize(row_of_column); ++k) {
    row_of_column[plan.column_order[k]] = plan.row_order[k];
  }
  replan(row_of_column.empty() ? this->analysis_->planning->kind : Kind::lu, row_of_column);
  this->note("The matrix was analysed again, for the host.");
}

template <class T>
Settings IncompleteSolver<T>::plan_settings() const {
  Settings merged = fixed_settings();
  merged.progress = settings().progress;
  merged.pivot_threshold = settings().pivot_threshold;
  if (search_) merged.drop_tolerance = drop_tolerance_of(merged);
  return merged;
}

template <class T>
void IncompleteSolver<T>::replan(Kind kind, std::span<const Index> row_of_column) {
  const bool for_gpu = this->device() != Device::cpu;
  auto plan =
      make_incomplete_plan(this->input(), plan_settings(),
                           incomplete_request(plan_settings(), kind, for_gpu, row_of_column));
  factors_.reset();
  plan_ = std::move(plan);
  ++this->reanalyses_;
}

template <class T>
double IncompleteSolver<T>::factor_work() const {
  const bool by_size = fixed_settings().drop_tolerance >= 0 && !search_;
  return static_cast<double>(by_size ? most_threshold_entries(this->input(), fixed_settings())
                                     : plan_->entries());
}

template <class T>
bool IncompleteSolver<T>::may_be_symmetric() const {
  return !fixed_ && plan_->symmetric && this->analysis_->planning->kind != Kind::lu;
}

template <class T>
Kind IncompleteSolver<T>::kind() const {
  if (recipe_ == Recipe::cholesky) return Kind::cholesky;
  return is_symmetric(recipe_) ? Kind::ldlt : Kind::lu;
}

template <class T>
Recipe IncompleteSolver<T>::choose_recipe(const ValueFacts& facts) const {
  if (!may_be_symmetric()) return Recipe::lu;
  const Kind asked = fixed_settings().kind;
  const Symmetry symmetry =
      find_symmetry(system_->matrix, facts, asked, this->analysis_->known_noise);
  if (asked == Kind::cholesky) return Recipe::cholesky;
  if (asked == Kind::ldlt) return symmetry == Symmetry::hermitian ? Recipe::ldlh : Recipe::ldlt;
  return symmetry == Symmetry::hermitian && facts.positive_diagonal ? Recipe::cholesky : Recipe::lu;
}

template <class T>
Status IncompleteSolver<T>::eliminate(const ValueFacts& facts, Progress& progress) {
  if (fixed_) return outcome(attempt(*fixed_, progress).breakdown);
  follow_move_to_host();
  Attempt next{.recipe = choose_recipe(facts),
               .shift = settings().diagonal_shift,
               .least_pivot = least_pivot<T>};
  // A diagonal that rules Cholesky out is named by the plain attempt.
  const bool hopeless = next.recipe == Recipe::cholesky && !facts.positive_diagonal;
  Result result = fixed_settings().drop_tolerance >= 0 && !hopeless ? by_size(next, progress)
                                                                    : by_level(next, progress);
  // Once the diagonal must be shifted, the factors are made stable, and not just finite.
  double most_defect = explosive_defect<T>;
  while (result.defect > most_defect && result.breakdown.bad_diagonal == none &&
         raise_shift(next)) {
    if (!result.breakdown || !search_) most_defect = stable_defect;
    result = attempt(next, progress);
  }
  if (result.breakdown) return outcome(result.breakdown);
  may_replan_ = false;
  if (search_ && std::isinf(search_->defect)) search_ = {next, result.defect};
  if (next.shift > settings().diagonal_shift) {
    this->note("A pivot broke down or the factors were unstable, so the diagonal was shifted.");
  }
  return {};
}

template <class T>
auto IncompleteSolver<T>::by_level(Attempt& next, Progress& progress) -> Result {
  const Matching matching = fixed_settings().matching;
  const bool may_pivot =
      may_replan_ && next.recipe != Recipe::cholesky && matching != Matching::none;
  const bool may_match = may_pivot && next.recipe == Recipe::lu && !search_ && !plan_->matched;
  if (may_match && matching != Matching::automatic) match(matching == Matching::weighted);
  Result result = attempt(next, progress);
  if (result.breakdown && may_match && matching == Matching::automatic && match(true)) {
    result = attempt(next, progress);
  }
  const bool may_order = fixed_settings().ordering == Ordering::automatic;
  if (result.defect <= stable_defect || !may_pivot || !may_order) return result;
  const Attempt before = next;
  const auto plan = plan_;
  try {
    if (!result.breakdown && serves_with_little_change(next, result, progress)) return result;
    result = search(next, progress);
    this->note("The factors of that level were unstable, so their entries were chosen by size.");
    return result;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    this->note(message({"Stabler factors, chosen by size, did not fit: ", error.what(), "."}));
  }
  factors_.reset();
  search_.reset();
  plan_ = plan;
  return attempt(next = before, progress);
}

// Whether unstable factors converge all the same, or do so quickly under a small shift, as those of
// central differences do. If so, they are left in place.
template <class T>
bool IncompleteSolver<T>::serves_with_little_change(Attempt& next, Result& result,
                                                    Progress& progress) {
  if (result.defect <= explosive_defect<T> && gains_in_a_trial(*system_, fair_gain)) return true;
  Attempt shifted = next;
  while (result.defect > stable_defect && shifted.shift < most_small_shift && raise_shift(shifted))
    result = attempt(shifted, progress);
  if (result.defect > stable_defect || !gains_in_a_trial(*system_, quick_gain<T>)) return false;
  next = shifted;
  return true;
}

template <class T>
auto IncompleteSolver<T>::by_size(Attempt& next, Progress& progress) -> Result {
  if (search_ && search_->attempt.recipe == next.recipe) {
    const double most = std::max(harmless_defect, most_defect_growth * search_->defect);
    const auto serves = [&](const Result& result) {
      return result.defect <= std::min(most, explosive_defect<T>);
    };
    if (search_->attempt.shift <= next.shift || next.recipe == Recipe::cholesky) {
      if (const Result result = attempt(next, progress); serves(result)) return result;
    }
    // Under a shift the defect stays near 1, however poor the factors. So only Cholesky, which has
    // no other answer to a bad pivot, keeps its shift, and only while it needs one.
    if (search_->attempt.shift > next.shift && next.recipe == Recipe::cholesky) {
      if (const Result result = attempt(search_->attempt, progress); serves(result)) {
        next = search_->attempt;
        return result;
      }
    }
  }
  return search(next, progress);
}

// Until `eliminate` has accepted factors on the new plan, its defect counts as infinite.
template <class T>
auto IncompleteSolver<T>::search(Attempt& next, Progress& progress) -> Result {
  Settings own = plan_settings();
  if (fixed_settings().drop_tolerance < 0) {  // a repair may have the entries that the level had
    const auto planned = static_cast<double>(this->analysis_->planning->incomplete->entries());
    own.fill_limit = std::max(own.fill_limit, planned / std::max<double>(this->input().nnz, 1));
  }
  const auto find = [&](const Settings& settings, bool rationed) {
    return plan_by_size(system_->matrix, settings, rationed, next, progress,
                        [&] { this->count_attempt(progress); });
  };
  const auto adopt = [&](std::shared_ptr<const LocatedPlan> plan) {
    factors_.reset();
    plan_ = std::move(plan);
    search_ = {next, infinite};
    return attempt(next, progress);
  };
  const auto shared = [](IncompletePlan& plan) {
    return std::make_shared<const LocatedPlan>(std::move(plan));
  };
  SizedPlan first = find(own, false);
  if (!first.plan) return {{.bad_pivot = true}, infinite};
  if (search_ || fixed_settings().drop_tolerance < 0) ++this->reanalyses_;
  Result result = adopt(shared(*first.plan));
  if (!first.rationed || next.recipe != Recipe::lu) return result;

  auto best = std::pair(result.defect, plan_);
  for (const Settings& other : alternatives(own, plan_->ordering)) {
    if (best.first <= doubtful_defect) break;
    if (result.defect <= explosive_defect<T> && gains_in_a_trial(*system_, fair_gain))
      return result;
    SizedPlan found = find(other, true);
    if (found.plan) result = adopt(shared(*found.plan));
    if (result.defect < best.first) best = {result.defect, plan_};
  }
  return best.second == plan_ ? result : adopt(best.second);
}

template <class T>
auto IncompleteSolver<T>::attempt(const Attempt& attempt, Progress& progress) -> Result {
  // The launches of a transposed `apply` depend on the recipe.
  if (std::exchange(recipe_, attempt.recipe) != attempt.recipe) ++this->layout_version_;
  shift_ = attempt.shift;
  System<T>& system = *system_;
  if (!factors_) make_factors();
  system.inverse = factors_.get();
  this->count_attempt(progress);
  const Breakdown breakdown = factors_->factor(system.matrix.csr(), attempt, progress);
  if (breakdown) return {breakdown, infinite};
  // CG converges under any definite factors.
  const bool measured = !fixed_ && (attempt.recipe != Recipe::cholesky || search_);
  return {{}, measured ? measure_defect(system) : 0};
}

template <class T>
void IncompleteSolver<T>::make_factors() {
  ++this->layout_version_;
  system_->factor_nnz = plan_->entries();
  const std::shared_ptr<Executor>& executor = system_->target.executor();
  const auto inversion = [&](Index level_count) {
    return choose_inversion(*plan_, level_count, this->analysis_->planning->kind, this->device(),
                            this->context().gpu_index(), plan_settings());
  };
  if (this->device() == Device::cpu) {
    factors_ = make_host_incomplete_factors<T>(executor, plan_->on_host(), inversion(0));
    return;
  }
  std::shared_ptr<const gpu::RowSchedule> schedule = plan_->on_device();
  if (!schedule || !share_arrays(schedule->device->context(), this->context()))
    schedule = gpu::schedule_rows(executor, *plan_->on_host());
  factors_ = gpu::make_incomplete_factors<T>(executor, schedule, inversion(schedule->level_count));
}

// Returns whether rows have moved.
template <class T>
bool IncompleteSolver<T>::match(bool weighted) {
  const InputPattern& input = this->input();
  const Array<double> magnitudes = weighted ? system_->matrix.magnitudes() : Array<double>();
  const Array<Index> row_of_column = match_rows(*input.pattern, magnitudes, false).row_of_column;
  if (row_of_column.empty()) return false;
  replan(Kind::lu, row_of_column);
  this->note("The rows were matched, to bring large entries to the diagonal.");
  return true;
}

template <class T>
Status IncompleteSolver<T>::outcome(const Breakdown& breakdown) const {
  if (!breakdown) return {};
  if (breakdown.bad_diagonal == none) {
    return Status({StatusCode::not_finite, -1, "the elimination overflowed"});
  }
  const Offset row = breakdown.bad_diagonal + this->input().base;
  if (recipe_ != Recipe::cholesky) {
    return Status(
        {StatusCode::singular, row, message({"the diagonal entry of row ", row, " is zero"})});
  }
  return Status({StatusCode::not_positive_definite, row,
                 message({"the matrix is not positive definite: the diagonal entry of column ", row,
                          " is not positive"})});
}

template <class T>
ReportData IncompleteSolver<T>::describe() const {
  ReportData report =
      describe_incomplete(this->input(), *plan_, kind(), is_complex<T>, this->device(),
                          this->context().gpu_index(), plan_settings());
  // What the analysis holds on the device is no part of this solver's memory, but serves as such.
  if (const auto& pattern = this->input().on_device) report.peak_device_bytes += pattern->bytes();
  if (const auto& schedule = this->analysis_->planning->incomplete->on_device())
    report.peak_device_bytes += schedule->bytes();
  report.diagonal_shift = shift_;
  if (search_) report.drop_tolerance = drop_tolerance_of(fixed_settings());
  return report;
}

#define FROND_INSTANTIATE(T) template class IncompleteSolver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
