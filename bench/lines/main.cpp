// Times a sweep along each axis by each method, beside a copy of the array and, on a GPU, beside
// cuSPARSE; or Poisson solves with the ADI preconditioner. See docs/measurements.md.
#include <CLI/CLI.hpp>
#include <frond/frond.hpp>

#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>

#include "lines/cusparse.hpp"

namespace {

using bench::lines::Problem;
using bench::lines::Timing;
using frond::LineMethod;

struct Settings {
  frond::Context context;
  bench::Place* place = &bench::host_place();
  double r = 100;
  double tolerance = 0;
  bool varying = false;

  [[nodiscard]] bool on_gpu() const { return context.device() == frond::Device::gpu; }
  template <class T>
  [[nodiscard]] frond::DenseView<T> view(void* data, std::int64_t n) const {
    const frond::DenseView<T> host = frond::dense(static_cast<T*>(data), n);
    return on_gpu() ? host.on_device() : host;
  }
};

frond::Extents parse_grid(const std::string& text) {
  std::vector<std::int64_t> n;
  for (const std::string& part : CLI::detail::split(text, 'x')) n.push_back(std::stoll(part));
  if (n.size() < 2 || n.size() > 3 || std::ranges::min(n) < 1) {
    throw std::invalid_argument("'" + text + "' is no grid such as 40x30 or 40x30x20");
  }
  return n.size() == 2 ? frond::Extents(n[0], n[1]) : frond::Extents(n[0], n[1], n[2]);
}

template <class T>
class Table {
 public:
  Table(const Settings& settings, std::string grid)
      : settings_(settings),
        grid_(std::move(grid)),
        extents_(parse_grid(grid_)),
        problem_(*settings.place, extents_.points(), settings.r),
        sides_(extents_.points(), problem_.side()),
        middles_(settings.varying ? extents_.points() : 1, problem_.middle()),
        side_(settings.place->mirror(sides_.data(), problem_.bytes())),
        middle_(settings.place->mirror(middles_.data(), middles_.size() * sizeof(T))) {}

  void print() {
    copy_ms_ = problem_.time([&] {
#ifdef FROND_BENCH_CUSPARSE
      if (settings_.on_gpu()) {
        return bench::lines::copy_on_device(problem_.x(), side_.get(), problem_.bytes());
      }
#endif
      std::memcpy(problem_.x(), side_.get(), problem_.bytes());
    });
    std::printf("| %s | | copy | | %.4f | | | |\n", grid_.c_str(), copy_ms_);
    std::int64_t step = 1;
    for (int axis = 0; axis < extents_.axes(); step *= extents_[axis++]) {
      print_peers(extents_[axis]);
      for (const LineMethod method :
           {LineMethod::automatic, LineMethod::thomas, LineMethod::spike, LineMethod::polynomial}) {
        print_method(axis, step, method);
      }
    }
  }

 private:
  void print_peers([[maybe_unused]] std::int64_t length) {
#ifdef FROND_BENCH_CUSPARSE
    if constexpr (std::is_floating_point_v<T>) {
      constexpr int shortest = 3;  // that cuSPARSE takes
      if (!settings_.on_gpu() || length < shortest || best_peer_ms_.contains(length)) return;
      for (const auto& [name, timing] :
           time_cusparse(problem_, static_cast<int>(length), settings_.varying)) {
        std::printf("| %s | | %s, lines of %d | | %.4f | %.2f | | %.0e |\n", grid_.c_str(),
                    name.c_str(), static_cast<int>(length), timing.ms, timing.ms / copy_ms_,
                    timing.backward_error);
        double& best = best_peer_ms_.try_emplace(length, timing.ms).first->second;
        best = std::min(best, timing.ms);
      }
    }
#endif
  }

  void print_method(int axis, std::int64_t step, LineMethod method) {
    frond::LineSolver<T> solver(extents_, axis, settings_.context, method, settings_.tolerance);
    const auto array = [&](void* data) { return settings_.view<T>(data, extents_.points()); };
    const auto factor = [&] {
      return settings_.varying
                 ? solver.factor(array(side_.get()), array(middle_.get()), array(side_.get()))
                 : solver.factor(problem_.side(), problem_.middle(), problem_.side());
    };
    if (!factor()) return;  // a polynomial cannot reach every tolerance
    const double factor_ms = bench::time_ms([&] { static_cast<void>(factor()); });
    frond::Workspace workspace = solver.workspace();
    const frond::DenseView<T> x = array(problem_.x());
    const Timing timing =
        problem_.measure(extents_[axis], step, [&] { solver.apply(x, x, workspace); });

    std::string name = method == LineMethod::automatic ? "auto: " : "";
    name += to_string(solver.method());
    if (solver.degree() > 0) name += " " + std::to_string(solver.degree());
    std::printf("| %s | %d | %s | %.3f | %.4f | %.2f | ", grid_.c_str(), axis, name.c_str(),
                factor_ms, timing.ms, timing.ms / copy_ms_);
    if (const auto peer = best_peer_ms_.find(extents_[axis]); peer != best_peer_ms_.end()) {
      std::printf("%.2f ", peer->second / timing.ms);
    }
    std::printf("| %.0e |\n", timing.backward_error);
    std::fflush(stdout);
  }

