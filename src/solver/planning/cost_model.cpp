#include "solver/planning/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/multifrontal/schedule/host_split.hpp"

namespace frond::detail {
namespace {

// What one processor spends on a factorization in double precision, in seconds.
struct Rates {
  double per_flop;
  double per_entry;  // of the factors, for assembly
  double per_front;
};
// Matched to the times of bench_placement on an H200 and 16 Xeon cores, closest where they cross.
constexpr Rates core_rates{1 / 45e9, 5e-9, 0.5e-6};
constexpr double speedup_exponent = 0.5;
constexpr double seconds_per_thread = 2e-3;  // of work, for one more thread to help
constexpr Rates device_rates{1 / 40e12, 0.03e-9, 0.05e-6};
constexpr double device_fixed_seconds = 0.3e-3;
constexpr double device_seconds_per_level = 25e-6;
constexpr double device_seconds_per_column = 0.45e-6;  // on the critical path
constexpr double handover_seconds = 0.4e-3;
constexpr double bus_bytes_per_second = 10e9;  // an estimate, for pageable memory
constexpr Index least_nnz_for_gpu = 20'000;

double seconds(const Workload& work, const Split::Side& side, const Rates& rates) {
  const double width = static_cast<double>(work.scalar_bytes) / sizeof(double);
  return side.flops * (work.complex ? 2 : 1) * width * rates.per_flop +
         side.entries * width * rates.per_entry + side.fronts * rates.per_front;
}

double host_seconds(const Workload& work, const Split::Side& side) {
  const double serial = seconds(work, side, core_rates);
  const double threads = std::clamp<double>(serial / seconds_per_thread, 1, work.threads);
  return serial / std::pow(threads, speedup_exponent);
}

double device_seconds(const Workload& work, const Split& split) {
  return device_fixed_seconds + seconds(work, split.device, device_rates) +
         split.device_levels * device_seconds_per_level +
         split.device_columns * device_seconds_per_column;
}

}  // namespace

Split split_tree(const Plan& plan, Offset threshold) {
  struct Path {
    Index levels;
    Index columns;
  };
  const AssemblyTree& tree = plan.tree;
  const double triangles = plan.symmetric ? 1 : 2;
  Array<Path> below(tree.front_count(), Path{0, 0});
  Split split;
  for (Index f = 0; f < tree.front_count(); ++f) {
    const double own = tree.own_count(f);
    const double boundary = tree.boundary_count(f);
    const bool on_host = gpu::left_to_host(tree.own_count(f) + tree.boundary_count(f), threshold,
                                           below[f].levels == 0);
    Split::Side& side = on_host ? split.host : split.device;
    side.flops += triangles * own * (own * own / 3 + own * boundary + boundary * boundary);
    side.entries += triangles * own * (own / 2 + boundary);
    side.fronts += 1;
    if (on_host) continue;
    const Path path{below[f].levels + 1, below[f].columns + tree.own_count(f)};
    split.device_levels = std::max(split.device_levels, path.levels);
    split.device_columns = std::max(split.device_columns, path.columns);
    if (tree.parent[f] == none) continue;
    Path& above = below[tree.parent[f]];
    above = {std::max(above.levels, path.levels), std::max(above.columns, path.columns)};
  }
  return split;
}

Device fastest_device(const Workload& work, Offset hybrid_threshold) {
  const Split whole = split_tree(work.plan, 0);
  const double cpu = host_seconds(work, whole.device);
  if (cpu <= device_fixed_seconds) return Device::cpu;
  const double gpu = device_seconds(work, whole);

  const Split split = split_tree(work.plan, hybrid_threshold);
  const double handed_over = split.host.entries * static_cast<double>(work.scalar_bytes);
  const double hybrid = host_seconds(work, split.host) + handover_seconds +
                        handed_over / bus_bytes_per_second + device_seconds(work, split);
  if (cpu <= std::min(gpu, hybrid)) return Device::cpu;
  return gpu <= hybrid ? Device::gpu : Device::hybrid;
}

double factor_seconds(const Workload& work, Device device) {
  const Split whole = split_tree(work.plan, 0);
  return device == Device::cpu ? host_seconds(work, whole.device) : device_seconds(work, whole);
}

bool likely_for_gpu(Index nnz) {
  return nnz >= least_nnz_for_gpu;
}

}  // namespace frond::detail
