// The host's share of a hybrid factorization: the subtrees whose fronts are all small. They are
// factored first, and their factors and contributions cross the bus once.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/schedule/placement.hpp"
#include "numeric/subtrees.hpp"

namespace frond::detail::gpu {

template <class T>
class HostShare {
 public:
  HostShare(std::shared_ptr<Executor> host, const std::shared_ptr<const Plan>& plan, Method method,
            const FrontTable& table, Index front_threshold);

  // A mark for each of the table's fronts, or none at all if the host has no share.
  [[nodiscard]] std::span<const std::uint8_t> marks() const { return marks_; }

  // From values in device memory. If the outcome is complete, the fronts are placed and uploaded.
  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting, Placement& placement,
                       Stream stream);

 private:
  void upload_fronts(Placement& placement, Stream stream) const;

  std::shared_ptr<Executor> host_;
  std::size_t n_;
  std::size_t nnz_ = 0;
  std::vector<std::uint8_t> marks_;
  std::vector<Index> fronts_;
  std::vector<Index> roots_;
  std::unique_ptr<SubtreeFactors<T>> subtrees_;
};

}  // namespace frond::detail::gpu
