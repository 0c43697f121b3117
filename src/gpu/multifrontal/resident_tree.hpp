// A plan's index arrays and its fronts' descriptors, in device memory.
#pragma once

#include <memory>
#include <vector>

#include "gpu/multifrontal/kernels/kernels.hpp"
#include "gpu/multifrontal/schedule/front_table.hpp"
#include "gpu/symbolic/device_plan.hpp"
#include "numeric/factors.hpp"
#include "symbolic/plan.hpp"

namespace frond::detail::gpu {

inline bool has_failed(const Tally& tally) {
  return tally.refusal != Tally().refusal || tally.not_finite != 0;
}

class ResidentTree {
 public:
  // Uploads the index arrays on the executor's stream, unless the plan has them there. It must
  // outlive this.
  ResidentTree(const std::shared_ptr<Executor>& device, const Plan& plan, Method method,
               Index front_count);

  // Null unless the index arrays are the plan's own.
  [[nodiscard]] const DevicePlan* planned_here() const { return planned_here_; }

  // Makes what only a recorded program needs, unless it is there already.
  void load_crowds(const std::shared_ptr<Executor>& device, const AssemblyTree& tree,
                   const FrontTable& table);

  // Starts a factorization: sets its input, and clears the tally.
  void start(const Input& input, Stream stream) const;
  [[nodiscard]] Tally read_tally(Stream stream) const;  // waits
  // Clears the tally of failures that are about to be mended.
  void forgive(Stream stream) const;

  [[nodiscard]] Front* fronts() const { return fronts_.data(); }
  [[nodiscard]] FactorJob job(const Pivoting& pivoting, bool exploring) const;
  [[nodiscard]] const DeviceTree& tree() const { return job_; }
  [[nodiscard]] const Index* row_place() const { return row_place_; }
  [[nodiscard]] const Index* column_place() const { return column_place_; }

 private:
  struct Header {
    Input input;
    Tally tally;
  };

  const DevicePlan* planned_here_;
  Buffer<Header> header_;
  Buffer<Front> fronts_;
  std::vector<Buffer<Index>> arrays_;
  Buffer<Index> crowd_starts_;
  Buffer<CrowdColumn> crowd_columns_;
  FactorJob job_{};
  const Index* row_place_;
  const Index* column_place_;
};

}  // namespace frond::detail::gpu
