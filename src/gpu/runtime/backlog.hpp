// Sends a short chain of kernels to a stream as one CUDA graph, where the same chain comes again
// and again.
//
// While a thread has a backlog open, `launch_or_hold` (backlog.cuh) only lists its launches.
// `release` compares the list with the last one, updates the nodes whose arguments have changed,
// and launches the graph. No stream is captured, so the default stream serves like any other, and
// other threads cannot interfere.
//
// Nothing overtakes a held launch, since all other work on a device starts with a `DeviceScope`.
// One that finds launches held enqueues them one by one, and closes the backlog.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {

struct HeldLaunch {
  const void* kernel;
  std::array<unsigned, 3> blocks;
  unsigned threads;
  unsigned shared_bytes;
  std::vector<std::byte> arguments = {};  // one after the other
  std::vector<std::size_t> starts = {};   // of each argument

  bool operator==(const HeldLaunch&) const = default;
};

class Backlog {
 public:
  // Has the backlog open on this thread, with the stream's device current. What is still held when
  // it ends is never run.
  class Opening {
   public:
    Opening(Backlog& backlog, int device, Stream stream);
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening();

   private:
    DeviceScope scope_;
  };

  // These concern the backlog that this thread has open, and do nothing if there is none.

  // Whether it takes launches for this stream.
  [[nodiscard]] static bool takes(Stream stream);
  static void hold(HeldLaunch launch);
  // Holds a kernel that copies whole words within the device's memory, or returns false.
  [[nodiscard]] static bool hold_copy(void* to, const void* from, std::size_t bytes, Stream stream);
  // Closes it, and launches its graph. A new chain is enqueued one by one, and becomes the graph.
  static void release();
  // If anything is held: closes it, and enqueues that one by one.
  static void interrupt();

 private:
  void enqueue_each();
  void build_graph();
  void launch_graph();

  int device_ = 0;
  Stream stream_ = nullptr;
  std::vector<HeldLaunch> held_;
  std::vector<HeldLaunch> in_graph_;
  std::vector<cudaGraphNode_t> nodes_;
  Owner<cudaGraph_t, cudaGraphDestroy> outline_;  // it owns the nodes
  Owner<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
};

// A `DeviceScope` that leaves a backlog open. Under it, CUDA may be called only by
// `launch_or_hold`, or within a `DeviceScope`.
class LaunchScope {
 public:
  LaunchScope(int device, Stream stream) {
    if (!Backlog::takes(stream)) scope_.emplace(device);
  }

 private:
  std::optional<DeviceScope> scope_;
};

}  // namespace frond::detail::gpu
