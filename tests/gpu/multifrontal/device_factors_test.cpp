// Factorizations and solves on the device, against the host's.
#include "gpu/multifrontal/device_factors.hpp"

#include "gpu/multifrontal/schedule/solve_schedule.hpp"

#include <cstring>

namespace frond::detail::test {
namespace {

TYPED_TEST_SUITE(DeviceFactors, Scalars);

// One small front; small fronts alone; one large front; fronts of every kind.
constexpr Shape shapes[] = {{1, 1, 1, 6}, {10, 8, 1, 1}, {1, 1, 1, 150}, {4, 4, 3, 12}};

TYPED_TEST(DeviceFactors, DominantMatricesDelayNothing) {
  for (const Method method : this->all_methods()) {
    for (const Shape& shape : shapes) EXPECT_EQ(this->check(shape, method, Diagonal::dominant), 0);
  }
}

TYPED_TEST(DeviceFactors, WeakDiagonalsArePivotedAndDelayed) {
  for (const Method method : this->pivoting_methods()) {
    for (const Diagonal diagonal : {Diagonal::weak, Diagonal::zero}) {
      Offset delayed = 0;
      for (const Shape& shape : shapes) delayed += this->check(shape, method, diagonal);
      EXPECT_GT(delayed, 0);
    }
  }
}

// So many small fronts that a climb has several stages.
TYPED_TEST(DeviceFactors, AClimbInStages) {
  const Pivoting usual{.threshold = 0.01, .null_tolerance = 1e-30};
  for (const Method method : this->pivoting_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare({700, 60, 1, 1}, method);
    this->expect_as_good_as_the_host(this->factor(Diagonal::dominant, 1, usual), usual);
    this->expect_as_good_as_the_host(this->factor(Diagonal::weak, 1));
  }
}

TYPED_TEST(DeviceFactors, WideLevels) {
  for (const Method method : this->all_methods()) {
    this->check({200, 160, 1, 1}, method,
                method == Method::cholesky ? Diagonal::dominant : Diagonal::weak);
  }
}

// Every front takes a warp, so that a solve has no tiles.
TYPED_TEST(DeviceFactors, AForestOfSmallFronts) {
  Pattern forest;
  for (Index tree = 0, first = 0; tree < 600; ++tree) {
    const Index size = 17 + tree % 48;
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < size; ++j) forest.columns.push_back(first + j);
      forest.offsets.push_back(static_cast<Index>(forest.columns.size()));
    }
    first += size;
  }
  this->prepare_pattern(std::move(forest), Method::lu);
  ASSERT_EQ(this->factor(Diagonal::dominant, 1).outcome, FactorSummary::Outcome::complete);
  for (const Index columns : {1, 3}) {
    EXPECT_LE(this->backward_error(*this->device_, Operation::plain, columns), 10 * this->epsilon);
  }
}

// So many that they share warps in a solve, with delays, and with blocks that have no good inverse.
TYPED_TEST(DeviceFactors, AForestOfTinyFronts) {
  Pattern forest;
  for (Index tree = 0; tree < 4200; ++tree) {
    const Pattern grid = make_pattern({1 + tree % 4, 2 + tree % 23, 1, 1});
    const Index first = forest.n();
    for (Index i = 0; i < grid.n(); ++i) {
      for (const Index j : grid.row(i)) forest.columns.push_back(first + j);
      forest.offsets.push_back(static_cast<Index>(forest.columns.size()));
    }
  }
  for (const Method method : this->all_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare_pattern(forest, method, recorded);
    ASSERT_GT(gpu::SolveSchedule(gpu::FrontTable(this->plan_->tree)).tiny_count, 1000);
    const bool definite = method == Method::cholesky;
    this->expect_as_good_as_the_host(
        this->factor(definite ? Diagonal::dominant : Diagonal::weak, 1));
  }
}

