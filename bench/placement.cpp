// Times cpu, gpu, hybrid at several thresholds, and auto, on problems from n = 100 up. The table
// shows where the default threshold belongs and how far auto is from the best choice. Values and
// right-hand sides start and end in host memory.
#include <frond/factorization.hpp>
#include <frond/gallery.hpp>

#include "harness/meters.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

namespace {

using frond::Device;

constexpr bench::Repeats repeats = {.count = 3, .seconds = 0.1};
constexpr std::array phases = {"first solution", "factor", "solve"};

struct Mode {
  std::string name;
  Device device;
  frond::Options options;
};

struct Timing {
  std::array<double, phases.size()> ms;
  Device chosen;
};

// Auto comes last.
std::vector<Mode> modes_of_machine(const std::vector<std::int64_t>& thresholds) {
  std::vector<Mode> modes = {{"cpu", Device::cpu, {}}};
  if (frond::gpu_available()) {
    modes.push_back({"gpu", Device::gpu, {}});
    for (const std::int64_t rows : thresholds) {
      modes.push_back({"hybrid " + std::to_string(rows), Device::hybrid,
                       frond::Options().gpu_front_threshold(rows)});
    }
  }
  modes.push_back({"auto", Device::automatic, {}});
  return modes;
}

template <class T>
Timing measure(const frond::Matrix<T>& a, const Mode& mode) {
  const std::vector<T> b(a.n(), T(1));
  std::vector<T> x(a.n());
  std::optional<frond::Factorization<T>> factors;
  const auto require = [&](const frond::Status& status) {
    if (!status) throw std::runtime_error(mode.name + ": " + status.message());
  };
  const auto factor = [&] { require(factors->factor(a.values())); };
  const auto solve = [&] { require(factors->solve(b, x)); };
  const double first = bench::time_ms([&] {
    factors.emplace(frond::Analysis(a, mode.options, mode.device));
    factor();
    solve();
  });
  return {{first, bench::median_ms(factor, repeats), bench::median_ms(solve, repeats)},
          factors->report().device()};
}

std::vector<Timing> measure_all(const frond::AnyMatrix& matrix, const std::vector<Mode>& modes) {
  std::vector<Timing> timings;
  timings.reserve(modes.size());
  for (const Mode& mode : modes) {
    timings.push_back(std::visit([&](const auto& a) { return measure(a, mode); }, matrix));
  }
  return timings;
}

void print_rows(const std::string& problem, const std::vector<Mode>& modes) {
  const std::size_t colon = problem.find(':');
  if (colon == std::string::npos) throw std::runtime_error("expected NAME:SIZE");
  const auto matrix =
      frond::gallery(problem.substr(0, colon), std::stoll(problem.substr(colon + 1)));
  const long long n = std::visit([](const auto& a) { return a.n(); }, matrix);
  const std::vector<Timing> timings = measure_all(matrix, modes);
  const Timing& automatic = timings.back();
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    std::printf("| %s | %lld | %s |", problem.c_str(), n, phases[phase]);
    double best = timings.front().ms[phase];
    for (const Timing& timing : timings) {
      std::printf(" %.3f |", timing.ms[phase]);
      if (&timing != &automatic) best = std::min(best, timing.ms[phase]);
    }
    std::printf(" %s | %.2f |\n", std::string(to_string(automatic.chosen)).c_str(),
                automatic.ms[phase] / best);
  }
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> problems = {
      "poisson2d:10",    "poisson2d:32",    "poisson2d:100",   "poisson2d:300", "poisson2d:700",
      "poisson3d:10",    "poisson3d:16",    "poisson3d:25",    "poisson3d:40",  "poisson3d:60",
      "convection3d:10", "convection3d:20", "convection3d:40", "elasticity:8",  "elasticity:16",
      "circuit:3000",    "circuit:100000",  "stokes:30",       "stokes:150"};
  std::vector<std::int64_t> thresholds = {32, 64, 128, 256, 512};
  CLI::App app("Times every placement of the fronts, in milliseconds.");
  app.option_defaults()->always_capture_default();
  app.add_option("problems", problems, "Gallery problems, as NAME:SIZE");
  app.add_option("--thresholds", thresholds, "Values of gpu_front_threshold for hybrid");
  CLI11_PARSE(app, argc, argv);

  const std::vector<Mode> modes = modes_of_machine(thresholds);
  for (const char* name : {"poisson3d", "convection3d", "kkt"}) {
    measure_all(frond::gallery(name, 12), {modes.begin(), modes.begin() + 2});  // loads the kernels
  }
  std::string header = "| problem | n | phase |";
  std::string rule = "| --- | --: | --- |";
  for (const Mode& mode : modes) {
    header += " " + mode.name + " |";
    rule += " --: |";
  }
  std::printf("%s auto chose | auto / best |\n%s --- | --: |\n", header.c_str(), rule.c_str());
  int failures = 0;
  for (const std::string& problem : problems) {
    try {
      print_rows(problem, modes);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", problem.c_str(), error.what());
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
