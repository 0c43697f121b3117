#include "iterative/krylov.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/float_mode.hpp"
#include "core/message.hpp"

namespace frond::detail::iterative {
namespace {

// Vectors start an odd number of these apart, so that they share no sets of a cache.
constexpr Offset stride_unit = 64;

// So many cycles in a row that gain nothing end a solve.
constexpr int max_failures = 3;
// A cycle that ended early, at its target or by breakdown, must lower the true residual this far.
constexpr double least_gain = 0.9;
// A whole cycle of GMRES must lower it by this part in each step.
constexpr double least_gain_in_a_step = 1e-5;
// CG and BiCGStab may go so many steps without a new least residual, or as many as that took.
constexpr Offset patience = 1000;

// `confirm` overestimates the rounding error of a product, by about half of this factor.
constexpr double rounding_slack = 4;

constexpr Offset estimate_steps = 20;
constexpr double guessed_ratio = 0.2;  // too high only slows the iteration
constexpr double shortest_chebyshev_cycle = 8;
constexpr int most_raised_bounds = 5;

template <class U>
void grow(Buffer<U>& buffer, const std::shared_ptr<Executor>& executor, std::size_t size) {
  if (buffer.size() >= size) return;
  buffer = {};
  buffer = Buffer<U>(executor, size);
}

// Why a solve that has not converged ends.
struct Verdict {
  StatusCode code;
  std::string_view reason;
};

constexpr Verdict not_finite{StatusCode::not_finite, "met a NaN or an infinity"};
constexpr Verdict stagnated{StatusCode::stagnated, "stagnated"};
constexpr Verdict drowned{StatusCode::stagnated, "lost the residual in rounding error"};
constexpr Verdict diverged{StatusCode::breakdown, "diverged"};
constexpr Verdict broke_down{StatusCode::breakdown, "broke down"};
constexpr Verdict indefinite{StatusCode::breakdown,
                             "found the matrix or the preconditioner not to be positive definite"};
constexpr Verdict at_limit{StatusCode::not_converged, "reached max_iterations"};
constexpr Verdict ended{StatusCode::not_converged, "was ended by its monitor"};

}  // namespace

template <class T>
class Krylov<T>::Run {
 public:
  Run(Krylov& owner, const Operators<T>& operators, const Settings& settings,
      const Monitor& monitor, const T* b, T* x)
      : owner_(owner),
        on_(operators),
        settings_(settings),
        monitor_(monitor),
        b_(numbers(b)),
        x_(numbers(x)) {}

  StatusData solve() {
    choose(settings_.krylov_method);
    reference_ = measure(nullptr);
    if (!std::isfinite(reference_)) {
      return {.code = StatusCode::not_finite,
              .message = "b holds a NaN or an infinity, or its length overflows",
              .relative_residual = std::numeric_limits<double>::quiet_NaN()};
    }
    if (!settings_.initial_guess || reference_ == 0) on_.map(Copy<T>{nullptr, x_});
    if (reference_ == 0) return {};
    goal_ = std::max(relative_tolerance<T>(settings_) * reference_, settings_.absolute_tolerance);

    size_ = settings_.initial_guess ? measure(x_) : reference_;
    first_size_ = least_ = size_;
    if (settings_.krylov_method == KrylovMethod::automatic) {
      try_cg();
    } else {
      iterate();
    }
    return outcome();
  }

 private:
  void choose(KrylovMethod method) {
    owner_.reserve(method, settings_, nature_);
    owner_.method_ = method == KrylovMethod::automatic ? KrylovMethod::cg : method;
  }

  // Leaves b - A x in the first vector, and returns its length.
  double measure(const Number<T>* x) {
    Number<T>* r = owner_.vectors()[0];
    if (x != nullptr) on_.apply(on_.a, x, r);
    on_.run(Residual<T>{{}, b_, x, r});
    return on_.queue.scalars().size;
  }

  // CG if it seems to suit, and GMRES if it does not or fails.
  void try_cg() {
    if (size_ <= goal_ || !std::isfinite(size_)) return iterate();
    if (Cycles<T>::seem_hermitian(on_, owner_.vectors())) {
      measure(settings_.initial_guess ? x_ : nullptr);
      iterate();
      if (size_ <= goal_ || verdict_->code == StatusCode::not_converged) return;
      if (!(size_ < reference_)) on_.map(Copy<T>{nullptr, x_});
    }
    choose(KrylovMethod::gmres);
    least_ = size_ = measure(x_);
    least_step_ = steps_;
    verdict_.reset();
    failures_ = 0;
    iterate();
  }

  void iterate() {
    while (!(size_ <= goal_)) {
      if (!std::isfinite(size_)) verdict_ = not_finite;
      if (!verdict_ && steps_ >= settings_.max_iterations) verdict_ = at_limit;
      if (verdict_) return;
      if (owner_.method_ == KrylovMethod::chebyshev) {
        chebyshev_cycle();
      } else {
        krylov_cycle();
      }
    }
    confirm();
  }

