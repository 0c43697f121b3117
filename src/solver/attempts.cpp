// When one `factor` eliminates again: after Cholesky has failed, after growth, and to tell null
// pivots from small ones. docs/accuracy.md gives the policy.
#include <algorithm>
#include <bit>
#include <limits>
#include <optional>

#include "solver/exact_solver.hpp"
#include "solver/rank/null_pivots.hpp"
#include "solver/rank/peak_search.hpp"
#include "solver/rank/probe.hpp"
#include "solver/rank/thresholds.hpp"

namespace frond::detail {
namespace {

constexpr const char* growth_note =
    "Entries grew too much in the elimination, so the pivoting was made stricter.";
constexpr const char* lifted_note =
    "Entries grew too much in the elimination, so the low pivot threshold was raised.";
constexpr const char* relaxed_note =
    "Delayed pivots cost too much, so the pivot threshold was lowered and the factors were tested.";
constexpr const char* unstable_note =
    "Entries grew too much even under the strictest pivoting, so only a checked solve can be "
    "trusted.";
constexpr const char* doubt_note =
    "No clear gap parts the null pivots from the others, so the rank and the inertia are in doubt.";

// How often growth takes the square root of a threshold that the caller has lowered, before the
// strict ones come, which delay far more pivots. That lifts an optimizer's 1e-8 to the default.
constexpr int most_lifts = 2;

}  // namespace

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
  if (demanded && !refusal) --call_.attempts_left;  // kept for Cholesky's refusal
  const int budget = call_.attempts_left;
  eliminate_with_pivoting(Method::ldlh, progress);
  const bool could_repeat = call_.attempts_left > budget - call_.attempts_left;
  const bool semidefinite = system_->complete() && summary.negative_count == 0;
  const bool definite = semidefinite && summary.null_pivots.empty();
  const bool refused = demanded && !semidefinite;
  expect_definite_ = definite || refused;
  if (refused && refusal && refusal->outcome != FactorSummary::Outcome::complete)
    return system_->adopt(*refusal);
  if (refused || (definite && !refusal && could_repeat)) {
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
    if (!guess_rank(method, progress)) find_rank(method, progress);
  } else {
    const double given = settings().null_pivot_tolerance;
    attempt_stably(method, given > 0 ? given : usual_null_tolerance<T>(input().n()), progress);
  }
}

// Eliminates until every pivot that is left out is null, and what remains is regular. The tolerance
// only proposes null pivots: each is confirmed by its null vectors.
template <class T>
void ExactSolver<T>::find_rank(Method method, Progress& progress) {
  System<T>& system = *system_;
  const FactorSummary& summary = system.summary;
  const double usual = usual_null_tolerance<T>(input().n());
  double tolerance = usual;
  bool all_swamped = false;
  bool one_swamped = false;
  std::optional<PeakSearch> search;  // made once the first elimination has proved wrong
  bool probed = false;
  bool after_peaks = false;
  for (;;) {
    const std::vector<NullPivot> hidden = attempt_stably(method, tolerance, progress);
    if (!system.complete()) break;
    const std::vector<NullPivot> peaks = search ? search->still_open(hidden) : hidden;
    allow_for_components(std::ssize(peaks));
    const bool first = !search;
    const auto begin_search = [&] {
      if (first) search.emplace(system.partition.rows(Operation::plain, true));
    };
    if (!peaks.empty() && may_try_again()) {
      begin_search();
      // A higher tolerance may find many at once. A peak finds one in each component, wherever it
      // hides.
      if (first && summary.smallest_pivot <= small_pivot<T>) {
        tolerance = std::max(8 * summary.smallest_pivot, 10 * std::sqrt(epsilon<T>));
      } else if (tolerance < usual && after_peaks && call_.attempts_left == 1) {
        // Pivots that were put back hid more null vectors than peaks can find: leave them out
        // again.
        drop({}, {});
        tolerance = usual;
      } else {
        search->note_left_out(peaks);
        drop_also(peaks);
        probed = after_peaks = true;
      }
      continue;
    }
    NullPivotReview<T> review = review_null_pivots(system, probed);
    if (review.refuted) {
      begin_search();
      allow_for_components(search->note_refuted(system.null_rows[0].list, review.null_rows));
    }
    if (!review.refuted || !may_try_again()) {
      system.kept_pivots = std::move(review.kept);
      all_swamped = review.all_swamped && first;
      one_swamped = review.one_swamped && first;
      if (review.refuted || !peaks.empty()) {
        note(doubt_note);
      } else if (hidden.empty() && (tolerance != usual || !call_.dropped[0].empty())) {
        rank_guess_ = {method, tolerance, {call_.dropped[0], call_.dropped[1]}};
      }
      break;
    }
    // A true pivot that looked null is a sign of a poor scaling.
    if (tolerance != least_null_tolerance<T> && settings().scaling == Scaling::automatic)
      scale(method, true);
    drop(std::move(review.null_rows), std::move(review.null_columns));
    tolerance = least_null_tolerance<T>;
    after_peaks = false;
  }
  if (all_swamped && turn_to_blocks(method)) return find_rank(method, progress);
  if (all_swamped || one_swamped) try_other_scales(method, all_swamped, progress);
}

