// Parallel loops in which a thread gets the same share each time, so that the arrays of an
// iteration stay in its cache. Nothing is allocated.
#pragma once

#include <array>

#include "core/tasks.hpp"

namespace frond::detail {

inline constexpr int most_shares = 64;

// Calls `body(share)` once for each share below `count`, on the thread of that index if it comes.
template <class Body>
void for_each_share(int count, const Body& body) {
  std::atomic<std::uint64_t> taken = 0;
  parallel_each(count, [&](Offset /*turn*/) {
    for (int share = thread_index() % count;; share = (share + 1) % count) {
      const std::uint64_t bit = std::uint64_t{1} << share;
      if ((taken.fetch_or(bit) & bit) == 0) return body(share);
    }
  });
}

// In a call of `parallel_branches`, waits until another call, which must be running, sets the flag.
// Meanwhile it helps with the loops that the other calls open.
void await_branch(const std::atomic<bool>& flag);

// Hands out each number below a count once. Each thread starts on its own run of them, and then
// helps with the others.
class Shares {
 public:
  Shares(Offset count, int threads) : count_(count), shares_(std::min(threads, most_shares)) {
    for (int s = 0; s < shares_; ++s) cursors_[s].next = first(s);
  }

  // Calls `body(number)` until none is left. All threads must go through the runs in one direction.
  template <class Body>
  void take(bool descending, const Body& body) {
    for (int step = 0; step < shares_; ++step) {
      const int s = (thread_index() + step) % shares_;
      const std::atomic_ref next(cursors_[s].next);
      const Offset end = first(s + 1);
      for (Offset r = next < end ? next++ : end; r < end; r = next++)
        body(descending ? first(s) + end - 1 - r : r);
    }
  }

 private:
  struct alignas(64) Cursor {
    Offset next;
  };

  [[nodiscard]] Offset first(int share) const { return count_ * share / shares_; }

  Offset count_;
  int shares_;
  std::array<Cursor, most_shares> cursors_;
};

// As `parallel_for`, with the ranges in shares.
template <class I, class Body>
void parallel_shares(I count, std::type_identity_t<I> grain, const Body& body) {
  const auto ranges = divide_up<Offset>(count, grain);
  const int threads = static_cast<int>(std::min<Offset>(ranges, thread_count()));
  if (threads <= 1) return parallel_for(count, grain, body);
  Shares shares(ranges, threads);
  parallel_each(threads, [&](Offset /*turn*/) {
    shares.take(false, [&](Offset r) {
      body(static_cast<I>(r * grain), static_cast<I>(std::min<Offset>(count, (r + 1) * grain)));
    });
  });
}

}  // namespace frond::detail
