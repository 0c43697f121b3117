// What the programs that time Schur complements share: their problems, and their clock.
#pragma once

#include <frond/gallery.hpp>
#include <frond/io.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <numeric>

#include "harness/meters.hpp"

namespace bench {

struct GridProblem {
  std::string name;
  frond::Matrix<double> a;
  std::vector<int> face;  // a layer of unknowns
  int repeat;

  // In milliseconds.
  [[nodiscard]] double least_time(const std::function<void()>& work) const {
    double least = std::numeric_limits<double>::infinity();
    for (int run = 0; run < repeat; ++run) least = std::min(least, time_ms(work));
    return least;
  }

  // The trace of the complement shows that all programs make the same one.
  void print(const std::vector<double>& s, double first_ms, double again_ms) const {
    double trace = 0;
    for (std::size_t k = 0; k < face.size(); ++k) trace += s[k * (face.size() + 1)];
    std::printf("%-18s %6zu %14.8e %9.0f %9.0f", name.c_str(), face.size(), trace, first_ms,
                again_ms);
  }
};

// The unknowns halfway out from the first, by their distance in the graph. They cut a mesh in two.
inline std::vector<int> middle_layer(const frond::Matrix<double>& a) {
  std::vector<std::vector<int>> layers{{0}};
  std::vector<bool> seen(a.n());
  seen[0] = true;
  while (!layers.back().empty()) {
    std::vector<int> next;
    for (const int i : layers.back()) {
      for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
        if (!seen[a.columns()[k]]) seen[next.emplace_back(a.columns()[k])] = true;
      }
    }
    layers.push_back(std::move(next));
  }
  return layers[(layers.size() - 1) / 2];
}

inline GridProblem make_problem(const std::string& name, int repeat) {
  const std::size_t colon = name.find(':');
  if (colon == std::string::npos) {
    frond::Matrix<double> a = frond::read_matrix<double>(name);
    std::vector<int> layer = middle_layer(a);
    return {std::filesystem::path(name).stem(), std::move(a), std::move(layer), repeat};
  }
  const int size = std::stoi(name.substr(colon + 1));
  auto a = std::get<frond::Matrix<double>>(frond::gallery(name.substr(0, colon), size));
  std::vector<int> face(a.n() / size);
  std::iota(face.begin(), face.end(), 0);
  return {name, std::move(a), std::move(face), repeat};
}

// Parses the arguments, prints the heading, and calls `measure` for each problem.
inline int for_each_problem(CLI::App& app, int argc, char** argv, const char* heading,
                            const std::function<void(const GridProblem&)>& measure) try {
  std::vector<std::string> names = {"poisson3d:50", "elasticity:25", "convection3d:40",
                                    "poisson2d:700", "convection2d:500"};
  int repeat = 3;
  app.add_option("problems", names, "Real grids of the gallery as NAME:SIZE, or files of meshes");
  app.add_option("--repeat", repeat)->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  std::puts(heading);
  for (const std::string& name : names) measure(make_problem(name, repeat));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace bench