// The hardest of many components needs more eliminations than a typical one: the budget gains one
// for each factor of four in the number of those that are in question.
template <class T>
void ExactSolver<T>::allow_for_components(Offset count) {
  const int extra = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count / 2))) / 2;
  call_.attempts_left += std::max(extra - call_.extra_attempts, 0);
  call_.extra_attempts = std::max(extra, call_.extra_attempts);
}

// Leaves out these pivots, beside the present null ones.
template <class T>
void ExactSolver<T>::drop_also(std::span<const NullPivot> pivots) {
  std::vector<Index> rows = system_->null_rows[0].list;
  std::vector<Index> columns = system_->null_rows[1].list;
  for (const NullPivot pivot : pivots) {
    rows.push_back(pivot.row);
    columns.push_back(pivot.column);
  }
  drop(std::move(rows), std::move(columns));
}

// Like values are likely to end the search for the rank as the last ones did. Returns whether they
// do, by the same tests as in that search.
template <class T>
bool ExactSolver<T>::guess_rank(Method method, Progress& progress) {
  std::optional<RankGuess> guess = std::exchange(rank_guess_, std::nullopt);
  if (!guess || guess->method != method) return false;
  System<T>& system = *system_;
  drop(guess->dropped[0], guess->dropped[1]);
  call_.guessing = true;
  const bool hides_none = attempt_stably(method, guess->null_tolerance, progress).empty();
  call_.guessing = false;
  if (hides_none && system.complete()) {
    NullPivotReview<T> review = review_null_pivots(system, false);
    if (!review.refuted && !review.one_swamped) {
      system.kept_pivots = std::move(review.kept);
      const bool tiny = system.summary.smallest_pivot <= usual_null_tolerance<T>(input().n());
      if (tiny || !system.summary.null_pivots.empty()) rank_guess_ = std::move(guess);
      return true;
    }
  }
  drop({}, {});
  return false;
}

