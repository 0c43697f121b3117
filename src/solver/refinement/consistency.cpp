// With op(A)^H u = 0 and u_i = 1, what must remain in null row i is u^H b. Rounding in A and b can
// put about epsilon |u_j| (|A| |x|)_j into it from each row j, and such errors add up as squares.
#include "solver/refinement/consistency.hpp"

#include <algorithm>
#include <cmath>

#include "core/message.hpp"
#include "solver/rank/null_pivots.hpp"

namespace frond::detail {
namespace {

// So many null rows are tested, the most suspect first, since each costs two solves.
constexpr Offset tested_rows = 8;
// How many roundings each term of a row may have suffered.
constexpr double roundings = 16;
// A remainder above this part of b is no solution, even if rounding can explain it.
constexpr double gross_remainder = 0.1;

// All sizes are in units of |b|_inf, so that their sums cannot overflow.
template <class T>
class ConsistencyTest {
 public:
  ConsistencyTest(const Equation<T>& equation, const Tolerances& tolerances,
                  const Column<T>& column)
      : equation_(equation),
        tolerance_(tolerances.residual),
        unit_(column.norms.plain_rhs),
        residual_(column.norms.plain_residual / unit_),
        b_(download(column.b)),
        noise_(rounding_errors(download(column.x))) {}

  [[nodiscard]] std::vector<NullPivot> suspects(DenseView<const T> residual) const {
    const Array<T> r = download(residual);
    const auto excess = [&](NullPivot pivot) {
      const Index i = equation_.row_of(pivot);
      return std::abs(r[i]) / unit_ / std::max(tolerance_, noise_[i]);
    };
    const std::vector<NullPivot>& all = equation_.system.summary.null_pivots;
    std::vector<NullPivot> worst(std::min(tested_rows, std::ssize(all)));
    std::ranges::partial_sort_copy(all, worst, std::greater(), excess, excess);
    return worst;
  }

  // An overflow in u counts as `inaccurate`.
  [[nodiscard]] StatusCode judge(const T* u) const {
    Wide<T> sum = 0;
    double size = 1;
    double noise = 0;
    for (Index j = 0; j < equation_.a.n; ++j) {
      const Wide<T> weight = conjugate(u[j]);
      const Wide<T> term = weight * (Wide<T>(b_[j]) / unit_);
      sum += term;
      size = std::max(size, std::abs(term));
      noise = std::hypot(noise, std::abs(weight) * noise_[j]);
    }
    const double remainder = std::abs(sum);
    if (!std::isfinite(remainder)) return StatusCode::inaccurate;
    if (remainder <= tolerance_ * size) return StatusCode::success;
    if (remainder > noise) return StatusCode::inconsistent;
    return std::min(remainder, residual_) > gross_remainder * size ? StatusCode::inaccurate
                                                                   : StatusCode::success;
  }

 private:
  [[nodiscard]] Array<T> download(DenseView<const T> vector) const {
    return equation_.system.target.download(vector.data(), equation_.a.n);
  }

  // Of each row of op(A) x.
  [[nodiscard]] std::vector<double> rounding_errors(const Array<T>& x) const {
    const ResidentMatrix<T>& matrix = equation_.system.matrix;
    const Pattern& pattern = matrix.input().pattern.by_row;
    Array<T> storage;
    const std::span<const T> values = matrix.host_values(storage);
    const bool plain = equation_.operation == Operation::plain;
    std::vector<double> errors(pattern.n());
    for (Index i = 0; i < pattern.n(); ++i) {
      for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
        const Index j = pattern.columns[k];
        const double term = std::abs(Wide<T>(values[k]) * Wide<T>(x[plain ? j : i])) / unit_;
        errors[plain ? i : j] += roundings * epsilon<T> * term;
      }
    }
    return errors;
  }

  const Equation<T>& equation_;
  double tolerance_;
  double unit_;
  double residual_;
  Array<T> b_;
  std::vector<double> noise_;
};

}  // namespace

template <class T>
StatusData test_consistency(const Equation<T>& equation, const Tolerances& tolerances,
                            const Column<T>& column, DenseView<const T> r) {
  const ConsistencyTest<T> test(equation, tolerances, column);
  const std::vector<NullPivot> suspects = test.suspects(r);
  const DenseMatrix<T> u = left_null_vectors(equation, suspects);
  const int base = equation.system.matrix.input().base;
  Index undecided = none;
  for (Offset k = 0; k < u.columns(); ++k) {
    const Index row = equation.row_of(suspects[k]);
    const StatusCode code = test.judge(&u(0, k));
    if (code == StatusCode::inconsistent) return unsatisfied_row(row, base);
    if (code == StatusCode::inaccurate && undecided == none) undecided = row;
  }
  if (undecided == none) return {};
  return {StatusCode::inaccurate, -1,
          message({"the matrix is singular, and too badly scaled for this precision to tell "
                   "whether row ",
                   Offset{undecided} + base, " can be satisfied"})};
}

StatusData unsatisfied_row(Index row, int base) {
  const Offset label = Offset{row} + base;
  return {StatusCode::inconsistent, label,
          message({"the matrix is singular and the right-hand side is outside its range: row ",
                   label, " cannot be satisfied"})};
}

#define FROND_INSTANTIATE(T)                                                                    \
  template StatusData test_consistency(const Equation<T>&, const Tolerances&, const Column<T>&, \
                                       DenseView<const T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
