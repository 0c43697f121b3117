// A rank's subtrees on its GPU. Their roots' contributions stay there if MPI can send them from
// there, and are otherwise copied to the host. A solve's vectors cross the bus around each sweep.
#include <bit>
#include <map>

#include "distributed/own_subtrees.hpp"

namespace frond::detail::mpi {
namespace {

template <class T>
class GpuSubtrees final : public OwnSubtrees<T> {
 public:
  GpuSubtrees(const Target<T>& gpu, DeviceMessages& messages,
              const std::shared_ptr<const LocalTree>& local, Method method)
      : gpu_(gpu),
        messages_(messages),
        local_(*local),
        method_(method),
        n_(local->plan.tree.n()),
        sides_(host::side_count(method)),
        heap_(gpu.host(), 0),
        scales_(gpu.executor(), Offset{sides_} * n_),
        factors_(
            gpu.backend().make_subtree_factors({local, &local->plan}, method, {local->roots})) {}

  [[nodiscard]] host::Heap& heap() override { return heap_; }

  FactorSummary factor(const ScaledValues<T>& a, Offset value_count,
                       const Pivoting& pivoting) override {
    sweeps_.reset();
    exports_.clear();
    heap_.reset();
    Executor& device = *gpu_.executor();
    const Buffer<T> values(gpu_.executor(), std::span(a.values, value_count));
    Real<T>* const column_scale = scales_.data() + Offset{sides_ - 1} * n_;
    device.copy(scales_.data(), a.row_scale, n_);
    if (sides_ == 2) device.copy(column_scale, a.column_scale, n_);
    Progress unwatched;
    return factors_->factor({values.data(), scales_.data(), column_scale}, pivoting, unwatched);
  }

  [[nodiscard]] const SubtreeFactors<T>& factors() const override { return *factors_; }

  std::unique_ptr<Outbox<T>> offer_contributions() override {
    Index largest = 0;
    for (const Index root : local_.roots) {
      Export& out = exports_[root];
      const Index delayed = factors_->shape(root).delayed;
      out.size = delayed + local_.plan.tree.boundary_count(root);
      for (int side = 0; side < sides_; ++side) out.delayed[side].resize(delayed);
      largest = std::max(largest, out.size);
    }
    if (largest == 0) return nullptr;
    std::unique_ptr<Outbox<T>> outbox = open_outbox(largest);
    for (auto& [root, out] : exports_) {
      if (!outbox) fetch(root, out);
      for (int side = 0; outbox && side < sides_; ++side)
        outbox->list_delayed(root, side, out.delayed[side].data());
    }
    return outbox;
  }

  [[nodiscard]] Index delayed_position(Index root, int side, Index k) const override {
    return exports_.at(root).delayed[side][k];
  }

  void list_contribution(Index root, const Index* places,
                         std::vector<Contribution<T>>& list) const override {
    const Export& found = exports_.at(root);
    if (found.size == 0) return;
    // A layout whose first step spans all columns is a rectangle.
    const host::Layout square{found.size, static_cast<Index>(std::bit_ceil(found.size + 1U))};
    list.push_back({{{{found.data[0], square}, {found.data[sides_ - 1], square}}},
                    {0, found.size},
                    found.size,
                    places - found.delayed[0].size(),
                    {found.data[0], found.data[1]},
                    found.bytes(),
                    found.data[0] == nullptr ? root : none});
  }

  void reserve(Index columns) override {
    if (!sweeps_) sweeps_ = factors_->sweeps({local_.roots});
    gpu_.reserve(scratch_, sweeps_->scratch_bytes(columns));
    gpu_.reserve(vectors_, Offset{2} * n_ * columns);
    gpu_.executor()->clear(vectors_.data(), vectors_.size() * sizeof(T));
  }

  void ascend(Operation operation, DenseView<T> up, DenseView<T> down) override {
    const DenseView<T> both = gpu_.view(vectors_, n_, 2 * up.columns());
    const DenseView<T> y = columns_of(both, 0, up.columns());
    const DenseView<T> x = columns_of(both, up.columns(), up.columns());
    gpu_.copy(y, positions_in(up));
    sweeps_->forward(operation, y, scratch_.data(), stream());
    sweeps_->diagonal(operation, y, x, stream());
    gpu_.copy(positions_in(up), y);
    gpu_.copy(positions_in(down), x);
  }

  void descend(Operation operation, DenseView<T> down) override {
    const DenseView<T> x = gpu_.view(vectors_, n_, down.columns());
    gpu_.copy(x, positions_in(down));
    sweeps_->backward(operation, x, scratch_.data(), stream());
    gpu_.copy(positions_in(down), x);
  }

 private:
  // A root's contribution, with a square for each side if it has come to the host.
  struct Export {
    Index size = 0;
    std::array<T*, 2> data{};
    std::array<Array<Index>, 2> delayed;

    // The host's kernels read whole vectors.
    [[nodiscard]] std::size_t bytes() const {
      return Offset{size} * size * sizeof(T) + host::line_bytes;
    }
  };

  [[nodiscard]] Stream stream() const { return gpu_.executor()->context().stream(); }
  [[nodiscard]] DenseView<T> positions_in(DenseView<T> vectors) const {
    return {vectors.data(), n_, vectors.columns(), vectors.stride()};
  }

  std::unique_ptr<Outbox<T>> open_outbox(Index rows) {
    using Way = DeviceMessages::Way;
    Way way = messages_.planned();
    std::unique_ptr<Outbox<T>> outbox;
    if (way == Way::from_device) {
      outbox = dynamic_cast<const PacksInPlace<T>&>(*factors_).open_outbox(
          outbox_bytes<T>(method_, rows));
      if (!outbox) way = Way::no_room;
    }
    messages_.record(way, outbox ? outbox->memory().size() : 0);
    return outbox;
  }

  void fetch(Index root, Export& out) {
    if (out.size == 0) return;
    for (int side = 0; side < sides_; ++side)
      out.data[side] = static_cast<T*>(heap_.take(out.bytes(), host::Lifetime::passing));
    factors_->export_contribution(
        root, {out.data[0], out.data[1], out.size, out.delayed[0].data(), out.delayed[1].data()});
    // The host's fronts add the upper side's diagonal too.
    for (Offset k = 0; sides_ == 2 && k < out.size; ++k)
      out.data[1][k * (out.size + 1)] = out.data[0][k * (out.size + 1)];
  }

  const Target<T>& gpu_;
  DeviceMessages& messages_;
  const LocalTree& local_;
  Method method_;
  Index n_;
  int sides_;
  host::Heap heap_;
  Buffer<Real<T>> scales_;
  std::unique_ptr<SubtreeFactors<T>> factors_;
  std::map<Index, Export> exports_;
  std::unique_ptr<Sweeps<T>> sweeps_;
  Buffer<T> vectors_;
  Buffer<std::byte> scratch_;
};

}  // namespace

template <class T>
std::unique_ptr<OwnSubtrees<T>> subtrees_on_gpu(const Target<T>& gpu, DeviceMessages& messages,
                                                const std::shared_ptr<const LocalTree>& local,
                                                Method method) {
  return std::make_unique<GpuSubtrees<T>>(gpu, messages, local, method);
}

#define FROND_INSTANTIATE(T)                                \
  template std::unique_ptr<OwnSubtrees<T>> subtrees_on_gpu( \
      const Target<T>&, DeviceMessages&, const std::shared_ptr<const LocalTree>&, Method);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
