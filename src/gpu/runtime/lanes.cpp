#include "gpu/runtime/lanes.hpp"

#include <algorithm>
#include <list>
#include <mutex>

namespace frond::detail::gpu {
namespace {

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
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  for (int lane = 0; lane <= lane_count; ++lane) {
    const bool urgent = lane == main_lane || lane == lane_count;
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? highest : lowest));
    streams_[lane].reset(stream);
  }
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  event_.reset(event);
}

void Lanes::wait(Stream stream, Stream other) const {
  check(cudaEventRecord(event_.get(), other));
  check(cudaStreamWaitEvent(stream, event_.get(), 0));
}

void Lanes::drain() const noexcept {
  for (const auto& stream : streams_) cudaStreamSynchronize(stream.get());
}

void Lanes::load_library() {
  for (int k = 0; k < lane_count; ++k) {
    if (handles_[k]) continue;
    // Told that the side lanes share the device, cuBLAS picks larger tiles, which gains up to 3%.
    handles_[k].emplace(stream(k), k == main_lane ? 0 : multiprocessor_count() / side_lanes);
  }
}

template <class T>
void Lanes::multiply(const Product& product, bool conjugated, std::byte* workspace,
                     std::size_t bytes) {
  handles_[product.lane]->multiply<T>(product, conjugated,
                                      {workspace + product.lane * bytes, bytes});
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
