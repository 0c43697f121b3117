// Singular and indefinite matrices, overflow, cancelling, and running out of memory.
#include <frond/error.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <limits>

#include "numeric/backend.hpp"
#include "numeric/multifrontal/solver.hpp"

namespace frond::detail::testing {
namespace {

using Outcome = FactorSummary::Outcome;

constexpr double error_limit = 1e-13;

void expect_solves(const Solver& solver, const Dense& a, bool complex) {
  for (const Operation operation : {Operation::plain, Operation::adjoint}) {
    const Dense b = times(a, operation, random_block(static_cast<Index>(a.rows()), 1, complex, 3));
    EXPECT_LE(backward_error(a, operation, solver.solve(b, operation), b), error_limit);
  }
}

// Makes row and column `copy` equal to row and column `original`.
void duplicate(Dense& a, Index original, Index copy) {
  for (Index j = 0; j < a.rows(); ++j) a(copy, j) = a(original, j);
  for (Index i = 0; i < a.rows(); ++i) a(i, copy) = a(i, original);
}

TEST(HostFailures, NullPivotsGiveTheRankAndASolution) {
  for (const Method method : {Method::ldlh, Method::ldlt, Method::lu}) {
    for (const Index clique : {1, 6, 60, 300}) {
      SCOPED_TRACE(::testing::Message() << "method " << static_cast<int>(method) << ", " << clique);
      const Recipe recipe{method, method == Method::ldlt, 300, clique, Diagonal::weak};
      Dense a = random_matrix(recipe);
      for (Index k = 0; k < 7; ++k) duplicate(a, 40 * k + 2, 40 * k + 3 + k);
      for (Index i = 0; i < recipe.n; ++i) a(i, 150) = a(150, i) = 0;
      const auto solver = make_solver(a, recipe, {.threads = 2});
      const FactorSummary summary = solver->factor(a, {.threshold = 0.1, .null_tolerance = 1e-10});
      ASSERT_EQ(summary.outcome, Outcome::complete);
      ASSERT_EQ(summary.null_pivots.size(), 8);
      EXPECT_TRUE(std::ranges::is_sorted(summary.null_pivots, {}, &NullPivot::row));
      EXPECT_EQ(std::ranges::count(summary.null_pivots, 150, &NullPivot::row), 1);
      expect_solves(*solver, a, recipe.complex);
      const Dense x = solver->solve(random_block(recipe.n, 1, recipe.complex, 1));
      for (const NullPivot pivot : summary.null_pivots) EXPECT_EQ(x(pivot.column, 0), 0.0);
    }
  }
}

TEST(HostFailures, TheCallerKeepsItsSubnormalNumbers) {
  const auto keeps_them = [] {
    const volatile double least = std::numeric_limits<double>::min();
    return least / 2 > 0;
  };
  const Recipe recipe{Method::lu, false, 300, 20};
  const Dense a = random_matrix(recipe);
  const auto solver = make_solver(a, recipe, {.threads = 2});
  Progress watched(Phase::factor, [&](Phase, double) { return keeps_them(); });
  EXPECT_NO_THROW(solver->factor(a, {}, watched));
  EXPECT_TRUE(keeps_them());
  Progress cancelled(Phase::factor, [](Phase, double) { return false; });
  EXPECT_THROW(solver->factor(a, {}, cancelled), Error);
  EXPECT_TRUE(keeps_them());
}

TEST(HostFailures, NullRowAndNullColumnNeedNotCross) {
  const Recipe recipe{Method::lu, false, 200, 3};
  const Dense pattern = random_matrix(recipe);
  Dense a = pattern;
  for (Index i = 0; i < recipe.n; ++i) a(20, i) = a(i, 170) = 0;
  const auto solver = make_solver(pattern, recipe);
  const FactorSummary summary = solver->factor(a);
  ASSERT_EQ(summary.null_pivots.size(), 1);
  EXPECT_EQ(summary.null_pivots[0].row, 20);
  EXPECT_EQ(summary.null_pivots[0].column, 170);
}

TEST(HostFailures, AZeroMatrixIsAllNull) {
  for (const Method method : {Method::ldlh, Method::lu}) {
    const Recipe recipe{method, false, 400, 50};
    const auto solver = make_solver(random_matrix(recipe), recipe);
    const FactorSummary summary = solver->factor(Dense(recipe.n, recipe.n));
    EXPECT_EQ(summary.null_pivots.size(), recipe.n);
    EXPECT_EQ(summary.delayed_count, 0);
  }
}

TEST(HostFailures, PerturbationReplacesDelays) {
  for (const Method method : {Method::ldlh, Method::lu}) {
    for (const Index clique : {1, 70}) {
      const Recipe recipe{method, false, 350, clique};
      const Dense pattern = random_matrix(recipe);
      Dense a = pattern;
      for (Index i = 0; i < recipe.n; ++i) a(i, 9) = a(9, i) = a(i, 200) = a(200, i) = 0;
      const auto solver = make_solver(pattern, recipe);
      const FactorSummary summary = solver->factor(a, {.threshold = 0.5, .perturbation = 0.125});
      EXPECT_EQ(summary.perturbed_count, 2);
      EXPECT_EQ(summary.delayed_count, 0);
      EXPECT_TRUE(summary.null_pivots.empty());
      a(9, 9) = a(200, 200) = 0.125;
      expect_solves(*solver, a, false);
    }
  }
}

TEST(HostFailures, CholeskyNamesTheFirstBadColumnAndRecovers) {
  for (const Index clique : {2, 50}) {
    const Recipe recipe{Method::cholesky, true, 700, clique};
    const Dense good = random_matrix(recipe);
    const auto solver = make_solver(good, recipe, {.threads = 3});
    const Array<Index>& order = solver->plan().column_order;
    for (const Index position : {0, 333, 650}) {
      Dense a = good;
      for (Index k = position; k < recipe.n; k += 17) a(order[k], order[k]) *= -1;
      const FactorSummary summary = solver->factor(a);
      EXPECT_EQ(summary.outcome, Outcome::not_positive);
      EXPECT_EQ(summary.failed_column, order[position]);
    }
    ASSERT_EQ(solver->factor(good).outcome, Outcome::complete);
    expect_solves(*solver, good, true);
  }
}

TEST(HostFailures, OverflowIsNeverComplete) {
  for (const Method method : {Method::ldlh, Method::lu}) {
    for (const Index n : {2, 200}) {
      Dense a(n, n);
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) a(i, j) = i == j && i > 0 ? -3e38 : 3e38;
      }
      EXPECT_EQ(make_solver(a, {method}, {.single = true})->factor(a).outcome, Outcome::not_finite);
    }
  }
}