// Tiny fronts in crowds, under fronts that are taller than one pass of the crowds' kernel.
TYPED_TEST(DeviceFactors, CrowdsOfChildren) {
  for (const Method method : this->all_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare_pattern(with_hangers_on(make_pattern({8, 4, 3, 30}), 3000), method, recorded);
    const gpu::FrontTable table(this->plan_->tree);
    ASSERT_TRUE(std::ranges::any_of(table.crowded, [&](Index f) {
      return table.fronts[f].boundary > 0 && table.fronts[f].size() > 512;
    }));
    this->expect_as_good_as_the_host(this->factor(Diagonal::dominant, 1));
    if (method != Method::cholesky)
      this->expect_as_good_as_the_host(this->factor(Diagonal::weak, 1));
  }
}

// A dense root whose large entries lie far from the diagonal.
TYPED_TEST(DeviceFactors, AStalledRootFindsItsPivots) {
  constexpr Index size = 600;
  for (const Method method : this->pivoting_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare({1, 1, 1, size}, method, recorded);
    for (const int seed : {1, 1, 2}) {  // a recording, and replays
      this->values_ = make_values<TypeParam>(this->pattern_, method, Diagonal::zero, seed);
      for (Index i = 0; i < size; ++i) this->values_[i * size + (i + size / 2) % size] = 10 * size;
      this->expect_as_good_as_the_host(this->device_->factor(this->values_, this->strict));
    }
  }
}

// The diagonal shrinks until it fails the threshold: first within the margin, and then beyond it.
TYPED_TEST(DeviceFactors, AReplayKeepsPivotsWithinTheMargin) {
  const Pivoting usual{.null_tolerance = 1e-30};
  for (const Method method : this->pivoting_methods()) {
    for (const Shape& shape : {Shape{10, 8, 1, 1}, Shape{3, 3, 2, 70}}) {
      SCOPED_TRACE(testing::Message() << shape << ", method " << int(method));
      this->prepare(shape, method, recorded);
      ASSERT_FALSE(this->factor(Diagonal::dominant, 1, usual).marginal);
      const auto own = std::span(this->plan_->column_order).first(this->plan_->tree.own_count(0));
      const auto is_far = [&](Index j) { return std::ranges::count(own, j) == 0; };
      const Index i = *std::ranges::find_if(
          own, [&](Index v) { return std::ranges::any_of(this->pattern_.row(v), is_far); });
      const auto refactor = [&](double share) {
        for (const Index j : this->pattern_.row(i)) {
          this->values_[this->pattern_.find(i, j)] = this->values_[this->pattern_.find(j, i)] =
              Real<TypeParam>(j == i ? share : is_far(j));
        }
        return this->device_->factor(this->values_, usual);
      };
      const FactorSummary kept = refactor(0.002);
      EXPECT_TRUE(kept.marginal);
      EXPECT_EQ(kept.delayed_count, 0);
      EXPECT_LE(this->backward_error(*this->device_, Operation::plain, 1), 1600 * this->epsilon);
      const FactorSummary searched = refactor(0.0002);
      EXPECT_FALSE(searched.marginal);
      EXPECT_GT(searched.delayed_count, 0);
      this->expect_as_good_as_the_host(searched, usual);
    }
  }
}

