// The time of the whole analysis or of the ordering alone, and the flops of the factor, under each
// ordering and thread count. The others are measured against the first.
// See docs/measurements.md.
#include <frond/analysis.hpp>
#include <frond/gallery.hpp>
#include <frond/io.hpp>

#include "core/input_pattern.hpp"
#include "core/settings.hpp"
#include "devices.hpp"
#include "harness/meters.hpp"
#include "harness/problem.hpp"
#include "symbolic/ordering/ordering.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/column_counts.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <optional>

namespace {

struct Settings {
  std::vector<std::string> problems;
  std::string size = "cpu";
  std::string numbering = "both";
  std::vector<std::string> orderings = {"metis", "nd", "amd", "auto"};
  std::vector<int> threads = {0};
  std::string device = "cpu";
  int effort = 1;
  int repeats = 3;
  bool alone = false;
};

struct Source {
  std::string name;
  frond::Kind kind;
  std::function<frond::AnyMatrix()> load;
};

// The sources that one argument names: a folder, a file, NAME or NAME:SIZE.
std::vector<Source> sources_of(const std::string& argument, const std::string& size) {
  namespace fs = std::filesystem;
  const auto file = [](const fs::path& path) {
    const std::string name = path.filename();
    return Source{name.substr(0, name.find('.')), frond::Kind::automatic,
                  [path] { return frond::read_any_matrix(path); }};
  };
  const std::string name = argument.substr(0, argument.find(':'));
  for (const frond::GalleryProblem& problem : frond::gallery_problems()) {
    if (problem.name != name) continue;
    std::int64_t chosen = size == "gpu" ? problem.gpu_size : problem.cpu_size;
    if (name != argument) {
      const char* end = argument.data() + argument.size();
      const auto [stop, error] = std::from_chars(argument.data() + name.size() + 1, end, chosen);
      if (error != std::errc() || stop != end) throw std::runtime_error("bad size in " + argument);
    }
    return {{argument, problem.kind, [name, chosen] { return frond::gallery(name, chosen); }}};
  }
  if (!fs::is_directory(argument)) return {file(argument)};
  std::vector<Source> sources;
  for (const fs::directory_entry& entry : fs::directory_iterator(argument)) {
    const std::string path = entry.path();
    if (path.ends_with(".mtx") || path.ends_with(".mtx.gz")) sources.push_back(file(path));
  }
  if (sources.empty()) throw std::runtime_error(argument + " has no .mtx or .mtx.gz file");
  std::ranges::sort(sources, {}, &Source::name);
  return sources;
}

struct Cell {
  double ms;
  double flops;
};

// One column of the table, and its ratios to the first.
struct Column {
  std::string ordering;
  int threads;
  std::vector<double> speeds = {};
  std::vector<double> flop_ratios = {};
};

// On the graph of A + A', with the flops of its Cholesky factor.
Cell measure_ordering(const bench::Sparse& a, const frond::Options& options,
                      const frond::Context& context, bench::Repeats repeats) {
  using namespace frond::detail;
  const OrderingRequest request{.method = data_of(options).ordering,
                                .effort = static_cast<int>(data_of(options).ordering_effort),
                                .for_gpu = context.device() != frond::Device::cpu,
                                .threads = context.threads()};
  Cell cell{};
  with_threads(context.threads(), [&] {
    const Graph graph =
        pattern_graph(*read_pattern(frond::csr(a.n(), a.offsets, a.columns)).pattern, {});
    Progress unwatched;
    OrderingResult result;
    cell.ms =
        bench::median_ms([&] { result = order_graph(graph, request, unwatched, 1); }, repeats);
    cell.flops = factor_cost(graph, result.order).flops;
  });
  return cell;
}

template <class T>
Cell measure(const bench::Sparse& a, frond::Kind kind, const Column& column,
             const Settings& settings) {
  const std::span values(reinterpret_cast<const T*>(a.values.data()), a.nnz());
  frond::Options options;
  options.kind(kind).set("ordering", column.ordering).ordering_effort(settings.effort);
  frond::Context context(bench::devices().at(settings.device));
  if (column.threads > 0) context = context.with_threads(column.threads);
  if (settings.alone) return measure_ordering(a, options, context, {.count = settings.repeats});
  std::optional<frond::Analysis> analysis;
  const double ms = bench::median_ms(
      [&] { analysis.emplace(frond::csr(a.n(), a.offsets, a.columns, values), options, context); },
      {.count = settings.repeats});
  return {ms, analysis->report<T>().factor_flops()};
}

template <class T>
void print_row(const frond::Matrix<T>& matrix, const Source& source, bool renumber,
               std::vector<Column>& columns, const Settings& settings) {
  bench::Sparse a = bench::sparse_of(matrix);
  if (renumber) a = bench::renumbered(a);
  std::printf("| %s%s | %d |", source.name.c_str(), renumber ? ", renumbered" : "", a.n());
  std::optional<Cell> first;
  for (Column& column : columns) {
    const Cell cell = measure<T>(a, source.kind, column, settings);
    first = first.value_or(cell);
    column.speeds.push_back(first->ms / cell.ms);
    column.flop_ratios.push_back(first->flops > 0 ? cell.flops / first->flops : 1);
    const bool is_first = &column == &columns.front();
    std::printf(is_first ? " %.1f | %.2e |" : " %.1f | %.2f |", cell.ms,
                is_first ? cell.flops : column.flop_ratios.back());
  }
  std::puts("");
  std::fflush(stdout);
}

void print_heading(const std::vector<Column>& columns) {
  std::printf("| problem | n |");
  for (const Column& column : columns) {
    std::printf(" %s ms", column.ordering.c_str());
    if (column.threads > 0) std::printf(" on %d", column.threads);
    std::printf(&column == &columns.front() ? " | flops |" : " | flop ratio |");
  }
  std::printf("\n| --- | --: |");
  for (std::size_t k = 0; k < columns.size(); ++k) std::printf(" --: | --: |");
  std::puts("");
}

double geometric_mean(const std::vector<double>& ratios) {
  double sum = 0;
  for (const double ratio : ratios) sum += std::log(ratio);
  return std::exp(sum / static_cast<double>(ratios.size()));
}

void print_summary(const std::vector<Column>& columns) {
  std::printf("| geometric mean | |");
  for (const Column& column : columns) {
    std::printf(" x %.2f | %.2f |", geometric_mean(column.speeds),
                geometric_mean(column.flop_ratios));
  }
  std::printf("\n| worst | |");
  for (const Column& column : columns) {
    std::printf(" x %.2f | %.2f |", std::ranges::min(column.speeds),
                std::ranges::max(column.flop_ratios));
  }
  std::puts("");
}

void run(Settings settings) {
  if (settings.problems.empty()) {
    for (const frond::GalleryProblem& problem : frond::gallery_problems()) {
      if (problem.name != "upwind") settings.problems.emplace_back(problem.name);
    }
  }
  std::vector<Source> sources;
  for (const std::string& argument : settings.problems) {
    std::ranges::move(sources_of(argument, settings.size), std::back_inserter(sources));
  }
  std::vector<Column> columns;
  for (const std::string& ordering : settings.orderings) {
    for (const int threads : settings.threads) columns.push_back({ordering, threads});
  }
  print_heading(columns);
  for (const Source& source : sources) {
    const auto print_rows = [&](const auto& matrix) {
      if (settings.numbering != "random") print_row(matrix, source, false, columns, settings);
      if (settings.numbering != "given") print_row(matrix, source, true, columns, settings);
    };
    std::visit(print_rows, source.load());
  }
  print_summary(columns);
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app("Analysis time and factor flops under each ordering, against the first.");
  app.option_defaults()->always_capture_default();
  app.add_option("problems", settings.problems,
                 "Gallery NAME or NAME:SIZE, matrix files, or folders; else the direct suite");
  app.add_option("--size", settings.size)->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--numbering", settings.numbering)
      ->check(CLI::IsMember({"given", "random", "both"}));
  app.add_option("--orderings", settings.orderings)
      ->check(CLI::IsMember({"auto", "nd", "metis", "amd", "colamd", "rcm", "natural"}));
  app.add_option("--threads", settings.threads, "A column for each count; 0 is the default count")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--device", settings.device, "The device to plan for")
      ->check(CLI::IsMember(bench::devices()));
  app.add_option("--effort", settings.effort)->check(CLI::Range(1, 3));
  app.add_option("--repeats", settings.repeats)->check(CLI::PositiveNumber);
  app.add_flag("--alone", settings.alone, "Time the ordering alone, on the graph of A + A'");
  CLI11_PARSE(app, argc, argv);
  run(settings);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
