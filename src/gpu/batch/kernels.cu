// The residual of a block diagonal matrix with the norms of each system, and copies of some
// systems.
#include "gpu/batch/kernels.hpp"

#include "gpu/matrix/maxima.cuh"
#include "gpu/matrix/products.cuh"

namespace frond::detail::gpu {
namespace {

template <class T>
__global__ void __launch_bounds__(row_threads)
    residual_kernel(RowLanes<T> a, RowTest<T> test, GridColumns<const T> b, GridColumns<const T> x,
                    GridColumns<T> r, ResidualNorms* norms) {
  using W = NativeWide<T>;
  const RowSum<T> sum =
      a.sum([&](Index /*i*/, Offset k) { return RowSum<T>::of(term_of(a, x.own(), k)); });
  const Index i = a.led();
  ResidualNorms found;
  if (i != none) {
    const W given = convert<W>(load(b.own() + i));
    const W left = given - sum.value;
    store(r.own() + i, convert<Native<T>>(left));
    const RowSizes row{modulus(left), modulus(given), modulus(convert<W>(load(x.own() + i))),
                       sum.size};
    found = residual_norms_of_row(test, i, row, std::numeric_limits<double>::denorm_min());
  }
  raise_by_components(norms + Offset{blockIdx.y} * test.components.count,
                      i != none ? test.components.of(i) : none, found);
}

template <class T>
__global__ void take_kernel(Index n, Components systems, const char* chosen, bool add, const T* x,
                            T* y) {
  const Offset i = grid_thread_id();
  if (i >= n || chosen[systems.of(static_cast<Index>(i))] == 0) return;
  store(y + i, add ? load(y + i) + load(x + i) : load(x + i));
}

template <class T>
class DeviceBatchKernels final : public BatchKernels<T> {
 public:
  explicit DeviceBatchKernels(const std::shared_ptr<Executor>& device)
      : device_(device), stream_(device->context().stream()) {}

  void residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
                DenseView<T> r, std::span<ResidualNorms> norms) override {
    const DeviceScope scope(device_->context().gpu_index());
    if (norms_.size() < norms.size()) norms_ = {device_, norms.size()};
    device_->clear(norms_.data(), norms.size_bytes());
    const RowLanes<T> rows(a);
    launch(residual_kernel<T>, rows.grid(b.columns()), stream_, rows, test, GridColumns(b),
           GridColumns(x), GridColumns(r), norms_.data());
    download(norms.data(), norms_.data(), norms.size(), stream_);
  }

  void take(Index n, Components systems, std::span<const char> chosen, bool add, const T* x,
            T* y) override {
    const DeviceScope scope(device_->context().gpu_index());
    if (chosen_.size() < chosen.size()) chosen_ = {device_, chosen.size()};
    upload(chosen_.data(), chosen.data(), chosen.size(), stream_);
    launch(take_kernel<T>, cover(n, row_threads), stream_, n, systems, chosen_.data(), add, x, y);
  }

 private:
  std::shared_ptr<Executor> device_;
  Stream stream_;
  Buffer<ResidualNorms> norms_;
  Buffer<char> chosen_;
};

}  // namespace

template <class T>
std::unique_ptr<BatchKernels<T>> make_batch_kernels(const std::shared_ptr<Executor>& device) {
  return std::make_unique<DeviceBatchKernels<T>>(device);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<BatchKernels<T>> make_batch_kernels(const std::shared_ptr<Executor>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
