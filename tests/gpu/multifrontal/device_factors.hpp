// The device's factors with no scaling, matching or refinement to hide a fault: one application
// must leave a small residual, and the pivots must tell the same story as the host's.
#pragma once

#include <gtest/gtest.h>

#include <limits>
#include <optional>
#include <random>

#include "core/tasks.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "gpu/multifrontal/plans.hpp"
#include "gpu/multifrontal/schedule/climb_plan.hpp"
#include "support/require_gpu.hpp"

namespace frond::detail::test {

// In place of a front threshold: the device alone, with a program even where it would climb.
inline constexpr Index recorded = -1;

enum class Diagonal { dominant, weak, zero };

template <class T>
T random_scalar(std::mt19937& random) {
  std::uniform_real_distribution<Real<T>> uniform(-1, 1);
  if constexpr (is_complex<T>) {
    return {uniform(random), uniform(random)};
  } else {
    return uniform(random);
  }
}

template <class T>
std::vector<T> make_values(const Pattern& pattern, Method method, Diagonal diagonal, int seed) {
  std::mt19937 random(seed);
  std::vector<T> values(pattern.nnz());
  for (Index i = 0; i < pattern.n(); ++i) {
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      const Index j = pattern.columns[k];
      values[k] = random_scalar<T>(random);
      if (j == i) {
        const Real<T> weak = std::real(values[k]) * (i % 3 == 0 ? 1e-4F : 1);
        const Real<T> dominant = 1.5F * pattern.row(i).size();
        values[k] = diagonal == Diagonal::dominant ? dominant
                    : diagonal == Diagonal::weak   ? weak
                                                   : 0;
      } else if (j < i && method != Method::lu) {
        const T mirror = values[pattern.find(j, i)];
        values[k] = method == Method::ldlt ? mirror : conjugate(mirror);
      }
    }
  }
  return values;
}

// Factors on one back end, with vectors that come from the host and go back.
template <class T>
class Subject {
 public:
  Subject(std::shared_ptr<Backend<T>> backend, std::shared_ptr<const Plan> plan, Method method)
      : backend_(std::move(backend)),
        n_(plan->tree.n()),
        ones_(send(std::vector<Real<T>>(n_, 1))),
        factors_(backend_->make_factors(std::move(plan), method)) {}

  FactorSummary factor(const std::vector<T>& values, const Pivoting& pivoting) {
    const Buffer<T> sent = send(values);
    Progress progress;
    return factors_->factor({sent.data(), ones_.data(), ones_.data()}, pivoting, progress);
  }

  [[nodiscard]] std::vector<T> apply(Operation operation, std::vector<T> b) const {
    const Offset columns = std::ssize(b) / n_;
    const Buffer<T> sent = send(b);
    const Buffer<std::byte> scratch(backend_->executor(), factors_->scratch_bytes(columns));
    const DenseView<T> x = dense(sent.data(), n_, columns);
    factors_->apply(operation, x, x, scratch.data(), nullptr);
    backend_->executor()->copy(b.data(), sent.data(), b.size());
    return b;
  }

  [[nodiscard]] ScaledDeterminant determinant() const { return factors_->determinant(); }
  [[nodiscard]] const Factors<T>& factors() const { return *factors_; }

 private:
  template <class X>
  [[nodiscard]] Buffer<X> send(const std::vector<X>& values) const {
    return {backend_->executor(), std::span(values)};
  }

  std::shared_ptr<Backend<T>> backend_;
  Index n_;
  Buffer<Real<T>> ones_;
  std::unique_ptr<Factors<T>> factors_;
};

template <class T>
std::vector<T> multiply(const Pattern& pattern, const std::vector<T>& values, Operation operation,
                        const std::vector<T>& x) {
  std::vector<T> y(x.size());
  for (std::size_t start = 0; start < x.size(); start += pattern.n()) {
    for (Index i = 0; i < pattern.n(); ++i) {
      for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
        const bool plain = operation == Operation::plain;
        const T value = operation == Operation::adjoint ? conjugate(values[k]) : values[k];
        y[start + (plain ? i : pattern.columns[k])] +=
            value * x[start + (plain ? pattern.columns[k] : i)];
      }
    }
  }
  return y;
}

template <class T>
double largest(const std::vector<T>& x) {
  double size = 0;
  for (const T entry : x)
    size = std::abs(entry) <= size || std::isnan(size) ? size : std::abs(entry);
  return size;
}

template <class T>
class DeviceFactors : public testing::Test {
 protected:
  static constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();
  static constexpr Pivoting strict{.threshold = 0.3, .null_tolerance = 1e-30};

  void SetUp() override { frond::test::require_gpu(gpu::is_usable(0)); }

