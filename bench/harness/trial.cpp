// The phases of the benchmark, the same for every solver.
#include "harness/trial.hpp"

#include "harness/placed.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace bench {
namespace {

constexpr double wanted_error = 1e-10;
constexpr int most_refinement_steps = 10;
constexpr int patience = 2;  // PARDISO can gain nothing from one step, and all from two
constexpr int block_columns = 32;
constexpr double diagonal_shift = 0.01;
// Sides of the warm-up's cube. A GPU loads each kernel at its first launch, and only fronts of
// thousands of rows launch them all. A CPU's fronts need a few hundred rows to share the threads.
constexpr std::int32_t host_cube = 16;
constexpr std::int32_t device_cube = 44;

struct Answer {
  int steps = 0;
  double error = 0;
  double first_ms = 0;  // of a first solve with that many steps
};

class Trial {
 public:
  Trial(Problem problem, const Settings& settings, Repeats repeats)
      : solver_(make_solver(problem.traits, settings)),
        place_(solver_->place()),
        repeats_(repeats),
        a_(std::move(problem.a)),
        load_(std::move(problem.load)),
        given_(place_, in_layout(a_, solver_->layout())),
        one_(place_, a_, 1, load_),
        device_start_(place_.device_bytes_in_use()) {
    solver_->attach(given_.with(one_));
  }
  ~Trial() { solver_.reset(); }  // before the arrays that it points to

  Results& results() { return results_; }

  void first_solution() {
    const double analyse = once([&] { solver_->analyse(); });
    const double factor = once([&] { solver_->factor(); });
    const Answer answer = solve_accurately(one_);
    record("analyse_ms", analyse);
    record("first_factor_ms", factor);
    record("first_solve_ms", answer.first_ms);
    record("first_solution_ms", analyse + factor + answer.first_ms);
    record("error", answer.error);
    record("refinement_steps", answer.steps);
  }

  void repeat() {
    record("factor_ms", median([&] { solver_->factor(); }));
    // Where bits do not repeat, these factors may need other refinement than the first.
    const Answer answer = solve_accurately(one_);
    record("refinement_steps",
           std::max<double>(results_.figures["refinement_steps"], answer.steps));
    record("solve_ms", median([&] { solve(one_); }));
    record("error", std::max(results_.figures["error"], answer.error));

    const Details details = solver_->details();
    record("host_bytes", host_memory_.peak_bytes());
    record("device_bytes", std::max(device_peak_, details.peak_device_bytes));
    record("factor_nnz", details.factor_nnz);
    results_.texts["version"] = details.version;
    results_.texts["remarks"] = details.remarks;
    results_.texts["gpu"] = place_.device_name();
  }

  void solve_block() {
    const PlacedSystem block(place_, a_, block_columns, load_);
    record("block_error", solve_accurately(block).error);
    record("block_ms", median([&] { solve(block); }));
  }

  void apply() {
    solver_->prepare_apply();
    const PlacedSystem system(place_, a_, 1, load_);
    const auto work = [&] { solver_->apply(system.b.data(), system.x.data()); };
    once(work);
    record("apply_ms", median(work));
    record("apply_error", system.backward_error());
  }

  void apply_in_graph() {
    if (!solver_->apply_can_be_captured()) return;
    const PlacedSystem system(place_, a_, 1, load_);
    const auto launch = place_.capture([&] { solver_->apply(system.b.data(), system.x.data()); });
    once(launch);
    record("graph_ms", median(launch));
    record("graph_error", system.backward_error());
  }

  // Each timing has values that the solver has not seen, and the last factors are checked.
  void factor_changed_values() {
    std::vector<double>& values = given_.host.values;
    const std::vector<double> first = values;
    std::vector<double> times;
    double spent_ms = 0;
    do {
      spent_ms += time_ms([&] {
        std::copy(first.begin(), first.end(), values.begin());
        change_values(given_.host, diagonal_shift, times.size() + 1);
        given_.values.send();
        place_.synchronize();
        times.push_back(once([&] { solver_->factor(); }));
      });
    } while (std::ssize(times) < repeats_.count && spent_ms < 1000 * repeats_.seconds);
    change_values(a_, diagonal_shift, times.size());
    const PlacedSystem system(place_, a_, 1, load_);
    record("changed_error", solve_accurately(system).error);
    record("changed_ms", bench::median(times));
  }

 private:
  void record(const std::string& name, double value) { results_.figures[name] = value; }

  std::function<void()> to_completion(const std::function<void()>& work) {
    return [this, &work] {
      work();
      place_.synchronize();
    };
  }

  double once(const std::function<void()>& work) {
    const double ms = time_ms(to_completion(work));
    device_peak_ = std::max(device_peak_, place_.device_bytes_in_use() - device_start_);
    return ms;
  }

  double median(const std::function<void()>& work) {
    return median_ms(to_completion(work), repeats_);
  }

  void solve(const PlacedSystem& system) {
    solver_->solve(system.b.data(), system.x.data(), system.host.columns());
  }

  // Leaves the solver at the fewest steps of refinement that reach the wanted error, or at the
  // number after which the error no longer halves. The attempts on the way cost the solver nothing.
  Answer solve_accurately(const PlacedSystem& system) {
    Answer best;
    solver_->set_refinement(0);
    best.first_ms = once([&] { solve(system); });
    best.error = system.backward_error();
    for (int steps = 1; steps <= std::min(best.steps + patience, most_refinement_steps); ++steps) {
      if (best.error <= wanted_error || !solver_->set_refinement(steps)) break;
      const double ms = once([&] { solve(system); });
      const double error = system.backward_error();
      if (error <= wanted_error || error < best.error / 2) {
        best = {steps, error, std::max(best.first_ms, ms)};
      }
    }
    solver_->set_refinement(best.steps);
    return best;
  }

  std::unique_ptr<Solver> solver_;
  Place& place_;
  Repeats repeats_;
  Sparse a_;
  std::vector<double> load_;
  PlacedMatrix given_;
  PlacedSystem one_;
  HostMemory host_memory_;
  std::int64_t device_start_;
  std::int64_t device_peak_ = 0;
  Results results_;
};

}  // namespace

void run_trial(Problem problem, const Settings& settings, Repeats repeats, bool factoring_only,
               const std::function<void(const Results&)>& publish) {
  Trial trial(std::move(problem), settings, repeats);
  trial.first_solution();
  publish(trial.results());
  for (const auto phase : {&Trial::repeat, &Trial::solve_block, &Trial::apply,
                           &Trial::apply_in_graph, &Trial::factor_changed_values}) {
    try {
      (trial.*phase)();
    } catch (const std::exception& error) {
      trial.results().texts.emplace("failure", error.what());
    }
    publish(trial.results());
    if (factoring_only) return;
  }
}

void warm_up(const Traits& traits, const Settings& settings) {
  static std::set<std::tuple<Kind, bool, bool, Settings>> warm;
  if (!warm.emplace(traits.kind, traits.complex, traits.hermitian, settings).second) return;
  const bool on_host = &make_solver(traits, settings)->place() == &host_place();
  for (const Sparse& a : {small_network(traits), cube_matrix(10, traits.complex),
                          cube_matrix(on_host ? host_cube : device_cube, traits.complex)}) {
    Trial trial({traits, a}, settings, {.count = 1});
    trial.first_solution();
    trial.factor_changed_values();
  }
}

}  // namespace bench
