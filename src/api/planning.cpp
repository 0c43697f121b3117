#include "api/planning.hpp"

#include "core/tasks.hpp"

namespace frond::detail {

std::shared_ptr<const Planning> make_planning(const InputPattern& input,
                                              std::span<const double> magnitudes,
                                              const PlanningGoal& goal, const Settings& settings) {
  PlanRequest request;
  request.kind = goal.kind;
  request.matching = goal.matching;
  request.earlier = goal.earlier;
  request.ordering = {.method = settings.ordering,
                      .effort = static_cast<int>(settings.ordering_effort),
                      .for_gpu = goal.for_gpu,
                      .threads = thread_count(),
                      .flop_weight = static_cast<double>(settings.expected_factorizations) *
                                     (goal.kind == Kind::lu ? 2 : 1) * (goal.complex ? 4 : 1)};
  if (settings.ordering == Ordering::given) request.given_order = *settings.permutation;

  Progress progress(Phase::analyse, settings.progress);
  progress.advance(0);
  PlannedPattern planned = make_plan(input.pattern, magnitudes, request, progress);
  progress.advance(1);
  return std::make_shared<const Planning>(
      Planning{goal.kind, !magnitudes.empty(), std::move(planned.plan), std::move(planned.scales)});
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
