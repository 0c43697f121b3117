// The determinant, and the estimate of |A^-1|_1 by Hager (1984) as Higham (1988) refined it.
#include "solver/rank/estimates.hpp"

#include <algorithm>
#include <numbers>

#include "solver/equation.hpp"

namespace frond::detail {
namespace {

constexpr int max_ascents = 5;  // Higham's limit; two are usual
constexpr double infinity = std::numeric_limits<double>::infinity();

// The inverse of A / unit. With a unit near |A|_1, products stay in range wherever the condition
// number does.
template <class T>
struct ScaledInverse {
  OwnEquation<T> plain;
  Real<T> unit;

  void apply(Operation operation, std::vector<T>& x) const {
    for (T& value : x) value *= unit;
    (operation == Operation::plain ? Equation<T>(plain) : plain.dual()).apply_on_host(x);
  }
  // Replaces x by its image, and returns the factor by which that stretched it in the 1-norm.
  double stretch(std::vector<T>& x) const {
    const auto norm = [&] {
      double sum = 0;
      for (const T value : x) sum += std::abs(value);
      return sum;
    };
    const double before = norm();
    apply(Operation::plain, x);
    const double after = norm();
    return std::isfinite(after) ? after / before : infinity;
  }
};

template <class T>
double estimate_norm(const ScaledInverse<T>& inverse) {
  const Index n = inverse.plain.a.n;
  std::vector<T> x(n, T(1));
  double estimate = inverse.stretch(x);
  for (int ascent = 0; ascent < max_ascents && estimate < infinity; ++ascent) {
    for (T& value : x) value = value == T(0) ? T(1) : value / std::abs(value);
    inverse.apply(Operation::adjoint, x);
    const auto steepest =
        std::max_element(x.begin(), x.end(), [](T a, T b) { return std::abs(a) < std::abs(b); });
    std::fill(x.begin(), x.end(), T(0));
    *steepest = 1;
    const double next = inverse.stretch(x);
    if (next <= estimate) break;
    estimate = next;
  }
  // Alternating signs catch the matrices on which the ascent stalls.
  for (Index i = 0; i < n; ++i) x[i] = Real<T>((i % 2 == 0 ? 1 : -1) * (1 + 1.0 * i / n));
  return std::max(estimate, inverse.stretch(x));
}

}  // namespace

template <class T>
Determinant<T> determinant_of(const System<T>& system, const Factors<T>& factors) {
  if (!system.summary.null_pivots.empty()) return {-infinity, T(0)};
  const ScaledDeterminant scaled = factors.determinant();
  Offset exponent = 0;
  for (const Real<T>* scales : {system.scales.rows(), system.scales.columns()}) {
    for (const Real<T> scale : system.target.download(scales, system.n())) {
      exponent += std::ilogb(scale);
    }
  }
  const double log_magnitude =
      scaled.log_magnitude - static_cast<double>(exponent) * std::numbers::ln2;
  if constexpr (is_complex<T>) {
    return {log_magnitude, T(scaled.phase / std::abs(scaled.phase))};
  } else {
    return {log_magnitude, T(scaled.phase.real() < 0 ? -1 : 1)};
  }
}

template <class T>
double estimate_condition(const System<T>& system) {
  if (!system.summary.null_pivots.empty()) return infinity;
  const auto column_norms =
      system.target.download(system.matrix.row_norms(Operation::transpose), system.n());
  const Real<T> norm = *std::max_element(column_norms.begin(), column_norms.end());
  // The unit stays clear of the ends of the range, since the vectors that it scales must too.
  constexpr int farthest = std::numeric_limits<Real<T>>::max_exponent / 2;
  const Real<T> unit = std::ldexp(Real<T>(1), std::clamp(std::ilogb(norm), -farthest, farthest));
  return norm / unit * estimate_norm(ScaledInverse<T>{{system, Operation::plain}, unit});
}

#define FROND_INSTANTIATE(T)                                                   \
  template Determinant<T> determinant_of(const System<T>&, const Factors<T>&); \
  template double estimate_condition(const System<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
