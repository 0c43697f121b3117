#include "solver/solver.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "gpu/annotation.hpp"
#include "solver/guard.hpp"
#include "solver/planning/precision.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {
namespace {

Status not_finite_entry(const InputPattern& input, Index entry) {
  const Offset row = row_of_entry(input.pattern->by_row, entry) + input.base;
  const Offset column = input.pattern->by_row.columns[entry] + input.base;
  return Status({StatusCode::not_finite, row,
                 message({"the entry in row ", row, ", column ", column, " is not finite"})});
}

}  // namespace

template <class T>
Solver<T>::Solver(std::shared_ptr<const AnalysisData> analysis, Context context,
                  const Placement& placement)
    : options(analysis->options),
      analysis_(std::move(analysis)),
      context_(std::move(context)),
      device_(placement.device) {
  if (!placement.note.empty()) note(placement.note);
  const Settings& fixed = fixed_settings();
  if (!is_single<T> && fixed.factor_precision == Precision::single &&
      (fixed.fill_level >= 0 || fixed.schur)) {
    note(
        "The factors are in double precision: only exact ones of a whole matrix can be in single.");
  }
}

template <class T>
Status Solver<T>::factor(DenseView<const T> values) {
  const gpu::Annotation range("factor");
  Status status;
  const auto body = [&] { status = factor_anywhere(values); };
  // Once it has the pattern, a GPU leaves the host little to do. Waking a team can take
  // milliseconds.
  if (device_ == Device::gpu &&
      (system_ || (input().on_device && fixed_settings().fill_level >= 0))) {
    guarded([&] { with_threads_on_call(team_size(context_, factor_work()), body); });
  } else {
    run_guarded(context_, factor_work(), body);
  }
  return status;
}

template <class T>
Status Solver<T>::factor_anywhere(DenseView<const T> values) {
  check_values(input().value_count, values);
  usable_ = false;
  attempts_ = 0;
  ++values_version_;
  try {
    return factor_at_target(values);
  } catch (const Error& error) {
    const bool may_move = context_.device() == Device::automatic && device_ != Device::cpu;
    if (error.code() != ErrorCode::out_of_memory || !may_move) throw;
    note(message({"The factorization moved to the host, after running ", error.what(), "."}));
  }
  pool_.clear();
  drop_factors();
  system_.reset();
  device_ = Device::cpu;
  Status status;
  with_threads(thread_count(), [&] { status = factor_at_target(values); });
  return status;
}

template <class T>
Status Solver<T>::factor_at_target(DenseView<const T> values) {
  Progress progress(Phase::factor, settings().progress, front_times);
  progress.advance(0);
  if (!system_) {
    system_ = std::make_unique<System<T>>(context_, device_, fixed_settings(), input());
  }
  system_->adopt({});
  if (input().n() == 0) system_->method = method_of(analysis_->planning->kind);
  Status status;
  if (input().n() > 0) {
    const ValueFacts facts = load_and_inspect(values, progress);
    if (facts.first_not_finite != none) return not_finite_entry(input(), facts.first_not_finite);
    status = eliminate(facts, progress);
    if (fixed_settings().apply_only) system_->matrix.unload();
  }
  progress.finish();
  usable_ = status || (status.code() == StatusCode::singular && settings().fill_level < 0);
  return status;
}

template <class T>
Status Solver<T>::solve_under(const Settings& tolerances, DenseView<const T> b, DenseView<T> x,
                              Operation operation) const {
  const gpu::Annotation range("solve", b.columns());
  const System<T>& system = with_values("solve");
  Status status;
  if (!check_blocks<T>(b, x, system.n())) return status;
  run_applying(b.columns(), [&] {
    auto scratch = pool_.take();
    status = checked_solve(system, tolerances, operation, b, x, *scratch);
    // Under a limit, the scratch of many columns could leave no room for any other call.
    const Settings& fixed = fixed_settings();
    if (b.columns() == 1 || (fixed.host_memory_limit == 0 && fixed.device_memory_limit == 0))
      pool_.give_back(std::move(scratch));
  });
  return status;
}

template <class T>
void Solver<T>::apply(DenseView<const T> b, DenseView<T> x, Workspace& workspace,
                      Operation operation) const {
  const gpu::Annotation range("apply", b.columns());
  const System<T>& system = factored();
  const WorkspaceData* work =
      check_apply<T>(workspace, system.target.executor(), layout_version_, b, x, system.n());
  if (work) system.inverse->apply(operation, b, x, work->scratch.data(), work->stream);
}

template <class T>
Workspace Solver<T>::workspace(std::int64_t max_rhs, Stream stream, std::size_t extra_bytes) const {
  const System<T>& system = factored();
  return make_workspace(
      system.target.executor(), layout_version_, max_rhs, stream, [&](Offset count) {
        return system.n() > 0 ? system.inverse->scratch_bytes(count) + extra_bytes : 0;
      });
}

template <class T>
const System<T>& Solver<T>::factored() const {
  if (!usable_)
    refuse({"there are no factors: `factor` has not been called, or the last values failed"});
  return *system_;
}

template <class T>
const System<T>& Solver<T>::with_values(std::string_view call) const {
  if (settings().apply_only) {
    refuse({"`", call, "` needs the values, which the option apply_only does not keep"});
  }
  return factored();
}

template <class T>
void Solver<T>::run_applying(Offset columns, Callback<> body) const {
  const double entries = device_ == Device::cpu ? static_cast<double>(system_->factor_nnz) : 0;
  // A vector of columns costs little more than one, and factors are read faster than a matrix.
  constexpr Offset columns_per_vector = 8;
  constexpr double passes_per_vector = 1.0 / 3;
  const auto vectors = static_cast<double>(divide_up(columns, columns_per_vector));
  run_guarded(context_, entries * vectors * passes_per_vector, body);
}

template <class T>
Report Solver<T>::report() const {
  return guarded([&] {
    ReportData report = describe();
    report.device = device_;
    report.factor_precision = precision_of<T>;
    report.attempts = attempts_;
    report.reanalyses = reanalyses_;
    report.notes = notes_;
    note_lineage(*analysis_->planning, report.notes);
    if (!system_) return Report(std::move(report));
    const FactorSummary& summary = system_->summary;
    report.peak_host_bytes = system_->target.peak_bytes(Memory::host);
    report.peak_device_bytes += system_->target.peak_bytes(Memory::device);
    if (summary.spilled_bytes > 0) report.notes.push_back(spill_note(summary.spilled_bytes));
    if (summary.oversize_fronts > 0) report.notes.push_back(oversize_note(summary.oversize_fronts));
    report.delayed_pivots = summary.delayed_count;
    report.two_by_two_pivots = summary.two_by_two_count;
    report.perturbed_pivots = summary.perturbed_count;
    report.null_pivots = std::ssize(summary.null_pivots);
    return Report(std::move(report));
  });
}

template <class T>
void Solver<T>::note(const std::string& sentence) {
  if (std::find(notes_.begin(), notes_.end(), sentence) == notes_.end()) notes_.push_back(sentence);
}

#define FROND_INSTANTIATE(T) template class Solver<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
