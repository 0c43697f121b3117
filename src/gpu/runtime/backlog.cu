#include "gpu/runtime/backlog.cuh"

#include <cstdint>
#include <utility>

namespace frond::detail::gpu {
namespace {

thread_local Backlog* open_backlog = nullptr;

// A launch as CUDA takes it. It points into the launch.
class NodeParameters {
 public:
  explicit NodeParameters(HeldLaunch& launch) {
    for (const std::size_t start : launch.starts) arguments_.push_back(&launch.arguments[start]);
    node_.func = const_cast<void*>(launch.kernel);
    node_.gridDim = dim3(launch.blocks[0], launch.blocks[1], launch.blocks[2]);
    node_.blockDim = dim3(launch.threads);
    node_.sharedMemBytes = launch.shared_bytes;
    node_.kernelParams = arguments_.data();
  }
  [[nodiscard]] const cudaKernelNodeParams& node() const { return node_; }

 private:
  std::vector<void*> arguments_;
  cudaKernelNodeParams node_{};
};

using Word = std::uint32_t;

__global__ void copy_words_kernel(Offset count, const Word* from, Word* to) {
  const Offset k = grid_thread_id();
  if (k < count) to[k] = from[k];
}

bool is_word_on(int device, const void* place) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, place));
  return attributes.type == cudaMemoryTypeDevice && attributes.device == device &&
         address_of(place) % sizeof(Word) == 0;
}

}  // namespace

Backlog::Opening::Opening(Backlog& backlog, int device, Stream stream) : scope_(device) {
  backlog.device_ = device;
  backlog.stream_ = stream;
  backlog.held_.clear();
  open_backlog = &backlog;
}

Backlog::Opening::~Opening() {
  open_backlog = nullptr;
}

bool Backlog::takes(Stream stream) {
  return open_backlog != nullptr && open_backlog->stream_ == stream;
}

void Backlog::hold(HeldLaunch launch) {
  if (open_backlog != nullptr) open_backlog->held_.push_back(std::move(launch));
}

// Unlike a node that copies, a kernel ties the graph to no allocation, which its owner may free.
bool Backlog::hold_copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  constexpr int threads = 256;
  const auto count = static_cast<Offset>(bytes / sizeof(Word));
  return takes(stream) && bytes % sizeof(Word) == 0 && is_word_on(open_backlog->device_, from) &&
         is_word_on(open_backlog->device_, to) &&
         try_to_hold(copy_words_kernel, cover(count, threads), stream, count,
                     static_cast<const Word*>(from), static_cast<Word*>(to));
}

void Backlog::release() {
  Backlog* backlog = std::exchange(open_backlog, nullptr);
  if (backlog == nullptr || backlog->held_.empty()) return;
  const auto same_kernel = [](const HeldLaunch& a, const HeldLaunch& b) {
    return a.kernel == b.kernel;
  };
  if (std::ranges::equal(backlog->held_, backlog->in_graph_, same_kernel))
    return backlog->launch_graph();
  backlog->enqueue_each();
  backlog->build_graph();  // while the device works
}

void Backlog::interrupt() {
  if (open_backlog == nullptr || open_backlog->held_.empty()) return;
  Backlog* backlog = std::exchange(open_backlog, nullptr);
  backlog->enqueue_each();
}

void Backlog::enqueue_each() {
  for (HeldLaunch& launch : held_) {
    const NodeParameters parameters(launch);
    const cudaKernelNodeParams& node = parameters.node();
    check(cudaLaunchKernel(launch.kernel, node.gridDim, node.blockDim, node.kernelParams,
                           node.sharedMemBytes, stream_));
  }
}

void Backlog::build_graph() {
  in_graph_.clear();
  nodes_.clear();
  cudaGraph_t outline = nullptr;
  check(cudaGraphCreate(&outline, 0));
  outline_.reset(outline);
  for (HeldLaunch& launch : held_) {
    cudaGraphNode_t node = nullptr;
    const cudaGraphNode_t* last = nodes_.empty() ? nullptr : &nodes_.back();
    check(cudaGraphAddKernelNode(&node, outline, last, last != nullptr ? 1 : 0,
                                 &NodeParameters(launch).node()));
    nodes_.push_back(node);
  }
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiateWithFlags(&graph, outline, 0));
  graph_.reset(graph);
  in_graph_.swap(held_);
}

void Backlog::launch_graph() {
  for (std::size_t k = 0; k < held_.size(); ++k) {
    if (held_[k] == in_graph_[k]) continue;
    check(cudaGraphExecKernelNodeSetParams(graph_.get(), nodes_[k],
                                           &NodeParameters(held_[k]).node()));
    in_graph_[k] = std::move(held_[k]);
  }
  check(cudaGraphLaunch(graph_.get(), stream_));
}

}  // namespace frond::detail::gpu