  // Where x is huge, as near a null vector, A x is mostly rounding error, and restarts can come
  // upon an x for which that error is just b. Random weights on x keep the terms of the product
  // from cancelling, and so show how large its error may be. Where b is tiny, underflow leaves each
  // row in doubt by the least positive number.
  void confirm() {
    constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();
    Number<T>* terms = owner_.vectors()[0];
    Number<T>* weighted = owner_.vectors()[1];
    on_.map(Noise<T>{3, weighted, x_});
    on_.apply(on_.a, weighted, terms);
    on_.run(Residual<T>{{}, terms, nullptr, terms});
    const double underflow = FloatMode::current().least<Real<T>>() * std::sqrt(on_.n);
    const double error = epsilon * on_.queue.scalars().size + rounding_slack * underflow;
    if (error <= rounding_slack * std::max(goal_, epsilon * reference_)) return;
    size_ = error;
    verdict_ = drowned;
  }

  void krylov_cycle() {
    const KrylovMethod method = owner_.method_;
    const Index restart = owner_.restart(settings_);
    Offset max_steps = settings_.max_iterations - steps_;
    if (method == KrylovMethod::gmres) max_steps = std::min<Offset>(max_steps, restart);
    // A recurrence that has once run ahead of the true residual must go well past the goal.
    const double target = drifted_ ? std::min(goal_ / size_, 0.5) : goal_ / size_;
    const Cycle<T> cycle{on_, owner_.vectors(), x_, size_, target, max_steps, watch_};
    const CycleProgress progress =
        method == KrylovMethod::cg ? Cycles<T>::cg(cycle)
        : method == KrylovMethod::bicgstab
            ? Cycles<T>::bicgstab(cycle)
            : Cycles<T>::gmres(cycle, Arnoldi<T>(owner_.arnoldi_.data(), restart), nature_);
    // A first step that breaks down halfway has moved x, and so must count towards the limit.
    const bool halfway = method == KrylovMethod::bicgstab && progress.halt == Halt::breakdown;
    steps_ += std::max<Offset>(progress.steps, halfway ? 1 : 0);
    const double before = std::exchange(size_, measure(x_));

    if (method == KrylovMethod::gmres && size_ > std::max(goal_, 2 * before * progress.residual)) {
      distrust_preconditioner();
    }
    if (progress.halt == Halt::not_finite) verdict_ = not_finite;
    if (progress.halt == Halt::breakdown && method == KrylovMethod::cg) verdict_ = indefinite;
    drifted_ |= progress.halt == Halt::converged;
    const double needed = progress.halt != Halt::none
                              ? least_gain
                              : 1 - least_gain_in_a_step * static_cast<double>(progress.steps);
    failures_ = size_ < needed * before ? 0 : failures_ + 1;
    if (!verdict_ && failures_ >= max_failures) {
      verdict_ = progress.halt == Halt::breakdown ? broke_down : stagnated;
    }
  }

  // Rounding can leave unstable factors far from linear. Only flexible GMRES is proof against that.
  void distrust_preconditioner() {
    if (nature_ != Nature::linear) return;
    nature_ = Nature::unknown;
    choose(KrylovMethod::gmres);
    measure(x_);
  }

  // Returns whether to go on after `steps`, with a residual of this length.
  bool watch(Offset steps, double size) {
    if (verdict_) return false;
    if (monitor_ && !monitor_(steps, size / reference_)) verdict_ = ended;
    if (size < least_) {
      least_ = size;
      least_step_ = steps;
    }
    if (size * std::numeric_limits<Real<T>>::epsilon() > first_size_) verdict_ = diverged;
    if (steps - least_step_ > std::max(patience, least_step_)) verdict_ = stagnated;
    return !verdict_;
  }

  // An interval within the spectrum, or a verdict. Without symmetry its lower end is a guess.
  std::optional<Interval> estimate_spectrum() {
    hermitian_ = Cycles<T>::seem_hermitian(on_, owner_.vectors());
    if (hermitian_) {
      const auto ritz = Cycles<T>::ritz_interval(on_, owner_.vectors(), estimate_steps);
      if (ritz) return ritz;
      verdict_ = on_.queue.scalars().progress.halt == Halt::not_finite ? not_finite : indefinite;
    } else {
      const double largest = Cycles<T>::power_estimate(on_, owner_.vectors(), estimate_steps);
      if (largest > 0 && std::isfinite(largest)) return Interval{guessed_ratio * largest, largest};
      verdict_ = largest == 0 ? broke_down : not_finite;
    }
    return std::nullopt;
  }

  // The bounds given, and estimates for the others; or a verdict.
  std::optional<Interval> first_interval() {
    Interval interval{settings_.min_eigenvalue, settings_.max_eigenvalue};
    if (interval.low > 0 && interval.high > 0) return interval;
    const auto inner = estimate_spectrum();
    if (!inner) return std::nullopt;
    measure(x_);
    if (interval.high == 0) interval.high = ritz_margin * std::max(inner->high, interval.low);
    if (interval.low == 0) interval.low = std::min(inner->low, interval.high / ritz_margin);
    return interval;
  }

