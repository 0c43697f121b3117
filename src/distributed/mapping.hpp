// Which ranks factor which fronts: proportional mapping (Pothen and Sun, 1993), with the heaviest
// subtrees split until the shares are even (Geist and Ng, 1989).
//
//             0-3              A front on several ranks is shared among them, by blocks of columns.
//         .----+----.          Below those fronts, each rank has whole subtrees. The ranks of a
//        0-1       2-3         front are consecutive, and include those of its children.
//       .-+-.    .--+--.
//       0   1    2  3  3
#pragma once

#include <algorithm>

#include "symbolic/tree/assembly_tree.hpp"

namespace frond::detail::mpi {

// The blocks of a shared front's planned columns. The first ones, the panels, hold its own columns.
class ColumnBlocks {
 public:
  ColumnBlocks() = default;
  // `turn` chooses the rank that has the first block.
  ColumnBlocks(Index own, Index size, int ranks, Index turn);

  [[nodiscard]] Index own() const { return own_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index panel_count() const { return divide_up(own_, width_); }
  [[nodiscard]] Index count() const { return block_of(size_ - 1) + 1; }

  // Blocks end at the multiples of the width, and at the last own column.
  [[nodiscard]] Range columns(Index k) const {
    if (k < panel_count()) return {k * width_, std::min((k + 1) * width_, own_)};
    return {std::max((k - cut()) * width_, own_), std::min((k - cut() + 1) * width_, size_)};
  }
  // The columns that children have delayed count down from -1, and are in the first block.
  [[nodiscard]] Index block_of(Index j) const {
    return std::max(j, 0) / width_ + (j >= own_ ? cut() : 0);
  }
  // The blocks are dealt forth and back, since each is shorter than the one before.
  [[nodiscard]] int owner(Index k) const {
    const Index place = (k < panel_count() ? k : k - cut()) % (2 * ranks_);
    return (std::min(place, 2 * ranks_ - 1 - place) + turn_) % ranks_;
  }
  // The ranks in the order in which they next have a block, from panel k on.
  [[nodiscard]] int rank_due(Index k, int place) const {
    const int along = k % ranks_;
    const int step = place < ranks_ - along ? along + place : ranks_ - 1 - place;
    return ((k / ranks_ % 2 == 0 ? step : ranks_ - 1 - step) + turn_) % ranks_;
  }

  // How many panels a rank applies in one pass over its blocks, if they have come, and how many it
  // has room for.
  [[nodiscard]] Index pass_panels() const;
  [[nodiscard]] Index slots() const { return std::max(2 * pass_panels(), std::min(ranks_, 3)); }

 private:
  [[nodiscard]] Index cut() const { return own_ % width_ != 0 ? 1 : 0; }

  Index own_ = 0;
  Index size_ = 0;
  Index width_ = 1;
  int ranks_ = 1;
  int turn_ = 0;
};

// What messages cost, in nanoseconds, beside `cost::core_factor_time`. Those between two cores of
// one machine cost less, and these suit a network of 100 Gbit/s that several ranks share.
struct Network {
  double latency = 2e3;
  double per_entry = 2;
};

// The time that a front takes on so many ranks, in nanoseconds.
double shared_time(Index own, Index boundary, int ranks, const Network& network = {});

// The ranks of each front. With `eager`, the top of the tree is shared however little that gains.
Array<Range> map_to_ranks(const AssemblyTree& tree, int ranks, bool eager);

}  // namespace frond::detail::mpi
