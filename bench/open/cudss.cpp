// The time of cuDSS for the Schur complements of frond.cpp, under the better of its default levels
// of dissection and 14.
#include "harness/placed.hpp"
#include "open/problems.hpp"

namespace {

// Symmetric problems are taken to be definite.
void measure(const bench::GridProblem& problem) {
  const bench::Sparse a = bench::sparse_of(problem.a);
  const bench::Traits traits{a == bench::transposed(a) ? frond::Kind::cholesky : frond::Kind::lu};
  bench::Place& place = bench::device_place();
  const bench::PlacedMatrix given(place,
                                  bench::in_layout(a, {.upper = traits.kind != frond::Kind::lu}));
  const bench::PlacedSystem system(place, a, 1);
  std::vector<double> s(std::max<std::size_t>(a.n(), problem.face.size() * problem.face.size()));
  const bench::Mirror<double> complement(place, s);
  bench::Input input = given.with(system);
  input.x = complement.data();

  double first = std::numeric_limits<double>::infinity();
  double again = first;
  for (bench::Settings settings : {bench::Settings{}, {{"levels", "14"}}}) {
    settings.insert({{"matching", "none"}, {"schur", std::to_string(problem.face.size())}});
    std::unique_ptr<bench::Solver> solver;
    const auto factor = [&] {
      solver->factor();
      place.synchronize();
    };
    first = std::min(first, problem.least_time([&] {
      solver = bench::make_solver(traits, settings);
      solver->attach(input);
      solver->analyse();
      factor();
    }));
    again = std::min(again, problem.least_time(factor));
  }
  complement.fetch();
  problem.print(s, first, again);
  std::puts("");
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Times the Schur complements of cuDSS, in milliseconds.");
  return bench::for_each_problem(
      app, argc, argv, "problem              face          trace     first     again", measure);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
