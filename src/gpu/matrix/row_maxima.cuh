// The norms of a residual, as a thread gathers them from the rows that it sees of one column.
// Global memory is then raised once for a whole share of the matrix.
#pragma once

#include <limits>

#include "gpu/matrix/products.cuh"

namespace frond::detail::gpu {

template <class T>
class RowMaxima {
  using W = NativeWide<T>;

 public:
  // Returns the row's residual. `weight` is the reciprocal of its norm.
  FROND_INLINE Native<T> add(double tolerance, double weight, Native<T> rhs, Native<T> unknown,
                             RowSum<T> sum) {
    const W left = convert<W>(rhs) - sum.value;
    const double plain = modulus(left);
    const double given = modulus(convert<W>(rhs));
    const double solution = modulus(convert<W>(unknown));
    const double size = fmin(sum.size + given, std::numeric_limits<double>::max());
    constexpr double margin = 1 - 1e-12;  // so that rounding hides no new maximum
    if (plain > tolerance * size) {
      raise(norms_.miss, plain * weight + std::numeric_limits<double>::denorm_min());
    } else if (plain > margin * norms_.backward_error * size) {  // few rows need the division
      raise(norms_.backward_error, plain / size);
    }
    raise(norms_.residual, plain * weight);
    raise(norms_.rhs, given * weight);
    if (given * weight > 0) least_rhs_ = fmin(least_rhs_, given * weight);
    raise(norms_.solution, solution);
    raise(norms_.weight, weight);
    finite_ = finite_ && plain <= std::numeric_limits<Real<T>>::max() && is_finite(solution);
    return convert<Native<T>>(left);
  }

  [[nodiscard]] FROND_INLINE ResidualNorms norms() const {
    ResidualNorms norms = norms_;
    norms.inverse_rhs = 1 / least_rhs_;
    norms.not_finite = finite_ ? 0 : 1;
    return norms;
  }

 private:
  static FROND_INLINE void raise(double& maximum, double x) { maximum = x > maximum ? x : maximum; }

  ResidualNorms norms_;
  double least_rhs_ = std::numeric_limits<double>::infinity();
  bool finite_ = true;
};

}  // namespace frond::detail::gpu
