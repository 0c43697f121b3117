// The entry point of every runner, which compare.py calls as
//
//   bench_SOLVER '{"problem": FILE, "settings": {NAME: TEXT}, "repeats": 5, "seconds": 1}'
//
// It prints a line of JSON after each phase, and the last holds everything. With "factoring_only":
// true, the refactorization is the last phase. With no argument it takes one such request from each
// line of its input, and prints "done" after each.
#include "harness/trial.hpp"

#include <nlohmann/json.hpp>

#include <iostream>

namespace {

void serve(const std::string& text) {
  const auto request = nlohmann::json::parse(text);
  const auto settings = request.at("settings").get<bench::Settings>();
  bench::Problem problem = bench::read_problem(request.at("problem"));
  try {
    bench::warm_up(problem.traits, settings);
    bench::run_trial(std::move(problem), settings, {request.at("repeats"), request.at("seconds")},
                     request.value("factoring_only", false), bench::print);
  } catch (const bench::Declined& reason) {
    bench::print({{}, {{"declined", reason.what()}}});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("this program is run by bench/compare.py");
  if (argc == 2) {
    serve(argv[1]);
    return 0;
  }
  for (std::string line; std::getline(std::cin, line);) {
    serve(line);
    std::cout << "done" << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
