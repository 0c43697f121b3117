// The test of success of a Krylov solve, on the true residual r = b - A x.
//
// A few heavy rows, such as those of a penalty, can make |r| small beside |b| while the others are
// not solved at all. So with D the diagonal of the rows' sizes, let
//
//   W = c D^-1,   where c makes |W b| = |b|.
//
// Success needs both |r| <= goal and |W r| <= `even_spread` goal. An iteration that aims at the
// joint norm |V r|, where V = max(W, I), meets both, since |V r| is at least each of them.
#pragma once

#include <optional>

#include "iterative/cycles.hpp"

namespace frond::detail::iterative {

template <class T>
class SuccessTest {
 public:
  // Measures b, which it leaves in r as the residual of x = 0.
  SuccessTest(const Operators<T>& on, const Number<T>* b, Number<T>* r, double relative_tolerance,
              double absolute_tolerance);

  [[nodiscard]] double b_length() const { return b_length_; }
  [[nodiscard]] double goal() const { return goal_; }

  // Leaves b - A x in r, where a null x is zero. Returns |r|, or |V r| after `use_joint_norm`.
  double measure(const Number<T>* x, Number<T>* r);
  // Does nothing where the plain test implies the weighted one.
  void use_joint_norm();
  // Makes a cycle from the residual last measured work in the same norm as `measure`.
  void set_norm(Cycle<T>& cycle) const;
  [[nodiscard]] bool joint() const { return joint_.has_value(); }

  // These three are of the residual last measured.
  [[nodiscard]] bool passed() const { return plain_ <= goal_ && weighted_ <= even_spread * goal_; }
  // Whether |r| makes x look much better than |W r| does.
  [[nodiscard]] bool plain_misleads() const {
    return weighted_ > even_spread * std::max(plain_, goal_);
  }
  [[nodiscard]] double relative_residual() const {
    return (plain_misleads() ? weighted_ : plain_) / b_length_;
  }

  // Whether the rounding error in A x is small enough for a residual that passed to be believed. If
  // not, that error takes the residual's place. Needs two vectors of scratch.
  bool confirm(const Number<T>* x, Columns<T> scratch);

 private:
  void find_weights(const RowSizes<T>& sizes, double most);
  [[nodiscard]] double length(const RowWeights<T>& weights, const Number<T>* r) const;

  const Operators<T>& on_;
  const Number<T>* b_;
  double b_length_ = 0;
  double goal_ = 0;
  std::optional<RowWeights<T>> weights_;  // W, if any weight is above `even_spread`
  // V times `joint_->least`, so that its weights lie evenly about 1 and vectors stay in range.
  std::optional<RowWeights<T>> joint_;
  double plain_ = 0;
  double weighted_ = 0;  // zero without `weights_`
};

}  // namespace frond::detail::iterative
