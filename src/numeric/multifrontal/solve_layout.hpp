// Where substitution keeps its vectors, counted in rows of right-hand sides.
//
// First comes the whole solution, by position. Each front has a vector as long as itself, which
// lives until its parent has read it. If the parent is not in its task, the vector has a place of
// its own. Otherwise it is on one of its thread's two stacks: fronts alternate between them by
// depth, so a parent is built on one while its children are popped from the other.
//
// Many sibling leaves of one task form a flock. They take turns in one vector, and each at once
// adds its boundary to a sum over the parent's rows, so the parent has one vector to read for them
// all.
#pragma once

#include <cstdint>
#include <span>

#include "numeric/multifrontal/task_order.hpp"

namespace frond::detail::host {

enum class InFlock : std::uint8_t { no, first, later };

class SolveLayout {
 public:
  // For the fronts of a part of the tree, as `members_of` marks them.
  SolveLayout(const AssemblyTree& tree, std::span<const char> members, int threads);

  // For fronts that have grown by `delayed` rows each, or by none if it is empty.
  void place_vectors(const AssemblyTree& tree, std::span<const Index> delayed);

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const TaskOrder& order() const { return order_; }
  // The first of the rows that hold the order's flags.
  [[nodiscard]] Offset flags() const { return first_flags_; }
  // It never falls, so that scratch stays valid for as long as it can.
  [[nodiscard]] Offset rows() const { return rows_; }

  // The first row of front f's vector, on the stacks of one thread.
  [[nodiscard]] Offset vector(Index f, Index thread) const {
    return (places_[f] >> 1) + (places_[f] & 1) * (first_stack_ + thread * thread_rows_);
  }

  [[nodiscard]] InFlock in_flock(Index f) const { return in_flock_[f]; }
  // The sum of f's flock, which lies just before their vector. Their parent has `size` rows.
  [[nodiscard]] Offset flock_sum(Index f, Index thread, Index size) const {
    return vector(f, thread) - round_up(size, aligned_rows);
  }

 private:
  // Vectors at least this long begin at a multiple of it, which is a whole number of cache lines.
  static constexpr Index aligned_rows = 16;

  Array<Index> find_flocks(const AssemblyTree& tree, std::span<const Index> delayed);

  Schedule schedule_;
  TaskOrder order_;
  Array<InFlock> in_flock_;
  Array<Offset> places_;  // twice the row, plus 1 if that counts from the base of the stacks
  Offset first_stack_ = 0;
  Offset thread_rows_ = 0;
  Offset first_flags_ = 0;
  Offset rows_ = 0;
};

}  // namespace frond::detail::host
