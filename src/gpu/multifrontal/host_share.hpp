// The host's share of a hybrid factorization: some subtrees, which it factors through the seam
// while the device works on others. Their factors then move to the device, where all solves run.
#pragma once

#include <memory>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "numeric/executor.hpp"
#include "numeric/subtrees.hpp"

namespace frond::detail::gpu {

// The three steps come in this order, on one stream. The device must be current.
template <class T>
class HostShare {
 public:
  HostShare(const std::shared_ptr<Executor>& device, std::shared_ptr<Executor> host,
            const std::shared_ptr<const Plan>& plan, Method method, const Array<Index>& roots);

  // Has the device collect what the subtrees need of its values and scales.
  void request(const ScaledValues<T>& a, Stream stream) const;
  // Waits for those, and factors. It may run on any thread of the team.
  FactorSummary factor(const Pivoting& pivoting, Stream stream, Progress& progress);
  // Uploads the fronts, which have been placed in `block`.
  void send(const FrontTable& table, const ImportedFronts& imported, const Buffer<std::byte>& block,
            Stream stream);

  [[nodiscard]] FrontShape shape(Index tree_front) const { return factors_->shape(tree_front); }

 private:
  std::shared_ptr<Executor> host_;
  Arithmetic arithmetic_;
  std::unique_ptr<SubtreeFactors<T>> factors_;
  InputList inputs_;
  Buffer<Index> device_items_;
  Buffer<T> device_inputs_;
  Buffer<T> fetched_inputs_;
  // Numbered as in the matrix, and set only where the subtrees read them.
  Buffer<T> values_;
  Buffer<Real<T>> row_scale_;
  Buffer<Real<T>> column_scale_;
  Buffer<std::byte> packed_;  // the host's copy of the block
};

}  // namespace frond::detail::gpu
