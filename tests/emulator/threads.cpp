// Runs a grid, one block after another and from the last to the first. The threads of a block are
// fibers, and each runs until it must wait.
#include <boost/context/fiber.hpp>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstring>
#include <deque>
#include <vector>

#include "internal.hpp"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

// The dynamic shared memory that Frond's kernels declare.
namespace frond::detail::gpu {
alignas(16) thread_local unsigned char shared_bytes[emulator::most_shared_bytes];
}
namespace frond::detail::triplets {
alignas(16) thread_local unsigned char patch_stage[emulator::most_shared_bytes];
}

namespace emulator {
namespace {

using boost::context::fiber;

constexpr unsigned most_threads = 1024;
constexpr std::size_t stack_bytes = 256 << 10;
// Stacks that all began at one place in their pages would share a few sets of the cache.
constexpr std::size_t stack_skew = 320;

// A stack. It takes one thread after another for as long as none waits.
struct Worker {
  fiber context;
  unsigned thread = 0;
  Worker* next = nullptr;
};

struct Queue {
  Worker* first = nullptr;
  Worker* last = nullptr;

  void append(Queue other) {
    if (other.first == nullptr) return;
    (first == nullptr ? first : last->next) = other.first;
    last = other.last;
  }
  void push(Worker* worker) {
    worker->next = nullptr;
    append({worker, worker});
  }
  Worker* pop() { return std::exchange(first, first->next); }
};

// Threads that have ended count as arrived. Turns alternate between two records, so that the slow
// can still read the last while the quick write the next.
template <class Record>
struct Barrier {
  unsigned live = 0;
  unsigned arrived = 0;
  unsigned turn = 0;
  Queue waiting;
  std::array<Record, 2> records;

  void reset(unsigned count) { live = count; }
  void release_if_full(Queue& ready) {
    if (arrived < live || arrived == 0) return;
    arrived = 0;
    turn ^= 1;
    ready.append(std::exchange(waiting, {}));
  }
};

class Block {
 public:
  void run(const std::function<void()>& thread) {
    thread_ = &thread;
    started_ = 0;
    whole_.reset(blockDim.x);
    for (unsigned first = 0; first < blockDim.x; first += lanes)
      warps_[first / lanes].reset(std::min<unsigned>(lanes, blockDim.x - first));
    switch_to(take_idle());
    if (whole_.live > 0) fault("the threads of a block wait at different barriers");
  }

  Round& open_round() {
    Barrier<Round>& barrier = warp();
    Round& round = barrier.records[barrier.turn];
    if (barrier.arrived == 0) round.votes = 0;
    return round;
  }

  void await_warp() { await(warp()); }

  bool await_block(bool vote) {
    bool& any = whole_.records[whole_.turn];
    any = vote || (any && whole_.arrived > 0);
    await(whole_);
    return any;
  }

  void yield() {
    if (ready_.first == nullptr && started_ == blockDim.x)
      fault("a thread waits for something that no running thread can do");
    ready_.push(current_);
    switch_to(started_ < blockDim.x ? take_idle() : ready_.pop());
  }

 private:
  Barrier<Round>& warp() { return warps_[threadIdx.x / lanes]; }

  template <class Record>
  void await(Barrier<Record>& barrier) {
    ++barrier.arrived;
    barrier.waiting.push(current_);
    barrier.release_if_full(ready_);
    pass_on();
  }

  template <class Record>
  void leave(Barrier<Record>& barrier) {
    --barrier.live;
    barrier.release_if_full(ready_);
  }

  void pass_on() {
    if (ready_.first != nullptr) return switch_to(ready_.pop());
    switch_to(started_ < blockDim.x ? take_idle() : &host_);
  }

  void switch_to(Worker* worker) {
    if (worker == current_) return;
    previous_ = std::exchange(current_, worker);
    threadIdx.x = worker->thread;
    fiber from = std::move(worker->context).resume();
    previous_->context = std::move(from);
  }

  Worker* take_idle() {
    if (!idle_.empty()) {
      Worker* worker = idle_.back();
      idle_.pop_back();
      return worker;
    }
    Worker& worker = workers_.emplace_back();
    const std::size_t bytes = stack_bytes + workers_.size() * stack_skew % 4096;
    worker.context = fiber(std::allocator_arg, boost::context::fixedsize_stack(bytes),
                           [this](fiber&& from) -> fiber { work(std::move(from)); });
    return &worker;
  }

  [[noreturn]] void work(fiber from) {
    previous_->context = std::move(from);
    std::fesetenv(FE_DFL_ENV);  // the host may be flushing subnormal numbers
    while (true) {
      while (started_ < blockDim.x) {
        threadIdx.x = current_->thread = started_++;
        (*thread_)();
        leave(warp());
        leave(whole_);
      }
      idle_.push_back(current_);
      pass_on();
    }
  }

  const std::function<void()>* thread_ = nullptr;
  unsigned started_ = 0;
  Barrier<bool> whole_{};
  std::array<Barrier<Round>, most_threads / lanes> warps_{};
  Worker host_;
  Worker* current_ = &host_;
  Worker* previous_ = nullptr;
  Queue ready_;
  std::vector<Worker*> idle_;
  std::deque<Worker> workers_;
};

// Never destroyed, since its fibers never end.
Block& block = *new Block;

void run_grid(dim3 blocks, dim3 threads, std::size_t shared_bytes,
              const std::function<void()>& thread) {
  gridDim = blocks;
  blockDim = threads;
  for (blockIdx.z = blocks.z; blockIdx.z-- > 0;) {
    for (blockIdx.y = blocks.y; blockIdx.y-- > 0;) {
      for (blockIdx.x = blocks.x; blockIdx.x-- > 0;) {
        std::memset(frond::detail::gpu::shared_bytes, poison, shared_bytes);
        block.run(thread);
      }
    }
  }
}

}  // namespace

std::function<void()> grid_work(dim3 blocks, dim3 threads, std::size_t shared_bytes,
                                std::function<void()> thread) {
  if (threads.y * threads.z != 1) fault("only blocks of one dimension are emulated");
  if (threads.x == 0 || threads.x > most_threads || shared_bytes > most_shared_bytes ||
      std::min({blocks.x, blocks.y, blocks.z}) == 0 || std::max(blocks.y, blocks.z) > 65535) {
    return {};
  }
  return [=, thread = std::move(thread)] { run_grid(blocks, threads, shared_bytes, thread); };
}

cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const auto lock = enter();
  ++calls().kernels;
  auto work =
      grid_work(config.gridDim, config.blockDim, config.dynamicSmemBytes, std::move(thread));
  return work ? enqueue(config.stream, std::move(work)) : record(cudaErrorInvalidValue);
}

Round& open_round() {
  return block.open_round();
}
void await_warp() {
  block.await_warp();
}
bool await_block(bool vote) {
  return block.await_block(vote);
}
void yield() {
  block.yield();
}

}  // namespace emulator
