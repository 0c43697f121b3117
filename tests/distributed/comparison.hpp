// A distributed factorization beside that of one process.
#pragma once

#include <algorithm>
#include <optional>

#include "distributed/spread.hpp"

namespace frond::test {

inline constexpr Operation operations[] = {Operation::plain, Operation::transpose,
                                           Operation::adjoint};

struct Trial {
  Options options = {};
  Split split = Split::even;
  Storage storage = Storage::full;
  int threads = 1;
  int columns = 3;
  Device device = Device::cpu;
};

// Factors both ways, and solves a consistent system. Returns the distributed report.
template <class T>
Report compare(const Matrix<T>& a, const Trial& trial = {}) {
  const Spread<T> spread(a, trial.split, trial.storage != Storage::full);
  distributed::Factorization<T> factors(MPI_COMM_WORLD, spread.view().stored_as(trial.storage),
                                        trial.options,
                                        Context(trial.device).with_threads(trial.threads));
  EXPECT_EQ(factors.n(), a.n());
  EXPECT_EQ(factors.first_row(), spread.first);
  const Status status = factors.factor(spread.values);
  EXPECT_TRUE(same_everywhere(status));
  Report report = factors.report();
  const bool usable = status || status.code() == StatusCode::singular;
  const std::int64_t rank = usable ? factors.rank() : 0;
  const Inertia inertia = usable && factors.has_inertia() ? factors.inertia() : Inertia{};
  const Determinant<T> determinant = usable ? factors.determinant() : Determinant<T>{};
  EXPECT_EQ(usable ? std::ssize(factors.null_rows()) : a.n(), a.n() - rank);

  // The last rank checks, so that all that it compares has come to it.
  std::optional<Factorization<T>> alone;
  if (this_rank() == rank_count() - 1) {
    alone.emplace(Analysis(a, trial.options, Context::cpu().with_threads(1)));
    EXPECT_EQ(status.code(), alone->factor(a.values()).code()) << status.message();
    EXPECT_EQ(report.kind(), alone->report().kind());
    EXPECT_EQ(report.nnz(), a.nnz());
  }
  if (!usable) return report;
  if (alone) {
    EXPECT_EQ(rank, alone->rank());
    EXPECT_EQ(inertia, alone->has_inertia() ? alone->inertia() : Inertia{});
    const double rounding = std::numeric_limits<decltype(std::abs(T{}))>::epsilon();
    const double doubt = rounding * (a.n() + alone->condition_estimate());
    if (status && doubt < 0.1) {
      // The n logarithms are added in another order.
      const double summing = a.n() * 0x1p-53 * std::abs(determinant.log_magnitude);
      EXPECT_NEAR(determinant.log_magnitude, alone->determinant().log_magnitude,
                  100 * doubt + summing);
      EXPECT_LE(std::abs(determinant.sign - alone->determinant().sign), std::min(1.0, 100 * doubt));
    }
  }
  for (const Operation operation : operations) {
    const int columns = operation == Operation::plain ? trial.columns : 1;
    const DenseMatrix<T> b = product(a, random_block<T>(a.n(), columns), operation);
    DenseMatrix<T> x;
    const Status solved = spread.solve(factors, b, x, operation);
    EXPECT_TRUE(same_everywhere(solved));
    if (!alone) continue;
    DenseMatrix<T> other(a.n(), columns);
    EXPECT_EQ(solved.code(), alone->solve(b, other, operation).code()) << solved.message();
    if (solved) {
      EXPECT_LE(backward_error(a, b, x, operation), is_single<T> ? 5e-5 : 1e-13);
    }
  }
  return report;
}

// The backward error of a solve in place, with no refinement.
template <class T>
double error_of_apply(const Matrix<T>& a, const Spread<T>& spread,
                      distributed::Factorization<T>& factors, Operation operation) {
  const DenseMatrix<T> b = random_block<T>(a.n(), 1 + 2 * static_cast<int>(operation));
  DenseMatrix<T> x = b;
  factors.apply(spread.part(x.view()), spread.part(x.view()), operation);
  spread.complete(x);
  return backward_error(a, b, x, operation);
}

}  // namespace frond::test
