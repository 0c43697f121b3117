// Time and memory on degenerate shapes, at two orders a factor of ten apart. Both should grow about
// tenfold, and no shape may overflow the stack.
#include <frond/factorization.hpp>

#include "devices.hpp"
#include "harness/meters.hpp"
#include "harness/system.hpp"

#include <CLI/CLI.hpp>

#include <cstdio>
#include <map>
#include <optional>

namespace {

using bench::Sparse;

// Tridiagonal blocks of order `block`. Every shape is symmetric and diagonally dominant.
Sparse chains(std::int32_t n, std::int32_t block) {
  Sparse a;
  for (std::int32_t i = 0; i < n; ++i) {
    if (i % block != 0) a.add(i - 1, -1);
    a.add(i, 3);
    if ((i + 1) % block != 0 && i + 1 < n) a.add(i + 1, -1);
    a.end_row();
  }
  return a;
}

// The dense row comes first, where the natural order would fill the matrix.
Sparse arrow(std::int32_t n) {
  Sparse a;
  for (std::int32_t j = 0; j < n; ++j) a.add(j, j == 0 ? n : -1);
  a.end_row();
  for (std::int32_t i = 1; i < n; ++i) {
    a.add(0, -1);
    a.add(i, 3);
    a.end_row();
  }
  return a;
}

std::map<std::string, Sparse (*)(std::int32_t n)> shapes() {
  return {{"diagonal", [](std::int32_t n) { return chains(n, 1); }},
          {"tridiagonal", [](std::int32_t n) { return chains(n, n); }},
          {"arrow", arrow},
          {"components", [](std::int32_t n) { return chains(n, 10); }}};
}

struct Cost {
  double ms;
  double mebibytes;
};

void require(const frond::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

// Prints a row but for its last cells.
Cost measure(const std::string& shape, std::int32_t n, const std::string& kind,
             frond::Device device) {
  const Sparse a = shapes().at(shape)(n);
  const bench::System system(a, 1);
  const bench::HostMemory memory;
  std::optional<frond::Factorization<double>> factors;
  const double analyse = bench::time_ms([&] {
    factors.emplace(frond::Analysis(frond::csr(n, a.offsets, a.columns, a.values),
                                    frond::Options().set("kind", kind), device));
  });
  const double factor = bench::time_ms([&] { require(factors->factor(a.values)); });
  const double solve = bench::time_ms([&] { require(factors->solve(system.b(), system.x())); });
  const double mebibytes = (memory.peak_bytes() + factors->report().peak_device_bytes()) / 0x1p20;
  std::printf("| %s | %s | %d | %.1f | %.1f | %.1f | %.0f | %.0e |", shape.c_str(), kind.c_str(), n,
              analyse, factor, solve, mebibytes, system.backward_error());
  return {analyse + factor + solve, mebibytes};
}

}  // namespace

int main(int argc, char** argv) try {
  std::int32_t n = 1'000'000;
  std::vector<std::string> chosen = {"diagonal", "tridiagonal", "arrow", "components"};
  std::vector<std::string> kinds = {"cholesky", "lu"};
  std::string device_name = "cpu";
  CLI::App app("Time and memory on degenerate shapes, at orders N and 10 N.");
  app.option_defaults()->always_capture_default();
  app.add_option("shapes", chosen)->check(CLI::IsMember(shapes()));
  app.add_option("-n", n, "The smaller order")->check(CLI::Range(1, 50'000'000));
  app.add_option("--kinds", kinds)->check(CLI::IsMember({"auto", "cholesky", "ldlt", "lu"}));
  app.add_option("--device", device_name)->check(CLI::IsMember(bench::devices()));
  CLI11_PARSE(app, argc, argv);

  const frond::Device device = bench::devices().at(device_name);
  if (device == frond::Device::gpu || device == frond::Device::hybrid) {
    frond::Context(device).initialize_gpu();
  }
  std::puts(
      "| shape | kind | n | analysis ms | factor ms | solve ms | MiB | error | time growth |"
      " memory growth |\n| --- | --- | --: | --: | --: | --: | --: | --: | --: | --: |");
  for (const std::string& shape : chosen) {
    for (const std::string& kind : kinds) {
      const Cost small = measure(shape, n, kind, device);
      std::puts(" | |");
      const Cost large = measure(shape, 10 * n, kind, device);
      std::printf(" %.1f | %.1f |\n", large.ms / small.ms, large.mebibytes / small.mebibytes);
      std::fflush(stdout);
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
