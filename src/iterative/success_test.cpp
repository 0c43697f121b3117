#include "iterative/success_test.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/float_mode.hpp"

namespace frond::detail::iterative {
namespace {

// `confirm` overestimates the rounding error of a product, by about half of this factor.
constexpr double rounding_slack = 4;

}  // namespace

template <class T>
SuccessTest<T>::SuccessTest(const Operators<T>& on, const Number<T>* b, Number<T>* r,
                            double relative_tolerance, double absolute_tolerance)
    : on_(on), b_(b) {
  b_length_ = measure(nullptr, r);
  goal_ = std::max(relative_tolerance * b_length_, absolute_tolerance);
  if (on.a.row_sizes == nullptr || on.a.row_sizes->even()) return;
  if (b_length_ == 0 || !std::isfinite(b_length_)) return;
  // The weights are capped so that a residual within the absolute tolerance always passes.
  find_weights(*on.a.row_sizes,
               absolute_tolerance > 0 ? goal_ / absolute_tolerance : RowWeights<T>::unbounded);
  if (weights_) weighted_ = length(*weights_, r);
}

template <class T>
void SuccessTest<T>::find_weights(const RowSizes<T>& sizes, double most) {
  const auto [low, high] = sizes.range();
  // The first guess at c weighs a large b down and a small one up, so that |W b| stays in range.
  RowWeights<T> weights = sizes.weights(b_length_ > 1 ? low : high);
  weights.scale = std::min(high, weights.scale * (b_length_ / length(weights, b_)));
  weights.most = std::min({weights.most, weights.scale / low, most});
  if (weights.most > even_spread) weights_ = weights;
}

template <class T>
double SuccessTest<T>::length(const RowWeights<T>& weights, const Number<T>* r) const {
  on_.run(WeightedLength<T>{{}, weights, r});
  return on_.queue.scalars().size;
}

template <class T>
double SuccessTest<T>::measure(const Number<T>* x, Number<T>* r) {
  if (x != nullptr) on_.apply(on_.a, x, r);
  on_.run(Residual<T>{{}, b_, x, r});
  plain_ = on_.queue.scalars().size;
  if (weights_) weighted_ = length(*weights_, r);
  if (!joint_) return plain_;
  // The first two can exceed the third only by rounding, or by being NaN.
  return std::max({plain_, weighted_, length(*joint_, r) / joint_->least});
}

template <class T>
void SuccessTest<T>::use_joint_norm() {
  if (!weights_) return;
  joint_ = weights_;
  joint_->most = std::sqrt(weights_->most);
  joint_->least = 1 / joint_->most;
  joint_->scale *= joint_->least;
}

template <class T>
void SuccessTest<T>::set_norm(Cycle<T>& cycle) const {
  if (!joint_) return;
  cycle.size *= joint_->least;
  cycle.weights = &*joint_;
}

// Where x is huge, as near a null vector, A x is mostly rounding error, and restarts can come upon
// an x for which that error is just b. Random factors on x keep the terms of the product from
// cancelling, and so show how large its error may be. Where b is tiny, underflow leaves each row in
// doubt by the least positive number.
template <class T>
bool SuccessTest<T>::confirm(const Number<T>* x, Columns<T> scratch) {
  constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();
  Number<T>* terms = scratch[0];
  on_.map(Noise<T>{3, scratch[1], x});
  on_.apply(on_.a, scratch[1], terms);
  on_.run(Residual<T>{{}, terms, nullptr, terms});
  const double underflow = FloatMode::current().least<Real<T>>() * std::sqrt(on_.n);
  const double error = epsilon * on_.queue.scalars().size + rounding_slack * underflow;
  const double weighted_error =
      weights_ ? epsilon * length(*weights_, terms) + rounding_slack * underflow * weights_->most
               : 0;
  const double bound = rounding_slack * std::max(goal_, epsilon * b_length_);
  if (error <= bound && weighted_error <= even_spread * bound) return true;
  plain_ = error;
  weighted_ = weighted_error;
  return false;
}

#define FROND_INSTANTIATE(T) template class SuccessTest<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
