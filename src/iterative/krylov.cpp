#include "iterative/krylov.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/message.hpp"
#include "iterative/success_test.hpp"

namespace frond::detail::iterative {
namespace {

// Vectors start an odd number of these apart, so that they share no sets of a cache.
constexpr Offset stride_unit = 64;

// So many cycles in a row that gain nothing end a solve.
constexpr int max_failures = 3;
// A cycle that ended early, at its target or by breakdown, must lower the true residual this far.
constexpr double least_gain = 0.9;
// A full cycle of GMRES must lower the true residual by this fraction for each of its steps.
constexpr double least_gain_in_a_step = 1e-5;
// A solve stagnates once it has gone this many steps without a new least residual, and also more
// steps than it took to reach the last one.
constexpr Offset patience = 1000;

// Chebyshev iteration: the steps that estimate its bounds, the lower bound over the upper where it
// cannot be estimated, the fewest steps between true residuals, and the most raises of the upper.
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

// The state of one solve.
template <class T>
class Krylov<T>::Run {
 public:
  Run(Krylov& owner, const Action<T>& a, const Action<T>& m, const Settings& settings,
      const Monitor& monitor, const T* b, T* x)
      : owner_(owner),
        m_(m),
        on_{owner.backend_, *owner.queue_, owner.n_, a, m_},
        settings_(settings),
        monitor_(monitor),
        b_(numbers(b)),
        x_(numbers(x)),
        test_(on_, b_, owner.vectors()[0], relative_tolerance<T>(settings),
              settings.absolute_tolerance) {}

  StatusData solve() {
    choose(settings_.krylov_method);
    if (!std::isfinite(reference_)) {
      return {.code = StatusCode::not_finite,
              .message = "b holds a NaN or an infinity, or its length overflows",
              .relative_residual = std::numeric_limits<double>::quiet_NaN()};
    }
    if (!settings_.initial_guess || reference_ == 0) on_.map(Copy<T>{nullptr, x_});
    if (reference_ == 0) return {};
    if (on_.wide_rows() != nullptr) weigh_from_the_start();

    size_ = settings_.initial_guess || on_.wide_rows() != nullptr ? measure_guess() : reference_;
    first_size_ = least_ = size_;
    if (settings_.krylov_method == KrylovMethod::automatic) {
      try_cg();
    } else {
      iterate();
    }
    return outcome();
  }

 private:
  // The rows' sizes also stand in for a missing preconditioner, unless that would void the caller's
  // bounds on the eigenvalues.
  void weigh_from_the_start() {
    const bool bounded = settings_.krylov_method == KrylovMethod::chebyshev &&
                         (settings_.min_eigenvalue > 0 || settings_.max_eigenvalue > 0);
    if (m_.identity() && !bounded) {
      nature_ = Nature::linear;
      m_ = {nature_, nullptr, [this](const Number<T>* r, Number<T>* z) {
              on_.map(Weigh<T>{on_.a.row_sizes->weights(), r, z});
            }};
      choose(settings_.krylov_method);
    }
    test_.use_joint_norm();
  }

  // Whether the residual is small enough in the norm of the iteration. One that meets the plain
  // test alone changes that norm to the joint one.
  bool at_goal() {
    if (size_ <= goal_ && !test_.passed()) {
      test_.use_joint_norm();
      restart_counts();
      if (recurrence_) restart_chebyshev(recurrence_->interval());
    }
    return size_ <= goal_;
  }

  // Judges further progress from the present x alone.
  void restart_counts() {
    least_ = size_ = measure(x_);
    least_step_ = steps_;
    failures_ = 0;
  }

  void choose(KrylovMethod method) {
    owner_.reserve(method, settings_, nature_);
    owner_.method_ = method == KrylovMethod::automatic ? KrylovMethod::cg : method;
  }

  // Leaves b - A x in the first vector, and returns its length in the norm of the iteration.
  double measure(const Number<T>* x) { return test_.measure(x, owner_.vectors()[0]); }
  double measure_guess() { return measure(settings_.initial_guess ? x_ : nullptr); }