// One row after another gets new values, and so fails in a front or two. Each replay starts from
// the recording, which therefore repeats its bits at the end.
TYPED_TEST(DeviceFactors, AReplayMendsTheFrontsWhosePivotsFail) {
  for (const Method method : this->pivoting_methods()) {
    for (const auto& [shape, way] : {std::pair{Shape{24, 20, 1, 1}, recorded},
                                     {Shape{6, 6, 3, 12}, recorded},
                                     {Shape{6, 6, 3, 12}, Index{130}}}) {
      SCOPED_TRACE(testing::Message() << shape << ", method " << int(method) << ", way " << way);
      this->prepare(shape, method, way);
      const Pattern& pattern = this->pattern_;
      const AssemblyTree& tree = this->plan_->tree;
      // Its largest entries lie in the boundary, if it has any there.
      const auto weaken = [&](Index f) {
        const auto own =
            std::span(this->plan_->column_order).subspan(tree.first[f], tree.own_count(f));
        for (const Index j : pattern.row(own.back())) {
          const Real<TypeParam> size = std::ranges::count(own, j) > 0 ? 1e-3F : 1e3F;
          for (const Index e : {pattern.find(own.back(), j), pattern.find(j, own.back())})
            this->values_[e] *= size;
        }
      };
      this->values_ = make_values<TypeParam>(pattern, method, Diagonal::dominant, 1);
      weaken(tree.parent[0]);
      const std::vector<TypeParam> first = this->values_;
      const Offset delayed = this->device_->factor(first, this->strict).delayed_count;
      ASSERT_GT(delayed, 0);
      const auto b = this->consistent_rhs(Operation::plain, 1);
      const auto x = this->device_->apply(Operation::plain, b);
      int reshaped = 0;
      for (Index f = tree.front_count() - 2; f > 1; f -= 1 + tree.front_count() / 5) {
        this->values_ = first;
        weaken(f);
        const FactorSummary summary = this->device_->factor(this->values_, this->strict);
        reshaped += summary.delayed_count != delayed && summary.layout_changed ? 1 : 0;
        this->expect_as_good_as_the_host(summary);
      }
      EXPECT_GT(reshaped, 1);
      this->values_ = first;
      for (TypeParam& value : this->values_) value *= 4;  // the host's share too, with no new delay
      this->expect_as_good_as_the_host(this->device_->factor(this->values_, this->strict));
      EXPECT_EQ(this->device_->factor(first, this->strict).delayed_count, delayed);
      EXPECT_TRUE(this->device_->apply(Operation::plain, b) == x);
    }
  }
}

TYPED_TEST(DeviceFactors, TheHostsSubtreesAreImported) {
  for (const Method method : this->all_methods()) {
    for (const Index threshold : {40, 1000}) {
      this->check({9, 8, 3, 2}, method,
                  method == Method::cholesky ? Diagonal::dominant : Diagonal::weak, threshold);
    }
  }
}

TYPED_TEST(DeviceFactors, TheHostAndTheDeviceWorkOnOneTeam) {
  for (const Method method : this->all_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare({30, 24, 2, 2}, method, 60);
    const Diagonal diagonal = method == Method::cholesky ? Diagonal::dominant : Diagonal::weak;
    const Pivoting rook{.threshold = 0.3, .null_tolerance = 1e-30, .rook = true};
    const FactorSummary alone = this->factor(diagonal, 1, rook);
    this->expect_as_good_as_the_host(alone, rook);
    const auto b = this->consistent_rhs(Operation::plain, 1);
    const auto x = this->device_->apply(Operation::plain, b);
    for (const Pivoting& pivoting : {rook, this->strict, rook, rook}) {
      FactorSummary summary;
      with_threads(4, [&] { summary = this->factor(diagonal, 1, pivoting); });
      if (pivoting != rook) continue;
      EXPECT_EQ(summary.largest_pivot, alone.largest_pivot);
      EXPECT_TRUE(this->device_->apply(Operation::plain, b) == x);
    }
  }
}

// A dominant matrix has no growth, so its error is that of the sums alone.
TYPED_TEST(DeviceFactors, FrontsLargeEnoughForTheLibrary) {
  for (const Method method : this->all_methods()) {
    SCOPED_TRACE(int(method));
    this->prepare({26, 24, 13, 8}, method);
    for (const int seed : {1, 2}) {  // a recording and a replay
      ASSERT_EQ(this->factor(Diagonal::dominant, seed).outcome, FactorSummary::Outcome::complete);
      EXPECT_LE(this->backward_error(*this->device_, Operation::plain, 1), 10 * this->epsilon);
    }
    if (method != Method::cholesky && !is_complex<TypeParam>) {
      const Pivoting pivoting{.threshold = 0.05};
      this->expect_as_good_as_the_host(this->factor(Diagonal::weak, 1, pivoting), pivoting);
    }
  }
}

// Under FROND_CUBLAS=always, the products in single precision are split into halves of little
// range.
TYPED_TEST(DeviceFactors, KeepTheirDigitsAtAnyScale) {
  for (const Method method : this->all_methods()) {
    this->prepare({7, 6, 6, 4}, method, recorded);
    for (const int exponent : {-50, 0, 50}) {
      SCOPED_TRACE(testing::Message() << "method " << int(method) << ", exponent " << exponent);
      this->values_ = make_values<TypeParam>(this->pattern_, method, Diagonal::dominant, 1);
      for (TypeParam& value : this->values_) value *= std::ldexp(Real<TypeParam>(1), exponent);
      ASSERT_EQ(this->device_->factor(this->values_, {}).outcome, FactorSummary::Outcome::complete);
      EXPECT_LE(this->backward_error(*this->device_, Operation::plain, 1), 10 * this->epsilon);
    }
    if (method != Method::cholesky)
      this->expect_as_good_as_the_host(this->factor(Diagonal::weak, 1));
  }
}

