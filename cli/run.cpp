// The phases of a run. All work between having the matrix and having x is timed, except creating
// the CUDA context and the library handles.
#include "run.hpp"

#include <frond/error.hpp>
#include <frond/solve.hpp>

#include <chrono>
#include <utility>

#include "inputs.hpp"

namespace frond::cli {
namespace {

class Stopwatch {
 public:
  // The milliseconds since the last lap.
  double lap() {
    const Clock::time_point start = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - start).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class I>
std::vector<I> plus_one(std::span<const std::int32_t> indices) {
  std::vector<I> shifted(indices.begin(), indices.end());
  for (I& index : shifted) ++index;
  return shifted;
}

// The matrix is handed over one-based, so that messages count rows as Matrix Market does.
template <class T>
Analysis analyse(const Matrix<T>& a, const Command& command, Summary& summary) {
  Stopwatch watch;
  const auto offsets = plus_one<std::int64_t>(a.offsets());  // the last may be 2^31
  const auto columns = plus_one<std::int32_t>(a.columns());
  Analysis analysis(csr(a.n(), offsets, columns, a.values()).one_based(), command.options,
                    command.context);
  summary.analyse_ms.push_back(watch.lap());
  summary.report = analysis.report<T>();
  return analysis;
}

template <class T>
void analyse_only(const Matrix<T>& a, const Command& command, Summary& summary) {
  if (command.rhs || command.out) {
    summary.notes.emplace_back("An analysis reads no --rhs and writes no --out.");
  }
  for (int run = 0; run < command.repeat.value_or(1); ++run) analyse(a, command, summary);
  summary.message = "analysed; the sizes are predictions for a factorization that delays no pivot";
}

// Under `auto`, the GPU is made ready only if the analysis chose it.
void prepare_chosen_gpu(const Command& command, Summary& summary) {
  if (command.context.device() != Device::automatic) return;
  if (!summary.report || summary.report->device() == Device::cpu) return;
  try {
    command.context.initialize_gpu();
  } catch (const Error& error) {  // the factorization can still choose the host
    summary.notes.push_back(std::string("The GPU could not be made ready: ") + error.what() + ".");
  }
}

bool has_factors(const Status& status) {
  return status || status.code() == StatusCode::singular;
}

template <class T>
void record_factors(const Factorization<T>& factors, Summary& summary) {
  summary.rank = factors.rank();
  if (factors.has_inertia()) summary.inertia = factors.inertia();
}

void record_outcome(const Status& status, const Command& command, Summary& summary) {
  summary.status = to_string(status.code());
  if (!status) {
    summary.exit = Exit::numerical_failure;
    summary.message = status.message();
  } else if (summary.rank != summary.n) {
    summary.message =
        "the matrix is singular but the system consistent: x is one of many solutions";
  } else {
    summary.message = "solved";
  }
  if (status.code() == StatusCode::inconsistent && !command.rhs) {
    summary.notes.emplace_back(
        "Where the rows sum to zero, b = A * ones is rounding error alone: give --rhs.");
  }
}

template <class T>
void solve(const System<T>& system, const Command& command, Summary& summary) {
  const Analysis analysis = analyse(system.a, command, summary);
  prepare_chosen_gpu(command, summary);
  const auto values = system.a.values();

  Stopwatch watch;
  DenseMatrix<T> x(system.b.rows(), system.b.columns());
  Factorization<T> factors(analysis);
  Status status;
  for (int run = 0; run < command.repeat.value_or(1) && status; ++run) {
    status = factors.factor(values);
    summary.factor_ms.push_back(watch.lap());
    if (!has_factors(status)) break;
    status = solve_or_refactor(factors, values, system.b, x);
    summary.solve_ms.push_back(watch.lap());
    summary.solve = status;
  }
  summary.report = factors.report();
  if (status || status.code() == StatusCode::inconsistent ||
      status.code() == StatusCode::inaccurate) {
    record_factors(factors, summary);
  }
  record_outcome(status, command, summary);
  if (status && command.out) write_dense(*command.out, x);
}

// The answer stands even if the profile fails.
template <class T>
void add_profile(const Matrix<T>& a, const Command& command, Summary& summary) {
  try {
    Profile made = profile(a, command.options, command.context);
    summary.rates = measure_rates<T>(Context(made.device).with_threads(command.context.threads()));
    summary.profile = std::move(made);
  } catch (const Error& error) {
    summary.notes.push_back(std::string("No profile could be made: ") + error.what() + ".");
  }
}

}  // namespace

void run(const Command& command, Summary& summary) {
  if (command.action == Action::solve) check_output(command);
  if (command.context.device() == Device::automatic) {
    gpu_available();  // loads the driver, the first step of creating a CUDA context
  } else if (command.context.device() != Device::cpu) {
    command.context.initialize_gpu();
  }
  summary.threads = command.context.threads();

  AnyMatrix a = load_matrix(command.matrix);
  summary.n = std::visit([](const auto& m) { return m.n(); }, a);
  summary.nnz = std::visit([](const auto& m) { return m.nnz(); }, a);
  if (command.action == Action::analyse) {
    std::visit([&](const auto& m) { analyse_only(m, command, summary); }, a);
  } else {
    const auto solve_and_profile = [&](const auto& system) {
      solve(system, command, summary);
      if (command.profile && summary.solve) add_profile(system.a, command, summary);
    };
    std::visit(solve_and_profile, load_system(std::move(a), command));
  }
}

}  // namespace frond::cli