  // CG if it seems to suit, and GMRES if it does not or fails.
  void try_cg() {
    if (at_goal() || !std::isfinite(size_)) return iterate();
    if (Cycles<T>::seem_hermitian(on_, owner_.vectors())) {
      measure_guess();
      iterate();
      if (test_.passed() || verdict_->code == StatusCode::not_converged) return;
      if (!(test_.relative_residual() < 1)) on_.map(Copy<T>{nullptr, x_});
    }
    choose(KrylovMethod::gmres);
    restart_counts();
    verdict_.reset();
    iterate();
  }

  // Ends with a residual that passes the test, or with a verdict.
  void iterate() {
    while (!at_goal()) {
      if (!std::isfinite(size_)) verdict_ = not_finite;
      if (!verdict_ && steps_ >= settings_.max_iterations) verdict_ = at_limit;
      if (verdict_) break;
      if (owner_.method_ == KrylovMethod::chebyshev) {
        chebyshev_cycle();
      } else {
        krylov_cycle();
      }
    }
    if (test_.passed() && !test_.confirm(x_, owner_.vectors())) verdict_ = drowned;
  }

  void krylov_cycle() {
    const KrylovMethod method = owner_.method_;
    const Index restart = owner_.restart(settings_);
    Offset max_steps = settings_.max_iterations - steps_;
    if (method == KrylovMethod::gmres) max_steps = std::min<Offset>(max_steps, restart);
    // A recurrence that has once run ahead of the true residual must go well past the goal.
    const double target = drifted_ ? std::min(goal_ / size_, 0.5) : goal_ / size_;
    Cycle<T> cycle{on_, owner_.vectors(), x_, size_, target, max_steps, watch_};
    test_.set_norm(cycle);
    if (test_.joint() && method != KrylovMethod::cg) {
      grow(owner_.spare_, on_.backend.executor(), on_.n);
      cycle.spare = owner_.spare_.data();
    }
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

  // Rounding can leave unstable factors far from linear. Only flexible GMRES copes with that, so
  // from here on every direction is kept.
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

  // Returns an interval within the spectrum, or else sets a verdict. Without symmetry the lower end
  // is a guess.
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

  // Returns the bounds given, with estimates for those not given, or else sets a verdict.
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

  // The residual is measured only where the steps should have reached the goal, or have grown by
  // half.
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

  // Widens the bounds that were estimated, if progress is worse than they promise. The upper one is
  // raised only after much growth, since a residual may rise a little under any preconditioner.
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
    StatusData status{.iterations = steps_, .relative_residual = test_.relative_residual()};
    if (test_.passed() || !verdict_) return status;
    status.code = verdict_->code;
    status.message =
        message({to_string(owner_.method_), " ", verdict_->reason, " after ", steps_,
                 steps_ == 1 ? " iteration" : " iterations", ", at a relative residual of ",
                 status.relative_residual, test_.plain_misleads() ? " with the rows weighed" : ""});
    return status;
  }

  Krylov& owner_;
  Action<T> m_;
  const Operators<T> on_;
  const Settings& settings_;
  const Monitor& monitor_;
  const Number<T>* b_;
  Number<T>* x_;
  const std::function<bool(const CycleProgress&)> watch_ = [this](const CycleProgress& progress) {
    return watch(steps_ + progress.steps, size_ * progress.residual);
  };

  SuccessTest<T> test_;
  const double reference_ = test_.b_length();
  const double goal_ = test_.goal();
  // The length of the true residual, at first and now, in the norm of the iteration.
  double first_size_ = 0;
  double size_ = 0;
  Offset steps_ = 0;
  std::optional<Verdict> verdict_;

  double least_ = 0;  // the least residual so far, and its step
  Offset least_step_ = 0;
  int failures_ = 0;      // cycles in a row that gained too little
  bool drifted_ = false;  // whether a recurrence has met its target before the true residual did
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
const RowSizes<T>& Krylov<T>::estimate_row_sizes(const Action<T>& a) {
  grow(vectors_, backend_.executor(), cg_vectors * stride_);
  estimated_sizes_.estimate(backend_, n_, a.function, vectors());
  return estimated_sizes_;
}

template <class T>
StatusData Krylov<T>::solve(const Action<T>& a, const Action<T>& m, const Settings& settings,
                            const Monitor& monitor, const T* b, T* x) {
  reserve(settings.krylov_method, settings, m.nature);
  return Run(*this, a, m, settings, monitor, b, x).solve();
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
