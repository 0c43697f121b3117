// `factor` for sparse triangular factors: picks the recipe, and meets a bad pivot or an unstable
// result with a matching, with entries chosen by size, or with a shift of the diagonal.
#pragma once

#include <optional>

#include "numeric/incomplete/factors.hpp"
#include "solver/solver.hpp"

namespace frond::detail {

namespace store {
template <class T>
struct IncompleteState;
}

template <class T>
class IncompleteSolver final : public Solver<T> {
 public:
  // With `fixed`, the factors come from that attempt alone, which updates no row.
  IncompleteSolver(const std::shared_ptr<const AnalysisData>& analysis, const Context& context,
                   std::optional<Attempt> fixed = {});

  bool increase_quality() override { return false; }
  // Says that the factors have left nothing out, so that refinement can confirm a solution.
  void declare_exact() { system_->exact = true; }
  // n must be positive.
  [[nodiscard]] ExplicitFactors<T> explicit_factors() const;

 private:
  friend struct store::IncompleteState<T>;

  using Base = Solver<T>;
  using Base::fixed_settings;
  using Base::settings;
  using Base::system_;

  // What is known of a plan that was found from values.
  struct Search {
    Attempt attempt;
    double defect = 0;  // of the first factors on it
  };

  // What came of an attempt.
  struct Result {
    Breakdown breakdown;
    double defect = 0;  // infinite after a breakdown, and zero where it was not measured
  };

  [[nodiscard]] double factor_work() const override;
  [[nodiscard]] bool may_be_symmetric() const override;
  void drop_factors() override { factors_.reset(); }
  Status eliminate(const ValueFacts& facts, Progress& progress) override;
  [[nodiscard]] ReportData describe() const override;

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] Recipe choose_recipe(const ValueFacts& facts) const;
  [[nodiscard]] Settings plan_settings() const;
  Result by_level(Attempt& next, Progress& progress);
  bool serves_with_little_change(Attempt& next, Result& result, Progress& progress);
  Result by_size(Attempt& next, Progress& progress);
  Result search(Attempt& next, Progress& progress);
  Result attempt(const Attempt& attempt, Progress& progress);
  void make_factors();
  bool match(bool weighted);
  void follow_move_to_host();
  void replan(Kind kind, std::span<const Index> row_of_column);
  [[nodiscard]] Status outcome(const Breakdown& breakdown) const;

  std::shared_ptr<const LocatedPlan> plan_;
  std::unique_ptr<IncompleteFactors<T>> factors_;
  std::optional<Attempt> fixed_;
  Recipe recipe_;
  double shift_ = 0;
  std::optional<Search> search_;
  bool may_replan_ = true;  // by level: until there have been factors, whose layout must last
  bool planned_for_gpu_;
};

}  // namespace frond::detail
