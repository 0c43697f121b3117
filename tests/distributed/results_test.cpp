// The distributed factorization gives the results of one process.
#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "distributed/comparison.hpp"
#include "distributed/cube.hpp"
#include "support/devices.hpp"
#include "support/spills.hpp"

namespace frond::test {
namespace {

// Dense and symmetric. The pivots of its first rows lie in its last columns, many panels away.
Entries far_pivots(int n) {
  Random random(5);
  Entries a{n};
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j)
      a(i, j) = a(j, i) = i + j == n - 1 ? 2 : random.between(-1e-3, 1e-3);
  }
  return a;
}

TEST(Distributed, EveryKindInEveryScalar) {
  const EagerSharing eager;
  for_each_scalar([](auto scalar) {
    using T = decltype(scalar);
    for (const Shape shape :
         {Shape::definite, Shape::hermitian, Shape::symmetric, Shape::general}) {
      SCOPED_TRACE(testing::Message() << sizeof(T) << " bytes, shape " << static_cast<int>(shape));
      compare(cube(8, shape).matrix<T>());
    }
  });
}

TEST(Distributed, DelayedPivotsCrossRanks) {
  const EagerSharing eager;
  for (const Shape shape : {Shape::hermitian, Shape::symmetric, Shape::general}) {
    SCOPED_TRACE(static_cast<int>(shape));
    const Report report =
        compare(cube(8, shape, 2).matrix<Complex>(), {Options(unaided).pivot_threshold(0.45)});
    EXPECT_GT(report.delayed_pivots(), 100);
    EXPECT_EQ(report.two_by_two_pivots() > 0, shape != Shape::general);
  }
  compare(grid_kkt(30).matrix(), {unaided});
}

class DistributedOnGpu : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }
};

TEST_F(DistributedOnGpu, EveryKindInEveryScalar) {
  const EagerSharing eager;
  for_each_scalar([](auto scalar) {
    using T = decltype(scalar);
    for (const Shape shape :
         {Shape::definite, Shape::hermitian, Shape::symmetric, Shape::general}) {
      SCOPED_TRACE(testing::Message() << sizeof(T) << " bytes, shape " << static_cast<int>(shape));
      const Report report = compare(cube(6, shape).matrix<T>(), {.device = Device::gpu});
      EXPECT_EQ(report.device(), Device::gpu);
      EXPECT_GT(report.peak_device_bytes(), 0);
    }
  });
}

TEST_F(DistributedOnGpu, DelayedAndNullPivotsCrossBetweenGpusAndCpus) {
  const EagerSharing eager;
  const Device device = this_rank() == 1 ? Device::cpu : Device::gpu;
  for (const Shape shape : {Shape::hermitian, Shape::symmetric, Shape::general}) {
    SCOPED_TRACE(static_cast<int>(shape));
    const Report report =
        compare(cube(7, shape, 2).matrix<Complex>(),
                {.options = Options(unaided).pivot_threshold(0.45), .device = device});
    EXPECT_GT(report.delayed_pivots(), 50);
  }
  compare(grid_kkt(20).matrix(),
          {.options = unaided, .split = Split::first_has_none, .device = device});
  EXPECT_EQ(compare(grid_laplacian(20, 0).matrix(), {.device = device}).null_pivots(), 1);
}

TEST(Distributed, ColumnsWaitForPivotsInLaterPanels) {
  const EagerSharing eager;
  for (const Kind kind : {Kind::ldlt, Kind::lu})
    compare(far_pivots(250).matrix(), {Options(unaided).ordering(Ordering::natural).kind(kind)});
}

TEST(Distributed, NullPivotsInEveryPanel) {
  const EagerSharing eager;
  const DenseMatrix<double> u = random_block(200, 70);
  Entries a{200};
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < a.n; ++j) {
      for (int k = 0; k < u.columns(); ++k)
        a(i, j) += std::round(8 * u(i, k)) * std::round(8 * u(j, k)) * (k % 3 == 0 ? -1 : 1);
    }
  }
  for (const Kind kind : {Kind::ldlt, Kind::lu})
    EXPECT_EQ(
        compare(a.matrix(), {.options = Options().kind(kind).fronts(Use::always), .columns = 1})
            .null_pivots(),
        130);
}

