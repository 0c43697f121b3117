// A front that the device has no room for goes to the host's back end, through the subtree seam: it
// is a part of one front, whose children are cuts. Its factors and its contribution are then left
// in pinned memory in the device's form, where its parent and the solves read them as they do
// anything that has spilled.
#pragma once

#include <frond/error.hpp>

#include <memory>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "numeric/executor.hpp"
#include "numeric/factors.hpp"

namespace frond::detail::gpu {

// An error in the host's work, which less room on the device would not help.
struct HostError : Error {
  explicit HostError(const Error& error) : Error(error) {}
};

// For one factorization. The device must be current.
template <class T>
class OversizeFronts {
 public:
  // `a` lies in device memory.
  OversizeFronts(Executor& device, std::shared_ptr<Executor> host, std::shared_ptr<const Plan> plan,
                 Method method, const ScaledValues<T>& a, const Pivoting& pivoting);

  // Factors a front that has been placed, once the device has finished its children, and sets what
  // it eliminated. Returns false if the elimination failed. Its errors are `HostError`.
  bool factor(FrontTable& table, Index f);

  // The failure, if there was one, and otherwise how many pivots were perturbed in all.
  [[nodiscard]] const FactorSummary& summary() const { return summary_; }

 private:
  ScaledValues<T> fetch_input();

  Executor& device_;
  std::shared_ptr<Executor> host_;
  std::shared_ptr<const Plan> plan_;
  Arithmetic arithmetic_;
  ScaledValues<T> a_;
  Pivoting pivoting_;
  Buffer<T> values_;
  Buffer<Real<T>> scales_;
  FactorSummary summary_;
};

}  // namespace frond::detail::gpu
