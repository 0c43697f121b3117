#include "api/cost_model.hpp"

#include <algorithm>

namespace frond::detail {
namespace {

// Estimates for a server core and a data-centre GPU, in double precision.
constexpr double host_flops_per_second = 30e9;   // for each thread
constexpr double host_seconds_per_entry = 4e-9;  // of the factors, for assembly, on one thread
constexpr double host_seconds_per_front = 0.3e-6;
constexpr double device_flops_per_second = 30e12;
constexpr double device_fixed_seconds = 0.3e-3;
constexpr double device_seconds_per_level = 30e-6;
constexpr double device_seconds_per_column = 0.6e-6;  // on the critical path
constexpr double bus_bytes_per_second = 10e9;
constexpr Index least_nnz_for_gpu = 200'000;

double flop_weight(const Workload& work) {
  return work.complex ? 4 : 1;
}

double host_seconds(const Workload& work, const Split::Side& side) {
  return (side.flops * flop_weight(work) / host_flops_per_second +
          side.entries * host_seconds_per_entry + side.fronts * host_seconds_per_front) /
         work.threads;
}

double device_seconds(const Workload& work, const Split& split) {
  return device_fixed_seconds + split.device.flops * flop_weight(work) / device_flops_per_second +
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
    const bool on_host = below[f].levels == 0 && own + boundary < static_cast<double>(threshold);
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
  const double hybrid = host_seconds(work, split.host) + handed_over / bus_bytes_per_second +
                        device_seconds(work, split);
  if (cpu <= std::min(gpu, hybrid)) return Device::cpu;
  return gpu <= hybrid ? Device::gpu : Device::hybrid;
}

bool likely_for_gpu(Index nnz) {
  return nnz >= least_nnz_for_gpu;
}

}  // namespace frond::detail
