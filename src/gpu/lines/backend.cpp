// The CUDA back end for structured grids.
#include "gpu/lines/kernels.hpp"
#include "gpu/lines/lines.hpp"
#include "gpu/matrix/algebra.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

using lines::Batch;
using lines::Choice;
using lines::Survey;
using lines::Tiling;

template <class T>
class DeviceLineFactors final : public lines::Factors<T> {
 public:
  DeviceLineFactors(std::shared_ptr<Executor> device, const Batch& batch, LineMethod method)
      : device_(std::move(device)),
        usual_(lines::tile(batch, sizeof(T), {method})),
        layout_(usual_, true) {}

  Survey factor(const lines::Bands<T>& bands, lines::PivotLimits limits) override {
    const DeviceScope scope(device_->context().gpu_index());
    layout_ = {usual_, bands.shared()};
    if (values_.size() != 3 * layout_.size()) {
      values_ = {};
      values_ = Buffer<T>(device_, 3 * layout_.size());
    }
    Survey survey;
    const Buffer<Survey> found(device_, std::span<const Survey>(&survey, 1));
    eliminate_lines(usual_.batch.one_line_if(bands.shared()), bands, limits, factors(),
                    found.data(), device_->context().stream());
    device_->copy(&survey, found.data(), 1);
    return survey;
  }

  [[nodiscard]] std::size_t scratch_bytes(Choice choice) const override {
    return lines::scratch_bytes<T>(choice.method, tiling_for(choice).halos(choice.degree));
  }

  void solve(Choice choice, const T* b, T* x, std::byte* scratch, Stream stream) const override {
    const DeviceScope scope(device_->context().gpu_index());
    const LineSolve<T> solve{tiling_for(choice), factors(), b, x};
    switch (choice.method) {
      case LineMethod::spike:
        return solve_by_spike(solve, scratch, stream);
      case LineMethod::polynomial:
        return solve_by_polynomial(solve, choice.degree, scratch, stream);
      default:
        return solve_by_thomas(solve, stream);
    }
  }

 private:
  [[nodiscard]] Tiling tiling_for(Choice choice) const {
    return lines::tile(usual_.batch, sizeof(T), choice);
  }
  [[nodiscard]] LineFactors<T> factors() const {
    return {lines::FactorArrays<T>::in(values_.data(), values_.size()), layout_};
  }

  std::shared_ptr<Executor> device_;
  Tiling usual_;
  lines::FactorLayout layout_;
  Buffer<T> values_;
};

template <class T>
class DeviceLinesBackend final : public lines::Backend<T> {
 public:
  using lines::Backend<T>::Backend;

  [[nodiscard]] lines::Ranking rank(const Batch& batch) const override {
    return lines::rank_on_device(batch, sizeof(T));
  }

  [[nodiscard]] std::unique_ptr<lines::Factors<T>> make_factors(const Batch& batch,
                                                                LineMethod method) const override {
    return std::make_unique<DeviceLineFactors<T>>(this->executor(), batch, method);
  }

  void apply(const lines::Stencil& a, const T* b, const T* x, T* y, Stream stream) const override {
    const DeviceScope scope(this->executor()->context().gpu_index());
    apply_stencil(a, b, x, y, stream);
  }

  void add(Offset n, const T* x, T* y, Stream stream) const override {
    const DeviceScope scope(this->executor()->context().gpu_index());
    VectorKernels<T>::combine(n, 1, x, 1, y, stream);
  }
};

}  // namespace

template <class T>
std::shared_ptr<const lines::Backend<T>> make_lines_backend(std::shared_ptr<Executor> device) {
  return std::make_shared<DeviceLinesBackend<T>>(std::move(device));
}

#define FROND_INSTANTIATE(T) \
  template std::shared_ptr<const lines::Backend<T>> make_lines_backend(std::shared_ptr<Executor>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
