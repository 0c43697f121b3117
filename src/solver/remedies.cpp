// Delays that cannot cascade. An elimination gives up once its delays cost as much as all the
// planned work, and the remedies are then tried from the most harmless on:
//
//   1. Plan again, from the present values.
//   2. If the tree is deep, plan by nested dissection. A delayed pivot then meets few fronts.
//   3. Square the pivot threshold, as long as the test of growth (attempts.cpp) allows.
//   4. Deal with null pivots that crowd a front. The host turns to fronts, which find them. A GPU
//      that has been through step 5 lets the host find them, and leaves them out.
//   5. Widen the allowance, and go back to the first threshold.
//
// What is given up costs at most its allowance, and those grow geometrically. So the whole call
// costs a small multiple of two analyses and the elimination that ends it.
#include <algorithm>
#include <bit>
#include <cmath>

#include "solver/exact_solver.hpp"

namespace frond::detail {
namespace {

using Outcome = FactorSummary::Outcome;

// Delays may double the planned time. Under their own plans, none of the public matrices passes
// that.
constexpr double usual_allowance = 2;
constexpr double widening = 8;

// A tree is deep if it has so many times the levels of a balanced binary tree over its rows.
constexpr int deep_factor = 4;

}  // namespace

template <class T>
Pivoting ExactSolver<T>::pivoting(Method method, double null_tolerance) const {
  Pivoting pivoting;
  // Growth makes the relaxation negative, which lifts a low threshold towards the default.
  const double given = settings().pivot_threshold;
  const double moved = std::pow(given, std::ldexp(1, remedies_.relaxation));
  pivoting.threshold = std::max(std::min(moved, std::max(given, Settings().pivot_threshold)),
                                strict_thresholds[strictness_]);
  pivoting.null_tolerance = null_tolerance;
  pivoting.rook = strictness_ > 0;
  pivoting.perturbation = perturbation(method);
  pivoting.allowance = usual_allowance * std::pow(widening, remedies_.widenings);
  if (!trusts_margin_) pivoting.reuse_margin = 1;
  return pivoting;
}

template <class T>
bool ExactSolver<T>::may_dissect() const {
  return !dissect_ && fixed_settings().ordering == Ordering::automatic &&
         fixed_settings().kind != Kind::cholesky && planning().ordering() != Ordering::nd &&
         describe().tree_depth > deep_factor * std::bit_width(static_cast<unsigned>(input().n()));
}

// A caller who has raised the threshold wants it kept.
template <class T>
bool ExactSolver<T>::may_relax() const {
  const double threshold = settings().pivot_threshold;
  return strictness_ == 0 && remedies_.relaxation < call_.most_relaxation &&
         threshold <= Settings().pivot_threshold &&
         std::pow(threshold, std::ldexp(1, remedies_.relaxation)) > epsilon<T>;
}

template <class T>
bool ExactSolver<T>::may_turn_to_fronts() const {
  const BlockPlan* blocks = planning().blocks.get();
  return blocks != nullptr && blocks->has_large_scalar_block && !wants_fronts_ &&
         fixed_settings().fronts == Use::automatic;
}

// Eliminates to the end, whatever that costs.
template <class T>
void ExactSolver<T>::attempt(Method method, double null_tolerance, Progress& progress) {
  bool host_may_help = this->device() != Device::cpu;
  for (;;) {
    // Only fronts have rook pivoting for LU.
    if (method == Method::lu && strictness_ > 0 && may_turn_to_fronts()) renew_plan(method);
    attempt_once(method, null_tolerance, progress);
    // Single precision gets a new plan at most. Any other trouble is left to double.
    if (in_single_ && system_->summary.outcome != Outcome::too_costly) break;
    const bool overflowed = system_->summary.outcome == Outcome::not_finite;
    if (overflowed ? leave_blocks(method) : join_singular_blocks(method)) continue;
    if (system_->summary.outcome != Outcome::too_costly || call_.guessing) break;
    if (!std::exchange(call_.planned_again, true) && may_plan_again()) {
      renew_plan(method);
    } else if (may_dissect()) {
      dissect_ = true;
      renew_plan(method);
    } else if (in_single_) {
      break;
    } else if (may_relax()) {
      ++remedies_.relaxation;
    } else if (may_turn_to_fronts()) {
      wants_fronts_ = true;
      renew_plan(method);
    } else {
      // The host is far slower than a GPU, so it is spared delays that one widening pays for.
      if (host_may_help && remedies_.widenings > 0) {
        const std::size_t dropped = call_.dropped[0].size();
        host_may_help = !drop_what_the_host_finds(method, null_tolerance, progress);
        if (call_.dropped[0].size() > dropped) continue;
      }
      remedies_ = {std::min(remedies_.relaxation, 0), remedies_.widenings + 1};
    }
  }
}

// Rows and columns that were dropped stay so under the new plan's scales.
template <class T>
void ExactSolver<T>::renew_plan(Method method, bool insist) {
  if (this->device() == Device::cpu) factors_.reset();  // so that planning can use their room
  plan_from_values(plan_index_, insist);
  std::vector<Index> rows = std::move(call_.dropped[0]);
  std::vector<Index> columns = std::move(call_.dropped[1]);
  scale(method, false);
  drop(std::move(rows), std::move(columns));
}

// Only the host's elimination finds dependent columns before they meet in one front. Once their
// scales are zero, any back end finds them in its leaves. Returns false if it cost the host too
// much.
template <class T>
bool ExactSolver<T>::drop_what_the_host_finds(Method method, double null_tolerance,
                                              Progress& progress) {
  const System<T>& system = *system_;
  Array<T> storage;
  const std::span<const T> values = system.matrix.host_values(storage);
  const Array<Real<T>> row_scale = system.target.download(system.scales.rows(), system.n());
  const Array<Real<T>> column_scale = system.target.download(system.scales.columns(), system.n());
  const Target<T> host(open_target<T>(this->context(), Device::cpu, fixed_settings()));
  const auto factors = make_factors(host, method);

  // The host may manage with a firmer threshold than the one that the GPU has come to.
  const int relaxation = remedies_.relaxation;
  for (remedies_.relaxation = std::min(relaxation, 0); remedies_.relaxation <= relaxation;
       ++remedies_.relaxation) {
    this->count_attempt(progress);
    const FactorSummary found =
        factors->factor({values.data(), row_scale.data(), column_scale.data()},
                        pivoting(method, null_tolerance), progress);
    if (found.outcome == Outcome::too_costly) continue;
    if (found.null_pivots.size() <= call_.dropped[0].size()) return true;
    std::vector<Index> rows;
    std::vector<Index> columns;
    for (const NullPivot pivot : found.null_pivots) {
      rows.push_back(pivot.row);
      columns.push_back(pivot.column);
    }
    drop(std::move(rows), std::move(columns));
    return true;
  }
  return false;
}

#define FROND_INSTANTIATE(T)                                        \
  template bool ExactSolver<T>::may_turn_to_fronts() const;         \
  template void ExactSolver<T>::renew_plan(Method, bool);           \
  template Pivoting ExactSolver<T>::pivoting(Method, double) const; \
  template void ExactSolver<T>::attempt(Method, double, Progress&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
