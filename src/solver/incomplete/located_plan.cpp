#include "solver/incomplete/located_plan.hpp"

#include "gpu/incomplete/schedule/row_schedule.hpp"
#include "solver/guard.hpp"

namespace frond::detail {

LocatedPlan::LocatedPlan(IncompletePlan plan)
    : n(plan.n()),
      lower_nnz(plan.lower.nnz()),
      upper_nnz(plan.upper.nnz()),
      symmetric(plan.symmetric),
      matched(!plan.symmetric && plan.row_order != plan.column_order),
      ordering(plan.ordering),
      plan_(std::make_shared<const IncompletePlan>(std::move(plan))) {}

LocatedPlan::LocatedPlan(std::shared_ptr<const gpu::RowSchedule> schedule, Ordering ordering)
    : n(schedule->n()),
      lower_nnz(schedule->lower.rows.nnz()),
      upper_nnz(schedule->upper.rows.nnz()),
      symmetric(schedule->symmetric),
      matched(false),
      ordering(ordering),
      schedule_(std::move(schedule)) {}

const std::shared_ptr<const IncompletePlan>& LocatedPlan::on_host() const {
  if (!schedule_) return plan_;
  std::call_once(plan_fetched_, [&] {
    run_guarded(schedule_->device->context(), static_cast<double>(entries()), [&] {
      IncompletePlan plan = gpu::download_plan(*schedule_);
      plan.ordering = ordering;
      plan_ = std::make_shared<const IncompletePlan>(std::move(plan));
    });
  });
  return plan_;
}

std::span<const Index> LocatedPlan::column_order() const {
  if (!schedule_) return plan_->column_order;
  std::call_once(order_fetched_,
                 [&] { order_ = guarded([&] { return gpu::download_order(*schedule_); }); });
  return order_;
}

Index LocatedPlan::level_count() const {
  return schedule_ ? schedule_->level_count : count_levels(*plan_);
}

double LocatedPlan::update_count() const {
  return schedule_ ? schedule_->update_count : count_updates(*plan_);
}

}  // namespace frond::detail
