// The fallback solver's ladder of factorizations, and the choice of when to climb it. It is written
// over the public classes, and so is instantiated only in src/api.
#pragma once

#include <frond/factorization.hpp>
#include <frond/krylov.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "core/costs.hpp"
#include "core/message.hpp"
#include "iterative/krylov.hpp"
#include "solver/iterative/forecast.hpp"
#include "solver/iterative/kept_matrix.hpp"
#include "solver/planning/placement.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {

inline std::string factors_name(const Report& factors) {
  if (factors.fill_level() < 0) return "the exact factorization";
  if (factors.drop_tolerance() >= 0) return "threshold factors";
  return message({factors.kind() == Kind::lu ? "ILU(" : "IC(", factors.fill_level(), ")"});
}

inline bool is_exact(const Analysis& analysis) {
  return data_of(analysis.options()).fill_level < 0;
}

inline bool leaves_factors(const Status& factored, const Analysis& analysis) {
  return factored || (is_exact(analysis) && factored.code() == StatusCode::singular);
}

// Whether an iteration failed for that reason. Such a guess fails before the first step. b must be
// searched, since its other columns may have taken steps.
template <class T>
bool has_input_not_finite(const Status& failure, const Target<T>& target, DenseView<const T> b) {
  if (std::isfinite(failure.relative_residual())) return false;
  if (failure.iterations() == 0) return true;
  DenseMatrix<T> copy(b.rows(), b.columns());
  target.copy(copy, b);
  return !std::ranges::all_of(std::span(&copy(0, 0), b.rows() * b.columns()),
                              [](T entry) { return std::isfinite(std::abs(entry)); });
}

// A fresh analysis chooses its own ordering.
inline Options for_reordering(const Options& options) {
  return Options(options).fill_level(-1).ordering(Ordering::automatic);
}

template <class T>
class Ladder {
 public:
  // `first` is for the incomplete factors of the first rung. The matrix must outlive the ladder.
  Ladder(const KeptMatrix<T>& matrix, const Options& first, const Context& context)
      : options_(first),
        context_(context),
        matrix_(matrix),
        analysis_(matrix.view(), options_, context),
        ordering_(analysis_.report<T>().ordering()),
        factors_(analysis_) {}

  void note_new_values() { solver_.reset(); }

  // b and x do not overlap. With `resume`, it starts from x.
  StatusData solve(DenseView<const T> b, DenseView<T> x, bool resume) {
    for (Offset iterations = 0;;) {
      const Status status = attempt(b, x, resume);
      iterations += status.iterations();
      const std::optional<Status> refusal = status ? std::nullopt : inconsistency(b);
      if (status || refusal || hopeless(status, b) || !climb(status)) {
        const Status& outcome = refusal ? *refusal : status;
        return {.code = outcome.code(),
                .index = outcome.index(),
                .message = outcome ? "" : outcome.message(),
                .iterations = iterations,
                .relative_residual = iterated_ ? status.relative_residual() : std::nan("")};
      }
      if (iterated_) resume = status.relative_residual() < 1;
    }
  }

  [[nodiscard]] Report report() const {
    ReportData data = data_of(factors_.report());
    data.notes.insert(data.notes.begin(), notes_.begin(), notes_.end());
    if (solver_) {
      const bool on_host = solver_->memory() == Memory::host;
      (on_host ? data.peak_host_bytes : data.peak_device_bytes) += solver_->peak_bytes();
    }
    return Report(std::move(data));
  }

  KrylovMethod method = KrylovMethod::automatic;

 private:
  [[nodiscard]] bool exact() const { return is_exact(analysis_); }

  // Whether the input is not finite, which no factors can help. `factor` names such an entry of A.
  [[nodiscard]] bool hopeless(const Status& failure, DenseView<const T> b) const {
    if (!iterated_) return failure.code() == StatusCode::not_finite && failure.index() >= 0;
    return has_input_not_finite(failure, matrix_.target(), b);
  }

  // The verdict of singular exact factors, if it is that no x exists.
  [[nodiscard]] std::optional<Status> inconsistency(DenseView<const T> b) const {
    if (!exact() || !iterated_ || data_of(options_).apply_only || factors_.rank() == b.rows())
      return std::nullopt;
    DenseMatrix<T> x(b.rows(), b.columns());
    Status status = factors_.solve(b, x);
    return status.code() == StatusCode::inconsistent ? std::optional(std::move(status))
                                                     : std::nullopt;
  }

  Status attempt(DenseView<const T> b, DenseView<T> x, bool resume) {
    iterated_ = false;
    slow_steps_.reset();
    if (!solver_) {
      Status factored = factors_.factor(matrix_.view().values());
      if (!leaves_factors(factored, analysis_)) return factored;
      solver_.emplace(matrix_.view(), factors_, Options(), context_);
    }
    Options options = Options(options_).initial_guess(resume);
    if (exact()) options.krylov_method(KrylovMethod::gmres);
    solver_->set_options(options);

    Forecast forecast(iterative::relative_tolerance<T>(data_of(options)));
    const Report factors = factors_.report();
    solver_->set_monitor([&](Offset step, double residual) {
      forecast.record(step, residual);
      return exact() || worth_going_on(forecast.steps_left(), factors);
    });
    Status status = solver_->solve(b, x);
    iterated_ = true;
    method = solver_->method();
    return status;
  }

  // The exact factorization's cost is known only after an analysis. That is done once the steps
  // left would cost more than the analysis itself.
  bool worth_going_on(double steps_left, const Report& factors) {
    const int threads = context_.threads();
    const double seconds =
        cost::forecast_discount * steps_left * iteration_seconds(factors, context_);
    if (!slow_steps_ && seconds > reordering_seconds(factors, threads) &&
        seconds > exact_seconds()) {
      slow_steps_ = steps_left;
    }
    return !slow_steps_;
  }

