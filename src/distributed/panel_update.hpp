// A factored panel as it travels, and its update of a rank's blocks: F22 -= L21 (D U12).
#pragma once

#include <algorithm>

#include "core/float_mode.hpp"
#include "distributed/shared_front.hpp"

namespace frond::detail::mpi {

// As in a front of one process, a task's rows of L fill half of a small second-level cache.
inline constexpr Index tile_rows = 5 * host::tile_granule;

// Offsets are in scalars, and each is a whole cache line.
template <class T>
struct Message {
  Message() = default;
  Message(T* data, Range columns, Index size, int sides)
      : data(data),
        width(round_up(columns.size(), host::line<T>)),
        top(columns.end / host::tile_granule * host::tile_granule),
        packed_rows(columns.end == size ? 0 : round_up(size, host::tile_granule) - top),
        side_scalars(Offset{width} * (packed_rows + width)),
        scalars(host::line<T> + 4 * width + sides * side_scalars) {}

  // How many pivots, or none if the panel has failed.
  [[nodiscard]] Index& pivots() const { return *reinterpret_cast<Index*>(data); }
  // Entries (k, k) and (k + 1, k) of D.
  [[nodiscard]] T* diagonal() const { return data + host::line<T>; }
  [[nodiscard]] T* below() const { return diagonal() + width; }
  // Of the leftover columns.
  [[nodiscard]] Index* labels(int side) const {
    return reinterpret_cast<Index*>(below() + (1 + side) * width);
  }
  // The rows of L below the panel, from `top` on, in the strips that the update reads.
  [[nodiscard]] T* strips(int side) const { return below() + 3 * width + side * side_scalars; }
  // The leftover columns, each from its diagonal down.
  [[nodiscard]] T* leftovers(int side) const {
    return strips(side) + Offset{pivots()} * packed_rows;
  }

  T* data = nullptr;
  Index width = 0;
  Index top = 0;
  Index packed_rows = 0;
  Offset side_scalars = 0;
  Offset scalars = 0;
};

// One pass, which applies some consecutive panels to those of some blocks that lie here. Each entry
// meets the panels one by one, so its bits do not depend on how they are grouped into passes.
template <class T>
class UpdatePass {
 public:
  UpdatePass(const Workshop<T>& shop, const SharedFront<T>& front,
             std::span<const Message<T>> panels, Range blocks)
      : shop_(shop), front_(front), panels_(panels), strip_(shop.kernels.strip_rows) {
    for (Index b = blocks.begin; b < blocks.end; ++b) {
      if (front.has(b)) blocks_.push_back(b);
    }
    for (const Message<T>& panel : panels) depth_ = std::max(depth_, panel.pivots());
  }

  [[nodiscard]] Offset scratch_scalars() const {
    return std::ssize(blocks_) * std::ssize(panels_) * operand_scalars();
  }

  // `columns` has room for a pointer to each column of the front. `pause` is called between tiles,
  // on this thread, and may run a pass over other blocks.
  void run(T* scratch, const std::array<T**, 2>& columns, Callback<> pause) {
    if (depth_ == 0 || blocks_.empty()) return;
    scratch_ = scratch;
    const Index size = front_.plan.size();
    const Index top = aligned_begin(0);
    const Index tiles = divide_up(size - top, tile_rows);
    const Index batch = 4 * thread_count() - 3;
    for (int s = 0; s < shop_.sides(); ++s) {
      parallel_tiles(std::ssize(blocks_), [&](Offset b) { prepare(b, s, columns[s]); });
      // The lowest rows have the most work, and come first.
      for (Index done = 0; done < tiles; done += batch) {
        parallel_tiles(std::min(batch, tiles - done), [&](Offset t) {
          const auto begin = static_cast<Index>(top + (tiles - 1 - done - t) * tile_rows);
          update_tile({begin, std::min(begin + tile_rows, size)}, s, columns[s]);
        });
        pause();
      }
    }
  }

 private:
  [[nodiscard]] Offset operand_scalars() const { return Offset{front_.plan.width()} * depth_; }
  // A block lies within the plan's width of this.
  [[nodiscard]] Index aligned_begin(Offset b) const {
    return front_.plan.columns(blocks_[b]).begin / host::tile_granule * host::tile_granule;
  }
  [[nodiscard]] T* operand(Offset b, Offset p) const {
    return scratch_ + (b * std::ssize(panels_) + p) * operand_scalars() -
           Offset{aligned_begin(b)} * panels_[p].pivots();
  }

  void prepare(Offset b, int side, T** pointers) const {
    const FloatModeScope scope(mode_);
    const Range columns = front_.plan.columns(blocks_[b]);
    for (Offset p = 0; p < std::ssize(panels_); ++p)
      scale_strips(panels_[p], columns, side, operand(b, p));
    for (Index j = columns.begin; j < columns.end; ++j)
      pointers[j] = front_.blocks[blocks_[b]].column(side, j);
  }

  void update_tile(Range rows, int side, T* const* pointers) const {
    const FloatModeScope scope(mode_);
    for (Offset b = 0; b < std::ssize(blocks_); ++b) {
      const Range columns = front_.plan.columns(blocks_[b]);
      if (columns.begin >= rows.end) break;
      for (Offset p = 0; p < std::ssize(panels_); ++p) {
        const Message<T>& in = panels_[p];
        const Index pivots = in.pivots();
        if (pivots == 0) continue;
        shop_.kernels.update({in.strips(side) - Offset{in.top} * pivots, operand(b, p),
                              Offset{pivots} * strip_, strip_, pivots},
                             pointers, rows, {columns.begin, std::min(columns.end, rows.end)});
      }
    }
  }

  // The strips of D U12, transposed, that the columns of one block need. `right` counts from column
  // 0.
  void scale_strips(const Message<T>& in, Range columns, int side, T* right) const {
    const Index pivots = in.pivots();
    const auto opposite = [&](T x) { return host::mirror(shop_.method, x); };
    for (Index i = columns.begin, live = 0; i < columns.end; i += live) {
      const Index skip = i % strip_;
      live = std::min(strip_ - skip, columns.end - i);
      const T* l = in.strips(shop_.sides() - 1 - side) + Offset{i - skip - in.top} * pivots + skip;
      T* to = right + Offset{i - skip} * pivots + skip;
      for (Index j = 0; j < pivots; ++j, l += strip_, to += strip_) {
        const T diagonal = in.diagonal()[j];
        const bool first = in.below()[j] != T{};
        if (!first && (j == 0 || in.below()[j - 1] == T{})) {
          for (Index r = 0; r < live; ++r) to[r] = diagonal * opposite(l[r]);
          continue;
        }
        const T coupling = first ? opposite(in.below()[j]) : in.below()[j - 1];
        const T* mate = first ? l + strip_ : l - strip_;
        for (Index r = 0; r < live; ++r)
          to[r] = diagonal * opposite(l[r]) + coupling * opposite(mate[r]);
      }
    }
  }

  const Workshop<T>& shop_;
  const SharedFront<T>& front_;
  std::span<const Message<T>> panels_;
  std::vector<Index> blocks_;
  Index strip_;
  Index depth_ = 0;  // the most pivots of a panel
  T* scratch_ = nullptr;
  FloatMode mode_ = FloatMode::current().flushing();
};

}  // namespace frond::detail::mpi
