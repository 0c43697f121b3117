// The host's share of a hybrid factorization: the subtrees whose fronts are all small. They are
// factored first, and their factors and contributions cross the bus once.
#pragma once

#include <memory>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "numeric/subtrees.hpp"

namespace frond::detail::gpu {

template <class T>
class HostShare {
 public:
  HostShare(std::shared_ptr<Executor> host, const std::shared_ptr<const Plan>& plan, Method method,
            const FrontTable& table, const HostSplit& split);

  // From values in device memory. If the outcome is complete, the fronts are placed and uploaded.
  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting, FrontLayout& layout,
                       Stream stream);

 private:
  void upload_fronts(FrontLayout& layout, Stream stream) const;

  std::shared_ptr<Executor> host_;
  std::size_t n_;
  std::size_t nnz_ = 0;
  std::unique_ptr<SubtreeFactors<T>> subtrees_;
};

}  // namespace frond::detail::gpu