  const Settings& settings_;
  std::string grid_;
  frond::Extents extents_;
  Problem<T> problem_;
  std::vector<T> sides_;
  std::vector<T> middles_;
  std::shared_ptr<void> side_;
  std::shared_ptr<void> middle_;
  double copy_ms_ = 0;
  std::map<std::int64_t, double> best_peer_ms_;  // by the length of the lines
};

// Poisson's equation in the unit box, to a relative residual of 1e-8.
void print_solves(const Settings& settings, const std::string& grid) {
  using frond::KrylovMethod;
  const frond::Extents extents = parse_grid(grid);
  std::array<double, 3> spacing{};
  for (int axis = 0; axis < extents.axes(); ++axis) spacing[axis] = 1 / (extents[axis] + 1.0);
  const frond::ShiftedLaplacian<double> a(extents, spacing, 0, settings.context);
  const Problem<double> load(*settings.place, extents.points(), 0);
  const Problem<double> result(*settings.place, extents.points(), 0);

  constexpr int no_adi = -1;
  for (const auto& [method, steps] : {std::pair(KrylovMethod::chebyshev, 0),
                                      {KrylovMethod::cg, 0},
                                      {KrylovMethod::chebyshev, 1},
                                      {KrylovMethod::cg, no_adi}}) {
    frond::Options options;
    options.krylov_method(method).relative_tolerance(1e-8).max_iterations(100'000);
    std::optional<frond::AdiPreconditioner<double>> adi;
    const double setup_ms = bench::time_ms([&, count = steps] {
      if (count != no_adi) adi.emplace(a, count);
    });
    if (adi) options.min_eigenvalue(adi->min_eigenvalue()).max_eigenvalue(adi->max_eigenvalue());
    frond::KrylovSolver<double> solver(a, adi ? *adi : frond::Operator<double>(), options,
                                       settings.context);
    frond::Status status;
    const double solve_ms = bench::time_ms([&] {
      status = solver.solve(settings.view<double>(load.x(), extents.points()),
                            settings.view<double>(result.x(), extents.points()));
    });
    if (!status) throw std::runtime_error(status.message());
    std::printf("| %s | %s | %d | %.1f | %d | %.1f | %.0e |\n", grid.c_str(),
                method == KrylovMethod::cg ? "CG" : "Chebyshev", adi ? adi->steps() : 0, setup_ms,
                static_cast<int>(status.iterations()), solve_ms, status.relative_residual());
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  std::vector<std::string> grids = {"4096x4096", "384x384x384"};
  std::string device = "gpu";
  std::string scalar = "double";
  int threads = 0;
  bool adi = false;
  CLI::App app("A sweep along each axis, against a copy and against cuSPARSE.");
  app.option_defaults()->always_capture_default();
  app.add_option("grids", grids);
  app.add_option("--device", device)->check(CLI::IsMember({"cpu", "gpu"}));
  app.add_option("--threads", threads);
  app.add_option("--scalar", scalar)->check(CLI::IsMember({"float", "double", "complex"}));
  app.add_option("-r", settings.r, "The bands are -r, 1 + 2 r and -r")->check(CLI::PositiveNumber);
  app.add_option("--tolerance", settings.tolerance);
  app.add_flag("--varying", settings.varying, "Give the coefficients for each point");
  app.add_flag("--adi", adi, "Time whole Poisson solves instead, in double precision");
  CLI11_PARSE(app, argc, argv);

  settings.context = frond::Context::cpu().with_threads(threads);
  if (device == "gpu") {
#ifdef FROND_BENCH_CUSPARSE
    settings.place = &bench::device_place();
    settings.context = frond::Context::gpu(0, settings.place->stream());
    std::printf("%s\n\n", settings.place->device_name().c_str());
#else
    throw std::runtime_error("this build has no CUDA or no cuSPARSE: use --device cpu");
#endif
  }
  if (adi) {
    std::puts(
        "| grid | method | ADI steps | set-up ms | iterations | solve ms | residual |\n"
        "| --- | --- | --: | --: | --: | --: | --: |");
    for (const std::string& grid : grids) print_solves(settings, grid);
    return 0;
  }
  std::puts(
      "| grid | axis | method | factor ms | ms | copies | cuSPARSE's best / this | error |\n"
      "| --- | --: | --- | --: | --: | --: | --: | --: |");
  for (const std::string& grid : grids) {
    if (scalar == "float") Table<float>(settings, grid).print();
    if (scalar == "double") Table<double>(settings, grid).print();
    if (scalar == "complex") Table<std::complex<double>>(settings, grid).print();
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
