// A solve that measures its answer, and repairs or reports a bad one.
#pragma once

#include <frond/status.hpp>

#include <memory>
#include <mutex>

#include "solver/refinement/refinement.hpp"

namespace frond::detail {

// The memory of one solve in progress. Each component is allocated when first needed.
template <class T>
struct SolveScratch {
  Buffer<std::byte> for_factors;
  Buffer<T> b;
  Buffer<T> x;
  Buffer<T> residuals;
  RefinementScratch<T> for_refinement;
  std::unique_ptr<SolveScratch> next;
};

// Lends scratch to the threads that solve with one system, and keeps it for their next solves.
template <class T>
class ScratchPool {
 public:
  [[nodiscard]] std::unique_ptr<SolveScratch<T>> take() {
    const std::lock_guard guard(mutex_);
    if (!idle_) return std::make_unique<SolveScratch<T>>();
    return std::exchange(idle_, std::move(idle_->next));
  }
  void give_back(std::unique_ptr<SolveScratch<T>> scratch) {
    const std::lock_guard guard(mutex_);
    scratch->next = std::move(idle_);
    idle_ = std::move(scratch);
  }
  void clear() { idle_.reset(); }

 private:
  std::mutex mutex_;
  std::unique_ptr<SolveScratch<T>> idle_;
};

// b and x are not empty, and may lie in either memory. Blocks.
template <class T>
Status checked_solve(const System<T>& system, const Settings& settings, Operation operation,
                     DenseView<const T> b, DenseView<T> x, SolveScratch<T>& scratch);

}  // namespace frond::detail
