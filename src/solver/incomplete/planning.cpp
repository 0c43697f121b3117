#include "solver/incomplete/planning.hpp"

#include "core/costs.hpp"
#include "core/room.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/incomplete/setup/setup.hpp"
#include "numeric/incomplete/stored.hpp"

namespace frond::detail {
namespace {

// It would throw away what a higher fill level has gained, and fewer levels cost little.
constexpr Offset highest_series_level = 3;
constexpr Index least_series_levels = 256;

// A multiplier, and an update with each entry of its pivot's row, kept or dropped.
double count_flops(const LocatedPlan& plan, Kind kind) {
  const double multipliers = plan.lower_nnz;
  return kind == Kind::lu ? multipliers + 2 * plan.update_count()
                          : 2 * multipliers + plan.update_count();
}

}  // namespace

Offset most_threshold_entries(const InputPattern& input, const Settings& settings) {
  const auto n = static_cast<double>(input.n());
  const double most = std::min<double>(n * n, std::numeric_limits<Index>::max());
  return static_cast<Offset>(
      std::clamp(settings.fill_limit * std::max<double>(input.nnz, 1), n, most));
}

// A limit on the device's memory is the factorization's, so under one the analysis takes none.
bool may_stay_on_device(const PatternView& view, const Settings& settings, const Context& context) {
  return view.memory() == Memory::device && view.format() == Format::csr &&
         view.storage() == Storage::full && view.n() > 0 && view.nnz() > 0 &&
         settings.fill_level >= 0 && settings.drop_tolerance < 0 &&
         settings.device_memory_limit == 0 &&
         place_incomplete(view.nnz(), context).device != Device::cpu;
}

InputPattern read_incomplete_input(const PatternView& view, const Settings& settings,
                                   const Context& context) {
  return may_stay_on_device(view, settings, context) ? read_input_on_device(view, settings, context)
                                                     : read_input(view, settings, context);
}

IncompleteRequest incomplete_request(const Settings& settings, Kind kind, bool for_gpu,
                                     std::span<const Index> row_of_column) {
  IncompleteRequest request;
  request.level = settings.drop_tolerance < 0 ? static_cast<int>(settings.fill_level) : 0;
  request.symmetric = kind != Kind::lu;
  request.method = settings.triangular_method;
  request.ordering = {.method = settings.ordering,
                      .effort = static_cast<int>(settings.ordering_effort),
                      .for_gpu = for_gpu,
                      .threads = thread_count()};
  if (settings.permutation && settings.ordering == Ordering::given) {
    request.given_order = *settings.permutation;
  }
  request.row_of_column = row_of_column;
  return request;
}

std::shared_ptr<const LocatedPlan> make_incomplete_plan(const InputPattern& input,
                                                        const Settings& settings,
                                                        const IncompleteRequest& request) {
  Progress progress(Phase::analyse, settings.progress);
  progress.advance(0);
  std::shared_ptr<const LocatedPlan> plan;
  if (input.on_device && request.ordering.for_gpu && request.row_of_column.empty() &&
      request.level <= gpu::highest_planned_level) {
    plan = if_there_is_room([&] {
      const gpu::PlannedRows rows = gpu::plan_rows(*input.on_device, request, progress);
      return std::make_shared<const LocatedPlan>(rows.schedule, rows.ordering);
    });
  }
  if (!plan)
    plan = std::make_shared<const LocatedPlan>(plan_incomplete(*input.pattern, request, progress));
  progress.advance(1);
  return plan;
}

std::shared_ptr<const Planning> incomplete_planning(const InputPattern& input,
                                                    const Settings& settings, Kind kind,
                                                    const IncompleteRequest& request) {
  return std::make_shared<const Planning>(
      Planning{kind, false, nullptr, {}, make_incomplete_plan(input, settings, request)});
}

Placement place_incomplete(Offset nnz, const Context& context) {
  switch (context.device()) {
    case Device::automatic:
      if (nnz < cost::least_incomplete_entries_for_gpu) return {};
      return if_usable(Device::gpu, context);
    case Device::hybrid:
      return {Device::gpu, "Incomplete factors have no fronts for the host, so the GPU does all."};
    default:
      return {context.device(), {}};
  }
}

// Entries that are chosen by size form chains of thousands of rows, which one core follows sooner.
Placement place_incomplete(Offset nnz, const Context& context, const Settings& settings) {
  const bool stays = context.device() == Device::automatic && settings.drop_tolerance >= 0;
  return stays ? Placement() : place_incomplete(nnz, context);
}

Inversion choose_inversion(const LocatedPlan& plan, Index level_count, Kind kind, Device device,
                           int gpu_index, const Settings& settings) {
  const bool by_size = settings.drop_tolerance >= 0;
  const int terms = static_cast<int>(settings.neumann_terms);
  if (settings.triangular_method != TriangularMethod::automatic) {
    return {settings.triangular_method, terms};
  }
  const bool free_to_choose = device != Device::cpu && settings.ordering == Ordering::automatic &&
                              settings.fill_level <= highest_series_level &&
                              level_count >= least_series_levels && !by_size;
  if (!free_to_choose) return {TriangularMethod::exact, terms};
  const double product = cost::product_launch_seconds +
                         cost::product_entry_seconds * gpu::slowdown_of(gpu_index).memory *
                             static_cast<double>(plan.entries() + 4 * Offset{plan.n});
  const double iterations =
      kind == Kind::lu ? cost::general_series_iterations : cost::symmetric_series_iterations;
  const double substitution = product + cost::substitution_level_seconds * level_count;
  const bool series = iterations * terms * product < substitution;
  return {series ? TriangularMethod::neumann : TriangularMethod::exact, terms};
}

ReportData describe_incomplete(const InputPattern& input, const LocatedPlan& plan, Kind kind,
                               bool complex, Device device, int gpu_index,
                               const Settings& settings) {
  const Index level_count = plan.level_count();
  ReportData report;
  report.n = input.n();
  report.nnz = input.nnz;
  report.kind = kind;
  report.ordering = plan.ordering;
  report.device = device;
  report.fill_level = static_cast<int>(settings.fill_level);
  report.triangular_method =
      choose_inversion(plan, level_count, kind, device, gpu_index, settings).method;
  report.factor_nnz = plan.entries() - (kind == Kind::lu ? 0 : plan.upper_nnz);
  report.factor_flops = count_flops(plan, kind) * (complex ? 4 : 1);
  report.tree_depth = level_count;
  return report;
}

ReportData predict_incomplete(const AnalysisData& analysis, std::size_t scalar_bytes,
                              bool complex) {
  const InputPattern& input = analysis.input;
  const LocatedPlan& plan = *analysis.planning->incomplete;
  const Placement placement =
      place_incomplete(input.nnz, analysis.context, data_of(analysis.options));
  ReportData report =
      describe_incomplete(input, plan, analysis.planning->kind, complex, placement.device,
                          analysis.context.gpu_index(), data_of(analysis.options));
  if (!placement.note.empty()) report.notes.push_back(placement.note);
  const Offset n = input.n();
  Offset entries = plan.entries();
  if (const Settings& settings = data_of(analysis.options); settings.drop_tolerance >= 0) {
    entries = most_threshold_entries(input, settings);
    report.factor_nnz = report.kind == Kind::lu ? entries : (entries + n) / 2;
  }
  if (report.kind != Kind::cholesky || data_of(analysis.options).drop_tolerance >= 0) {
    // The vectors that measure the defect.
    const Offset vectors = report.triangular_method == TriangularMethod::exact ? 4 : 6;
    (placement.device == Device::cpu ? report.peak_host_bytes : report.peak_device_bytes) =
        vectors * n * static_cast<Offset>(scalar_bytes);
  }
  if (placement.device == Device::cpu) {
    const Offset dense_rows = plan.ordering == Ordering::natural ? 1 : analysis.context.threads();
    report.peak_host_bytes +=
        (entries + dense_rows * host::row_scratch(plan.n, find_supernodes(*plan.on_host()))) *
            scalar_bytes +
        matrix_bytes(input, scalar_bytes, complex, Memory::host);
  } else {
    const Offset indices = (entries + n) * (plan.symmetric ? 1 : 2) + 4 * n;
    report.peak_device_bytes += entries * scalar_bytes + indices * sizeof(Index) +
                                matrix_bytes(input, scalar_bytes, complex, Memory::device);
  }
  return report;
}

}  // namespace frond::detail
