// The steps of numeric/mixed/backend.hpp on a GPU. Each row of a grid takes one column.
#include "gpu/matrix/rows.cuh"
#include "gpu/mixed/backend.hpp"

namespace frond::detail::gpu {
namespace {

constexpr int threads = 256;

template <class T>
struct Block {
  Block() = default;
  explicit Block(DenseView<T> view) : data(view.data()), stride(view.stride()) {}
  FROND_INLINE T* at(Offset i) const { return data + blockIdx.y * stride + i; }

  T* data = nullptr;
  Offset stride = 0;
};

// diag(scale) (b - product), where `product` may be absent.
template <class T>
struct Remainder {
  FROND_INLINE Native<T> operator()(Offset i) const {
    const Native<T> given = load(b.at(i));
    return (product.data != nullptr ? given - load(product.at(i)) : given) * scale[i];
  }

  Offset n;
  const double* scale;
  Block<const T> b;
  Block<const T> product;
};

template <class T>
__global__ void round_values_kernel(Csr<T> a, int lanes, const double* row_scale,
                                    const double* column_scale, Single<T>* values) {
  const Offset i = grid_thread_id() / lanes;
  if (i >= a.n) return;
  for (Offset k = a.offsets[i] + thread_id() % lanes; k < a.offsets[i + 1]; k += lanes) {
    const Native<T> scaled = load(a.values + k) * row_scale[i] * column_scale[a.columns[k]];
    store(values + k, convert<Native<Single<T>>>(scaled));
  }
}

template <class T>
__global__ void size_kernel(Remainder<T> remainder, double* sizes) {
  const Offset i = grid_thread_id();
  const Native<T> x = i < remainder.n ? remainder(i) : Native<T>(0);
  raise(sizes + blockIdx.y, fmax(std::abs(real_part(x)), std::abs(imaginary_part(x))));
}

template <class T>
__global__ void round_kernel(Remainder<T> remainder, const double* sizes, Block<Single<T>> r) {
  const Offset i = grid_thread_id();
  if (i >= remainder.n) return;
  store(r.at(i), convert<Native<Single<T>>>(remainder(i) * (1 / unit_for(sizes[blockIdx.y]))));
}

template <class T>
__global__ void widen_kernel(Offset n, const double* scale, Block<const Single<T>> d,
                             const double* sizes, bool add, Block<T> x) {
  const Offset i = grid_thread_id();
  if (i >= n) return;
  const Native<T> wide = convert<Native<T>>(load(d.at(i))) * unit_for(sizes[blockIdx.y]) * scale[i];
  store(x.at(i), add ? load(x.at(i)) + wide : wide);
}

template <class T>
class DeviceMixedBackend final : public MixedBackend<T> {
  using S = Single<T>;

 public:
  explicit DeviceMixedBackend(std::shared_ptr<Backend<S>> single)
      : single_(std::move(single)), device_(single_->executor()->context().gpu_index()) {}

  const Backend<S>& single() const override { return *single_; }

  void round_values(const Csr<T>& a, const double* row_scale, const double* column_scale,
                    S* values) const override {
    const DeviceScope scope(device_);
    const RowLanes<T> rows(a);
    launch(round_values_kernel<T>, rows.grid(), single_->executor()->context().stream(), a,
           rows.lanes, row_scale, column_scale, values);
  }

  void copy(DenseView<const T> from, DenseView<T> to, Stream stream) const override {
    const DeviceScope scope(device_);
    const auto pitch = [&](Offset stride) { return std::max(stride, from.rows()) * sizeof(T); };
    check(cudaMemcpy2DAsync(to.data(), pitch(to.stride()), from.data(), pitch(from.stride()),
                            from.rows() * sizeof(T), from.columns(), cudaMemcpyDefault, stream));
  }

  void round(const double* scale, DenseView<const T> b, DenseView<S> r, double* sizes,
             Stream stream) const override {
    const DeviceScope scope(device_);
    round_remainder({b.rows(), scale, Block(b), {}}, r, sizes, stream);
  }

  void round_residual(const Csr<T>& a, const double* scale, DenseView<const T> b,
                      DenseView<const T> x, T* work, DenseView<S> r, double* sizes,
                      Stream stream) const override {
    const DeviceScope scope(device_);
    const DenseView<T> product(work, a.n, b.columns(), a.n, Memory::device);
    ProductKernels<T>::multiply(a, x, product, stream);
    round_remainder({a.n, scale, Block(b), Block<const T>(product)}, r, sizes, stream);
  }

  Offset residual_work(Index n, Offset columns) const override { return n * columns; }

  void widen(const double* scale, DenseView<const S> d, const double* sizes, bool add,
             DenseView<T> x, Stream stream) const override {
    const DeviceScope scope(device_);
    launch(widen_kernel<T>, cover(x.rows(), threads, x.columns()), stream, x.rows(), scale,
           Block(d), sizes, add, Block(x));
  }

 private:
  static void round_remainder(const Remainder<T>& remainder, DenseView<S> r, double* sizes,
                              Stream stream) {
    const Grid grid = cover(r.rows(), threads, r.columns());
    check(cudaMemsetAsync(sizes, 0, r.columns() * sizeof(double), stream));
    launch(size_kernel<T>, grid, stream, remainder, sizes);
    launch(round_kernel<T>, grid, stream, remainder, sizes, Block(r));
  }

  std::shared_ptr<Backend<S>> single_;
  int device_;
};

}  // namespace

template <class T>
std::unique_ptr<MixedBackend<T>> make_mixed_backend(std::shared_ptr<Backend<Single<T>>> single) {
  return std::make_unique<DeviceMixedBackend<T>>(std::move(single));
}

template std::unique_ptr<MixedBackend<double>> make_mixed_backend<double>(
    std::shared_ptr<Backend<float>>);
template std::unique_ptr<MixedBackend<std::complex<double>>>
    make_mixed_backend<std::complex<double>>(std::shared_ptr<Backend<std::complex<float>>>);

}  // namespace frond::detail::gpu
