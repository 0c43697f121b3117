// The device's operations on matrices and vectors.
#include <algorithm>
#include <cmath>
#include <mutex>

#include "gpu/gpu.hpp"
#include "gpu/matrix/algebra.hpp"
#include "gpu/multifrontal/factors.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

// Calls `body(j, count)` on runs of at most `most` columns.
template <class Body>
void in_runs(Offset columns, Offset most, const Body& body) {
  for (Offset j = 0; j < columns; j += most) body(j, std::min(most, columns - j));
}

template <class T>
DenseView<T> run_of(DenseView<T> view, Offset j, Offset count) {
  return {view.column(j), view.rows(), count, view.stride(), view.memory()};
}

template <class T>
class DeviceBackend final : public Backend<T> {
 public:
  DeviceBackend(std::shared_ptr<Executor> device, std::shared_ptr<Executor> host,
                Index front_threshold)
      : device_(std::move(device)),
        host_(std::move(host)),
        front_threshold_(front_threshold),
        index_(device_->context().gpu_index()),
        stream_(device_->context().stream()) {}

  [[nodiscard]] const std::shared_ptr<Executor>& executor() const override { return device_; }

  [[nodiscard]] std::unique_ptr<Factors<T>> make_factors(std::shared_ptr<const Plan> plan,
                                                         Method method) const override {
    return make_device_factors<T>(device_, host_, plan, method, front_threshold_);
  }

  void gather(const ValueMap& map, const T* input, T* values) const override {
    const DeviceScope scope(index_);
    VectorKernels<T>::gather(map, input, values, stream_);
  }

  [[nodiscard]] ValueFacts inspect(const Csr<T>& a, const Index* mirror) const override {
    const ValueFindings found = find<ValueFindings>(1, [&](ValueFindings* findings) {
      MatrixKernels<T>::inspect(a, mirror, findings, stream_);
    })[0];
    return {.first_not_finite = found.from_end > 0 ? a.nnz - Index(found.from_end) : none,
            .asymmetry = mirror ? found.asymmetry : INFINITY,
            .non_hermiticity = mirror ? found.non_hermiticity : INFINITY,
            .positive_diagonal = found.bad_diagonal == 0};
  }

  void row_norms(const Csr<T>& a, Real<T>* norms) const override {
    const DeviceScope scope(index_);
    MatrixKernels<T>::row_norms(a, norms, stream_);
  }

  void diagonal_scale(const Csr<T>& a, Real<T>* scale) const override {
    const DeviceScope scope(index_);
    MatrixKernels<T>::diagonal_scale(a, scale, stream_);
  }

  int rescale_rows(const Csr<T>& a, const Real<T>* row_scale, const Real<T>* column_scale,
                   Real<T>* next) const override {
    return static_cast<int>(find<double>(1, [&](double* exponent) {
      MatrixKernels<T>::rescale_rows(a, row_scale, column_scale, next, exponent, stream_);
    })[0]);
  }

  void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) const override {
    constexpr Offset grid_rows = 65535;
    const DeviceScope scope(index_);
    in_runs(x.columns(), grid_rows, [&](Offset j, Offset count) {
      MatrixKernels<T>::multiply(a, run_of(x, j, count), run_of(y, j, count), stream_);
    });
  }

  void residual(const Csr<T>& a, const Real<T>* row_norms, DenseView<const T> b,
                DenseView<const T> x, DenseView<T> r,
                std::span<ResidualNorms> norms) const override {
    in_runs(x.columns(), findings_bytes / sizeof(ResidualFindings), [&](Offset j, Offset count) {
      const auto all = find<ResidualFindings>(count, [&](ResidualFindings* findings) {
        MatrixKernels<T>::residual(a, row_norms, run_of(b, j, count), run_of(x, j, count),
                                   run_of(r, j, count), findings, stream_);
      });
      for (const ResidualFindings& found : all) {
        norms[j++] = {.backward_error = found.backward_error,
                      .residual = found.residual,
                      .rhs = found.rhs,
                      .solution = found.solution,
                      .weight = found.weight,
                      .plain_residual = found.plain_residual,
                      .plain_rhs = found.plain_rhs,
                      .finite = found.not_finite == 0};
      }
    });
  }

  void combine(Offset n, T alpha, const T* x, T beta, T* y) const override {
    const DeviceScope scope(index_);
    VectorKernels<T>::combine(n, alpha, x, beta, y, stream_);
  }

  void weigh(Index n, const T* x, const Real<T>* weights, bool divide, T* y) const override {
    const DeviceScope scope(index_);
    VectorKernels<T>::weigh(n, x, weights, divide, y, stream_);
  }

 private:
  // Has `enqueue` fill `count` findings, and waits for them.
  template <class X, class Enqueue>
  std::vector<X> find(Offset count, const Enqueue& enqueue) const {
    const DeviceScope scope(index_);
    const std::lock_guard guard(mutex_);
    if (findings_.size() == 0) findings_ = Buffer<std::byte>(device_, findings_bytes);
    auto* findings = reinterpret_cast<X*>(findings_.data());
    device_->clear(findings, count * sizeof(X));
    enqueue(findings);
    std::vector<X> found(count);
    download(found.data(), findings, count, stream_);
    return found;
  }

  std::shared_ptr<Executor> device_;
  std::shared_ptr<Executor> host_;
  Index front_threshold_;
  int index_;
  Stream stream_;
  mutable std::mutex mutex_;
  mutable Buffer<std::byte> findings_;
};

}  // namespace

template <class T>
std::shared_ptr<Backend<T>> make_backend(std::shared_ptr<Executor> device,
                                         std::shared_ptr<Executor> host, Index front_threshold) {
  return std::make_shared<DeviceBackend<T>>(std::move(device), std::move(host), front_threshold);
}

#define FROND_INSTANTIATE(T)                                                   \
  template std::shared_ptr<Backend<T>> make_backend(std::shared_ptr<Executor>, \
                                                    std::shared_ptr<Executor>, Index);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
