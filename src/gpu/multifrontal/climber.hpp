// Holds the memory of a climb (schedule/climb_plan.hpp), and runs it on the context's stream.
#pragma once

#include <memory>
#include <optional>

#include "gpu/multifrontal/kernels/climb.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/schedule/climb_plan.hpp"
#include "gpu/multifrontal/substitution.hpp"
#include "gpu/runtime/mailbox.hpp"

namespace frond::detail::gpu {

template <class T>
class Climber {
 public:
  // `resident` must outlive it.
  Climber(const std::shared_ptr<Executor>& device, const ResidentTree& resident, ClimbPlan plan);

  // Factors, with one wait. Returns nothing if delays have made the fronts too large for a climb.
  // Unless the tally has `deviated`, it also inverts the blocks of `scheduled`, if that is given.
  // A breach of the condition counts as an overflow. It ends with `Backlog::release`.
  std::optional<Tally> climb(const ScaledValues<T>& a, const Pivoting& pivoting,
                             Condition condition, const Substitution<T>* scheduled);

  // Sets the fronts' sizes to those of the last climb, which must have been complete.
  void read_shapes(FrontTable& table) const;

 private:
  [[nodiscard]] ClimbJob job(const Pivoting& pivoting) const;

  std::shared_ptr<Executor> device_;
  const ResidentTree& resident_;
  std::vector<ClimbStage> stages_;
  Offset spare_bytes_;
  Offset most_spare_bytes_;
  Index most_rows_;
  Buffer<ClimbFront> planned_;
  Buffer<Index> starts_;
  Buffer<ClimbEntry> entries_;
  Buffer<T> contributions_;
  Buffer<Place> places_;
  Buffer<unsigned long long> arrivals_;
  Buffer<std::byte> factors_;
  Buffer<std::byte> spare_;
  Mailbox tally_;
  Input input_{};        // the scales, as the device has them
  bool counted_ = true;  // whether `arrivals_` may hold counts
};

}  // namespace frond::detail::gpu
