#include "solver/planning/placement.hpp"

#include <frond/error.hpp>

#include <algorithm>

#include "core/costs.hpp"
#include "core/message.hpp"
#include "gpu/blocks/schedule/block_schedule.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/cards/shared_library.hpp"
#include "gpu/gpu.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"
#include "numeric/blocks/block_factors.hpp"
#include "solver/planning/host_split.hpp"
#include "solver/planning/precision.hpp"
#include "symbolic/tree/tree_part.hpp"

namespace frond::detail {
namespace {

// Scalings and norms, and a solve's b, x, residual, correction and scratch.
constexpr std::size_t vectors_beside_the_factors = 14;

// Which of cpu, gpu and hybrid would factor soonest, were there a GPU. The model knows `hybrid`
// only with the split that it chooses itself.
Device fastest_device(const Workload& work, Offset front_threshold) {
  const double cpu = factor_seconds(work, Device::cpu);
  if (cpu <= cost::device_fixed_seconds) return Device::cpu;
  const double gpu = factor_seconds(work, Device::gpu);
  const HostSplit split =
      front_threshold < 0 && work.blocks == nullptr ? best_host_split(work) : HostSplit{};
  const double hybrid =
      split.roots.empty()
          ? gpu
          : split.host_seconds +
                device_factor_seconds(work, members_of(work.plan.tree, {split.roots}));
  if (cpu <= std::min(gpu, hybrid)) return Device::cpu;
  return hybrid < gpu ? Device::hybrid : Device::gpu;
}

// The part of the factors' entries that lies under `roots`, and their bytes.
std::pair<double, double> share_of(const Workload& work, const Array<Index>& roots) {
  const Array<char> members = members_of(work.plan.tree, {roots});
  std::array<double, 2> entries{};
  for (Index f = 0; f < work.plan.tree.front_count(); ++f) {
    entries[members[f] != 0 ? 1 : 0] += work_of_front(work.plan, f).entries;
  }
  return {entries[1] / (entries[0] + entries[1]),
          entries[1] * static_cast<double>(work.scalar_bytes)};
}

void add_tree(const AssemblyTree& tree, ReportData& report) {
  report.front_count += tree.front_count();
  Array<Index> depth(tree.front_count());
  for (Index f = tree.front_count() - 1; f >= 0; --f) {
    depth[f] = tree.parent[f] == none ? 1 : depth[tree.parent[f]] + 1;
    report.tree_depth = std::max<Offset>(report.tree_depth, depth[f]);
    report.largest_front =
        std::max<Offset>(report.largest_front, tree.own_count(f) + tree.boundary_count(f));
  }
}

Array<Index> roots_for_host(const AnalysisData& analysis, const Workload& work, Device device) {
  if (device != Device::hybrid) return {};
  return host_roots(work, data_of(analysis.options).gpu_front_threshold);
}

gpu::PredictedBytes device_tree_bytes(const AnalysisData& analysis, const Workload& work,
                                      Device device,
                                      Offset room = std::numeric_limits<Offset>::max()) {
  const auto library = gpu::library_use(analysis.context.gpu_index(), work.double_precision());
  const gpu::Slowdown card = gpu::slowdown_of(analysis.context.gpu_index());
  const double slowdown = work.double_precision() ? card.double_flops : card.single_flops;
  return gpu::predict_device_bytes(work.plan, method_of(analysis.planning->kind), work.scalar_bytes,
                                   roots_for_host(analysis, work, device), library, slowdown, room);
}

// The peak that one tree's factors take in `memory`, which the device uses.
std::size_t tree_bytes(const AnalysisData& analysis, const Workload& work, Device device,
                       Memory memory) {
  if (memory == Memory::device) return device_tree_bytes(analysis, work, device).device;
  const Method method = method_of(analysis.planning->kind);
  const Array<Index> roots = roots_for_host(analysis, work, device);
  const std::size_t factors =
      predict_host_bytes(work.plan, method, work.scalar_bytes, work.threads);
  if (device != Device::hybrid) return factors;
  if (roots.empty()) return 0;
  // With their copy in the device's form, which has squares.
  const auto [share, bytes] = share_of(work, roots);
  return static_cast<std::size_t>(share * static_cast<double>(factors) + 2 * bytes);
}

void narrow_room(Placement& placement, std::size_t room) {
  placement.room = placement.room > 0 ? std::min(placement.room, room) : room;
}

// Leaves the device if the factorization needs more than `room` bytes there, in either precision,
// unless it can spill and still be quicker than the host.
Placement fit(Placement placement, const AnalysisData& analysis, const Workload& work,
              std::size_t room) {
  narrow_room(placement, room);
  if (plainly_fits(analysis, work, room)) return placement;
  const std::size_t need = predict_peak(analysis, work, placement.device, Memory::device);
  if (need <= room || choose_precision(analysis, work, placement).double_too_large)
    return placement;
  if (const auto spill = predict_spill(analysis, work, placement)) {
    const auto limit = static_cast<std::size_t>(data_of(analysis.options).host_memory_limit);
    const double seconds = factor_seconds(work, Device::gpu) + host_seconds(work, spill->on_host) +
                           static_cast<double>(spill->host) * cost::spill_seconds_per_byte;
    if (seconds < factor_seconds(work, Device::cpu) && (limit == 0 || spill->host <= limit))
      return placement;
  }
  return {Device::cpu, message({"The factorization runs on the host, since it needs ", need,
                                " bytes of device memory and ", room, " can be had."})};
}

// Adds a note if cuBLAS would take part and is missing. This is where it is first loaded.
Placement with_library(Placement placement, const Context& context, const Workload& work) {
  if (placement.device == Device::cpu) return placement;
  const gpu::LibraryUse use = gpu::library_use(context.gpu_index(), work.double_precision());
  const auto has_large_front = [&](const Workload& part) {
    const AssemblyTree& tree = part.plan.tree;
    for (Index f = 0; f < tree.front_count(); ++f) {
      const Index pivots = tree.own_count(f);
      if (pivots >= use.pivots && pivots + tree.boundary_count(f) >= use.rows) return true;
    }
    return false;
  };
  if (std::ranges::any_of(trees_of(work), has_large_front) && !use.load()) {
    placement.note = message({"Large fronts are left to Frond's own kernels, which are slower, ",
                              "since ", gpu::cublas_library().failure, "."});
  }
  return placement;
}

}  // namespace

bool is_for_gpu(const AnalysisData& analysis) {
  return is_for_gpu(data_of(analysis.options), analysis.context, analysis.input.nnz);
}

bool is_for_gpu(const Settings& settings, const Context& context, Offset nnz) {
  if (context.device() != Device::automatic) return context.device() != Device::cpu;
  if (settings.drop_tolerance >= 0) return false;
  const bool large = settings.fill_level >= 0 ? nnz >= cost::least_incomplete_entries_for_gpu
                                              : likely_for_gpu(nnz);
  return large && gpu::is_usable(context.gpu_index());
}

bool needs_host_plan(const AnalysisData& analysis, const Context& context, const Workload& work) {
  if (context.device() != Device::automatic || !is_for_gpu(analysis)) return false;
  const Settings& settings = data_of(analysis.options);
  const double seconds =
      factor_seconds(work, Device::cpu) * static_cast<double>(settings.expected_factorizations);
  return seconds > analysis.input.nnz * cost::reordering_seconds_per_entry ||
         fastest_device(work, settings.gpu_front_threshold) != Device::cpu;
}

Placement if_usable(Device device, const Context& context) {
  if (gpu::is_usable(context.gpu_index())) return {device, {}};
  const std::string reason = gpu::notable_obstacle(context.gpu_index());
  if (reason.empty()) return {};
  return {Device::cpu, message({"The factorization runs on the host, since ", reason, "."})};
}

std::size_t matrix_bytes(const InputPattern& input, std::size_t scalar_bytes, bool complex,
                         Memory memory) {
  const std::size_t entries = input.padded_nnz();
  std::size_t scalars = entries + vectors_beside_the_factors * input.n();
  if (memory == Memory::host) return scalars * scalar_bytes;
  if (!input.in_order()) scalars += input.value_count;
  const bool own_transpose = !complex && input.storage != Storage::full;
  const std::size_t indices = (input.symmetric() ? 1 : 2) * (entries + input.n() + 1) +
                              (own_transpose ? 0 : entries) + input.source_offsets.size() +
                              input.source_count();
  return scalars * scalar_bytes + indices * sizeof(Index);
}

Context beside(Memory memory, const Context& context) {
  if (context.device() != Device::automatic) return context;
  return Context(memory == Memory::host ? Device::cpu : Device::gpu, context.gpu_index(),
                 context.stream())
      .with_threads(context.threads())
      .with_allocator(context.allocator());
}

Placement after_gpu_failure(const Error& error) {
  return {
      Device::cpu,
      message({"The factorization runs on the host, since the GPU failed: ", error.what(), "."})};
}

Placement predict_placement(const AnalysisData& analysis, const Context& context,
                            const Workload& work) {
  const Settings& settings = data_of(analysis.options);
  if (context.device() != Device::automatic)
    return {context.device(), {}, static_cast<std::size_t>(settings.device_memory_limit)};
  const Device fastest = fastest_device(work, settings.gpu_front_threshold);
  if (fastest == Device::cpu) return {};
  Placement placement = if_usable(fastest, context);
  if (placement.device == Device::cpu || settings.device_memory_limit == 0) return placement;
  return fit(std::move(placement), analysis, work, settings.device_memory_limit);
}

Placement choose_placement(const AnalysisData& analysis, const Context& context,
                           const Workload& work) {
  Placement placement = predict_placement(analysis, context, work);
  if (placement.device == Device::cpu) return placement;
  if (context.device() != Device::automatic) {
    gpu::make_executor(context);  // throws unless the GPU can be used
    const auto bytes = static_cast<Offset>(analysis.planning->factor_nnz() * work.scalar_bytes);
    if (gpu::is_card_asked(context, bytes)) narrow_room(placement, gpu::free_bytes(context));
    return with_library(std::move(placement), context, work);
  }
  try {
    placement = fit(std::move(placement), analysis, work, gpu::free_bytes(context));
  } catch (const Error& error) {
    return after_gpu_failure(error);
  }
  return with_library(std::move(placement), context, work);
}

std::optional<Peaks> predict_spill(const AnalysisData& analysis, const Workload& work,
                                   const Placement& placement) {
  if (placement.device == Device::cpu || placement.room == 0 || work.blocks != nullptr ||
      analysis.input.n() == 0)
    return std::nullopt;
  const std::size_t matrix =
      matrix_bytes(analysis.input, work.scalar_bytes, work.complex, Memory::device);
  const gpu::PredictedBytes tree = device_tree_bytes(
      analysis, work, placement.device, static_cast<Offset>(placement.room) - Offset(matrix));
  if (matrix + tree.device > placement.room) return std::nullopt;
  Peaks peaks{predict_peak(analysis, work, placement.device, Memory::host) + tree.pinned,
              matrix + tree.device,
              {}};
  // The host holds one such front at a time, with squares for the contributions in and out, and
  // its own copies of those that come in.
  std::size_t squares = 0;
  for (const Index f : tree.oversize) {
    const AssemblyTree& fronts = work.plan.tree;
    const auto square = [](std::size_t rows) { return rows * rows; };
    std::size_t entries = square(fronts.own_count(f) + fronts.boundary_count(f));
    for (const Index child : fronts.children(f))
      entries += square(fronts.boundary_count(child)) * 3 / 2;
    squares = std::max(squares, entries * (work.plan.symmetric ? 1 : 2));
    peaks.on_host += work_of_front(work.plan, f);
  }
  if (squares > 0) peaks.host += (squares + analysis.input.padded_nnz()) * work.scalar_bytes;
  return peaks;
}

std::string spill_note(Offset bytes) {
  return message({"The device has no room for ", bytes,
                  " bytes of the factors, so solves read those from host memory."});
}

std::string oversize_note(Offset fronts) {
  return message({"The host factors the fronts that are too large for the device: ", fronts, "."});
}

ReportData describe(const InputPattern& input, const Workload& work) {
  ReportData report;
  report.n = input.n();
  report.nnz = input.nnz;
  const auto take_sizes = [&](const auto& plan) {
    report.ordering = plan.ordering;
    report.factor_nnz = plan.factor_nnz;
    report.factor_flops = plan.factor_flops * (work.complex ? 4 : 1);
  };
  work.blocks != nullptr ? take_sizes(*work.blocks) : take_sizes(work.plan);
  if (work.blocks != nullptr) report.block_count = work.blocks->irreducible_count;
  for (const Workload& part : trees_of(work)) add_tree(part.plan.tree, report);
  return report;
}

// Peaks are 1.3 to 4 times the factors and the matrix.
bool plainly_fits(const AnalysisData& analysis, const Workload& work, std::size_t room) {
  constexpr std::size_t margin = 6;
  constexpr std::size_t fixed_bytes = std::size_t{1} << 30;  // what small trees may take for speed
  return fixed_bytes + margin * (analysis.planning->factor_nnz() * work.scalar_bytes +
                                 matrix_bytes(analysis.input, work.scalar_bytes, work.complex,
                                              Memory::device)) <=
         room;
}

std::size_t predict_peak(const AnalysisData& analysis, const Workload& work, Device device,
                         Memory memory) {
  const InputPattern& input = analysis.input;
  if (input.n() == 0 || device == (memory == Memory::device ? Device::cpu : Device::gpu)) return 0;
  std::size_t bytes = 0;
  for (const Workload& part : trees_of(work)) bytes += tree_bytes(analysis, part, device, memory);
  if (device == Device::hybrid && memory == Memory::host) {
    if (bytes == 0) return 0;
  } else if (work.blocks != nullptr) {
    bytes += memory == Memory::host
                 ? predict_host_block_bytes(*work.blocks, work.scalar_bytes)
                 : gpu::predict_device_block_bytes(*work.blocks, work.scalar_bytes);
  }
  return bytes + matrix_bytes(input, work.scalar_bytes, work.complex, memory);
}

}  // namespace frond::detail
