// The state behind a `Factorization`, and the steps of `factor` that exact and incomplete factors
// share.
#pragma once

#include <frond/factorization.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/tasks.hpp"
#include "solver/planning/placement.hpp"
#include "solver/planning/planning.hpp"
#include "solver/refinement/checked_solve.hpp"
#include "solver/system.hpp"

namespace frond::detail {

namespace store {
template <class T>
struct SolverState;
}

template <class T>
struct Openings;

template <class T>
class Solver {
 public:
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  // Before the first `factor`: works through this back end in place of the host's own.
  void work_through(TargetParts<T> parts) {
    system_ = std::make_unique<System<T>>(std::move(parts), input());
  }

  // Each checks its arguments, and opens a team of threads where one will help.
  Status factor(DenseView<const T> values);
  virtual Status solve(DenseView<const T> b, DenseView<T> x, Operation operation) const {
    return solve_under(settings(), b, x, operation);
  }
  Status solve_under(const Settings& tolerances, DenseView<const T> b, DenseView<T> x,
                     Operation operation) const;
  void apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace, Operation operation) const;
  [[nodiscard]] Workspace workspace(std::int64_t max_rhs, Stream stream,
                                    std::size_t extra_bytes = 0) const;
  [[nodiscard]] virtual Report report() const;
  virtual bool increase_quality() = 0;
  // The solver whose factors are those of the whole matrix: this one, unless it keeps an interface.
  [[nodiscard]] virtual const Solver& whole() const { return *this; }

  // Throws `invalid_argument` unless the last `factor` left factors. For n = 0, they are null.
  [[nodiscard]] const System<T>& factored() const;
  // The same, and that the values were kept, which `call` needs.
  [[nodiscard]] const System<T>& with_values(std::string_view call) const;
  // Runs work that applies the factors to so many columns. A GPU needs no threads for it.
  void run_applying(Offset columns, Callback<> body) const;

  // With the last values, whatever came of them.
  [[nodiscard]] const System<T>* system() const { return system_.get(); }
  [[nodiscard]] const InputPattern& input() const { return analysis_->input; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Memory memory() const {
    return device_ == Device::cpu ? Memory::host : Memory::device;
  }
  [[nodiscard]] std::int64_t layout_version() const { return layout_version_; }
  // Rises with every `factor`.
  [[nodiscard]] std::int64_t values_version() const { return values_version_; }
  [[nodiscard]] const Settings& fixed_settings() const { return data_of(analysis_->options); }

  Options options;
  FrontTimes* front_times = nullptr;  // if set, an exact `factor` fills it
  // See open/opened.hpp.
  mutable std::once_flag openings_made;
  mutable std::shared_ptr<Openings<T>> openings;

 protected:
  Solver(std::shared_ptr<const AnalysisData> analysis, Context context, const Placement& placement);

  [[nodiscard]] const Settings& settings() const { return data_of(options); }
  void note(const std::string& sentence);
  [[nodiscard]] int attempts() const { return attempts_; }
  // Called before each elimination of the matrix.
  void count_attempt(Progress& progress) {
    ++attempts_;
    progress.begin_attempt();
  }

  std::shared_ptr<const AnalysisData> analysis_;
  std::unique_ptr<System<T>> system_;
  bool usable_ = false;
  std::int64_t layout_version_ = 0;
  std::int64_t reanalyses_ = 0;

 private:
  friend struct store::SolverState<T>;

  // The work of one `factor`, as a number of entries read.
  [[nodiscard]] virtual double factor_work() const = 0;
  // Whether `eliminate` needs to know the symmetry of the values.
  [[nodiscard]] virtual bool may_be_symmetric() const = 0;
  // Called before the system gives way to one on another device.
  virtual void drop_factors() = 0;
  // n is positive.
  virtual ValueFacts load_and_inspect(DenseView<const T> values, Progress& /*progress*/) {
    system_->matrix.load(values, fixed_settings().apply_only);
    return system_->matrix.inspect(may_be_symmetric());
  }
  // The values are loaded and finite, and n is positive.
  virtual Status eliminate(const ValueFacts& facts, Progress& progress) = 0;
  // What follows from the plan and the method.
  [[nodiscard]] virtual ReportData describe() const = 0;

  Status factor_anywhere(DenseView<const T> values);
  Status factor_at_target(DenseView<const T> values);

  Context context_;
  Device device_;
  int attempts_ = 0;  // in the last `factor`
  std::int64_t values_version_ = 0;
  mutable ScratchPool<T> pool_;
  std::vector<std::string> notes_;
};

}  // namespace frond::detail
