// A front that several ranks factor together. Each has some blocks of the columns of its lower
// trapezoid, and under LU the rows opposite them, as in numeric/dense/front.hpp.
//
// Rows and columns are counted as they were planned. Those that the children have delayed have
// negative numbers and join the first block, so that delays move no other column to another rank.
// A panel hands the columns that find no pivot on to the next, which they directly precede, and the
// last panel delays them to the parent. Exchanges of rows therefore never leave a panel, or its
// rank. They are not applied to the earlier panels: the sweeps make them as they come.
#pragma once

#include <array>
#include <vector>

#include "distributed/local_tree.hpp"
#include "numeric/dense/front.hpp"
#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/multifrontal/heap.hpp"
#include "numeric/outbox.hpp"

namespace frond::detail::mpi {

// Consecutive columns of a front, from the diagonal down.
template <class T>
struct Block {
  std::array<T*, 2> data{};
  Range columns;
  Index origin = 0;  // the row from which the storage counts
  Index end = 0;     // of the rows

  [[nodiscard]] host::Layout layout() const {
    return host::Layout::padded(end - origin, host::line<T>);
  }
  // It counts from the origin.
  [[nodiscard]] host::Trapezoid<T> side(int s) const {
    return {data[s], layout(), columns.begin - origin};
  }
  // Entry (i, j) of a side is column(s, j)[i].
  [[nodiscard]] T* column(int s, Index j) const { return side(s).column(j - origin) - origin; }
  // Of one side.
  [[nodiscard]] std::size_t bytes() const {
    return layout().entries({columns.begin - origin, columns.end - origin}) * sizeof(T);
  }
};

// How a panel was factored. The arrays count from its first column, and only its rank has them.
template <class T>
struct Panel {
  Range columns;
  Index pivots = 0;
  std::array<Index*, 2> order{};   // as in `host::Front`
  std::array<Index*, 2> labels{};  // the rows and the columns of A, after pivoting
  T* coupling = nullptr;

  [[nodiscard]] Range leftovers() const { return {columns.begin + pivots, columns.end}; }
};

template <class T>
struct SharedFront {
  Index front = none;  // in the local tree
  const Ranks* group = nullptr;
  ColumnBlocks plan;

  std::vector<Block<T>> blocks;  // this rank's have data
  std::vector<Panel<T>> panels;
  Index inherited = 0;  // the columns that the children have delayed

  // The sweeps keep a rank's vectors by local position, with rows to spare for what shared fronts
  // delay. These are the rows, on each side, of the inherited columns that came from this rank.
  std::array<Array<Index>, 2> inherited_rows;
  Index first_inherited = 0;  // their first number in the front
  Index first_spare_row = 0;  // of what it delays, on the rank that has the last panel

  [[nodiscard]] bool has(Index block) const { return plan.owner(block) == group->rank(); }
  // On the rank that has them.
  [[nodiscard]] Range delayed_here() const {
    return has(plan.panel_count() - 1) ? panels.back().leftovers() : Range{};
  }
};

// Columns of a child's contribution that lie on this rank.
template <class T>
struct Contribution {
  std::array<host::Trapezoid<T>, 2> sides;
  Range columns;        // as those count
  Index end;            // of the rows
  const Index* places;  // in the parent, of each row from the first column on
  // The heap's blocks that can be given back once it has been added.
  std::array<void*, 2> memory{};
  std::size_t bytes = 0;
  Index root = none;  // in place of the sides, if it has stayed on the GPU
};

// What the shared fronts of one factorization have in common.
template <class T>
struct Workshop {
  Ranks& all;
  const LocalTree& local;
  Method method;
  const host::Kernels<T>& kernels;
  const ScaledValues<T>& a;  // with the scales by local position
  const Pivoting& pivoting;
  host::Heap& heap;
  FactorSummary& summary;   // of this rank
  const Outbox<T>* outbox;  // if contributions have stayed on its GPU

  [[nodiscard]] int sides() const { return host::side_count(method); }
  [[nodiscard]] bool failed() const {
    return all.troubled() || summary.outcome != FactorSummary::Outcome::complete;
  }
  template <class X>
  [[nodiscard]] X* take(std::size_t count, host::Lifetime lifetime) const {
    return static_cast<X*>(heap.take(std::max<std::size_t>(count, 1) * sizeof(X), lifetime));
  }
  // Cleared.
  void take(Block<T>& block, host::Lifetime lifetime) const {
    for (int s = 0; s < sides(); ++s) {
      block.data[s] = static_cast<T*>(heap.take(block.bytes(), lifetime));
      std::fill_n(block.data[s], block.bytes() / sizeof(T), T{});
    }
  }
};

// The room for a message from a GPU, whose contributions have up to so many rows.
template <class T>
std::size_t outbox_bytes(Method method, Index rows);

// These two are collective over the front's ranks, and do not throw. They return false on all of
// those if one has `failed`.

// Makes this rank's blocks, as the sums of the matrix's entries and of the contributions.
template <class T>
bool sum_front(const Workshop<T>& shop, SharedFront<T>& front,
               std::span<Contribution<T>> contributions);

// `labels` are those of the inherited rows and columns.
template <class T>
bool eliminate(const Workshop<T>& shop, SharedFront<T>& front,
               const std::array<Array<Index>, 2>& labels);

}  // namespace frond::detail::mpi