TEST(HostFailures, ProgressRisesToOneAndCanCancel) {
  const Recipe recipe{Method::lu, false, 700, 20};
  const Dense a = random_matrix(recipe);
  const auto solver = make_solver(a, recipe, {.threads = 2});
  for (const double limit : {0.0, 0.6}) {
    Progress progress(Phase::factor, [&](Phase, double done) { return done < limit; });
    EXPECT_THROW(solver->factor(a, {}, progress), Error);
  }
  std::vector<double> seen;
  Progress progress(Phase::factor, [&](Phase, double done) {
    seen.push_back(done);
    return true;
  });
  solver->factor(a, {}, progress);
  EXPECT_GT(seen.size(), 5);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(seen.back(), 1);
  expect_solves(*solver, a, false);
}

// Has no room for one allocation.
class FailingExecutor final : public Executor {
 public:
  explicit FailingExecutor(int failing)
      : Executor(Memory::host, Context::cpu().with_threads(2), 0), countdown_(failing) {}
  ~FailingExecutor() override { EXPECT_EQ(live_, 0); }

  void copy(void*, std::size_t, const void*, std::size_t, std::size_t, std::size_t) override {
    FAIL();
  }
  void clear(void*, std::size_t) override { FAIL(); }
  void synchronize() override {}

 private:
  void* acquire(std::size_t bytes) override {
    if (countdown_-- == 0) return nullptr;
    ++live_;
    return allocate_aligned(bytes);
  }
  void release(void* block, std::size_t bytes) noexcept override {
    --live_;
    free_aligned(block, bytes);
  }

  std::atomic<int> countdown_;
  std::atomic<int> live_ = 0;
};

TEST(HostFailures, EachAllocationMayFail) {
  // The last row dwarfs the others, so every pivot is delayed to the root and the heap must grow.
  const Recipe recipe{Method::lu, false, 400, 1};
  Dense a(recipe.n, recipe.n);
  for (Index i = 0; i < recipe.n; ++i) {
    a(i, recipe.n - 1) = a(i, i) = 1.0 / 64;
    a(recipe.n - 1, i) = 1;
  }
  int failures = 0;
  for (int k = 0; k == failures; ++k) {
    std::unique_ptr<Solver> solver;
    try {
      solver = make_solver(a, recipe, {.executor = std::make_shared<FailingExecutor>(k)});
      solver->factor(a, {.threshold = 1});
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
      ++failures;
      if (!solver) continue;
      solver->factor(a, {.threshold = 1});
    }
    expect_solves(*solver, a, false);
  }
  EXPECT_GT(failures, 2);
}

TEST(HostFailures, ThePredictedMemorySuffices) {
  for (const Method method : {Method::cholesky, Method::lu}) {
    for (const Index clique : {1, 8, 60}) {
      const Recipe recipe{method, false, 900, clique};
      const Dense a = random_matrix(recipe);
      const auto executor = make_host_executor(Context::cpu().with_threads(1));
      const auto solver = make_solver(a, recipe, {.executor = executor});
      for (int repeat = 0; repeat < 3; ++repeat) solver->factor(a);
      EXPECT_EQ(executor->peak_bytes(),
                predict_host_bytes(solver->plan(), method, sizeof(double), 1));
    }
  }
}

}  // namespace
}  // namespace frond::detail::testing
