// A refactorization on a GPU with one graph launch and one wait. The copy of the values, their
// inspection, a sweep of scaling and the elimination are enqueued together, as the last call began.
// The usual policy then runs, and takes that elimination for its first attempt if it would have
// made just that one.
#include "numeric/matrix/deferral.hpp"
#include "solver/exact_solver.hpp"

namespace frond::detail {

template <class T>
ValueFacts ExactSolver<T>::load_and_inspect(DenseView<const T> values, Progress& progress) {
  System<T>& system = *system_;
  const bool may_guess_kind = may_be_symmetric() && fixed_settings().kind == Kind::automatic;
  const auto load = [&] { system.matrix.load(values, fixed_settings().apply_only); };
  const auto inspect_values = [&] {
    return system.matrix.inspect(may_be_symmetric(), may_guess_kind);
  };
  const auto* deferral = dynamic_cast<const Deferral*>(&system.target.backend());
  head_start_.reset();
  // A matching needs values that are known to be finite.
  if (deferral == nullptr || !deferral->pays() || !opening_ || !has_factors_for(opening_->method) ||
      in_single_ || planning().blocks || settings().scaling == Scaling::matching ||
      progress.watched() || this->front_times) {
    load();
    return inspect_values();
  }

  const auto open = [&] {
    load();
    inspect_values();
    scale(method_, false);
  };
  FactorSummary summary;
  const auto factor = [&] {
    // The version rises first, since an exception leaves the layout unknown.
    ++this->layout_version_;
    summary = factors_->factor(scaled_values(), opening_->pivoting, progress);
    if (!std::exchange(summary.layout_changed, false)) --this->layout_version_;
  };
  if (deferral->defer(open, factor)) head_start_ = std::move(summary);
  return inspect_values();
}

template <class T>
FactorSummary ExactSolver<T>::factor_or_resume(const Pivoting& pivoting, Progress& progress) {
  std::optional<FactorSummary> ready = std::exchange(head_start_, {});
  if (ready && opening_->pivoting == pivoting) return *std::move(ready);
  if (this->attempts() == 1) {
    opening_ = {method_, pivoting};
    if (!call_.dropped[0].empty() || !call_.dropped[1].empty()) opening_.reset();
  }
  return factors_->factor(scaled_values(), pivoting, progress);
}

#define FROND_INSTANTIATE(T)                                                           \
  template ValueFacts ExactSolver<T>::load_and_inspect(DenseView<const T>, Progress&); \
  template FactorSummary ExactSolver<T>::factor_or_resume(const Pivoting&, Progress&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