TEST(Distributed, PerturbedPivotsAreNotDelayed) {
  const EagerSharing eager;
  const Matrix<double> a = grid_kkt(20).matrix();
  const Spread<double> spread(a);
  distributed::Factorization<double> factors(MPI_COMM_WORLD, spread.view(),
                                             Options(unaided).pivot_perturbation(1e-8));
  EXPECT_TRUE(factors.factor(spread.values));
  const Report report = factors.report();
  EXPECT_EQ(report.delayed_pivots(), 0);
  EXPECT_GT(report.perturbed_pivots(), 0);
  const DenseMatrix<double> b = random_block(a.n());
  DenseMatrix<double> x;
  EXPECT_TRUE(spread.solve(factors, b, x));
  EXPECT_LE(backward_error(a, b, x), 1e-13);
}

// Refinement would hide a fault in the factors.
TEST(Distributed, TheFactorsAloneAreAccurate) {
  const EagerSharing eager;
  for (const Shape shape : {Shape::definite, Shape::hermitian, Shape::symmetric, Shape::general}) {
    const Matrix<Complex> a = cube(9, shape, 3).matrix<Complex>();
    const Spread<Complex> spread(a);
    distributed::Factorization<Complex> factors(MPI_COMM_WORLD, spread.view(),
                                                Options(unaided).pivot_threshold(0.4));
    EXPECT_TRUE(factors.factor(spread.values));
    for (const Operation operation : operations)
      EXPECT_LE(error_of_apply(a, spread, factors, operation), 1e-12) << static_cast<int>(shape);
  }
}

TEST(Distributed, WideBlocksThreadsAndManyColumns) {
  for (const char* name : {"poisson3d", "convection3d"}) {
    const auto a = std::get<Matrix<double>>(gallery(name, 24));
    EXPECT_EQ(compare(a, {.threads = 2, .columns = 35}).attempts(), 1);
  }
}

TEST(Distributed, RanksWithoutRows) {
  for (const bool shares : {false, true}) {
    const EagerSharing eager(shares);
    for (const Split split : {Split::first_has_none, Split::first_has_all, Split::even}) {
      for (const Use fronts : {Use::always, Use::never})
        compare(grid_flow(12).matrix(), {Options().fronts(fronts), split});
      for (const int n : {0, 1, 2}) {
        Entries tiny{n};
        for (int i = 0; i < n; ++i) tiny(i, n - 1 - i) = 2 + i;
        compare(tiny.matrix(), {.split = split});
      }
    }
  }
}

TEST(Distributed, HalfStorage) {
  const EagerSharing eager;
  compare(cube(5, Shape::definite).matrix(), {.storage = Storage::symmetric_half});
  compare(cube(5, Shape::hermitian).matrix<Complex>(), {.storage = Storage::hermitian_half});
  compare(cube(5, Shape::symmetric).matrix<Complex>(), {.storage = Storage::symmetric_half});
}

TEST(Distributed, UnsortedRepeatedEntriesCountedFromOne) {
  const Matrix<double> a = grid_flow(9).matrix();
  const Spread<double> plain(a);
  std::vector<int> offsets{1};
  std::vector<std::int64_t> columns;
  std::vector<double> values;
  for (int i = 0; i < plain.rows; ++i) {
    for (const double share : {0.25, 0.75}) {
      for (auto k = plain.offsets[i + 1] - 1; k >= plain.offsets[i]; --k) {
        columns.push_back(plain.columns[k] + 1);
        values.push_back(share * plain.values[k]);
      }
    }
    offsets.push_back(static_cast<int>(columns.size()) + 1);
  }
  distributed::Factorization<double> factors(MPI_COMM_WORLD,
                                             csr(plain.rows, offsets, columns, values).one_based());
  EXPECT_TRUE(factors.factor(values));
  const DenseMatrix<double> b = random_block(a.n());
  DenseMatrix<double> x;
  EXPECT_TRUE(plain.solve(factors, b, x));
  EXPECT_LE(backward_error(a, b, x), 1e-13);
}

