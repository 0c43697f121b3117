// The independent systems in a matrix: the connected components of its rows and columns. Sizes are
// compared within one of them, so that an unrelated block changes no verdict.
#pragma once

#include <frond/choices.hpp>

#include <memory>
#include <mutex>

#include "core/input_pattern.hpp"
#include "numeric/executor.hpp"
#include "numeric/matrix/residual_norms.hpp"

namespace frond::detail {

// The components are found when first asked for. Const calls are safe from several threads.
class Partition {
 public:
  // The pattern must outlive it.
  Partition(std::shared_ptr<Executor> executor, const InputPattern& input)
      : executor_(std::move(executor)), input_(input) {}

  // Spares the search, for a matrix that is known to be one system.
  void assume_connected() { found_ = true; }

  // Of op(A), with the labels in the executor's memory or else on the host. Systems of one
  // equation, which need no comparison, share a component.
  [[nodiscard]] Components rows(Operation operation, bool on_host = false) const {
    return side(operation == Operation::plain ? 0 : 1, on_host);
  }
  [[nodiscard]] Components columns(Operation operation, bool on_host = false) const {
    return side(operation == Operation::plain ? 1 : 0, on_host);
  }

 private:
  [[nodiscard]] Components side(int index, bool on_host) const;
  void find() const;

  std::shared_ptr<Executor> executor_;
  const InputPattern& input_;
  mutable std::mutex mutex_;
  mutable bool found_ = false;
  mutable Index count_ = 1;
  mutable Array<Index>
      labels_;  // of the rows and then of the columns, unless there is one component
  mutable Buffer<Index> resident_;
};

}  // namespace frond::detail
