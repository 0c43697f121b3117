// Times a Schur complement, the diagonal of the inverse and sparse solves: see docs/open.md.
#include <frond/factorization.hpp>

#include <optional>
#include <random>

#include "harness/placed.hpp"
#include "open/problems.hpp"
#include "runners/frond_settings.hpp"

namespace {

constexpr int vectors = 1000;
constexpr int dense_columns = 64;  // which are timed, and stand for all

void require(const frond::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

// An array where the solver wants it.
class Block {
 public:
  Block(const frond::Context& context, std::vector<double> entries, std::int64_t columns)
      : host_(std::move(entries)),
        columns_(columns),
        memory_(context.device() == frond::Device::cpu ? frond::Memory::host
                                                       : frond::Memory::device),
        mirror_(bench::place_for(context.device()), host_) {}

  [[nodiscard]] frond::DenseView<double> view() const {
    const std::int64_t rows = std::ssize(host_) / columns_;
    return {mirror_.data(), rows, columns_, rows, memory_};
  }
  [[nodiscard]] const std::vector<double>& fetched() const {
    mirror_.fetch();
    return host_;
  }

 private:
  std::vector<double> host_;
  std::int64_t columns_;
  frond::Memory memory_;
  bench::Mirror<double> mirror_;
};

Block values_of(const bench::GridProblem& problem, const frond::Context& context) {
  return {context, {problem.a.values().begin(), problem.a.values().end()}, 1};
}

void time_complement(const bench::GridProblem& problem, const frond::Context& context) {
  const std::int64_t m = std::ssize(problem.face);
  const Block values = values_of(problem, context);
  const Block s(context, std::vector<double>(m * m), m);
  std::optional<frond::Factorization<double>> factors;
  const auto make = [&] {
    require(factors.value().factor(values.view()));
    require(factors.value().schur(s.view()));
  };
  const double first = problem.least_time([&] {
    factors.emplace(frond::Analysis(problem.a, frond::Options().schur(problem.face), context));
    make();
  });
  problem.print(s.fetched(), first, problem.least_time(make));
}

void time_inverse(const bench::GridProblem& problem, const frond::Context& context) {
  const std::int64_t n = problem.a.n();
  const Block values = values_of(problem, context);
  frond::Factorization<double> factors(frond::Analysis(problem.a, {}, context));
  require(factors.factor(values.view()));
  const double factoring = problem.least_time([&] { require(factors.factor(values.view())); });
  const Block diagonal(context, std::vector<double>(n), 1);
  const double inverting =
      problem.least_time([&] { require(factors.inverse_diagonal(diagonal.view())); });

  std::mt19937 engine(n);
  std::vector<int> offsets(vectors + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::vector<int> sources(vectors);
  std::vector<int> places(vectors);
  for (std::vector<int>* list : {&sources, &places})
    std::ranges::generate(*list, [&] { return static_cast<int>(engine() % n); });
  const std::vector ones(vectors, 1.0);
  frond::DenseMatrix<double> found(vectors, vectors);
  const double sparse = problem.least_time([&] {
    require(factors.solve_sparse({offsets, sources, ones}, places, found));
  });

  std::vector<double> loads(n * dense_columns);
  for (int j = 0; j < dense_columns; ++j) loads[j * n + sources[j]] = 1;
  const Block b(context, loads, dense_columns);
  const Block x(context, std::move(loads), dense_columns);
  const double dense = problem.least_time([&] { require(factors.solve(b.view(), x.view())); }) *
                       vectors / dense_columns;
  const std::vector<double>& inverse = diagonal.fetched();
  const std::vector<double>& solved = x.fetched();
  for (int j = 0; j < dense_columns; ++j) {
    const double own = solved[j * n + sources[j]];
    if (std::max(std::abs(solved[j * n + places[0]] - found(0, j)),
                 std::abs(inverse[sources[j]] - own)) > 1e-10 * std::abs(own))
      throw std::runtime_error("the opened factors and the dense solve differ");
  }
  std::printf(" %9.1f %9.1f %6.2f %9.0f %9.1f %6.1f\n", factoring, inverting, inverting / factoring,
              dense, sparse, dense / sparse);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times the calls that open the factors, in milliseconds.");
  bool gpu = false;
  app.add_flag("--gpu", gpu);
  return bench::for_each_problem(
      app, argc, argv,
      "problem              face          trace     first     again    factor  diagonal  ratio"
      "     dense    sparse  ratio",
      [&](const bench::GridProblem& problem) {
        const frond::Context context = bench::context_for({{"device", gpu ? "gpu" : "cpu"}});
        time_complement(problem, context);
        time_inverse(problem, context);
      });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
