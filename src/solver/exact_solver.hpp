// `factor` for the exact factorizations, and what each teaches the next.
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "solver/solver.hpp"

namespace frond::detail {

template <class T>
class ExactSolver final : public Solver<T> {
 public:
  ExactSolver(const std::shared_ptr<const AnalysisData>& analysis, const Context& context);

  bool increase_quality() override;
  [[nodiscard]] const Plan& plan() const { return *courses_[course_].planning->plan; }

  using Solver<T>::input;

 private:
  // A plan, and how well it has served.
  struct Course {
    std::shared_ptr<const Planning> planning;
    std::optional<Offset> usual_delays;  // of the values that it was made for, once known
    bool stale = false;
  };
  enum CourseIndex { symmetric_course, general_course };

  using Base = Solver<T>;
  using Base::analysis_;
  using Base::fixed_settings;
  using Base::note;
  using Base::settings;
  using Base::system_;

  [[nodiscard]] double factor_work() const override;
  [[nodiscard]] bool may_be_symmetric() const override {
    return courses_[symmetric_course].planning != nullptr;
  }
  void start_system() override;
  Status eliminate(const ValueFacts& facts, Progress& progress) override;
  [[nodiscard]] ReportData describe() const override;

  Method choose_method(const ValueFacts& facts);
  void follow_course(CourseIndex index);
  bool cholesky_succeeds(Progress& progress);
  void eliminate_perhaps_definite(Progress& progress);
  void eliminate_definite(Progress& progress);
  void eliminate_with_pivoting(Method method, Progress& progress);
  double drop_false_null_pivots(Method method, Progress& progress);
  void find_hidden_null_pivots(Method method, double ceiling, Progress& progress);
  bool null_pivot_is_hidden();
  bool rescale_by_matching(Method method);
  void scale(Method method, bool rematch);
  void attempt(Method method, Progress& progress);
  [[nodiscard]] double perturbation(Method method) const;
  [[nodiscard]] bool confirms_rank() const { return settings().null_pivot_tolerance == 0; }
  void judge_course();
  [[nodiscard]] Status outcome() const;

  Course courses_[2];
  CourseIndex course_;
  Method method_;

  std::shared_ptr<const Plan> factors_plan_;       // the plan that the factors were made for
  std::shared_ptr<const Planning> scales_origin_;  // the planning that the scales start from
  bool may_rematch_ = false;

  // What earlier factorizations have taught.
  bool cholesky_doomed_ = false;
  double null_tolerance_;
  double cleared_pivot_ = std::numeric_limits<double>::infinity();
  int strictness_ = 0;
};

}  // namespace frond::detail
