// Times cpu, gpu, hybrid and auto, on problems from n = 100 up. The table shows where hybrid gains
// on gpu, and how far auto is from the best choice. Values and right-hand sides start and end in
// host memory. A solve that was refined has its steps in brackets.
#include <frond/factorization.hpp>
#include <frond/front_tree.hpp>
#include <frond/gallery.hpp>
#include <frond/io.hpp>

#include "harness/meters.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>

namespace {

using frond::Device;

constexpr bench::Repeats repeats = {.count = 7, .seconds = 0.1};
constexpr std::array phases = {"first solution", "factor", "solve"};

struct Mode {
  std::string name;
  Device device;
  frond::Options options;
};

struct Timing {
  std::array<double, phases.size()> ms;
  Device chosen;
  double host_share;  // of the fronts
  long long refinement_steps;
};

// With a GPU, gpu and hybrid come second and third. Auto comes last.
std::vector<Mode> modes_of_machine(const frond::Options& options,
                                   const std::vector<std::int64_t>& thresholds) {
  std::vector<Mode> modes = {{"cpu", Device::cpu, options}};
  if (frond::gpu_available()) {
    modes.push_back({"gpu", Device::gpu, options});
    modes.push_back({"hybrid", Device::hybrid, options});
    for (const std::int64_t rows : thresholds) {
      modes.push_back({"hybrid " + std::to_string(rows), Device::hybrid,
                       frond::Options(options).gpu_front_threshold(rows)});
    }
  }
  modes.push_back({"auto", Device::automatic, options});
  return modes;
}

template <class T>
Timing measure(const frond::Matrix<T>& a, const Mode& mode) {
  const std::vector<T> b(a.n(), T(1));
  std::vector<T> x(a.n());
  std::optional<frond::Analysis> analysis;
  std::optional<frond::Factorization<T>> factors;
  const auto require = [&](const frond::Status& status) {
    if (!status) throw std::runtime_error(mode.name + ": " + status.message());
  };
  const auto factor = [&] { require(factors->factor(a.values())); };
  const auto solve = [&] { require(factors->solve(b, x)); };
  const double first = bench::time_ms([&] {
    factors.emplace(analysis.emplace(a, mode.options, mode.device));
    factor();
    solve();
  });
  const std::vector<Device> devices = frond::FrontTree(*analysis).devices<T>();
  return {{first, bench::median_ms(factor, repeats), bench::median_ms(solve, repeats)},
          factors->report().device(),
          static_cast<double>(std::ranges::count(devices, Device::cpu)) / std::ssize(devices),
          factors->solve(b, x).refinement_steps()};
}

std::vector<Timing> measure_all(const frond::AnyMatrix& matrix, const std::vector<Mode>& modes) {
  std::vector<Timing> timings;
  timings.reserve(modes.size());
  for (const Mode& mode : modes) {
    timings.push_back(std::visit([&](const auto& a) { return measure(a, mode); }, matrix));
  }
  return timings;
}

// The Laplacian on size^3 points, with four cables of size^3 / 5 points each that hang from it.
frond::Matrix<double> cables(std::int32_t size) {
  const auto body = std::get<frond::Matrix<double>>(frond::gallery("poisson3d", size));
  const auto points = static_cast<std::int32_t>(body.n());
  const std::int32_t length = points / 5;
  std::vector<std::map<std::int32_t, double>> rows(points + 4 * length);
  for (std::int32_t i = 0; i < points; ++i) {
    for (auto k = body.offsets()[i]; k < body.offsets()[i + 1]; ++k)
      rows[i][body.columns()[k]] = body.values()[k];
  }
  for (std::int32_t k = 0; k < 4 * length; ++k) {
    const std::int32_t i = points + k;
    const std::int32_t j = k % length == 0 ? k / length * (size * size / 4) : i - 1;
    rows[i][j] = rows[j][i] = -1;
    rows[i][i] += 1.001;
    rows[j][j] += 1;
  }
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  for (const auto& row : rows) {
    for (const auto& [j, value] : row) {
      columns.push_back(j);
      values.push_back(value);
    }
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
  }
  return {std::move(offsets), std::move(columns), std::move(values)};
}

frond::AnyMatrix load(const std::string& problem) {
  const std::size_t colon = problem.find(':');
  if (colon == std::string::npos) return frond::read_any_matrix(problem);
  if (problem.starts_with("cables:")) return cables(std::stoi(problem.substr(colon + 1)));
  return frond::gallery(problem.substr(0, colon), std::stoll(problem.substr(colon + 1)));
}

void print_rows(const std::string& problem, const std::vector<Mode>& modes) {
  const frond::AnyMatrix matrix = load(problem);
  const long long n = std::visit([](const auto& a) { return a.n(); }, matrix);
  const std::vector<Timing> timings = measure_all(matrix, modes);
  const Timing& automatic = timings.back();
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    std::printf("| %s | %lld | %s |", problem.c_str(), n, phases[phase]);
    double best = timings.front().ms[phase];
    for (const Timing& timing : timings) {
      std::printf(" %.3f", timing.ms[phase]);
      if (phase + 1 == phases.size() && timing.refinement_steps > 0)
        std::printf(" (%lld)", timing.refinement_steps);
      std::printf(" |");
      if (&timing != &automatic) best = std::min(best, timing.ms[phase]);
    }
    if (frond::gpu_available()) {
      std::printf(" %.0f%% | %.2f |", 100 * timings[2].host_share,
                  timings[2].ms[phase] / timings[1].ms[phase]);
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
  std::vector<std::int64_t> thresholds;
  std::string ordering = "auto";
  CLI::App app("Times every placement of the fronts, in milliseconds.");
  app.option_defaults()->always_capture_default();
  app.add_option("problems", problems, "Gallery problems or cables, as NAME:SIZE, or files");
  app.add_option("--thresholds", thresholds, "More values of gpu_front_threshold for hybrid");
  app.add_option("--ordering", ordering, "The option of that name");
  CLI11_PARSE(app, argc, argv);

  const std::vector<Mode> modes =
      modes_of_machine(frond::Options().set("ordering", ordering), thresholds);
  for (const char* name : {"poisson3d", "convection3d", "kkt"}) {
    measure_all(frond::gallery(name, 12), {modes.begin(), modes.begin() + 2});  // loads the kernels
  }
  std::string header = "| problem | n | phase |";
  std::string rule = "| --- | --: | --- |";
  for (const Mode& mode : modes) {
    header += " " + mode.name + " |";
    rule += " --: |";
  }
  if (frond::gpu_available()) {
    header += " fronts on the host | hybrid / gpu |";
    rule += " --: | --: |";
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