  // The predicted time of the exact factorization; infinite if it has been found not to fit.
  double exact_seconds() {
    if (exact_seconds_) return *exact_seconds_;
    reused_ = worth_reusing(*data_of(analysis_)->input.pattern, analysis_.permutation(), ordering_,
                            factors_.report(), context_.threads());
    exact_analysis_ =
        reused_ ? analysis_.exact() : Analysis(matrix_.view(), for_reordering(options_), context_);
    const Workload work = workload<T>(*data_of(*exact_analysis_)->planning, context_);
    return exact_seconds_.emplace(
        factor_seconds(work, exact_analysis_->template report<T>().device()));
  }

  // Goes on to better factors after this failure. Returns false if there are none.
  bool climb(const Status& failure) {
    if (exact()) {
      if (failure.code() == StatusCode::not_finite || !iterated_ || !factors_.increase_quality()) {
        return false;
      }
      notes_.push_back(message(
          {"With the exact factorization, ", failure.message(), "; it was made stricter."}));
      solver_.reset();
      return true;
    }
    const Report last = factors_.report();
    const std::string reason =
        message({"With ", factors_name(last), ", ", complaint(failure), "; "});
    const double spent = std::max<double>(failure.iterations(), data_of(options_).restart) *
                         iteration_seconds(last, context_);
    const bool may_raise = raised_ < cost::most_raised_levels && last.fill_level() < last.n();
    const bool failed = !slow_steps_ || std::isinf(*slow_steps_);
    if (!(may_raise && failed && exact_seconds() > cost::level_worth_trying * spent) &&
        to_exact(reason)) {
      return true;
    }
    // With nothing better to be had, a slow iteration goes on.
    if (!may_raise) return slow_steps_.has_value();
    ++raised_;
    // More levels help CG. Any other failure calls for pivots.
    const bool by_level =
        last.drop_tolerance() < 0 && last.kind() == Kind::cholesky && method == KrylovMethod::cg;
    if (by_level ? raise_level(last, reason) : choose_by_size(last, reason)) return true;
    raised_ = cost::most_raised_levels;
    return climb(failure);
  }

  bool raise_level(const Report& last, const std::string& reason) {
    const int level =
        static_cast<int>(std::min<Offset>(Offset{2} * last.fill_level() + 1, last.n()));
    if (!change_to([&] { return analysis_.incomplete(level); }, message({"Level ", level})))
      return false;
    notes_.push_back(message({reason, "the level was raised to ", level, "."}));
    return true;
  }

  bool choose_by_size(const Report& last, const std::string& reason) {
    const double triangles = last.kind() == Kind::lu ? 1 : 2;
    const double fill = triangles * static_cast<double>(last.factor_nnz()) /
                        static_cast<double>(std::max<Offset>(last.nnz(), 1));
    const double limit = std::max(data_of(options_).fill_limit, std::ceil(2 * fill));
    Options options = Options(options_).drop_tolerance(0).fill_limit(limit);
    if (data_of(options).kind == Kind::automatic && method != KrylovMethod::cg)
      options.kind(Kind::lu);
    if (!change_to([&] { return Analysis(matrix_.view(), options, context_); },
                   "Threshold factors"))
      return false;
    notes_.push_back(message({reason, "threshold factors were made, with up to ", limit,
                              " times the matrix's entries."}));
    return true;
  }

  [[nodiscard]] std::string complaint(const Status& failure) const {
    if (!slow_steps_) return failure.message();
    const std::string outlook =
        std::isinf(*slow_steps_) ? "had stopped gaining"
                                 : message({"was predicted to need ",
                                            std::llround(std::min(*slow_steps_, 1e18)), " more"});
    return message({to_string(method), " ", outlook, " after ", failure.iterations(),
                    " iterations, at a relative residual of ", failure.relative_residual()});
  }

  bool to_exact(const std::string& reason) {
    if (std::isinf(exact_seconds())) return false;
    if (!change_to([&] { return *exact_analysis_; }, "The exact factorization")) {
      exact_seconds_ = std::numeric_limits<double>::infinity();
      return false;
    }
    notes_.push_back(message({reason, "the matrix was factored exactly, on ",
                              reused_ ? "the same ordering." : "a new ordering."}));
    return true;
  }

  // Returns false, and keeps the present factors, if there is no room for those of `analyse()`.
  bool change_to(const std::function<Analysis()>& analyse, std::string_view name) {
    bool usable = false;
    try {
      const Analysis analysis = analyse();
      Factorization<T> factors(analysis);
      usable = leaves_factors(factors.factor(matrix_.view().values()), analysis);
      if (usable) (void)factors.workspace();  // which counts towards the same limit
      solver_.reset();
      analysis_ = analysis;
      factors_ = std::move(factors);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
      notes_.push_back(message({name, " did not fit: ", error.what(), "."}));
      return false;
    }
    if (usable) solver_.emplace(matrix_.view(), factors_, Options(), context_);
    return true;
  }

  Options options_;
  Context context_;
  const KeptMatrix<T>& matrix_;
  Analysis analysis_;
  Ordering ordering_;  // that the first analysis chose; those derived from it say `given`
  Factorization<T> factors_;
  std::optional<KrylovSolver<T>> solver_;  // only while the factors are of the present values
  std::vector<std::string> notes_;
  int raised_ = 0;

  std::optional<Analysis> exact_analysis_;
  std::optional<double> exact_seconds_;
  bool reused_ = false;

  // Whether the last attempt got past factoring, and the forecast of steps that ended it, if any.
  bool iterated_ = false;
  std::optional<double> slow_steps_;
};

}  // namespace frond::detail