TEST(Distributed, SymmetryIsFoundThroughNoise) {
  Entries a = grid_kkt(10);
  a(0, a.n - 1) = 1e-17;
  EXPECT_EQ(compare(a.matrix()).kind(), Kind::ldlt);
  a(0, a.n - 1) = 1e-2;
  EXPECT_EQ(compare(a.matrix()).kind(), Kind::lu);
}

Matrix<double> leaves_around_hubs(int n, int links) {
  Random random(4);
  Entries a{n};
  for (int i = 0; i < a.n; ++i) {
    a(i, i) = i < 100 ? 300 : i % 50 == 0 ? 1e-6 : -8;
    for (int k = 0; k < links && i >= 100; ++k) {
      const int j = random.below(100);
      a(i, j) = a(j, i) = random.between(-1, 1);
    }
  }
  return a.matrix();
}

TEST(Distributed, ManyLeavesUnderOneSharedFront) {
  const EagerSharing eager;
  compare(leaves_around_hubs(3000, 6), {Options(unaided).ordering(Ordering::amd)});
}

TEST_F(DistributedOnGpu, OnlyACrowdOfLeavesGoesToTheCpu) {
  const EagerSharing eager;
  const Trial trial{.options = Options(unaided).ordering(Ordering::amd), .device = Device::gpu};
  const std::string_view words = "factored on the CPU";
  EXPECT_FALSE(is_noted(compare(leaves_around_hubs(300, 30), trial), words));
  EXPECT_EQ(is_noted(compare(leaves_around_hubs(3000, 6), trial), words), rank_count() > 1);
}

TEST(Distributed, NullPivotsDoNotCrowdASharedFront) {
  const EagerSharing eager;
  constexpr int hubs = 60;
  Entries a{6000};
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < hubs; ++j) {
      if (i < hubs || j == i % hubs) a(i, j) = a(j, i) = 1;
    }
  }
  const Report report = compare(a.matrix(), {.options = Options(unaided), .columns = 1});
  EXPECT_EQ(report.null_pivots(), a.n - 2 * hubs);
  EXPECT_LT(report.largest_front(), 10 * hubs);
}

TEST(Distributed, SingularMatrices) {
  const EagerSharing eager;
  Entries floating = grid_laplacian(30, 0);
  append(floating, grid_laplacian(11, 0, 2));
  append(floating, Entries{3});
  const Matrix<double> a = floating.matrix();
  for (const Kind kind : {Kind::automatic, Kind::lu})
    EXPECT_EQ(compare(a, {Options().kind(kind).fronts(Use::always)}).null_pivots(), 5);

  const Spread<double> spread(a);
  distributed::Factorization<double> factors(MPI_COMM_WORLD, spread.view());
  EXPECT_EQ(factors.factor(spread.values).code(), StatusCode::singular);
  DenseMatrix<double> b(a.n(), 2);
  b(7, 1) = 1;
  DenseMatrix<double> x;
  const Status status = spread.solve(factors, b, x);
  EXPECT_EQ(status.code(), StatusCode::inconsistent);
  EXPECT_NE(status.message().find("right-hand side 1"), std::string::npos);
  EXPECT_TRUE(same_everywhere(status));
}

