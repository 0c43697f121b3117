// Random patterns, scalings and options, with their ranks from dense LAPACK. A failure prints its
// seed, and FROND_SEEDS=N runs N seeds in place of the usual few.
#include "distributed/spread.hpp"
#include "support/random_trials.hpp"
#include "support/reducible.hpp"

namespace frond::test {
namespace {

template <class T>
void check(int seed, bool one_tree) {
  RandomTrial trial = make_trial(seed, is_complex<T>, is_single<T>);
  const std::optional<int> rank =
      decisive_rank(to_dense(trial.core.matrix<Complex>()), is_single<T>);
  if (!rank) return;
  if (one_tree) trial.options.fronts(Use::always).block_triangular(Use::never);
  if (trial.options.get("kind") != "lu" && trial.options.get("fronts") == "never")
    trial.options.fronts(Use::automatic);
  const EagerSharing eager;
  const Matrix<T> a = trial.scaled.matrix<T>();
  const Spread<T> spread(a);
  distributed::Factorization<T> factors(MPI_COMM_WORLD, spread.view(), trial.options);
  const Status status = factors.factor(spread.values);
  SCOPED_TRACE(testing::Message() << "seed " << seed << ", " << describe(trial)
                                  << factors.report());
  EXPECT_TRUE(is(status, *rank == a.n() ? StatusCode::success : StatusCode::singular));
  if (!status && status.code() != StatusCode::singular) return;
  EXPECT_EQ(factors.rank(), *rank);
  const auto operation = static_cast<Operation>(seed % 3);
  const DenseMatrix<T> b = product(a, random_block<T>(a.n()), operation);
  DenseMatrix<T> x;
  EXPECT_TRUE(succeeds(spread.solve(factors, b, x, operation)));
  EXPECT_LE(backward_error(a, b, x, operation), is_single<T> ? 5e-5 : 1e-13);
}

TEST(Property, RanksAndSolvesInEveryScalar) {
  int first = 0;
  for_each_scalar([&]<class T>(T) {
    first += 100000;
    for (int k = 0; k < seed_count(); ++k) check<T>(first + k, k % 2 == 0);
  });
}

// On three ranks, the other null vectors used to hide the bound of one null pivot.
TEST(Property, ANullPivotIsJudgedByItsOwnNullVector) {
  check<double>(201983, true);
}

}  // namespace
}  // namespace frond::test
