// Substitution with one front that is stored in slabs, and has a pivot or more.
//
// To share it among threads, the pivots are taken in blocks. Once a block is solved, its effect on
// the rest is cut into tasks, and the task that updates the next block also solves it.
#pragma once

#include <algorithm>

#include "core/tasks.hpp"
#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/multifrontal/stored_front.hpp"

namespace frond::detail::host {

template <class T>
struct LargeSolve {
  // Pivots in a block, and rows or columns in a task: some 20 microseconds of reading.
  static constexpr Index block = 4 * slab_columns;
  static constexpr Index task_rows = 2 * block;

  const Kernels<T>& kernels;
  const StoredFront<T>& front;
  int side;
  T* w;
  Index width;

  void forward(const Division<T>& division, bool shared) const {
    const auto solve = [&](Range rows, Range columns) {
      front.for_each_slab(columns, [&](const Slab<T>& slab, Range part) {
        kernels.forward(front.side_of(slab, side), {part.begin, rows.end}, part, w, width);
        kernels.divide(front.side_of(slab, side), part, division, w, width);
      });
    };
    if (!shared) return solve({0, front.size}, {0, front.eliminated});
    solve(block_at(0), block_at(0));
    for (Index k = 0; k < front.eliminated; k += block) {
      const Range next = block_at(block_at(k).end);
      parallel_tiles(1 + divide_up(front.size - next.end, task_rows), [&](Offset task) {
        const Index top = next.end + static_cast<Index>(task - 1) * task_rows;
        const Range rows = task == 0 ? next : Range{top, std::min(top + task_rows, front.size)};
        if (rows.size() == 0) return;
        front.for_each_slab(block_at(k), [&](const Slab<T>& slab, Range part) {
          kernels.forward(front.side_of(slab, side), rows, part, w, width);
        });
        if (task == 0) solve(next, next);
      });
    }
  }

  void backward(bool shared) const {
    const auto solve = [&](Range rows, Range columns) {
      for (Index end = columns.end; end > columns.begin;) {
        const Slab<T>& slab = front.slabs[front.slab_of(end - 1)];
        kernels.backward(front.side_of(slab, side), {slab.columns.begin, rows.end},
                         {slab.columns.begin, end}, w, width);
        end = slab.columns.begin;
      }
    };
    if (!shared) return solve({0, front.size}, {0, front.eliminated});
    const auto update = [&](Range rows, Range columns) {
      front.for_each_slab(columns, [&](const Slab<T>& slab, Range part) {
        kernels.backward(front.side_of(slab, side), rows, part, w, width);
      });
    };
    if (front.eliminated < front.size) {
      parallel_for(front.eliminated, slab_columns, [&](Index begin, Index end) {
        update({front.eliminated, front.size}, {begin, end});
      });
    }

    const Index last = (front.eliminated - 1) / block * block;
    solve(block_at(last), block_at(last));
    for (Index k = last; k > 0; k -= block) {
      parallel_tiles(k / block, [&](Offset task) {
        const Range columns = block_at(k - static_cast<Index>(task + 1) * block);
        update(block_at(k), columns);
        if (task == 0) solve(columns, columns);
      });
    }
  }

  [[nodiscard]] Range block_at(Index k) const { return {k, std::min(k + block, front.eliminated)}; }
};

}  // namespace frond::detail::host
