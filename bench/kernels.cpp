// GFLOP/s of one front on one thread: bench_kernels [ROWS PIVOTS]...
//
// Each cell has the rates of Frond's kernels and of its route through the BLAS, and then that of
// LAPACK's potrf or getrf if every row is a pivot. The rule in src/numeric/dense/blas/route.cpp
// comes from this. FROND_INSTRUCTIONS and OPENBLAS_CORETYPE pick the kernels of the two sides.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <stdexcept>
#include <vector>

#include "numeric/dense/blas/blas.hpp"
#include "numeric/dense/blocked.hpp"
#include "numeric/executor.hpp"

namespace frond::detail::host {
namespace {

// Each side of a comparison runs at least this often and this long, in turn with the other.
constexpr int fewest_runs = 5;
constexpr double fewest_seconds = 0.1;

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

const PrivateLibrary& lapack() {
  static const PrivateLibrary library("liblapack.so.3", serial_blas_environment());
  return library;
}

// A diagonally dominant front, stored as the solver stores it.
template <class T>
class Trial {
 public:
  Trial(Method method, Index size, Index pivots)
      : front_{.method = method, .size = size, .summed = pivots},
        layout_(Layout::padded(size, line<T>)),
        given_(front_.sides() * layout_.start(size)),
        entries_(executor_, given_.size()),
        scratch_(executor_, blocked_scratch_bytes(method, size, pivots, sizeof(T)) / sizeof(T)),
        columns_(2 * size),
        order_(2 * size),
        coupling_(size) {
    std::minstd_rand random;
    std::uniform_real_distribution<Real<T>> uniform(-1, 1);
    for (int side = 0; side < front_.sides(); ++side) {
      front_.columns[side] = &columns_[side * size];
      front_.order[side] = &order_[side * size];
      for (Index j = 0; j < size; ++j) {
        const Offset start = side * layout_.start(size) + layout_.start(j) - layout_.top(j);
        front_.columns[side][j] = entries_.data() + start;
        for (Index i = j; i < size; ++i) given_[start + i] = i == j ? size : uniform(random);
      }
    }
    front_.coupling = coupling_.data();
  }

  double seconds(BlasUse use) {
    std::ranges::copy(given_, entries_.data());
    Front<T> front = front_;
    const double start = thread_seconds();
    factor_blocked(
        kernels_, {}, Leftovers::delayed, 0, front, scratch_.data(), [] {}, use);
    if (front.eliminated != front.summed) throw std::runtime_error("a pivot failed");
    return thread_seconds() - start;
  }

  double lapack_seconds() {
    const int n = front_.size;
    std::vector<T> a(Offset{n} * n, T{0.5});
    for (Offset j = 0; j < n; ++j) a[j * n + j] = n;
    const bool lu = front_.method == Method::lu;
    const std::string name =
        "sdcz"[2 * is_complex<T> + !is_single<T>] + std::string(lu ? "getrf_" : "potrf_");
    using Getrf = void(const int*, const int*, T*, const int*, int*, int*);
    using Potrf = void(const char*, const int*, T*, const int*, int*, std::size_t);
    const PrivateLibrary& library = lapack();
    int info = 0;
    const double start = thread_seconds();
    if (lu) {
      library.find<Getrf>(name.c_str())(&n, &n, a.data(), &n, order_.data(), &info);
    } else {
      library.find<Potrf>(name.c_str())("L", &n, a.data(), &n, &info, 1);
    }
    if (info != 0) throw std::runtime_error("LAPACK failed");
    return thread_seconds() - start;
  }

 private:
  std::shared_ptr<Executor> executor_ = make_host_executor(Context::cpu());
  Kernels<T> kernels_ = kernels_for<T>(best_instruction_set());
  Front<T> front_;
  Layout layout_;
  std::vector<T> given_;
  Buffer<T> entries_;
  Buffer<T> scratch_;
  std::vector<T*> columns_;
  std::vector<Index> order_;
  std::vector<T> coupling_;
};

template <class T>
void compare(Method method, Index size, Index pivots) {
  Trial<T> trial(method, size, pivots);
  const bool with_lapack = pivots == size && method != Method::ldlh;
  std::array<double, 3> best{1e9, 1e9, 1e9};
  for (int run = 0; run < fewest_runs || run * best[0] < fewest_seconds; ++run) {
    best[0] = std::min(best[0], trial.seconds(BlasUse::never));
    best[1] = std::min(best[1], trial.seconds(BlasUse::always));
    if (with_lapack) best[2] = std::min(best[2], trial.lapack_seconds());
  }
  const double gigaflops = (is_complex<T> ? 4e-9 : 1e-9) * side_count(method) *
                           (std::pow(size, 3) - std::pow(size - pivots, 3)) / 3;
  std::printf(" %.0f / %.0f", gigaflops / best[0], gigaflops / best[1]);
  if (with_lapack) std::printf(" / %.0f", gigaflops / best[2]);
  std::printf(" |");
}

const char* name_of(Method method) {
  if (method == Method::cholesky) return "Cholesky";
  return method == Method::lu ? "LU" : "LDL^T";
}

void print_table(const std::vector<std::pair<Index, Index>>& shapes) {
  std::puts("| rows | pivots | method | float | double | complex float | complex double |");
  std::puts("|---|---|---|---|---|---|---|");
  for (const auto& [size, pivots] : shapes) {
    for (const Method method : {Method::cholesky, Method::ldlh, Method::lu}) {
      std::printf("| %d | %d | %s |", size, pivots, name_of(method));
      compare<float>(method, size, pivots);
      compare<double>(method, size, pivots);
      compare<std::complex<float>>(method, size, pivots);
      compare<std::complex<double>>(method, size, pivots);
      std::puts("");
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace frond::detail::host

int main(int argc, char** argv) try {
  std::vector<std::pair<int, int>> shapes;
  for (int k = 1; k < argc; k += 2) {
    const int rows = std::atoi(argv[k]);
    const int pivots = k + 1 < argc ? std::atoi(argv[k + 1]) : 0;
    if (pivots < 1 || rows < pivots)
      throw std::runtime_error("usage: bench_kernels [ROWS PIVOTS]...");
    shapes.emplace_back(rows, pivots);
  }
  if (shapes.empty()) shapes = {{300, 32}, {1000, 256}, {2000, 2000}};
  frond::detail::host::print_table(shapes);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
