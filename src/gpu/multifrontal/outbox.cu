// The memory comes from cudaMalloc, and not from the executor's pool. MPI libraries pass device
// memory between processes by cuIpcGetMemHandle, which refuses that of a stream-ordered pool.
#include "gpu/multifrontal/outbox.hpp"

#include <frond/error.hpp>

#include <bit>
#include <map>
#include <mutex>

#include "gpu/multifrontal/kernels/fronts.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

// Each row of the grid takes one column of one half. The delayed columns lie in the root's panels.
template <class S>
__global__ void pack_columns_kernel(Front root, Index first, Index count, S* out) {
  const Index delayed = root.delayed();
  const Index rows = delayed + root.boundary - first;
  const int half = Index(blockIdx.y) / count;
  const Index column = Index(blockIdx.y) % count;
  const auto below = static_cast<Index>(grid_thread_id());
  if (column + below >= rows) return;
  const auto start = [&](Offset k) { return k * rows - k * (k - 1) / 2; };
  const Index j = first + column;
  const int from = below == 0 ? 0 : half;
  out[half * start(count) + start(column) + below] =
      j < delayed ? panel_of<S>(root, from)(root.eliminated + j + below, root.eliminated + j)
                  : Contribution<S>(root, from)(j + below - delayed, j - delayed);
}

// cudaFree waits for the whole device, so a process keeps its blocks for later factorizations.
class Block {
 public:
  Block(const Context& context, std::size_t bytes)
      : kind_(context.gpu_index(), std::bit_ceil(bytes)), bytes_(bytes), stream_(context.stream()) {
    const std::lock_guard guard(idle().mutex);
    node_ = idle().blocks.extract(kind_);
    if (node_) return;
    const auto entry = idle().blocks.emplace(kind_, nullptr);
    node_ = idle().blocks.extract(entry);
    check(cudaMalloc(&node_.mapped(), kind_.second));
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() {
    cudaStreamSynchronize(stream_);  // after an error, a kernel may still write to it
    const std::lock_guard guard(idle().mutex);
    idle().blocks.insert(std::move(node_));
  }

  [[nodiscard]] std::span<std::byte> memory() const {
    return {static_cast<std::byte*>(node_.mapped()), bytes_};
  }

 private:
  using Blocks = std::multimap<std::pair<int, std::size_t>, void*>;  // by GPU and size
  struct Idle {
    std::mutex mutex;
    Blocks blocks;
  };
  static Idle& idle() {
    static Idle all;
    return all;
  }

  Blocks::key_type kind_;
  std::size_t bytes_;
  Stream stream_;
  Blocks::node_type node_;
};

template <class T>
class DeviceOutbox final : public Outbox<T> {
 public:
  DeviceOutbox(Executor& device, const FrontTable& table, int halves, std::size_t bytes)
      : scope_(device.context().gpu_index()),
        device_(device),
        table_(table),
        halves_(halves),
        block_(device.context(), bytes) {}

  [[nodiscard]] std::span<std::byte> memory() const override { return block_.memory(); }
  [[nodiscard]] Executor& device() const override { return device_; }

  void pack(Index root, Range columns, T* to) const override {
    const Front& from = front(root);
    const Index rows = from.delayed() + from.boundary - columns.begin;
    launch(pack_columns_kernel<Native<T>>, cover(rows, threads, halves_ * columns.size()),
           device_.context().stream(), from, columns.begin, columns.size(),
           reinterpret_cast<Native<T>*>(to));
  }

  void list_delayed(Index root, int side, Index* positions) const override {
    const Front& from = front(root);
    device_.copy(positions, at<Index>(side == 0 ? from.rows : from.columns) + from.eliminated,
                 from.delayed());
  }

 private:
  [[nodiscard]] const Front& front(Index root) const {
    return table_.fronts[table_.table_index[root]];
  }

  DeviceScope scope_;
  Executor& device_;
  const FrontTable& table_;
  int halves_;
  Block block_;
};

}  // namespace

template <class T>
std::unique_ptr<Outbox<T>> make_outbox(Executor& device, const FrontTable& table, int halves,
                                       std::size_t bytes) {
  if (bytes > device.room()) return nullptr;
  try {
    return std::make_unique<DeviceOutbox<T>>(device, table, halves, bytes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return nullptr;
  }
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<Outbox<T>> make_outbox(Executor&, const FrontTable&, int, std::size_t);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
