// The multifrontal factorization of a tree, or of some of its subtrees (Duff and Reid, 1983).
#pragma once

#include <memory>
#include <span>

#include "numeric/multifrontal/footprint.hpp"
#include "numeric/multifrontal/job.hpp"
#include "numeric/multifrontal/schedule.hpp"

namespace frond::detail::host {

Schedule schedule_factorization(const AssemblyTree& tree, std::span<const Index> roots,
                                int threads);

// The results do not depend on the number of threads, or on their timing.
template <class T>
class Multifrontal {
 public:
  Multifrontal(std::shared_ptr<Executor> executor, std::shared_ptr<const Plan> plan, Method method,
               std::span<const Index> roots, InstructionSet instructions);

  FactorSummary factor(const ScaledValues<T>& a, const Pivoting& pivoting, Progress& progress);

  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] Method method() const { return method_; }
  [[nodiscard]] const Kernels<T>& kernels() const { return kernels_; }
  [[nodiscard]] const StoredFront<T>& front(Index f) const { return fronts_.data()[f]; }

 private:
  std::shared_ptr<const Plan> plan_;
  Method method_;
  Kernels<T> kernels_;
  Schedule schedule_;
  Footprint footprint_;
  Heap heap_;
  Buffer<StoredFront<T>> fronts_;
};

}  // namespace frond::detail::host
