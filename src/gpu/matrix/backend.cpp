// The device's operations on matrices and vectors.
#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "gpu/gpu.hpp"
#include "gpu/matrix/algebra.hpp"
#include "gpu/multifrontal/factors.hpp"
#include "gpu/multifrontal/schedule/prediction.hpp"
#include "gpu/runtime/backlog.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/mailbox.hpp"
#include "numeric/matrix/deferral.hpp"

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

struct DeferredFindings {
  ValueFindings values;
  double exponent;
};

template <class T>
class DeviceBackend final : public Backend<T>, public Deferral {
 public:
  DeviceBackend(std::shared_ptr<Executor> device, std::shared_ptr<Executor> host,
                HostRoots host_roots)
      : device_(std::move(device)),
        host_(std::move(host)),
        host_roots_(std::move(host_roots)),
        index_(device_->context().gpu_index()),
        stream_(device_->context().stream()) {}

  [[nodiscard]] const std::shared_ptr<Executor>& executor() const override { return device_; }

  [[nodiscard]] std::unique_ptr<Factors<T>> make_factors(std::shared_ptr<const Plan> plan,
                                                         Method method) const override {
    return make_subtree_factors(plan, method, whole_tree(plan->tree));
  }
  [[nodiscard]] std::unique_ptr<SubtreeFactors<T>> make_subtree_factors(
      std::shared_ptr<const Plan> plan, Method method, const TreePart& component) const override {
    const bool shared = host_roots_ && is_whole(plan->tree, component);
    return make_device_factors<T>(device_, host_, plan, method, component,
                                  shared ? host_roots_(*plan) : Array<Index>(), proviso_);
  }

  void gather(const ValueMap& map, const T* input, T* values) const override {
    const LaunchScope scope(index_, stream_);
    VectorKernels<T>::gather(map, input, values, stream_);
  }

  [[nodiscard]] ValueFacts inspect(const Csr<T>& a, const Index* mirror) const override {
    const auto enqueue = [&](ValueFindings* findings) {
      MatrixKernels<T>::inspect(a, mirror, findings, stream_);
    };
    if (deferred_ != nullptr) {
      enqueue(&deferred_->values);
      return {};
    }
    const ValueFindings found =
        caught_up_ ? *std::exchange(caught_up_, {}) : find_one<ValueFindings>(enqueue);
    return {.first_not_finite = found.from_end > 0 ? a.nnz - Index(found.from_end) : none,
            .asymmetry = mirror ? found.asymmetry : INFINITY,
            .non_hermiticity = mirror ? found.non_hermiticity : INFINITY,
            .row_asymmetry = mirror ? found.row_asymmetry : INFINITY,
            .row_non_hermiticity = mirror ? found.row_non_hermiticity : INFINITY,
            .positive_diagonal = found.bad_diagonal == 0};
  }

  void row_norms(const Csr<T>& a, Real<T>* norms) const override {
    const DeviceScope scope(index_);
    MatrixKernels<T>::row_norms(a, norms, stream_);
  }

  void diagonal_scale(const Csr<T>& a, Real<T>* scale) const override {
    const LaunchScope scope(index_, stream_);
    MatrixKernels<T>::diagonal_scale(a, scale, stream_);
  }

  int rescale_rows(const Csr<T>& a, const Real<T>* row_scale, const Real<T>* column_scale,
                   Real<T>* next) const override {
    const auto enqueue = [&](double* exponent) {
      MatrixKernels<T>::rescale_rows(a, row_scale, column_scale, next, exponent, stream_);
    };
    if (deferred_ == nullptr) return static_cast<int>(find_one<double>(enqueue));
    enqueue(&deferred_->exponent);
    return 0;
  }

  [[nodiscard]] bool pays() const override { return proviso_->heeded; }

  [[nodiscard]] bool defer(Callback<> open, Callback<> factor) const override {
    const Backlog::Opening opening(backlog_, index_, stream_);
    if (!deferred_mailbox_) deferred_mailbox_.emplace(device_);
    try {
      deferred_ = deferred_mailbox_->findings<DeferredFindings>();
      open();
      deferred_ = nullptr;
      deferred_mailbox_->post(sizeof(DeferredFindings));
      proviso_->condition = {&deferred_mailbox_->posted<DeferredFindings>()->exponent,
                             kept_scale_exponent};
      factor();
      proviso_->condition = {};
    } catch (...) {
      deferred_ = nullptr;
      proviso_->condition = {};
      cudaStreamSynchronize(stream_);
      deferred_mailbox_.reset();
      throw;
    }
    DeferredFindings found{};
    if (!proviso_->heeded) device_->synchronize();  // a climb has waited already
    deferred_mailbox_->read(std::span(&found, 1));
    caught_up_ = found.values;
    return found.exponent <= kept_scale_exponent;
  }

