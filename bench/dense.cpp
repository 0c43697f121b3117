// Factors one dense matrix as a single front, beside LAPACK and the BLAS's matrix product. This is
// the measure of the host's own kernels.
#include <frond/frond.hpp>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <numeric>
#include <vector>

#include "harness/meters.hpp"

extern "C" {
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*, std::size_t, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
}

namespace {

constexpr bench::Repeats repeats{5, 1};

// Symmetric and diagonally dominant.
frond::Matrix<double> dense_matrix(int n) {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      columns.push_back(j);
      values.push_back(i == j ? n : 1.0 / (1 + i + j));
    }
    offsets.push_back(offsets.back() + n);
  }
  return {std::move(offsets), std::move(columns), std::move(values)};
}

double frond_ms(const frond::Matrix<double>& a, frond::Kind kind) {
  const auto options = frond::Options().kind(kind).ordering(frond::Ordering::natural);
  frond::Factorization<double> factors(frond::Analysis(a.view(), options, frond::Context::cpu()));
  return bench::median_ms(
      [&] {
        if (const frond::Status status = factors.factor(a.values()); !status)
          throw std::runtime_error(status.message());
      },
      repeats);
}

void compare(int n) {
  const frond::Matrix<double> a = dense_matrix(n);
  std::vector<double> work(a.values().size());
  std::vector<int> pivots(n);
  int info = 0;
  const auto on_copy = [&](const auto& call) {
    return bench::median_ms(
        [&] {
          std::ranges::copy(a.values(), work.begin());
          call();
        },
        repeats);
  };
  const double one = 1;
  const double* given = a.values().data();
  const double cube = 1e-6 * n * n * n;
  std::printf(
      "| %d | %.0f | %.0f | %.0f | %.0f | %.0f |\n", n,
      cube / 3 / frond_ms(a, frond::Kind::cholesky),
      cube / 3 / on_copy([&] { dpotrf_("L", &n, work.data(), &n, &info, 1); }),
      2 * cube / 3 / frond_ms(a, frond::Kind::lu),
      2 * cube / 3 / on_copy([&] { dgetrf_(&n, &n, work.data(), &n, pivots.data(), &info); }),
      2 * cube / on_copy([&] {
        dgemm_("N", "T", &n, &n, &n, &one, given, &n, given, &n, &one, work.data(), &n, 1, 1);
      }));
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("GFLOP/s of dense factorizations. OMP_NUM_THREADS sets the threads of both sides.");
  std::vector<int> sizes{500, 3000};
  app.add_option("sizes", sizes, "orders of the matrices")->check(CLI::Range(1, 40000));
  CLI11_PARSE(app, argc, argv);
  std::puts(
      "| n | Frond Cholesky | dpotrf | Frond LU | dgetrf | dgemm |\n|---|---|---|---|---|---|");
  for (const int n : sizes) compare(n);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
