// Enqueues solves with factors on the device.
#pragma once

#include <frond/factorization.hpp>

#include <memory>

#include "gpu/runtime/resident_tree.hpp"
#include "gpu/schedule/solve_schedule.hpp"

namespace frond::detail::gpu {

template <class T>
class Substitution {
 public:
  // For the fronts' present shapes.
  Substitution(const std::shared_ptr<Executor>& device, const ResidentTree& resident,
               const FrontTable& table);

  // As in numeric/factors.hpp.
  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const;
  void apply(Operation operation, DenseView<const T> b, DenseView<T> x, std::byte* scratch,
             Stream stream) const;

 private:
  // Lays a pass's arrays out from `scratch`, and returns their end.
  Address place(Pass& pass, Offset rhs_count, Address scratch) const;
  void sweep(const Pass& pass, std::size_t stage, bool forward, Stream stream) const;

  Pass pass_{};
  Offset update_rows_;
  std::vector<SolveSchedule::Stage> stages_;
  Buffer<SolveTile> tiles_;
};

}  // namespace frond::detail::gpu
