#include "gpu/runtime/lanes.hpp"

#include <frond/error.hpp>

#include <algorithm>
#include <list>
#include <mutex>

#include "core/message.hpp"

namespace frond::detail::gpu {
namespace {

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(
      status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::device_fault,
      message({"a cuBLAS call failed: ", cublasGetStatusString(status)}));
}

template <class T>
constexpr cudaDataType data_type = is_complex<T> ? (sizeof(T) == 16 ? CUDA_C_64F : CUDA_C_32F)
                                                 : (sizeof(T) == 8 ? CUDA_R_64F : CUDA_R_32F);

int multiprocessor_count() {
  int device = 0;
  int count = 0;
  gpu::check(cudaGetDevice(&device));
  gpu::check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

struct Stock {
  struct Item {
    explicit Item(int index) : device(index) {}
    int device;
    bool lent = false;
    Lanes lanes;
  };
  std::mutex mutex;
  std::list<Item> items;
};

// Never destroyed, since CUDA may be gone by the time that statics are.
Stock& stock() {
  static auto* const instance = new Stock;
  return *instance;
}

}  // namespace

Lanes::Lanes() {
  int lowest = 0;
  int highest = 0;
  gpu::check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  for (int lane = 0; lane <= lane_count; ++lane) {
    const bool urgent = lane == main_lane || lane == lane_count;
    cudaStream_t stream = nullptr;
    gpu::check(
        cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? highest : lowest));
    streams_[lane].reset(stream);
  }
  cudaEvent_t event = nullptr;
  gpu::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  event_.reset(event);
}

void Lanes::wait(Stream stream, Stream other) const {
  gpu::check(cudaEventRecord(event_.get(), other));
  gpu::check(cudaStreamWaitEvent(stream, event_.get(), 0));
}

void Lanes::drain() const noexcept {
  for (const auto& stream : streams_) cudaStreamSynchronize(stream.get());
}

void Lanes::load_library() {
  for (int k = 0; k < lane_count; ++k) {
    if (handles_[k]) continue;
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    Owner<cublasHandle_t, cublasDestroy> owner(handle);
    check(cublasSetStream(handle, stream(k)));
    // Told that the side lanes share the device, cuBLAS picks larger tiles, which gains up to 3%.
    if (k != main_lane) check(cublasSetSmCountTarget(handle, multiprocessor_count() / side_lanes));
    handles_[k] = std::move(owner);
  }
}

template <class T>
void Lanes::multiply(const Product& product, bool conjugated, std::byte* workspace,
                     std::size_t bytes) {
  cublasHandle_t handle = handles_[product.lane].get();
  alignas(16) const T minus_one(-1);
  alignas(16) const T one(1);
  check(cublasSetWorkspace(handle, workspace + product.lane * bytes, bytes));
  check(cublasGemmEx(
      handle, CUBLAS_OP_N, conjugated && is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T, product.rows,
      product.columns, product.depth, &minus_one, at<const T>(product.a), data_type<T>,
      product.stride, at<const T>(product.b), data_type<T>, product.stride, &one, at<T>(product.c),
      data_type<T>, product.c_stride,
      sizeof(Real<T>) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

#define FROND_INSTANTIATE(T) \
  template void Lanes::multiply<T>(const Product&, bool, std::byte*, std::size_t);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

LaneLease::LaneLease(int device) {
  const std::lock_guard guard(stock().mutex);
  std::list<Stock::Item>& items = stock().items;
  auto item = std::find_if(items.begin(), items.end(), [&](const Stock::Item& each) {
    return each.device == device && !each.lent;
  });
  if (item == items.end()) item = items.emplace(item, device);
  item->lent = true;
  lanes_ = &item->lanes;
}

LaneLease::~LaneLease() {
  lanes_->drain();
  const std::lock_guard guard(stock().mutex);
  for (Stock::Item& item : stock().items) item.lent = item.lent && &item.lanes != lanes_;
}

}  // namespace frond::detail::gpu