TYPED_TEST(DeviceFactors, AReplayRepeatsTheBitsAndNoticesStalePivots) {
  for (const auto& [method, front_threshold] : this->methods_and_thresholds()) {
    SCOPED_TRACE(testing::Message() << int(method) << ", threshold " << front_threshold);
    this->prepare({4, 4, 3, 12}, method, front_threshold);
    ASSERT_EQ(this->factor(Diagonal::dominant, 1).delayed_count, 0);
    const FactorSummary replayed = this->factor(Diagonal::dominant, 2);
    EXPECT_FALSE(replayed.layout_changed);
    this->expect_as_good_as_the_host(replayed);
    for (const int seed : {3, 4}) {
      const FactorSummary first = this->factor(Diagonal::weak, seed);
      EXPECT_TRUE(first.layout_changed);
      this->expect_as_good_as_the_host(first);
      const auto b = this->consistent_rhs(Operation::plain, 1);
      const auto x = this->device_->apply(Operation::plain, b);
      for (int repeat = 0; repeat < 2; ++repeat) {
        const FactorSummary again = this->factor(Diagonal::weak, seed);
        EXPECT_FALSE(again.layout_changed);
        EXPECT_EQ(again.two_by_two_count, first.two_by_two_count);
        EXPECT_TRUE(this->device_->apply(Operation::plain, b) == x);
      }
    }
  }
}

// An arrow whose shaft has no pivots delays it all to the last front, which had under 100 rows. The
// first outgrows the spare memory, and the second any climb.
TYPED_TEST(DeviceFactors, AClimbSurvivesACascadeOfDelays) {
  for (const Index n : {300, 700}) {
    SCOPED_TRACE(n);
    Pattern arrow;
    for (Index i = 0; i < n; ++i) {
      for (Index j = i + 1 < n ? i : 0; j + 1 < n && j <= i; ++j) arrow.columns.push_back(j);
      arrow.columns.push_back(n - 1);
      arrow.offsets.push_back(static_cast<Index>(arrow.columns.size()));
    }
    this->prepare_pattern(arrow, Method::lu);
    ASSERT_EQ(this->factor(Diagonal::dominant, 1).delayed_count, 0);
    for (Index i = 0; i + 1 < n; ++i) {
      this->values_[arrow.find(i, i)] = Real<TypeParam>(0.1);
      this->values_[arrow.find(n - 1, i)] = 1;
    }
    const FactorSummary summary = this->device_->factor(this->values_, this->strict);
    EXPECT_GT(summary.delayed_count, n - 100);
    this->expect_as_good_as_the_host(summary);
    this->expect_as_good_as_the_host(this->factor(Diagonal::dominant, 2));
  }
}

// One dense front, whose large entries lie in scattered rows.
TYPED_TEST(DeviceFactors, AClimbExchangesRowsForEveryPivot) {
  for (const Index n : {3, 37, 128}) {
    SCOPED_TRACE(n);
    Pattern dense;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) dense.columns.push_back(j);
      dense.offsets.push_back((i + 1) * n);
    }
    this->prepare_pattern(dense, Method::lu);
    this->values_ = make_values<TypeParam>(dense, Method::lu, Diagonal::zero, 1);
    for (Index i = 0; i < n; ++i) this->values_[i * n + (7 * i + 1) % n] = Real<TypeParam>(2 * n);
    const FactorSummary summary = this->device_->factor(this->values_, this->strict);
    EXPECT_TRUE(summary.null_pivots.empty());
    this->expect_as_good_as_the_host(summary);
  }
}

