// The two tests that a solution must pass.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/precision.hpp"
#include "core/settings.hpp"
#include "numeric/backend.hpp"

namespace frond::detail {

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
