// Walks the tree batch by batch, and writes the program that factors it. Where pivots can fail the
// walk explores: it has the program run so far, reads the outcomes, and lets fronts grow to suit.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "gpu/multifrontal/schedule/large_fronts.hpp"
#include "gpu/multifrontal/schedule/program.hpp"

namespace frond::detail::gpu {

// The device, as far as a walk needs it.
class Machine {
 public:
  // Uploads the descriptors of `changed`, and starts what is new in the program.
  virtual void run(Range changed) = 0;

  // These wait for the main lane.
  virtual void read_steps(Address from, std::span<StepTask> tasks) = 0;
  // What the small fronts among `fronts` eliminated. False if the elimination overflowed.
  virtual bool read_eliminated(Range fronts, std::span<Index> eliminated) = 0;

 protected:
  ~Machine() = default;
};

// A run of commands that serves only the small fronts of a batch, or only the large, and overlaps
// with no other.
struct Section {
  std::size_t begin;
  std::size_t end;
  std::vector<Index> fronts;
};

class Walk {
 public:
  // The host's fronts have been imported. Given `sections`, it divides the program into them.
  Walk(FrontLayout& layout, Program& program, Machine& machine, bool exploring,
       std::vector<Section>* sections = nullptr);

  // Returns false if it gave up on an overflow.
  bool factor(std::span<const Range> batches);

  // A hash of the pivots that failed, which is zero if none did.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  bool factor(Range batch);
  void eliminate(LargeFronts& large);
  bool read_small(Range batch, const PlacedBatch& placed);
  void end_section(const PlacedBatch& placed, bool large);
  void change(Range fronts);
  void run();
  void note(std::uint64_t value);

  FrontLayout& layout_;
  FrontTable& table_;
  Program& program_;
  Machine& machine_;
  bool exploring_;
  std::vector<Section>* sections_;
  Range changed_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace frond::detail::gpu