// A scaling can sink a true pivot below rounding, but cannot raise the rank. The scales of a
// matching do that in a singular matrix, and so does their absence where they were too extreme to
// use. So the other choice is tried, and kept if it confirms a higher rank.
template <class T>
void ExactSolver<T>::try_other_scales(Method method, bool all_swamped, Progress& progress) {
  System<T>& system = *system_;
  const Planning& planning = *plans_[plan_index_];
  const bool matched = !planning.scales.rows.empty();
  if (settings().scaling != Scaling::automatic || !planning.from_values ||
      !(matched || all_swamped) || call_.attempts_left < 2 ||
      std::exchange(call_.tried_other_scales, true))
    return;
  const bool symmetric = method != Method::lu;
  const double tolerance = usual_null_tolerance<T>(input().n());
  const std::size_t most_null = matched ? system.summary.null_pivots.size() - 1 : 0;
  scales_origin_ = nullptr;
  scaled_for_.reset();
  system.scales.start_from(
      matched ? nullptr
              : std::make_shared<MatchingScales>(matching_scales(
                    *input().pattern, system.matrix.magnitudes(), symmetric, ScaleFit::extreme)));
  system.scales.equilibrate(system.matrix, symmetric);
  attempt_once(method, tolerance, progress);
  if (system.complete() && system.summary.null_pivots.size() <= most_null) {
    Probe<T> probe(system);
    if (probe.instability() <= most_instability<T> &&
        roundings * (system.doubt = probe.doubt()) < 1) {
      NullPivotReview<T> review = review_null_pivots(system, false);
      system.kept_pivots = std::move(review.kept);
      if (!review.refuted) return;
    }
  }
  scale(method, false);
  find_rank(method, progress);
}

// Eliminates, with stricter pivoting for as long as growth voids the factors. Returns the peaks of
// the null vectors that no null pivot shows, where the rank is to be confirmed.
template <class T>
std::vector<NullPivot> ExactSolver<T>::attempt_stably(Method method, double null_tolerance,
                                                      Progress& progress) {
  System<T>& system = *system_;
  std::optional<Probe<T>> probe;
  for (;;) {
    probe.reset();
    attempt(method, null_tolerance, progress);
    if (system.summary.outcome == FactorSummary::Outcome::too_costly) return {};
    if (method == Method::cholesky || perturbation(method) > 0) break;
    const bool relaxed = remedies_.relaxation > 0;
    if (system.complete() && ((system.summary.largest_pivot < large_pivot<T> && !relaxed) ||
                              probe.emplace(system).instability() <= most_instability<T>)) {
      break;
    }
    if (system.summary.marginal && std::exchange(trusts_margin_, false)) {
      ++call_.attempts_left;
      continue;
    }
    if (strictness_ == max_strictness || !may_try_again()) {
      if (system.complete()) note(unstable_note);
      system.exact = false;
      return {};
    }
    if (relaxed) {
      call_.most_relaxation = --remedies_.relaxation;
    } else if (const double threshold = pivoting(method, null_tolerance).threshold;
               threshold > 0 && threshold < Settings().pivot_threshold &&
               remedies_.relaxation > -most_lifts) {
      note(lifted_note);
      call_.most_relaxation = --remedies_.relaxation;
      ++call_.attempts_left;
    } else if (may_turn_to_fronts()) {
      // Fronts bound L where rows bound U, and that alone may be the cure.
      probe.reset();
      wants_fronts_ = true;
      renew_plan(method, false);
    } else {
      note(growth_note);
      ++strictness_;
    }
  }
  if (remedies_.relaxation > 0) note(relaxed_note);
  // Rounding is amplified most where null pivots are many, or the threshold is not the usual one.
  const bool suspect = system.summary.smallest_pivot <= small_pivot<T> ||
                       !system.summary.null_pivots.empty() || strictness_ > 0 ||
                       remedies_.relaxation > 0;
  if (!system.complete() || !confirms_rank(method) || !suspect) return {};
  if (!probe) probe.emplace(system);
  if (!probe->may_be_null()) return {};
  system.doubt = probe->doubt();
  if (roundings * system.doubt < 1) return {};
  // A solution can overflow along a chain of regular blocks, which shows nothing of their rank.
  if (!is_finite(system.doubt) && planning().has_couplings()) {
    note(doubt_note);
    return {};
  }
  return probe->peaks();
}

template <class T>
bool ExactSolver<T>::confirms_rank(Method method) const {
  return settings().null_pivot_tolerance == 0 && perturbation(method) == 0;
}

#define FROND_INSTANTIATE(T)                                           \
  template void ExactSolver<T>::eliminate_perhaps_definite(Progress&); \
  template void ExactSolver<T>::eliminate_with_pivoting(Method, Progress&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
