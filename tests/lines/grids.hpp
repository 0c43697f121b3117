// Arrays on either back end, and line problems with a scalar reference. Values are kept as complex
// doubles whatever the scalar under test, so that most of this is compiled once.
#pragma once

#include <array>
#include <complex>
#include <limits>
#include <vector>

#include "gpu/gpu.hpp"
#include "support/devices.hpp"

namespace frond::test {

using Value = std::complex<double>;
using Values = std::vector<Value>;

template <class T>
std::vector<T> narrowed(const Values& values) {
  std::vector<T> result;
  for (const Value value : values) {
    if constexpr (detail::is_complex<T>) {
      result.emplace_back(value);
    } else {
      result.push_back(static_cast<T>(value.real()));
    }
  }
  return result;
}

// The nearest values that T can hold.
template <class T>
Values rounded(const Values& values) {
  const std::vector<T> narrow = narrowed<T>(values);
  return {narrow.begin(), narrow.end()};
}

template <class T>
constexpr double epsilon_of = std::numeric_limits<detail::Real<T>>::epsilon();

// Lies between NaNs, which spoil whatever reads past its ends, and must still be there afterwards.
template <class T>
class GridArray {
 public:
  GridArray(const Context& context, const Values& values)
      : executor_(context.device() == Device::cpu ? detail::make_host_executor(context)
                                                  : detail::gpu::make_executor(context)) {
    Values guarded(values.size() + 2 * guard, std::numeric_limits<double>::quiet_NaN());
    std::copy(values.begin(), values.end(), guarded.begin() + guard);
    const std::vector<T> narrow = narrowed<T>(guarded);
    buffer_ = {executor_, std::span(narrow)};
  }

  [[nodiscard]] DenseView<T> view(std::int64_t columns = 1) const {
    const auto rows = static_cast<std::int64_t>(buffer_.size() - 2 * guard) / columns;
    return {buffer_.data() + guard, rows, columns, rows, executor_->memory()};
  }

  [[nodiscard]] Values values() const {
    std::vector<T> all(buffer_.size());
    executor_->copy(all.data(), buffer_.data(), all.size());
    for (int k = 0; k < guard; ++k) {
      EXPECT_TRUE(std::isnan(std::real(all[k])) && std::isnan(std::real(all.rbegin()[k])));
    }
    return {all.begin() + guard, all.end() - guard};
  }

 private:
  static constexpr int guard = 3;
  std::shared_ptr<detail::Executor> executor_;
  detail::Buffer<T> buffer_;
};

// The image of `b`, out of place.
template <class T, class A>
Values image(const A& a, const Context& context, const Values& b) {
  const GridArray<T> from(context, b);
  const GridArray<T> to(context, Values(b.size(), std::numeric_limits<double>::quiet_NaN()));
  Workspace workspace = a.workspace();
  a.apply(from.view(), to.view(), workspace);
  return to.values();
}

template <class T, class A>
Values image_in_place(const A& a, const Context& context, const Values& b) {
  const GridArray<T> x(context, b);
  Workspace workspace = a.workspace();
  a.apply(x.view(), x.view(), workspace);
  return x.values();
}

// Parts in [-1, 1].
Values random_values(std::int64_t count, unsigned seed);
// The largest difference over the largest of `expected`. Infinite for a NaN.
double distance(const Values& found, const Values& expected);
Value dot(const Values& x, const Values& y);  // conjugates x
std::string describe(const Extents& extents);

// Each band has an entry for one line or for the grid.
struct LineProblem {
  Extents extents;
  int axis;
  Values lower;
  Values diagonal;
  Values upper;

  // By Gaussian elimination with row exchanges, in extended precision.
  [[nodiscard]] Values solution(const Values& b) const;
  // The worst over the lines of max_i |r_i| / (|A_i|_1 |x|_inf + |b_i|). Infinite for a NaN.
  [[nodiscard]] double backward_error(const Values& b, const Values& x) const;

  template <class T>
  [[nodiscard]] LineProblem in() const {
    return {extents, axis, rounded<T>(lower), rounded<T>(diagonal), rounded<T>(upper)};
  }
  template <class T>
  Status factor(LineSolver<T>& solver) const {
    return solver.factor(narrowed<T>(lower), narrowed<T>(diagonal), narrowed<T>(upper));
  }
};

enum class Coefficients { constant, along_line, everywhere };

// Unsymmetric, with each diagonal entry's real part `dominance` times the rest of its row.
LineProblem random_lines(const Extents& extents, int axis, Coefficients coefficients,
                         double dominance);
LineProblem toeplitz(const Extents& extents, int axis, Value lower, Value diagonal, Value upper);

}  // namespace frond::test

namespace frond {
void PrintTo(LineMethod method, std::ostream* out);
}
