#include "gpu/open/dense_queue.hpp"

#include <algorithm>

namespace frond::detail::gpu {
namespace {

// A solve takes so many columns at a time, which makes the products between them efficient.
constexpr Index window_columns = 512;
// cuBLAS takes a triangular product in strips of this width.
constexpr Index strip_width = 1024;
constexpr std::size_t first_bytes = 1 << 20;

}  // namespace

template <class T>
DenseQueue<T>::DenseQueue(std::shared_ptr<Executor> device, const LibraryUse& library)
    : device_(std::move(device)),
      library_(library),
      tasks_(device_, first_bytes),
      workspace_(device_, first_bytes),
      lanes_(device_->context().gpu_index()) {
  lanes_->wait(stream(), device_->context().stream());
}

// The stream keeps an upload behind the launch that read the last one.
template <class T>
std::byte* DenseQueue<T>::store(std::span<const std::byte> bytes) {
  if (bytes.size() > tasks_.size()) {
    finish();
    tasks_ = Buffer<std::byte>(device_, 2 * bytes.size());
    lanes_->wait(stream(), device_->context().stream());
  }
  upload(tasks_.data(), bytes.data(), bytes.size(), stream());
  return tasks_.data();
}

template <class T>
bool DenseQueue<T>::is_large(const ProductTask& task) const {
  return 2 * Offset{task.rows} * task.columns >= Offset{library_.rows} * library_.rows &&
         task.depth >= library_.pivots && library_.load();
}

template <class T>
void DenseQueue<T>::multiply(const std::vector<ProductTask>& tasks) {
  std::vector<ProductTask> small;
  for (const ProductTask& task : tasks) {
    is_large(task) ? multiply_by_library(task) : small.push_back(task);
  }
  DenseKernels<T>::multiply(send(std::move(small)), stream());
}

template <class T>
void DenseQueue<T>::multiply_by_library(ProductTask task) {
  if (task.c.across < 0) {
    task.c = task.c.backwards(task.columns);
    task.b = task.b.upside_down(task.columns);
  }
  if (task.a.across < 0) {
    task.a = task.a.backwards(task.depth);
    task.b = task.b.backwards(task.depth);
  }
  if (!task.lower && !task.triangular)
    return call_library(task, {0, task.rows}, {0, task.columns}, 0);
  for (Index first = 0; first < task.rows; first += strip_width) {
    const Range strip{first, std::min(first + strip_width, task.rows)};
    const Index skipped = task.triangular ? first : 0;
    call_library(task, strip, {0, strip.end}, skipped);
    if (!task.lower && first > 0) call_library(task, {0, first}, strip, skipped);
  }
}

template <class T>
void DenseQueue<T>::call_library(const ProductTask& task, Range rows, Range columns,
                                 Index skipped) {
  constexpr Offset size = sizeof(T);
  const auto factor = [](Operand operand, bool conjugated) {
    const bool flipped = operand.down != size;
    return Gemm::Factor{operand.data,
                        static_cast<Index>((flipped ? operand.down : operand.across) / size),
                        flipped, conjugated};
  };
  lanes_->load_library();
  lanes_->template multiply<T>(
      Gemm{.rows = rows.size(),
           .columns = columns.size(),
           .depth = task.depth - skipped,
           .a = factor(task.a.from(rows.begin, skipped), task.conjugate_a),
           .b = factor(task.b.from(columns.begin, skipped).transposed(), task.conjugate_b),
           .c = task.c.from(rows.begin, columns.begin).data,
           .c_stride = static_cast<Index>(task.c.across / size),
           .alpha = task.alpha,
           .overwrite = task.overwrite},
      {workspace_.data(), workspace_.size()});
}

template <class T>
void DenseQueue<T>::solve(const std::vector<SolveTask>& tasks) {
  for (Index first = 0;; first += window_columns) {
    std::vector<SolveTask> windows;
    std::vector<ProductTask> updates;
    for (const SolveTask& task : tasks) {
      const Index end = std::min(first + window_columns, task.width);
      if (end <= first) continue;
      const Index top = task.triangular ? task.width - end : 0;
      SolveTask& window = windows.emplace_back(task);
      window.rows -= top;
      window.width = end - first;
      window.x = task.x.from(top, first);
      window.t = task.t.from(first, first);
      updates.push_back({.rows = window.rows,
                         .columns = task.width + task.beyond - end,
                         .depth = window.width,
                         .c = task.x.from(top, end),
                         .a = window.x,
                         .b = task.t.from(end, first),
                         .alpha = -1,
                         .conjugate_b = task.conjugate_t});
    }
    if (windows.empty()) return;
    DenseKernels<T>::solve(send(std::move(windows)), stream());
    multiply(updates);
  }
}

#define FROND_INSTANTIATE(T) template class DenseQueue<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
