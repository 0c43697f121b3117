// Whatever goes wrong on one rank, every rank learns the same of it, and none is left waiting.
#include <cstdlib>
#include <new>

#include "distributed/spread.hpp"
#include "support/devices.hpp"
#include "support/reducible.hpp"

namespace {

// The allocation that is to fail, counted down. It is negative if none is.
long failing_allocation = -1;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (failing_allocation >= 0 && failing_allocation-- == 0) throw std::bad_alloc();
  if (void* block = std::malloc(bytes + 1)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  std::free(block);
}
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  std::free(block);
}

namespace frond::test {
namespace {

using Factors = distributed::Factorization<double>;

bool is_last() {
  return this_rank() == rank_count() - 1;
}

void expect_error(ErrorCode code, std::string_view words, const std::function<void()>& call) {
  std::string text = "no error";
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code);
    text = error.what();
  }
  EXPECT_NE(text.find(words), std::string::npos) << text;
  EXPECT_TRUE(same_everywhere(text));
}

void expect_refusal(std::string_view words, const std::function<void()>& call) {
  expect_error(ErrorCode::invalid_argument, words, call);
}

TEST(Failures, ABadMatrixOnOneRank) {
  const Spread<double> good(grid_flow(6).matrix());
  const auto spoiled = [&](std::string_view words,
                           const std::function<void(Spread<double>&)>& spoil) {
    Spread<double> bad = good;
    if (is_last()) spoil(bad);
    expect_refusal(words, [&] { Factors(MPI_COMM_WORLD, bad.view()); });
  };
  spoiled("is 36, outside", [](auto& bad) { bad.columns.back() = 36; });
  spoiled("must rise", [](auto& bad) { std::swap(bad.offsets[1], bad.offsets[2]); });
  spoiled("offsets", [](auto& bad) { bad.offsets.pop_back(); });
  spoiled("(on rank " + std::to_string(rank_count() - 1), [](auto& bad) { bad.values.pop_back(); });
  expect_refusal("mirror image",
                 [&] { Factors(MPI_COMM_WORLD, good.view(), Options().kind(Kind::ldlt)); });
  expect_refusal("communicator", [&] { Factors(MPI_COMM_NULL, good.view()); });
}

TEST(Failures, WhatIsNotBuiltIsRefused) {
  const Spread<double> a(grid_flow(4).matrix());
  for (const Options& options : {Options().fill_level(0), Options().apply_only(true),
                                 Options().factor_precision(Precision::single)}) {
    expect_refusal("has no", [&] { Factors(MPI_COMM_WORLD, a.view(), options); });
  }
  const Spread<double> symmetric(grid_laplacian(4, 1).matrix());
  expect_refusal("without fronts",
                 [&] { Factors(MPI_COMM_WORLD, symmetric.view(), Options().fronts(Use::never)); });
  // No machine has so many GPUs.
  EXPECT_TRUE(throws(ErrorCode::device_fault, "no GPU can be used", [&] {
    Factors(MPI_COMM_WORLD, a.view(), {}, is_last() ? Context::gpu(200) : Context::cpu());
  }));
}

TEST(Failures, BadCallsLoseNothing) {
  const Matrix<double> a = grid_flow(6).matrix();
  const Spread<double> spread(a);
  Factors factors(MPI_COMM_WORLD, spread.view());
  std::vector<double> v(spread.rows, 1.0);
  expect_refusal("no factors", [&] { (void)factors.solve(v, v); });
  expect_refusal("no factors", [&] { (void)factors.rank(); });
  EXPECT_TRUE(factors.factor(spread.values));
  expect_refusal("inertia", [&] { (void)factors.inertia(); });
  const std::size_t lack = is_last() ? 1 : 0;
  expect_refusal("values", [&] { (void)factors.factor(std::span(spread.values).subspan(lack)); });
  expect_refusal("rows", [&] { (void)factors.solve(std::span(v).subspan(lack), v); });
  DenseMatrix<double> x(spread.rows, 1 + lack);
  if (rank_count() > 1) expect_refusal("right-hand sides", [&] { factors.apply(x, x); });

  const DenseMatrix<double> b = random_block(a.n());
  EXPECT_TRUE(spread.solve(factors, b, x));
  EXPECT_LE(backward_error(a, b, x), 1e-13);
}