  static std::vector<Method> pivoting_methods() {
    if (is_complex<T>) return {Method::ldlh, Method::ldlt, Method::lu};
    return {Method::ldlh, Method::lu};
  }
  static std::vector<Method> all_methods() {
    std::vector<Method> methods = pivoting_methods();
    methods.push_back(Method::cholesky);
    return methods;
  }

  // Each method that pivots, on the device alone in both ways, and with a share for the host.
  static std::vector<std::pair<Method, Index>> methods_and_thresholds() {
    std::vector<std::pair<Method, Index>> pairs;
    for (const Method method : pivoting_methods()) {
      for (const Index front_threshold : {0, recorded, 130})
        pairs.emplace_back(method, front_threshold);
    }
    return pairs;
  }

  void prepare(const Shape& shape, Method method, Index front_threshold = 0) {
    prepare_pattern(make_pattern(shape), method, front_threshold);
  }
  void prepare_pattern(Pattern pattern, Method method, Index front_threshold = 0) {
    pattern_ = std::move(pattern);
    plan_ = plan_for(pattern_, method != Method::lu);
    method_ = method;
    std::optional<gpu::ClimbBan> ban;
    if (front_threshold == recorded) ban.emplace();
    device_ = std::make_unique<Subject<T>>(
        gpu::make_backend<T>(
            gpu::make_executor(Context::gpu()), make_host_executor(Context::cpu()),
            [=](const Plan& plan) { return small_subtrees(plan.tree, front_threshold); }),
        plan_, method);
  }

  FactorSummary factor(Diagonal diagonal, int seed, const Pivoting& pivoting = strict) {
    values_ = make_values<T>(pattern_, method_, diagonal, seed);
    return device_->factor(values_, pivoting);
  }

  [[nodiscard]] std::vector<T> consistent_rhs(Operation operation, Index columns) const {
    std::mt19937 random(columns);
    std::vector<T> x(Offset{pattern_.n()} * columns);
    for (T& entry : x) entry = random_scalar<T>(random);
    return multiply(pattern_, values_, operation, x);
  }

  [[nodiscard]] double backward_error(const Subject<T>& subject, Operation operation,
                                      Index columns) const {
    const std::vector<T> b = consistent_rhs(operation, columns);
    const std::vector<T> x = subject.apply(operation, b);
    std::vector<T> r = multiply(pattern_, values_, operation, x);
    for (std::size_t i = 0; i < r.size(); ++i) r[i] -= b[i];
    return largest(r) / (largest(values_) * pattern_.nnz() / pattern_.n() * largest(x));
  }

  // Threshold pivoting lets errors grow, by amounts that vary from one choice of pivots to the
  // next. The device may lose up to a digit and a half to the host.
  void expect_as_good_as_the_host(const FactorSummary& summary,
                                  const Pivoting& pivoting = strict) const {
    ASSERT_EQ(summary.outcome, FactorSummary::Outcome::complete);
    Subject<T> host(make_host_backend<T>(make_host_executor(Context::cpu())), plan_, method_);
    const FactorSummary expected = host.factor(values_, pivoting);
    for (const auto& [operation, columns] :
         {std::pair{Operation::plain, 1},
          {Operation::transpose, pattern_.nnz() < 1000000 ? 33 : 3},
          {Operation::adjoint, 1},
          {Operation::adjoint, 2}}) {
      EXPECT_LE(backward_error(*device_, operation, columns),
                30 * std::max(epsilon, backward_error(host, operation, columns)))
          << columns << " columns";
    }
    if (sizeof(Real<T>) < 8) return;  // where rounding can change an eigenvalue's sign
    EXPECT_EQ(summary.negative_count, expected.negative_count);
    const ScaledDeterminant mine = device_->determinant();
    EXPECT_NEAR(mine.log_magnitude, host.determinant().log_magnitude, 1e-6);
    EXPECT_NEAR(std::abs(mine.phase - host.determinant().phase), 0, 1e-6);
  }

  // Returns the number of delayed pivots.
  Offset check(const Shape& shape, Method method, Diagonal diagonal, Index front_threshold) {
    SCOPED_TRACE(testing::Message() << shape << ", method " << int(method) << ", diagonal "
                                    << int(diagonal) << ", threshold " << front_threshold);
    prepare(shape, method, front_threshold);
    const FactorSummary summary = factor(diagonal, 1);
    EXPECT_TRUE(summary.null_pivots.empty());
    expect_as_good_as_the_host(summary);
    return summary.delayed_count;
  }
  Offset check(const Shape& shape, Method method, Diagonal diagonal) {
    return check(shape, method, diagonal, 0) + check(shape, method, diagonal, recorded);
  }

  Pattern pattern_;
  std::shared_ptr<const Plan> plan_;
  Method method_ = Method::lu;
  std::vector<T> values_;
  std::unique_ptr<Subject<T>> device_;
};

using Scalars = testing::Types<double, float, std::complex<double>, std::complex<float>>;

}  // namespace frond::detail::test
