// Streams, events and graphs. Work waits in its stream until something waits for it.
#include <chrono>
#include <deque>
#include <list>
#include <memory>
#include <thread>
#include <vector>

#include "internal.hpp"

using Work = std::function<void()>;
using Clock = std::chrono::steady_clock;

struct CUgraphNode_st {
  std::size_t place;  // in its graph's work
};

// The work in the order in which it was captured or added, which keeps every dependency.
struct CUgraph_st {
  std::vector<Work> work;
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  bool broken = false;
  std::deque<CUgraphNode_st> nodes = {};
};

struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> work;
};

struct CUstream_st {
  std::deque<Work> pending;
  std::size_t done = 0;
  cudaGraph_t capture = nullptr;

  [[nodiscard]] std::size_t enqueued() const { return done + pending.size(); }
  void advance_to(std::size_t count) {
    while (done < count) {
      const Work work = std::move(pending.front());
      pending.pop_front();
      ++done;
      emulator::open_device_memory(true);
      work();
      emulator::open_device_memory(false);
    }
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::size_t count = 0;  // of that stream's work
  cudaGraph_t capture = nullptr;
  std::shared_ptr<Clock::time_point> time;
};

namespace emulator {
namespace {

constexpr std::size_t longest_queue = 4096;

// The first is the default stream. None is ever freed, since events point at them.
std::list<CUstream_st>& streams = *new std::list<CUstream_st>(1);

CUstream_st& resolve(cudaStream_t stream) {
  const bool is_default =
      stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return is_default ? streams.front() : *stream;
}

cudaError_t break_off(cudaGraph_t capture) {
  capture->broken = true;
  return record(cudaErrorStreamCaptureUnsupported);
}

Work work_of(const cudaKernelNodeParams& node) {
  return grid_work(node.gridDim, node.blockDim, node.sharedMemBytes,
                   (*static_cast<const Entry*>(node.func))(node.kernelParams));
}

}  // namespace

Calls& calls() {
  static Calls counts;
  return counts;
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  const auto lock = enter();
  CUstream_st& own = resolve(stream);
  if (own.capture != nullptr) {
    own.capture->work.push_back(std::move(work));
    return record(own.capture->broken ? cudaErrorStreamCaptureInvalidated : cudaSuccess);
  }
  own.pending.push_back(std::move(work));
  if (own.pending.size() > longest_queue) own.advance_to(own.done + 1);
  return cudaSuccess;
}

void drain_all() {
  for (CUstream_st& stream : streams) stream.advance_to(stream.enqueued());
}

cudaError_t refuse_in_capture() {
  for (const CUstream_st& stream : streams) {
    cudaGraph_t capture = stream.capture;
    if (capture == nullptr || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->thread == std::this_thread::get_id()) return break_off(capture);
  }
  return cudaSuccess;
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const auto lock = enter();
  if (flags != cudaStreamNonBlocking) fault("blocking streams are not emulated");
  *stream = &streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = enter();
  ++calls().waits;
  CUstream_st& own = resolve(stream);
  if (own.capture != nullptr) return break_off(own.capture);
  own.advance_to(own.enqueued());
  return refuse_in_capture();
}

cudaError_t cudaDeviceSynchronize() {
  const auto lock = enter();
  for (const CUstream_st& stream : streams) {
    if (stream.capture != nullptr) return break_off(stream.capture);
  }
  drain_all();
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto lock = enter();
  CUstream_st& own = resolve(stream);
  if (event->capture != nullptr) {
    own.capture = event->capture;
    return cudaSuccess;
  }
  if (own.capture != nullptr) return break_off(own.capture);
  if (event->stream == nullptr) return cudaSuccess;
  return enqueue(stream,
                 [other = event->stream, count = event->count] { other->advance_to(count); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  const auto lock = enter();
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return cudaEventCreate(event);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto lock = enter();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto lock = enter();
  CUstream_st& own = resolve(stream);
  const auto time = std::make_shared<Clock::time_point>();
  const cudaError_t error = enqueue(stream, [time] { *time = Clock::now(); });
  *event = {&own, own.enqueued(), own.capture, time};
  return error;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = enter();
  if (event->capture != nullptr) return record(cudaErrorCapturedEvent);
  if (event->stream != nullptr) event->stream->advance_to(event->count);
  return refuse_in_capture();
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto lock = enter();
  if (start->stream->done < start->count || end->stream->done < end->count)
    return record(cudaErrorNotReady);
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const auto lock = enter();
  CUstream_st& own = resolve(stream);
  if (&own == &streams.front() || own.capture != nullptr)
    return record(cudaErrorStreamCaptureUnsupported);
  own.capture = new CUgraph_st{{}, stream, mode};
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto lock = enter();
  std::unique_ptr<CUgraph_st> capture(resolve(stream).capture);
  *graph = nullptr;
  if (!capture || capture->origin != stream) fault("a capture ends where it did not begin");
  for (CUstream_st& other : streams) {
    if (other.capture == capture.get()) other.capture = nullptr;
  }
  if (capture->broken) return record(cudaErrorStreamCaptureInvalidated);
  *graph = capture.release();
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  return enqueue_kernel({blocks, threads, shared_bytes, stream, nullptr, 0},
                        (*static_cast<const Entry*>(kernel))(arguments));
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  const auto lock = enter();
  *graph = new CUgraph_st{};
  return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, std::size_t count,
                                   const cudaKernelNodeParams* parameters) {
  const auto lock = enter();
  if (!graph->nodes.empty() && (count != 1 || dependencies[0] != &graph->nodes.back()))
    fault("only chains of kernel nodes are emulated");
  Work work = work_of(*parameters);
  if (!work) return record(cudaErrorInvalidValue);
  *node = &graph->nodes.emplace_back(CUgraphNode_st{graph->work.size()});
  graph->work.push_back(std::move(work));
  return cudaSuccess;
}

// Launches that are under way keep the old parameters.
cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  const auto lock = enter();
  ++calls().nodes_updated;
  std::vector<Work> work = *executable->work;
  work.at(node->place) = work_of(*parameters);
  if (!work[node->place]) return record(cudaErrorInvalidValue);
  executable->work = std::make_shared<const std::vector<Work>>(std::move(work));
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  const auto lock = enter();
  ++calls().graphs_made;
  *executable = new CUgraphExec_st{std::make_shared<const std::vector<Work>>(graph->work)};
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*executable*/, cudaStream_t stream) {
  return enqueue(stream, [] {});
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto lock = enter();
  ++calls().graph_launches;
  return enqueue(stream, [all = executable->work] {
    for (const Work& work : *all) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  const auto lock = enter();
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  const auto lock = enter();
  delete executable;
  return cudaSuccess;
}
