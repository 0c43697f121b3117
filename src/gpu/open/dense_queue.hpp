// Enqueues dense operations on many fronts at once: the large products by cuBLAS, and all the rest
// in one launch. The tasks of one call must not depend on each other.
#pragma once

#include <memory>
#include <vector>

#include "gpu/cards/library_use.hpp"
#include "gpu/open/kernels/kernels.hpp"
#include "gpu/runtime/lanes.hpp"
#include "numeric/executor.hpp"

namespace frond::detail::gpu {

// It follows what is on the executor's stream when it is made, and waits for its own work when it
// ends. So what it works on must be made before it.
template <class T>
class DenseQueue {
 public:
  DenseQueue(std::shared_ptr<Executor> device, const LibraryUse& library);

  [[nodiscard]] Stream stream() const { return lanes_->stream(main_lane); }
  void finish() const { check(cudaStreamSynchronize(stream())); }

  void multiply(const std::vector<ProductTask>& tasks);
  void solve(const std::vector<SolveTask>& tasks);
  void divide(std::vector<DivideTask> tasks) {
    DenseKernels<T>::divide(send(std::move(tasks)), stream());
  }

  // Numbers the tiles of some tasks, and uploads them for the next launch.
  template <class Task>
  TaskList<Task> send(std::vector<Task> tasks) {
    std::erase_if(tasks, [](const Task& task) { return task.tiles() == 0; });
    Index tiles = 0;
    for (Task& task : tasks) task.first_tile = std::exchange(tiles, tiles + task.tiles());
    return {reinterpret_cast<Task*>(store(std::as_bytes(std::span(tasks)))),
            static_cast<Index>(tasks.size()), tiles};
  }

 private:
  std::byte* store(std::span<const std::byte> bytes);
  [[nodiscard]] bool is_large(const ProductTask& task) const;
  void multiply_by_library(ProductTask task);
  void call_library(const ProductTask& task, Range rows, Range columns, Index skipped);

  std::shared_ptr<Executor> device_;
  LibraryUse library_;
  Buffer<std::byte> tasks_;
  Buffer<std::byte> workspace_;
  LaneLease lanes_;
};

}  // namespace frond::detail::gpu