TEST(Distributed, RefactoringFollowsTheValuesAndRepeatsItsBits) {
  const EagerSharing eager;
  const Spread<double> definite(cube(7, Shape::definite).matrix());
  distributed::Factorization<double> factors(MPI_COMM_WORLD, definite.view());
  const DenseMatrix<double> b = random_block(factors.n());
  for (const auto& [shape, kind] : {std::pair(Shape::definite, Kind::cholesky),
                                    {Shape::general, Kind::lu},
                                    {Shape::hermitian, Kind::ldlt},
                                    {Shape::general, Kind::lu},
                                    {Shape::definite, Kind::cholesky}}) {
    const Matrix<double> a = cube(7, shape, 9).matrix();
    const Spread<double> spread(a);
    std::array<DenseMatrix<double>, 3> x;
    for (DenseMatrix<double>& solution : x) {
      EXPECT_TRUE(factors.factor(spread.values));
      EXPECT_TRUE(spread.solve(factors, b, solution));
    }
    EXPECT_EQ(factors.report().kind(), kind);
    EXPECT_LE(backward_error(a, b, x[0]), 1e-13);
    EXPECT_EQ(std::memcmp(&x[1](0, 0), &x[2](0, 0), a.n() * sizeof(double)), 0);
  }
}

TEST(Distributed, OptionsOfPivotingAndScaling) {
  const EagerSharing eager;
  const Matrix<double> a = cube(6, Shape::general).matrix();
  for (const Scaling scaling : {Scaling::none, Scaling::equilibrate, Scaling::matching})
    compare(a, {Options().scaling(scaling)});

  const Spread<double> spread(a);
  distributed::Factorization<double> factors(MPI_COMM_WORLD, spread.view());
  const DenseMatrix<double> b = random_block(a.n());
  DenseMatrix<double> x;
  int levels = 0;
  for (; factors.increase_quality(); ++levels) {
    EXPECT_TRUE(factors.factor(spread.values));
    EXPECT_TRUE(spread.solve(factors, b, x));
    EXPECT_LE(backward_error(a, b, x), 1e-13);
  }
  EXPECT_GT(levels, 0);
}

TEST(Distributed, TheFirstRankPlansOnTheCoresOfTheOthers) {
  cpu_set_t given;
  sched_getaffinity(0, sizeof given, &given);
  // As a launcher would, bind each rank to a core.
  cpu_set_t bound;
  CPU_ZERO(&bound);
  for (int core = 0, k = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &given) && k++ == this_rank() % CPU_COUNT(&given)) CPU_SET(core, &bound);
  }
  sched_setaffinity(0, sizeof bound, &bound);
  cpu_set_t seen = bound;
  const Options options = Options().progress([&](Phase phase, double /*done*/) {
    if (phase == Phase::analyse) sched_getaffinity(0, sizeof seen, &seen);
    return true;
  });
  const Spread<double> spread(grid_laplacian(160, 1).matrix());
  distributed::Factorization<double> factors(MPI_COMM_WORLD, spread.view(), options);
  EXPECT_EQ(CPU_COUNT(&seen), this_rank() == 0 ? std::min(rank_count(), CPU_COUNT(&given)) : 1);
  sched_getaffinity(0, sizeof seen, &seen);
  EXPECT_TRUE(CPU_EQUAL(&seen, &bound));
  sched_setaffinity(0, sizeof given, &given);
  EXPECT_TRUE(factors.factor(spread.values));

  const Options cancelling = Options().progress([](Phase, double done) { return done == 0; });
  EXPECT_TRUE(throws(ErrorCode::cancelled, "cancelled", [&] {
    distributed::Factorization<double>(MPI_COMM_WORLD, spread.view(), cancelling);
  }));
}

// The public matrices, in the folder that FROND_MATRICES names.
TEST(Collection, GivesTheResultsOfOneProcess) {
  const char* folder = std::getenv("FROND_MATRICES");
  if (folder == nullptr) GTEST_SKIP() << "FROND_MATRICES is not set";
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".gz") paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  const EagerSharing eager;
  for (const std::filesystem::path& path : paths) {
    SCOPED_TRACE(path.filename());
    std::visit([](const auto& a) { compare(a, {.columns = 1}); }, read_any_matrix(path));
  }
}

}  // namespace
}  // namespace frond::test
