// `factor` for the exact factorizations. It picks the method and the plan, scales, eliminates, and
// eliminates again where the outcome shows that a choice was wrong (attempts.cpp) or that delays
// cost too much (remedies.cpp). precision.cpp may put factors in single precision in their place.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "numeric/blocks/block_factors.hpp"
#include "numeric/mixed/rounded_factors.hpp"
#include "solver/planning/precision.hpp"
#include "solver/solver.hpp"

namespace frond::detail {

namespace store {
template <class T>
struct ExactState;
}

// The least pivot threshold at each strictness. Above 0, LU uses rook pivoting.
inline constexpr double strict_thresholds[] = {0, 0.1, 0.49};
inline constexpr int max_strictness = std::size(strict_thresholds) - 1;

// The budget of one `factor`, in eliminations that are not given up for their cost.
inline constexpr int max_attempts = 6;

inline constexpr const char* cholesky_note =
    "Cholesky met a pivot that was not safely positive, so LDL^T was used.";

template <class T>
class ExactSolver final : public Solver<T> {
 public:
  ExactSolver(const std::shared_ptr<const AnalysisData>& analysis, const Context& context);
  ExactSolver(const std::shared_ptr<const AnalysisData>& analysis, const Context& context,
              const Placement& placement);

  // If the answer of factors in single precision fails its test, by factors in double.
  Status solve(DenseView<const T> b, DenseView<T> x, Operation operation) const override;
  [[nodiscard]] Report report() const override;
  bool increase_quality() override;
  [[nodiscard]] const Planning& planning() const { return *plans_[plan_index_]; }
  // Needs factors.
  [[nodiscard]] const Factors<T>& factors() const { return *factors_; }
  [[nodiscard]] Status outcome() const;

  // Whether `factors()` are `RoundedFactors`.
  [[nodiscard]] bool in_single() const { return in_single_; }
  // Whether they are, and are no inverse but only a preconditioner for checked solves.
  [[nodiscard]] bool needs_gmres() const { return in_single_ && !this->factored().exact; }
  // This solver or, if its factors are in single precision, a twin in double.
  [[nodiscard]] const ExactSolver& in_double(std::string_view call) const;

  using Solver<T>::fixed_settings;
  using Solver<T>::input;

 private:
  friend struct store::ExactState<T>;

  enum PlanIndex { symmetric_plan, general_plan };

  using Base = Solver<T>;
  using Base::analysis_;
  using Base::note;
  using Base::settings;
  using Base::system_;

  [[nodiscard]] double factor_work() const override;
  [[nodiscard]] bool may_be_symmetric() const override { return plans_[symmetric_plan] != nullptr; }
  void drop_factors() override;
  ValueFacts load_and_inspect(DenseView<const T> values, Progress& progress) override;
  Status eliminate(const ValueFacts& facts, Progress& progress) override;
  [[nodiscard]] ReportData describe() const override;

  Method choose_method(const ValueFacts& facts);
  void leave_gpu_plans();
  void plan_from_values(PlanIndex index, bool insist);
  [[nodiscard]] bool may_plan_again() const;
  void eliminate_perhaps_definite(Progress& progress);
  bool cholesky_succeeds(Progress& progress);
  void eliminate_with_pivoting(Method method, Progress& progress);
  void find_rank(Method method, Progress& progress);
  void allow_for_components(Offset count);
  void drop_also(std::span<const NullPivot> pivots);
  bool guess_rank(Method method, Progress& progress);
  void try_other_scales(Method method, bool all_swamped, Progress& progress);
  std::vector<NullPivot> attempt_stably(Method method, double null_tolerance, Progress& progress);
  void attempt(Method method, double null_tolerance, Progress& progress);
  void attempt_once(Method method, double null_tolerance, Progress& progress);
  void renew_plan(Method method, bool insist = true);
  bool drop_what_the_host_finds(Method method, double null_tolerance, Progress& progress);
  [[nodiscard]] bool may_turn_to_fronts() const;
  bool join_singular_blocks(Method method);
  bool leave_blocks(Method method);
  bool turn_to_blocks(Method method);
  void return_to_blocks();
  [[nodiscard]] std::unique_ptr<Factors<T>> make_factors(const Target<T>& target,
                                                         Method method) const;
  // For a `T` in double precision. `make(backend)` gives the factors in single.
  template <class Make>
  [[nodiscard]] auto make_rounded(const Make& make) const {
    auto backend = open_mixed(system_->target, this->device(), fixed_settings());
    std::unique_ptr<Factors<Single<T>>> single = make(backend->single());
    return std::make_unique<RoundedFactors<T>>(system_->matrix, std::move(backend),
                                               std::move(single), planning().factor_nnz());
  }
  void scale(Method method, bool rematch);
  void scale_afresh(Method method, bool rematch);
  void drop(std::vector<Index> rows, std::vector<Index> columns);
  [[nodiscard]] Pivoting pivoting(Method method, double null_tolerance) const;
  [[nodiscard]] bool may_dissect() const;
  [[nodiscard]] bool may_relax() const;
  [[nodiscard]] double perturbation(Method method) const;
  [[nodiscard]] bool confirms_rank(Method method) const;
  [[nodiscard]] bool may_try_again() const { return call_.attempts_left > 0; }

