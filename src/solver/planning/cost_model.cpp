#include "solver/planning/cost_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/costs.hpp"
#include "gpu/cards/machine.hpp"
#include "numeric/blocks/elimination_time.hpp"

namespace frond::detail {
namespace {

// Fewer take 0.1 ms on a slow card, so its rates are not worth loading the driver for.
constexpr double flops_that_tell_cards_apart = 1e8;

double seconds(const Workload& work, const FrontWork& fronts, const cost::Rates& rates) {
  const double width = static_cast<double>(work.scalar_bytes) / sizeof(double);
  return fronts.flops * (work.complex ? 2 : 1) * width * rates.per_flop +
         fronts.entries * width * rates.per_entry + fronts.fronts * rates.per_front;
}

Workload on_card(Workload work, double flops, const Context& context) {
  if (context.device() == Device::cpu || flops < flops_that_tell_cards_apart) return work;
  const gpu::Slowdown card = gpu::slowdown_of(context.gpu_index());
  work.flop_slowdown = work.double_precision() ? card.double_flops : card.single_flops;
  work.memory_slowdown = card.memory;
  return work;
}

double block_seconds(const Workload& work, Device device) {
  const BlockPlan& plan = *work.blocks;
  if (device != Device::cpu && !plan.suits_gpu) return std::numeric_limits<double>::infinity();
  double seconds = 1e-9 * time_beside_fronts(plan, device != Device::cpu);
  for (const Workload& tree : trees_of(work)) seconds += factor_seconds(tree, device);
  return seconds;
}

}  // namespace

Workload workload(const Plan& plan, std::size_t scalar_bytes, bool complex,
                  const Context& context) {
  return on_card({plan, scalar_bytes, complex, context.threads()}, plan.factor_flops, context);
}

Workload workload(const Planning& planning, std::size_t scalar_bytes, bool complex,
                  const Context& context) {
  if (planning.plan) return workload(*planning.plan, scalar_bytes, complex, context);
  static const Plan no_fronts;
  Workload work{no_fronts, scalar_bytes, complex, context.threads()};
  work.blocks = planning.blocks.get();
  return on_card(work, planning.factor_flops(), context);
}

std::vector<Workload> trees_of(const Workload& work) {
  if (work.blocks == nullptr) return {work};
  std::vector<Workload> trees;
  for (const FrontalBlock& block : work.blocks->frontal) {
    trees.push_back({*block.plan, work.scalar_bytes, work.complex, work.threads, work.flop_slowdown,
                     work.memory_slowdown});
  }
  return trees;
}

FrontWork work_of_front(const Plan& plan, Index f) {
  const double triangles = plan.symmetric ? 1 : 2;
  const double own = plan.tree.own_count(f);
  const double boundary = plan.tree.boundary_count(f);
  return {triangles * own * (own * own / 3 + own * boundary + boundary * boundary),
          triangles * own * (own / 2 + boundary), 1};
}

double host_seconds(const Workload& work, const FrontWork& fronts) {
  const double serial = seconds(work, fronts, cost::core_rates);
  const double threads = std::min<double>(serial / cost::seconds_per_thread, work.threads);
  return threads > 1 ? serial / std::pow(threads, cost::speedup_exponent) : serial;
}

double device_seconds(const Workload& work, const FrontWork& fronts) {
  cost::Rates rates = cost::device_rates;
  rates.per_flop *= work.flop_slowdown;
  rates.per_entry *= work.memory_slowdown;
  return seconds(work, fronts, rates);
}

double factor_seconds(const Workload& work, Device device) {
  if (work.blocks != nullptr) return block_seconds(work, device);
  if (device != Device::cpu) return device_factor_seconds(work, {});
  FrontWork all;
  for (Index f = 0; f < work.plan.tree.front_count(); ++f) all += work_of_front(work.plan, f);
  return host_seconds(work, all);
}

// Besides its arithmetic, a GPU waits along the longest paths from a leaf to a root.
double device_factor_seconds(const Workload& work, std::span<const char> left_out) {
  struct Path {
    Index levels;
    Index columns;
  };
  const AssemblyTree& tree = work.plan.tree;
  Array<Path> below(tree.front_count(), Path{0, 0});
  Path longest{0, 0};
  FrontWork all;
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (!left_out.empty() && left_out[f] != 0) continue;
    all += work_of_front(work.plan, f);
    Path& above = tree.parent[f] == none ? longest : below[tree.parent[f]];
    above = {std::max(above.levels, below[f].levels + 1),
             std::max(above.columns, below[f].columns + tree.own_count(f))};
  }
  return cost::device_fixed_seconds + device_seconds(work, all) +
         longest.levels * cost::device_seconds_per_level +
         longest.columns * cost::device_seconds_per_column;
}

bool likely_for_gpu(Offset nnz) {
  return nnz >= cost::least_nnz_for_gpu;
}

}  // namespace frond::detail
