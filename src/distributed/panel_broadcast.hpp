// The broadcasts of a shared front's panels, each down a tree of its own. The ranks lie in it in
// the order in which they have panels, so those that are due soonest are served first. The next one
// passes nothing on, since all the others wait for it.
//
// MPI_Ibcast would not let a rank read its panel until it has passed that on.
#pragma once

#include <array>

#include "distributed/mapping.hpp"
#include "distributed/ranks.hpp"

namespace frond::detail::mpi {

// The most panels that a rank holds at a time.
inline constexpr Index most_slots = 6;

// Panel k lies in slot k % `slots`. Every rank sends every panel, in order, and first receives it
// unless it is its own. Nothing here throws or allocates.
class PanelBroadcast {
 public:
  PanelBroadcast(const Ranks& group, const ColumnBlocks& plan, Index slots, std::size_t item_bytes);

  void receive(Index k, void* data, Offset items);
  void send(Index k, const void* data, Offset items);

  // With `wait`, these two wait until they are true.
  [[nodiscard]] bool has_arrived(bool wait) { return complete({&arrival_, 1}, wait); }
  [[nodiscard]] bool is_free(Index k, bool wait) { return complete(sends_of(k), wait); }

  // MPI moves a message only while it is being called.
  void let_messages_move() { complete(sends_, false); }
  void finish() { complete(sends_, true); }

 private:
  static bool complete(std::span<MPI_Request> requests, bool wait);
  [[nodiscard]] std::span<MPI_Request> sends_of(Index k) { return {&sends_[2 * (k % slots_)], 2}; }

  const Ranks& group_;
  const ColumnBlocks& plan_;
  Index slots_;
  ItemType item_;
  MPI_Request arrival_ = MPI_REQUEST_NULL;
  std::array<MPI_Request, 2 * most_slots> sends_;
};

}  // namespace frond::detail::mpi