  // See precision.cpp.
  void eliminate_in_either_precision(Method method, bool perhaps_definite, Progress& progress);
  const char* eliminate_in_single(Method method, bool perhaps_definite, Progress& progress);
  bool settle_passes();
  void hold_single(bool single);

  // See head_start.cpp.
  FactorSummary factor_or_resume(const Pivoting& pivoting, Progress& progress);
  [[nodiscard]] bool has_factors_for(Method method) const {
    return factors_ && method == method_ && plans_[plan_index_] == factors_plan_;
  }
  [[nodiscard]] ScaledValues<T> scaled_values() const {
    return {system_->matrix.csr().values, system_->scales.rows(), system_->scales.columns()};
  }

  std::shared_ptr<const Planning> plans_[2];
  bool made_for_gpu_[2] = {};  // although the factorization is now on the host
  bool keeps_order_ = true;    // whether a new plan may take the analysis's ordering
  PlanIndex plan_index_;
  Method method_;
  std::unique_ptr<Factors<T>> factors_;
  std::shared_ptr<const Planning> factors_plan_;   // the plan that the factors were made for
  std::shared_ptr<const Planning> scales_origin_;  // the planning that the scales start from
  int strictness_ = 0;                             // of the pivoting; it only rises
  bool trusts_margin_ = true;  // of reused pivots, until it has let entries grow
  // Of the fresh matching that `increase_quality` asks for once.
  enum class Rematch { unasked, due, done } rematch_ = Rematch::unasked;

  std::optional<Method> scaled_for_;  // while the automatic scales stand as they were made

  PrecisionChoice precision_;  // for the next `factor`
  bool in_single_ = false;
  int settled_passes_ = 0;  // of the last factors in single precision
  struct Doubled;
  std::shared_ptr<Doubled> doubled_;  // the twin of factors in single precision

  // In all later plans.
  bool wants_fronts_ = false;
  bool wants_blocks_ = false;

  // How the plan for LU has departed from its blocks (block_trouble.cpp).
  struct Departure {
    std::shared_ptr<const Planning> from;
    std::vector<Index> joined;  // columns of singular blocks that are linked
    Caution caution = Caution::none;
  } departure_;

  // What costly delays have led to since the last plan was made.
  struct Remedies {
    int relaxation = 0;  // how often the pivot threshold is squared
    int widenings = 0;   // of the allowance
  } remedies_;
  bool dissect_ = false;  // whether they have ruled out a deep tree, for good

  // Of the present call of `factor`.
  struct Call {
    int attempts_left = max_attempts;
    int extra_attempts = 0;  // that were added to those
    bool planned_again = false;
    bool tried_other_scales = false;
    bool guessing = false;  // if so, an elimination that costs too much is not remedied
    int most_relaxation = std::numeric_limits<int>::max();  // that growth has not ruled out
    bool old_scales = false;  // whether the next attempt is to find out if they still suit
    std::array<std::vector<Index>, 2> dropped;  // the rows and the columns with a scale of zero
  } call_;

  // What the last values were like. That decides what is tried first, but not what is found.
  bool expect_definite_;
  // How the last search for the rank ended, unless it was with its first elimination.
  struct RankGuess {
    Method method;
    double null_tolerance;
    std::array<std::vector<Index>, 2> dropped;
  };
  std::optional<RankGuess> rank_guess_;
  struct Opening {
    Method method;
    Pivoting pivoting;
  };
  std::optional<Opening> opening_;           // the first attempt on them, if it dropped nothing
  std::optional<FactorSummary> head_start_;  // that attempt on the present values, until it is used
};

}  // namespace frond::detail
