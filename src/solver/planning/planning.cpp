#include "solver/planning/planning.hpp"

#include "core/costs.hpp"
#include "core/message.hpp"
#include "core/room.hpp"
#include "core/tasks.hpp"
#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "gpu/symbolic/symbolic.hpp"

namespace frond::detail {
namespace {

// A GPU's searches number several values for each vertex in 32 bits.
constexpr Offset most_rows_planned_on_device = 1 << 27;

// The host's copy of an index array in device memory.
class DownloadedIndices {
 public:
  DownloadedIndices(Executor& device, IndexView view) {
    view_ = view.width() == 4 ? fetch(device, view, narrow_) : fetch(device, view, wide_);
  }
  [[nodiscard]] IndexView view() const { return view_; }

 private:
  template <class I>
  static IndexView fetch(Executor& device, IndexView view, Array<I>& array) {
    array.resize(view.size());
    device.copy(array.data(), static_cast<const I*>(view.data()), array.size());
    return array;
  }

  Array<std::int32_t> narrow_;
  Array<std::int64_t> wide_;
  IndexView view_;
};

InputPattern read_anywhere(const PatternView& view, const Context& context) {
  if (view.memory() == Memory::host) return read_pattern(view);
  const auto device = gpu::make_executor(context);
  const DownloadedIndices outer(*device, view.outer());
  const DownloadedIndices inner(*device, view.inner());
  const auto copy =
      PatternView(view.format(), view.n(), outer.view(), inner.view()).stored_as(view.storage());
  return read_pattern(view.base() == 1 ? copy.one_based() : copy);
}

}  // namespace

void check_given_order(const Settings& settings, Offset n) {
  if (settings.ordering != Ordering::given) return;
  if (!settings.permutation) refuse({"the ordering is 'given', but no permutation has been set"});
  if (std::ssize(*settings.permutation) != n) {
    refuse({"the permutation has ", settings.permutation->size(),
            " elements, but the order of the matrix is ", n});
  }
}

InputPattern read_input(const PatternView& view, const Settings& settings, const Context& context) {
  check_sizes(view);
  check_given_order(settings, view.n());
  return read_anywhere(view, context);
}

// The host's search for an order is the better one where much work will follow. A limit on the
// device's memory is the factorization's, so under one the analysis takes none.
bool is_planned_on_device(const Settings& settings, Offset n) {
  return n >= cost::least_rows_planned_on_device && n <= most_rows_planned_on_device &&
         (settings.ordering == Ordering::automatic || settings.ordering == Ordering::nd) &&
         settings.ordering_effort == 1 &&
         settings.expected_factorizations < cost::many_factorizations &&
         settings.fronts != Use::never && settings.fill_level < 0 &&
         settings.device_memory_limit == 0;
}

InputPattern read_input_on_device(const PatternView& view, const Settings& settings,
                                  const Context& context) {
  check_sizes(view);
  check_given_order(settings, view.n());
  if (auto there = if_there_is_room([&] { return gpu::read_pattern(view, context); }))
    return read_on_device(view, std::move(there));
  // The host adds up entries that come twice, and names the fault of arrays that are not well
  // formed.
  InputPattern input;
  with_threads(thread_count(), [&] { input = read_anywhere(view, context); });
  return input;
}

void copy_to_device(InputPattern& input, const Context& context) {
  const Pattern& rows = input.pattern->by_row;
  input.on_device = if_there_is_room(
      [&] { return gpu::read_pattern(csr(rows.n(), rows.offsets, rows.columns), context); });
}

std::shared_ptr<const Planning> make_planning(const InputPattern& input,
                                              std::span<const double> magnitudes,
                                              const PlanningGoal& goal, const Settings& settings) {
  PlanRequest request;
  request.kind = goal.kind;
  request.matching = goal.matching;
  request.earlier = goal.earlier;
  request.fronts = goal.fronts;
  request.precedent = goal.precedent;
  if (goal.fronts != FrontChoice::always && settings.fronts != Use::automatic)
    request.fronts = settings.fronts == Use::always ? FrontChoice::always : FrontChoice::never;
  request.ordering = {.method = settings.ordering,
                      .effort = static_cast<int>(settings.ordering_effort),
                      .for_gpu = goal.for_gpu,
                      .threads = thread_count(),
                      .flop_weight = static_cast<double>(settings.expected_factorizations) *
                                     (goal.kind == Kind::lu ? 2 : 1) * (goal.complex ? 4 : 1)};
  if (goal.for_gpu) request.ordering.gpu_slowdown = gpu::slowdown_of(goal.gpu_index).double_flops;
  if (settings.ordering == Ordering::given) request.given_order = *settings.permutation;

  Progress progress(Phase::analyse, settings.progress);
  progress.advance(0);
  std::unique_ptr<DevicePlanner> device;
  if (input.on_device && goal.for_gpu && goal.earlier == nullptr &&
      goal.gpu_index == input.on_device->context.gpu_index() &&
      is_planned_on_device(settings, input.n()))
    device = gpu::make_planner(*input.on_device);
  request.device = device.get();
  if (device) request.precedent = nullptr;
  // The host then has no need of the pattern.
  PlannedPattern planned;
  if (device && input.symmetric() && settings.block_triangular != Use::always &&
      needs_no_matching(request, !magnitudes.empty(), input.on_device->full_diagonal)) {
    planned.plan = plan_on_device(request, {}, {}, progress);
    request.device = nullptr;
  }
  if (!planned.plan) {
    with_threads(thread_count(), [&] {
      planned = plan_in_blocks(*input.pattern, magnitudes, request,
                               {settings.block_triangular, goal.joined, goal.caution}, progress);
    });
  }
  progress.advance(1);
  if (goal.kind != Kind::lu) planned.scales.columns = Array<double>();
  auto planning = std::make_shared<Planning>(
      Planning{goal.kind, !magnitudes.empty() || goal.saw_values, std::move(planned.plan),
               std::move(planned.scales), nullptr, std::move(planned.blocks)});
  if (goal.precedent != nullptr) planning->lineage = planned.lineage;
  return planning;
}

void note_lineage(const Planning& planning, std::vector<std::string>& notes) {
  if (!planning.lineage) return;
  const auto percent = static_cast<int>(100 * planning.lineage->kept);
  notes.push_back(percent == 0 ? "The earlier analysis did not serve, so the order is a fresh one."
                               : "The order of " + std::to_string(percent) +
                                     "% of the rows was kept from the earlier analysis.");
}

Kind kind_of(Method method) {
  if (method == Method::cholesky) return Kind::cholesky;
  return method == Method::lu ? Kind::lu : Kind::ldlt;
}

Method method_of(Kind kind) {
  if (kind == Kind::cholesky) return Method::cholesky;
  return kind == Kind::lu ? Method::lu : Method::ldlh;
}

}  // namespace frond::detail