TYPED_TEST(DeviceFactors, EmptyRowsAndColumnsBecomeNullPivots) {
  for (const auto& [method, front_threshold] : this->methods_and_thresholds()) {
    if (front_threshold > 0) continue;
    for (const Shape& shape : shapes) {
      SCOPED_TRACE(testing::Message() << shape << ", method " << int(method));
      this->prepare(shape, method, front_threshold);
      const Pattern& pattern = this->pattern_;
      this->values_ = make_values<TypeParam>(pattern, method, Diagonal::dominant, 1);
      std::vector<Index> empty;
      for (Index i = 1; i < pattern.n(); i += 37) {
        empty.push_back(i);
        for (const Index j : pattern.row(i)) {
          this->values_[pattern.find(i, j)] = this->values_[pattern.find(j, i)] = 0;
        }
      }
      std::vector<Index> found;
      const FactorSummary summary = this->device_->factor(this->values_, this->strict);
      for (const NullPivot pivot : summary.null_pivots) {
        found.push_back(pivot.row);
      }
      EXPECT_EQ(found, empty);
      this->expect_as_good_as_the_host(summary);
    }
  }
}

TYPED_TEST(DeviceFactors, CholeskyNamesTheFirstBadPivotAndRecovers) {
  for (const auto& [shape, front_threshold] : {std::pair{shapes[0], 0},
                                               {shapes[1], 0},
                                               {shapes[2], 0},
                                               {shapes[3], 0},
                                               {shapes[1], recorded},
                                               {shapes[3], recorded},
                                               {shapes[3], 130}}) {
    this->prepare(shape, Method::cholesky, front_threshold);
    const Index n = this->pattern_.n();
    for (const Index position : {0, n / 2, n - 1}) {
      auto values = make_values<TypeParam>(this->pattern_, Method::cholesky, Diagonal::dominant, 1);
      const Index column = this->plan_->column_order[position];
      values[this->pattern_.find(column, column)] = -1;
      const FactorSummary summary = this->device_->factor(values, this->strict);
      EXPECT_EQ(summary.outcome, FactorSummary::Outcome::not_positive) << shape;
      EXPECT_EQ(summary.failed_column, column) << shape;
      EXPECT_LE(summary.failed_pivot, -1) << shape;
    }
    this->expect_as_good_as_the_host(this->factor(Diagonal::dominant, 2));
  }
}

TYPED_TEST(DeviceFactors, NothingHangsOnNaN) {
  for (const auto& [method, front_threshold] : this->methods_and_thresholds()) {
    this->prepare({4, 4, 3, 12}, method, front_threshold);
    TypeParam nan;
    std::memset(static_cast<void*>(&nan), 0xff, sizeof nan);
    auto values = make_values<TypeParam>(this->pattern_, method, Diagonal::dominant, 1);
    values[1] = values[this->pattern_.find(1, 0)] = nan;
    for (int repeat = 0; repeat < 2; ++repeat) {
      EXPECT_EQ(this->device_->factor(values, this->strict).outcome,
                FactorSummary::Outcome::not_finite);
      ASSERT_EQ(this->factor(Diagonal::dominant, 1).outcome, FactorSummary::Outcome::complete);
    }
    const std::vector<TypeParam> b(this->pattern_.n(), nan);
    EXPECT_TRUE(std::isnan(largest(this->device_->apply(Operation::plain, b))));
  }
}

TYPED_TEST(DeviceFactors, PerturbationDelaysNothing) {
  for (const auto& [method, front_threshold] : this->methods_and_thresholds()) {
    this->prepare({4, 4, 3, 12}, method, front_threshold);
    const std::vector<TypeParam> zeros(this->pattern_.nnz());
    const Pivoting perturbing{.perturbation = 0.5};
    for (int turn = 0; turn < 2; ++turn) {  // a recording and a replay
      EXPECT_EQ(this->device_->factor(zeros, perturbing).perturbed_count, this->pattern_.n());
    }
    const std::vector<TypeParam> ones(this->pattern_.n(), 1);
    EXPECT_EQ(this->device_->apply(Operation::plain, ones).back(), TypeParam(2));
    EXPECT_EQ(this->factor(Diagonal::zero, 1, perturbing).delayed_count, 0);
  }
}

}  // namespace
}  // namespace frond::detail::test