  // The residual is measured only where the steps should have reached the goal, or have doubled.
  void chebyshev_cycle() {
    if (!recurrence_) {
      const std::optional<Interval> interval = first_interval();
      if (!interval) return;
      restart_chebyshev(*interval);
    }
    const auto taken = static_cast<double>(recurrence_->steps());
    const double left = std::ceil(recurrence_->steps_for(goal_ / recurrence_size_)) - taken;
    const double longest = std::max(shortest_chebyshev_cycle, taken / 2);
    const double wanted = left > 0 ? std::min(left, longest) : std::ceil(longest / 4);
    const Offset steps = std::min(settings_.max_iterations - steps_, static_cast<Offset>(wanted));
    Cycles<T>::chebyshev({on_, owner_.vectors(), x_, size_, 0, steps, watch_}, b_, *recurrence_);
    steps_ += steps;
    size_ = measure(x_);
    if (std::isfinite(size_) && watch(steps_, size_) && hermitian_) adapt_chebyshev();
  }

  // Only estimated bounds move. A residual may rise a little under any preconditioner.
  void adapt_chebyshev() {
    const double reduction = size_ / recurrence_size_;
    const std::optional<Interval> wider = recurrence_->widened(reduction);
    if (!wider) return;
    if (reduction < least_gain && settings_.min_eigenvalue == 0) {
      restart_chebyshev(*wider);
    } else if (reduction > 100 && settings_.max_eigenvalue == 0 && raised_ < most_raised_bounds) {
      ++raised_;
      restart_chebyshev({wider->low, ritz_margin * wider->high});
    }
  }

  void restart_chebyshev(Interval interval) {
    recurrence_.emplace(interval);
    recurrence_size_ = size_;
  }

  [[nodiscard]] StatusData outcome() const {
    StatusData status{.iterations = steps_, .relative_residual = size_ / reference_};
    if (size_ <= goal_ || !verdict_) return status;
    status.code = verdict_->code;
    status.message = message({to_string(owner_.method_), " ", verdict_->reason, " after ", steps_,
                              steps_ == 1 ? " iteration" : " iterations",
                              ", at a relative residual of ", status.relative_residual});
    return status;
  }

  Krylov& owner_;
  const Operators<T>& on_;
  const Settings& settings_;
  const Monitor& monitor_;
  const Number<T>* b_;
  Number<T>* x_;
  const std::function<bool(const CycleProgress&)> watch_ = [this](const CycleProgress& progress) {
    return watch(steps_ + progress.steps, size_ * progress.residual);
  };

  // Lengths: of b, of the residual wanted, and of the true one at first and now.
  double reference_ = 0;
  double goal_ = 0;
  double first_size_ = 0;
  double size_ = 0;
  Offset steps_ = 0;
  std::optional<Verdict> verdict_;

  double least_ = 0;
  Offset least_step_ = 0;
  int failures_ = 0;
  bool drifted_ = false;
  Nature nature_ = on_.m.nature;

  std::optional<ChebyshevRecurrence> recurrence_;
  double recurrence_size_ = 0;  // of the residual where it began
  int raised_ = 0;
  bool hermitian_ = false;  // otherwise slow progress says nothing of the eigenvalues
};

template <class T>
Krylov<T>::Krylov(const VectorBackend<T>& backend, Index n)
    : backend_(backend),
      n_(n),
      stride_((divide_up<Offset>(n, stride_unit) | 1) * stride_unit),
      queue_(backend.make_queue(n)) {}

template <class T>
Index Krylov<T>::restart(const Settings& settings) const {
  return static_cast<Index>(std::min({settings.restart, settings.max_iterations, Offset{n_}}));
}

template <class T>
void Krylov<T>::reserve(KrylovMethod method, const Settings& settings, Nature preconditioner) {
  Offset count = cg_vectors;
  if (method == KrylovMethod::bicgstab) count = bicgstab_vectors;
  if (method == KrylovMethod::chebyshev) count = std::max(chebyshev_vectors, cg_vectors + 1);
  if (method == KrylovMethod::gmres) {
    count = gmres_vectors(preconditioner, restart(settings));
    grow(arnoldi_, backend_.executor(), Arnoldi<T>::size(restart(settings)));
  }
  grow(vectors_, backend_.executor(), count * stride_);
}

template <class T>
StatusData Krylov<T>::solve(const Action<T>& a, const Action<T>& m, const Settings& settings,
                            const Monitor& monitor, const T* b, T* x) {
  const Operators<T> operators{backend_, *queue_, n_, a, m};
  return Run(*this, operators, settings, monitor, b, x).solve();
}

template <class T>
std::optional<Interval> Krylov<T>::ritz_interval(const Action<T>& a, const Action<T>& m,
                                                 Offset steps) {
  grow(vectors_, backend_.executor(), (cg_vectors + 1) * stride_);
  return Cycles<T>::ritz_interval({backend_, *queue_, n_, a, m}, vectors(), steps);
}

#define FROND_INSTANTIATE(T) template class Krylov<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
