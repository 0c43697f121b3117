#include "solver/planning/precision.hpp"

#include <algorithm>
#include <cmath>

#include "core/costs.hpp"
#include "gpu/cards/machine.hpp"
#include "numeric/mixed/rounded_factors.hpp"

namespace frond::detail {
namespace {

// So many passes, each of which gains a digit, are always worth the memory that is saved.
constexpr int usual_passes = 9;

// Single precision is chosen for speed only if it is predicted to be so many times as quick. It can
// be no more than twice as quick where double runs at half its rate.
constexpr double least_speed_up = 3;

Workload rounded(Workload work, const Context& context) {
  work.scalar_bytes /= 2;
  if (work.flop_slowdown != 1)
    work.flop_slowdown = gpu::slowdown_of(context.gpu_index()).single_flops;
  return work;
}

// A product with the matrix, and a solve with the factors in single precision.
double pass_seconds(const InputPattern& input, const Planning& planning, const Workload& work,
                    Device device) {
  const double halved_sweeps = planning.kind == Kind::lu ? 0.5 : 1;
  const double entries = (input.nnz + halved_sweeps * static_cast<double>(planning.factor_nnz()) +
                          cost::vector_entries_per_row * input.n()) *
                         (work.complex ? 2 : 1);
  if (device == Device::cpu)
    return entries * cost::core_seconds_per_entry / std::pow(work.threads, cost::speedup_exponent);
  return cost::device_seconds_per_iteration +
         entries * cost::device_seconds_per_entry * work.memory_slowdown;
}

// With the test of the factors, and one solve.
bool is_much_quicker(const AnalysisData& analysis, const Workload& work, Device device) {
  if (device == Device::cpu || work.flop_slowdown < least_speed_up) return false;
  const double pass = pass_seconds(analysis.input, *analysis.planning, work, device);
  const double single =
      factor_seconds(rounded(work, analysis.context), device) + usual_passes * pass;
  return least_speed_up * single < factor_seconds(work, device);
}

}  // namespace

bool may_round(const Settings& settings) {
  // Without the values there is no refinement, so only the caller may choose that.
  return !settings.schur &&
         (settings.factor_precision == Precision::single ||
          (settings.factor_precision == Precision::automatic && !settings.apply_only));
}

PrecisionChoice choose_precision(const AnalysisData& analysis, const Workload& work,
                                 const Placement& placement) {
  const Settings& settings = data_of(analysis.options);
  if (!work.double_precision() || analysis.input.n() == 0 || !may_round(settings)) return {};
  const Device device = placement.device;
  const Memory memory = device == Device::cpu ? Memory::host : Memory::device;
  const std::size_t room = device == Device::cpu ? settings.host_memory_limit : placement.room;
  const bool too_large = room > 0 &&
                         (device == Device::cpu || !plainly_fits(analysis, work, room)) &&
                         predict_peak(analysis, work, device, memory) > room &&
                         predict_rounded_peak(analysis, work, device, memory) <= room;
  return {too_large || settings.factor_precision == Precision::single ||
              is_much_quicker(analysis, work, device),
          too_large};
}

// The matrix and the vectors of a solve are there in both precisions.
std::size_t predict_rounded_peak(const AnalysisData& analysis, const Workload& work, Device device,
                                 Memory memory) {
  const std::size_t single =
      predict_peak(analysis, rounded(work, analysis.context), device, memory);
  if ((device == Device::cpu) != (memory == Memory::host)) return single;
  const InputPattern& input = analysis.input;
  return single + matrix_bytes(input, work.scalar_bytes, work.complex, memory) -
         matrix_bytes(input, 0, work.complex, memory);
}

// The factors are there by now. The test of them and one solve must cost less than making others.
int passes_worth_taking(const InputPattern& input, const Planning& planning, const Workload& work,
                        Device device) {
  const double affordable =
      factor_seconds(work, device) / (2 * pass_seconds(input, planning, work, device));
  return static_cast<int>(std::clamp<double>(affordable, usual_passes, most_passes));
}

}  // namespace frond::detail
