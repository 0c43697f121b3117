#include "gpu/multifrontal/part_sweeps.hpp"

#include <algorithm>

#include "core/scan.hpp"
#include "gpu/multifrontal/kernels/seam.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

template <class T>
class PartSweeps final : public Sweeps<T> {
 public:
  PartSweeps(std::shared_ptr<Executor> device, const Substitution<T>& substitution,
             const AssemblyTree& tree, const FrontTable& table, const TreePart& part,
             std::span<const char> members)
      : device_(std::move(device)),
        substitution_(substitution),
        schedule_(table, tabulate<char>(table.size(),
                                        [&](Index f) { return members[table.tree_index[f]]; })) {
    Array<SolveTile> tiles = std::move(schedule_.tiles);
    const auto append = [&](std::span<const Index> fronts) {
      const auto begin = static_cast<Index>(tiles.size());
      for (const Index f : fronts) tiles.push_back({table.table_index[f], 0, 0});
      return Range{begin, static_cast<Index>(tiles.size())};
    };
    const Range roots = append(part.roots);
    const Range cuts = append(part.cuts);
    tiles_ = {device_, std::span<const SolveTile>(tiles)};
    edges_.pivots = listed({schedule_.blocks.front().begin, schedule_.blocks.back().end});
    edges_.roots = listed(roots);
    edges_.cuts = listed(cuts);
    list_boundary(tree, part);
    device_->synchronize();  // sweeps may come on other streams
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    return substitution_.scratch_bytes(rhs_count);
  }

  void forward(Operation operation, DenseView<T> y, std::byte* scratch,
               Stream stream) const override {
    sweep(substitution_.oriented(operation), true, y, scratch, stream);
  }

  void diagonal(Operation operation, DenseView<const T> y, DenseView<T> x,
                Stream stream) const override {
    const DeviceScope scope(device_->context().gpu_index());
    SeamKernels<T>::diagonal(substitution_.oriented(operation), edges_.pivots, y, x, stream);
  }

  void backward(Operation operation, DenseView<T> x, std::byte* scratch,
                Stream stream) const override {
    SolveJob pass = substitution_.oriented(operation);
    // The fused backward sweep of LDL begins with D^-1. That of a transposed LU is the same sweep
    // over the lower panels, without it.
    if (pass.has_d()) pass.lu = pass.transposed = true;
    sweep(pass, false, x, scratch, stream);
  }

 private:
  void sweep(SolveJob pass, bool forward, DenseView<T> all, std::byte* scratch,
             Stream stream) const {
    using Kernels = SolveKernels<T>;
    const DeviceScope scope(device_->context().gpu_index());
    for (Offset j = 0; edges_.roots.count > 0 && j < all.columns(); j += pass.width) {
      substitution_.place(pass, all.columns() - j, address_of(scratch));
      const DenseView<T> some(all.column(j), all.rows(),
                              std::min<Offset>(pass.width, all.columns() - j), all.stride());
      SeamKernels<T>::enter(pass, forward, edges_, some, stream);
      if (forward)
        Kernels::sweep_small(pass, true, listed(schedule_.small), schedule_.tiny_count, stream);
      Kernels::sweep_tiles(pass, forward, listed(forward ? schedule_.forward : schedule_.backward),
                           stream);
      if (!forward)
        Kernels::sweep_small(pass, false, listed(schedule_.small), schedule_.tiny_count, stream);
      SeamKernels<T>::leave(pass, forward, edges_, some, stream);
    }
  }

  // Roots may share rows of their boundaries. Their updates are added in a fixed order.
  void list_boundary(const AssemblyTree& tree, const TreePart& part) {
    Array<Index> items;
    for (const Index f : part.roots) {
      for (Offset item = tree.boundary_offsets[f]; item < tree.boundary_offsets[f + 1]; ++item) {
        items.push_back(static_cast<Index>(item));
      }
    }
    const Array<Index>& boundaries = *tree.boundary_list;
    std::ranges::stable_sort(items, {}, [&](Index item) { return boundaries[item]; });
    Array<Index> positions;
    Array<Index> starts;
    for (Index k = 0; k < std::ssize(items); ++k) {
      if (k > 0 && boundaries[items[k]] == positions.back()) continue;
      positions.push_back(boundaries[items[k]]);
      starts.push_back(k);
    }
    starts.push_back(static_cast<Index>(items.size()));

    const auto send = [&](std::span<const Index> list) {
      return lists_.emplace_back(device_, list).data();
    };
    edges_.boundary_count = static_cast<Index>(positions.size());
    edges_.boundary = send(positions);
    edges_.item_starts = send(starts);
    edges_.items = send(items);
  }

  [[nodiscard]] SolveTiles listed(Range range) const {
    return {tiles_.data() + range.begin, range.size()};
  }

  std::shared_ptr<Executor> device_;
  const Substitution<T>& substitution_;
  SolveSchedule schedule_;
  Buffer<SolveTile> tiles_;
  std::vector<Buffer<Index>> lists_;
  PartEdges edges_{};
};

}  // namespace

template <class T>
std::unique_ptr<Sweeps<T>> make_sweeps(const std::shared_ptr<Executor>& device,
                                       const Substitution<T>& substitution,
                                       const AssemblyTree& tree, const FrontTable& table,
                                       const TreePart& part, std::span<const char> members) {
  return std::make_unique<PartSweeps<T>>(device, substitution, tree, table, part, members);
}

#define FROND_INSTANTIATE(T)                                                         \
  template std::unique_ptr<Sweeps<T>> make_sweeps(                                   \
      const std::shared_ptr<Executor>&, const Substitution<T>&, const AssemblyTree&, \
      const FrontTable&, const TreePart&, std::span<const char>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
