#include "api/batch/layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/costs.hpp"
#include "gpu/cards/machine.hpp"

namespace frond::detail {
namespace {

// What a system costs beyond the rates of core/costs.hpp, in seconds, from bench_batch.
constexpr double core_seconds_per_row = 30e-9;
constexpr double device_seconds_per_row = 2.5e-9;
constexpr double device_seconds_per_flop = 1 / 8e12;
constexpr double bus_seconds_per_byte = 1 / 10e9;
// A GPU factors one system alone sooner than the host's threads do one each, if it takes a core so
// long.
constexpr double least_seconds_alone_on_device = 20e-3;

// On the host, a system of up to so many rows costs less in a forest than its own `Factorization`
// does, in time and in memory. Forests of so many rows stay in a core's cache.
constexpr Offset most_rows_of_host_member = 128;
constexpr Offset host_forest_rows = 2048;
// Of rows, values, entries or factor entries: each index of a forest must fit 32 bits.
constexpr double most_forest_items = 1 << 30;

}  // namespace

BatchLayout::BatchLayout(std::vector<Analysis> analyses, std::span<const Report> reports,
                         Offset count, std::size_t scalar_bytes, bool double_precision)
    : analyses_(std::move(analyses)), count_(count), double_precision_(double_precision) {
  const double width = static_cast<double>(scalar_bytes) / sizeof(double);
  const double copies = uniform() ? static_cast<double>(count) : 1;
  for (std::size_t p = 0; p < analyses_.size(); ++p) {
    const InputPattern& input = data_of(analyses_[p])->input;
    first_row_.push_back(first_row_.back() + input.n());
    first_value_.push_back(first_value_.back() + input.value_count);
    const auto entries = static_cast<double>(reports[p].factor_nnz());
    const double flops = reports[p].factor_flops();
    const Cost cost{
        .factor_nnz = entries,
        .core_seconds = input.n() * core_seconds_per_row +
                        entries * width * cost::core_rates.per_entry +
                        flops * cost::core_rates.per_flop,
        .device_seconds = input.n() * device_seconds_per_row +
                          entries * width * cost::device_rates.per_entry +
                          input.value_count * width * sizeof(double) * bus_seconds_per_byte,
        .flop_seconds = flops * device_seconds_per_flop};
    costs_.push_back(cost);
    total_.core_seconds += copies * cost.core_seconds;
    total_.device_seconds += copies * cost.device_seconds;
    total_.flop_seconds += copies * cost.flop_seconds;
  }
}

double BatchLayout::work() const {
  return total_.core_seconds / cost::core_rates.per_entry;
}

Device BatchLayout::choose_device(const Context& context) const {
  if (context.device() != Device::automatic)
    return context.device() == Device::cpu ? Device::cpu : Device::gpu;
  // Threads that share a system gain less than those that have their own.
  const double threads = context.threads();
  const double own = std::clamp(static_cast<double>(count_), 1.0, threads);
  const double speedup = own * std::pow(threads / own, cost::speedup_exponent);
  const double on_host = total_.core_seconds / speedup;
  const double rest = cost::device_fixed_seconds + total_.device_seconds;
  // Asking for the card takes time, so it is asked only if the fastest would win.
  if (on_host <= rest + total_.flop_seconds || !gpu::is_usable(context.gpu_index()))
    return Device::cpu;
  const gpu::Slowdown card = gpu::slowdown_of(context.gpu_index());
  const double flop_slowdown = double_precision_ ? card.double_flops : card.single_flops;
  return on_host <= rest * card.memory + total_.flop_seconds * flop_slowdown ? Device::cpu
                                                                             : Device::gpu;
}

// The batch is cut into stretches of bounded size, each with a forest for each kind of factors.
std::vector<std::vector<Member>> BatchLayout::forests(Device device,
                                                      std::span<const char> excluded) const {
  std::vector<std::vector<Member>> forests;
  std::map<Kind, std::vector<Member>> stretch;
  double items = 0;
  Offset rows = 0;
  const auto close = [&] {
    for (auto& [kind, members] : stretch) {
      if (members.size() > 1) forests.push_back(std::move(members));
    }
    stretch.clear();
    items = 0;
    rows = 0;
  };
  for (Offset k = 0; k < count_; ++k) {
    const AnalysisData& data = *data_of(analysis(k));
    const InputPattern& input = data.input;
    const double size = std::max({costs_[pattern_of(k)].factor_nnz, 2.0 * input.value_count,
                                  1.0 * input.padded_nnz(), 1.0 * input.n()});
    const bool on_host = device == Device::cpu;
    if (items + size > most_forest_items || (on_host && rows >= host_forest_rows)) close();
    items += size;
    if (excluded[k] != 0 || input.value_count == 0 ||
        (on_host && input.n() > most_rows_of_host_member)) {
      continue;
    }
    rows += input.n();
    stretch[data.planning->kind].push_back({&data, k, first_row(k), first_value(k)});
  }
  close();
  return forests;
}

bool BatchLayout::is_large(Offset k, Device device, int threads) const {
  const double seconds = costs_[pattern_of(k)].core_seconds;
  if (device != Device::cpu) return seconds > least_seconds_alone_on_device;
  return seconds > std::max(2 * total_.core_seconds / threads, cost::seconds_per_thread);
}

}  // namespace frond::detail
