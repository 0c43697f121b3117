// The plan of incomplete factors, where it was made: on the host, or on a GPU, which keeps it until
// the host asks for it.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "symbolic/incomplete/plan.hpp"

namespace frond::detail {

namespace gpu {
struct RowSchedule;
}

// Safe to share between threads.
class LocatedPlan {
 public:
  explicit LocatedPlan(IncompletePlan plan);
  LocatedPlan(std::shared_ptr<const gpu::RowSchedule> schedule, Ordering ordering);

  // The first call of each downloads what it returns, if need be.
  [[nodiscard]] const std::shared_ptr<const IncompletePlan>& on_host() const;
  [[nodiscard]] std::span<const Index> column_order() const;
  // Null if the plan was made on the host.
  [[nodiscard]] const std::shared_ptr<const gpu::RowSchedule>& on_device() const {
    return schedule_;
  }

  // As `count_levels` and `count_updates`.
  [[nodiscard]] Index level_count() const;
  [[nodiscard]] double update_count() const;
  [[nodiscard]] Offset entries() const { return Offset{lower_nnz} + upper_nnz + n; }

  const Index n;
  const Index lower_nnz;
  const Index upper_nnz;
  const bool symmetric;
  const bool matched;  // whether the rows have another order than the columns
  const Ordering ordering;

 private:
  std::shared_ptr<const gpu::RowSchedule> schedule_;
  mutable std::once_flag plan_fetched_;
  mutable std::shared_ptr<const IncompletePlan> plan_;
  mutable std::once_flag order_fetched_;
  mutable Array<Index> order_;
};

}  // namespace frond::detail