  void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) const override {
    constexpr Offset grid_rows = 65535;
    const DeviceScope scope(index_);
    in_runs(x.columns(), grid_rows, [&](Offset j, Offset count) {
      ProductKernels<T>::multiply(a, run_of(x, j, count), run_of(y, j, count), stream_);
    });
  }

  void residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
                DenseView<T> r, std::span<ResidualNorms> norms) const override {
    in_runs(x.columns(), findings_bytes / sizeof(ResidualNorms), [&](Offset j, Offset count) {
      find(norms.subspan(j, count), [&](ResidualNorms* findings) {
        const auto measure = [&](auto enqueue, Offset done) {
          return enqueue(a, test, run_of(b, j + done, count - done),
                         run_of(x, j + done, count - done), run_of(r, j + done, count - done),
                         findings + done, stream_);
        };
        measure(ResidualKernels<T>::by_columns, measure(ResidualKernels<T>::in_blocks, 0));
      });
    });
  }

  void doubled_residual(const Csr<T>& a, const RowTest<T>& test, const T* b, const T* x, T* r,
                        Real<T>* sizes, std::span<ComponentNorms> norms) const override {
    find(norms, [&](ComponentNorms* findings) {
      ProductKernels<T>::doubled_residual(a, test, b, x, r, sizes, findings, stream_);
    });
  }

  void largest(Index n, const T* x, Components components,
               std::span<double> maxima) const override {
    find(maxima,
         [&](double* findings) { VectorKernels<T>::largest(n, x, components, findings, stream_); });
  }

  void align(Index n, const T* direction, bool conjugated, const Real<T>* sizes, double factor,
             T* y) const override {
    const DeviceScope scope(index_);
    VectorKernels<T>::align(n, direction, conjugated, sizes, factor, y, stream_);
  }

  void scatter(Index count, const Index* places, const T* x, T* y) const override {
    const DeviceScope scope(index_);
    VectorKernels<T>::scatter(count, places, x, y, stream_);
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
  // Has `enqueue` fill as many findings as `found` takes, and waits for them if there are any.
  template <class X, class Enqueue>
  void find(std::span<X> found, const Enqueue& enqueue) const {
    const DeviceScope scope(index_);
    if (found.empty()) return enqueue(nullptr);
    const std::lock_guard guard(mutex_);
    if (found.size_bytes() <= Mailbox::capacity) {
      if (!mailbox_) mailbox_.emplace(device_);
      enqueue(mailbox_->findings<X>());
      mailbox_->post(found.size_bytes());
      return mailbox_->collect(found);
    }
    if (findings_.size() < found.size_bytes()) {
      findings_ = Buffer<std::byte>(device_, std::max(findings_bytes, found.size_bytes()));
    }
    auto* findings = reinterpret_cast<X*>(findings_.data());
    device_->clear(findings, found.size_bytes());
    enqueue(findings);
    download(found.data(), findings, found.size(), stream_);
  }
  template <class X, class Enqueue>
  X find_one(const Enqueue& enqueue) const {
    X found{};
    find(std::span(&found, 1), enqueue);
    return found;
  }

  std::shared_ptr<Executor> device_;
  std::shared_ptr<Executor> host_;
  HostRoots host_roots_;
  int index_;
  Stream stream_;
  std::shared_ptr<Proviso> proviso_ = std::make_shared<Proviso>();
  mutable std::mutex mutex_;
  mutable std::optional<Mailbox> mailbox_;
  mutable Buffer<std::byte> findings_;  // those that are too many for it
  mutable std::optional<Mailbox> deferred_mailbox_;
  mutable Backlog backlog_;
  mutable DeferredFindings* deferred_ = nullptr;  // on the device, during `defer`
  mutable std::optional<ValueFindings> caught_up_;
};

}  // namespace

template <class T>
std::shared_ptr<Backend<T>> make_backend(std::shared_ptr<Executor> device,
                                         std::shared_ptr<Executor> host, HostRoots host_roots) {
  return std::make_shared<DeviceBackend<T>>(std::move(device), std::move(host),
                                            std::move(host_roots));
}

#define FROND_INSTANTIATE(T)                                                   \
  template std::shared_ptr<Backend<T>> make_backend(std::shared_ptr<Executor>, \
                                                    std::shared_ptr<Executor>, HostRoots);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