TEST(Failures, NumbersThatAreNotFinite) {
  const Matrix<double> a = grid_laplacian(6, 1).matrix();
  Spread<double> spread(a);
  const std::vector<double> values = spread.values;
  if (is_last()) spread.values.back() = NAN;
  Factors factors(MPI_COMM_WORLD, spread.view());
  Status status = factors.factor(spread.values);
  EXPECT_EQ(status.message(), "the entry in row 35, column 35 is not finite");

  EXPECT_TRUE(factors.factor(values));
  EXPECT_EQ(factors.factor(spread.values).message(), status.message());
  EXPECT_TRUE(factors.factor(values));
  DenseMatrix<double> b = random_block(a.n());
  b(20, 0) = INFINITY;
  DenseMatrix<double> x;
  status = spread.solve(factors, b, x);
  EXPECT_EQ(status.code(), StatusCode::not_finite);
  EXPECT_EQ(status.index(), 20);
}

TEST(Failures, CholeskyNamesItsColumnWhereverThatLies) {
  const EagerSharing eager;
  for (int row = 0; row < 400; row += 21) {
    Entries a = grid_laplacian(20, 1);
    a(row, row) = -1;
    const Spread<double> spread(a.matrix());
    Factors factors(MPI_COMM_WORLD, spread.view(), Options().kind(Kind::cholesky));
    const Status status = factors.factor(spread.values);
    EXPECT_EQ(status.code(), StatusCode::not_positive_definite);
    EXPECT_EQ(status.index(), row);
  }
}

TEST(Failures, Cancellation) {
  const Spread<double> a(grid_flow(6).matrix());
  const Options options = Options().progress(
      [](Phase phase, double done) { return phase == Phase::analyse || done == 0; });
  Factors factors(MPI_COMM_WORLD, a.view(), options);
  expect_error(ErrorCode::cancelled, "cancelled", [&] { (void)factors.factor(a.values); });
}

// Runs all the phases, and returns whether they ended well. If they did, the answer is right.
bool run_through(const Matrix<double>& a, const Spread<double>& spread, const Options& options,
                 long allocation) {
  const DenseMatrix<double> b = product(a, random_block(a.n()));
  DenseMatrix<double> x(a.n(), 1);
  const Context context = Context::cpu().with_threads(1);
  Status status;
  bool failed = false;
  try {
    failing_allocation = allocation;
    Factors factors(MPI_COMM_WORLD, spread.view(), options, context);
    status = factors.factor(spread.values);
    status = factors.solve(spread.part(b.view()), spread.part(x.view()));
    (void)factors.determinant();
    (void)factors.report();
  } catch (const Error& error) {
    failed = true;
    EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
  }
  failing_allocation = -1;
  EXPECT_TRUE(same_everywhere(failed ? "failed" : "done"));
  if (failed) return false;
  spread.complete(x);
  EXPECT_TRUE(status);
  EXPECT_LE(backward_error(a, b, x), 1e-13);
  return true;
}

// One tree with delayed and null pivots, small blocks beside frontal ones, and one cut block.
std::vector<std::pair<Entries, Options>> one_of_each_layout(int side) {
  Entries tree = grid_kkt(side);
  append(tree, grid_laplacian(3, 0));
  Random random(1);
  Entries blocks = acyclic(20, random);
  append(blocks, time_steps(2, side));
  return {{tree, Options().matching(Matching::none)},
          {blocks, Options().fronts(Use::always)},
          {grid_flow(side), Options().fronts(Use::never)}};
}

TEST(Failures, TheMemoryLimitOfOneRank) {
  const EagerSharing eager;
  for (auto& [entries, options] : one_of_each_layout(24)) {
    const Matrix<double> a = entries.matrix();
    const Spread<double> spread(a);
    int failures = 0;
    for (std::int64_t limit = 1000;
         !run_through(a, spread, options.host_memory_limit(is_last() ? limit : 0), -1);
         limit += limit / 4) {
      ++failures;
    }
    EXPECT_GT(failures, 10);
  }
}

// FROND_EVERY_ALLOCATION makes it try each, which takes minutes.
TEST(Failures, AnAllocationOnOneRank) {
  const EagerSharing eager;
  const long step = std::getenv("FROND_EVERY_ALLOCATION") != nullptr ? 1 : 13;
  for (const auto& [entries, options] : one_of_each_layout(6)) {
    const Matrix<double> a = entries.matrix();
    const Spread<double> spread(a);
    for (const int rank : {0, rank_count() - 1}) {
      long allocation = rank_count();
      while (!run_through(a, spread, options, this_rank() == rank ? allocation : -1))
        allocation += step;
      EXPECT_GT(allocation, 100);
    }
  }
}

}  // namespace
}  // namespace frond::test
