// Decides which blocks of a program leave the device for pinned host memory, and places them.
//
// Such a block is made in device memory, and copied out once its batch is done. The descriptors of
// its fronts then point at the copy, where later kernels and all solves read it across the bus.
#pragma once

#include <limits>
#include <vector>

#include "gpu/multifrontal/schedule/arena.hpp"

namespace frond::detail::gpu {

struct SpillRule {
  Index batches = 0;  // the factors of the first so many move
  // No larger block waits on the device: contributions move too, and factors are not copied behind
  // the next batch's work, but before it.
  Offset largest_waiting = std::numeric_limits<Offset>::max();
  // A batch of one front that takes more than this is the host's to factor, in host memory.
  Offset largest_front = std::numeric_limits<Offset>::max();
};

// One step in the life of a block.
struct Move {
  enum class Step {
    recall,  // the descriptors point at the device, since the block is about to be made again
    start,   // the copy begins
    land,    // it is awaited, and the descriptors point at the host
  };

  Step step;
  Range fronts;
  Address device;
  Address host;
  Offset bytes;

  // It leaves addresses outside the block as they are, and so does no harm if it is repeated.
  constexpr void redirect(Front& front) const {
    const Address from = step == Step::land ? device : host;
    const Address to = step == Step::land ? host : device;
    for (Address* address : {&front.lower, &front.upper, &front.contribution, &front.inverse_d,
                             &front.rows, &front.columns}) {
      if (*address - from < static_cast<Address>(bytes)) *address += to - from;
    }
  }
};

class Spiller {
 public:
  // It keeps everything on the device.
  explicit Spiller(Arena& device) : device_(&device) {}
  Spiller(Arena& device, Arena& host, SpillRule rule)
      : device_(&device), host_(&host), rule_(rule) {}

  [[nodiscard]] Arena& device() const { return *device_; }
  void reset();

  [[nodiscard]] bool is_oversize(Range batch, Offset bytes) const {
    return batch.size() == 1 && bytes > rule_.largest_front;
  }
  // Each batch calls both, and gets device memory unless it is oversize.
  Address place_factors(Range batch, Offset bytes, bool oversize);
  Address place_contributions(Range batch, Offset bytes, bool oversize);
  // What must come before the open batch's work.
  [[nodiscard]] const std::vector<Move>& recalls() const { return open_; }

  // What follows it. The device memory of each block that lands is free again.
  std::vector<Move> close();
  // Lands what is still on its way.
  std::vector<Move> land();
  // For contributions that have been used.
  void give_back(Range batch, Address block);

  [[nodiscard]] Offset spilled_factor_bytes() const { return spilled_; }

 private:
  void land(Move move, std::vector<Move>& steps);

  Arena* device_;
  Arena* host_ = nullptr;
  SpillRule rule_;
  Index batch_count_ = 0;
  Offset spilled_ = 0;
  std::vector<Move> open_;
  std::vector<Move> under_way_;
  std::vector<Move> contributions_;  // that wait on the host
};

}  // namespace frond::detail::gpu
