// The two tests that every solution must pass.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/float_mode.hpp"
#include "core/scalar.hpp"
#include "core/settings.hpp"
#include "numeric/backend.hpp"

namespace frond::detail {

// What underflow in the type R can add to |r_i| / |A_i|_1, or take from it: none of the n terms of
// r_i is known better than to the least positive number, and neither is the quotient.
template <class R>
double underflow_error(const ResidualNorms& norms, Index n) {
  return FloatMode::current().least<R>() * std::max(1.0, norms.weight) * n;
}

// Raises the measures by what the ends of the range may have hidden from a back end.
inline void allow_for_range(ResidualNorms& norms, Index n) {
  const bool nonzero = norms.plain_residual != 0;
  if (norms.solution == 0 && !nonzero) return;  // b and x are zero
  const double error = underflow_error<double>(norms, n);
  if (nonzero || error > epsilon<double> * std::min(norms.solution, norms.rhs)) {
    norms.residual = std::max(norms.residual, error);
  }
  if (error > epsilon<double> * norms.solution) {
    norms.backward_error = std::max(norms.backward_error, std::min(1.0, error / norms.solution));
  }
  if (nonzero && std::isinf(norms.plain_rhs)) norms.backward_error = 1;  // of a complex b
  if (std::isinf(norms.solution + norms.rhs)) {  // the denominator may have overflowed
    norms.backward_error =
        std::max(norms.backward_error, norms.residual / std::numeric_limits<double>::max());
  }
}

inline double scaled_residual(const ResidualNorms& norms) {
  return norms.residual == 0 ? 0 : norms.residual / norms.rhs;
}

struct Tolerances {
  double backward_error;
  double residual;

  // By how many times the worse test is missed.
  [[nodiscard]] double excess(const ResidualNorms& norms) const {
    const double first = norms.backward_error / backward_error;
    const double second = scaled_residual(norms) / residual;
    if (!norms.finite || std::isnan(first + second)) return std::numeric_limits<double>::infinity();
    return std::max(first, second);
  }
  [[nodiscard]] bool passes(const ResidualNorms& norms) const { return excess(norms) <= 1; }
  // Whether a step from `before` to `after` did enough to try another, and left need for one.
  [[nodiscard]] bool worth_repeating(const ResidualNorms& before,
                                     const ResidualNorms& after) const {
    return !passes(after) && excess(after) < excess(before) / 2;
  }
};

template <class T>
Tolerances tolerances_of(const Settings& settings) {
  const auto chosen = [](double given, double usual) { return given > 0 ? given : usual; };
  return {chosen(settings.backward_error_tolerance, is_single<T> ? 5e-5 : 1e-13),
          chosen(settings.residual_tolerance, is_single<T> ? 1e-2 : 1e-5)};
}

}  // namespace frond::detail
