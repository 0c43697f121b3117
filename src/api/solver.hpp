// The state behind a `Factorization`, and the decisions that `factor` takes.
#pragma once

#include <frond/factorization.hpp>

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/checked_solve.hpp"
#include "api/placement.hpp"
#include "api/planning.hpp"
#include "api/system.hpp"

namespace frond::detail {

template <class T>
class Solver {
 public:
  Solver(std::shared_ptr<const AnalysisData> analysis, const Context& context);

  Status factor(DenseView<const T> values);
  bool increase_quality();

  // Throws `invalid_argument` unless the last `factor` left factors. For n = 0, `factors` is null.
  [[nodiscard]] const System<T>& factored() const;
  [[nodiscard]] ScratchPool<T>& pool() const { return pool_; }
  [[nodiscard]] const InputPattern& input() const { return analysis_->input; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Plan& plan() const { return *courses_[course_].planning->plan; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::int64_t layout_version() const { return layout_version_; }
  [[nodiscard]] ReportData report() const;

  Options options;
  FrontTimes* front_times = nullptr;  // if set, `factor` fills it

 private:
  // A plan, and how well it has served.
  struct Course {
    std::shared_ptr<const Planning> planning;
    std::optional<Offset> usual_delays;  // of the values that it was made for, once known
    bool stale = false;
  };
  enum CourseIndex { symmetric_course, general_course };

  [[nodiscard]] const Settings& settings() const { return options.settings(); }
  [[nodiscard]] const Settings& fixed_settings() const { return analysis_->options.settings(); }

  Status factor_at_site(DenseView<const T> values);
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
  void note(const std::string& sentence);

  std::shared_ptr<const AnalysisData> analysis_;
  Context context_;
  Device device_;
  Course courses_[2];
  CourseIndex course_;
  Method method_;

  std::unique_ptr<System<T>> system_;
  std::shared_ptr<const Plan> factors_plan_;       // the plan that the factors were made for
  std::shared_ptr<const Planning> scales_origin_;  // the planning that the scales start from
  mutable ScratchPool<T> pool_;
  bool usable_ = false;
  bool may_rematch_ = false;
  std::int64_t layout_version_ = 0;

  // What earlier factorizations have taught.
  bool cholesky_doomed_ = false;
  double null_tolerance_;
  double cleared_pivot_ = std::numeric_limits<double>::infinity();
  int strictness_ = 0;
  std::int64_t reanalyses_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace frond::detail
