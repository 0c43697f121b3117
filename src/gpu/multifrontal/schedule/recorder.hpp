// Records the program that factors a tree, batch by batch. Where pivots can fail, the recorder
// explores: it has the device run the program so far, reads which pivots passed, and sizes the
// parents to hold those that were delayed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_layout.hpp"
#include "gpu/multifrontal/schedule/large_fronts.hpp"
#include "gpu/multifrontal/schedule/program.hpp"
#include "numeric/delays.hpp"

namespace frond::detail::gpu {

// The device, as far as a recorder needs it.
class RecordingDevice {
 public:
  // Uploads the descriptors of `changed`, and starts what is new in the program.
  virtual void run(Range changed) = 0;

  // These wait for the main lane.
  virtual void read_steps(Address from, std::span<StepTask> tasks) = 0;
  virtual void read_partners(Address from, std::span<Partner> partners) = 0;
  // What the small fronts among `fronts` eliminated, which they have noted in their descriptors on
  // the device too. False if the elimination overflowed.
  virtual bool read_eliminated(Range fronts, std::span<Index> eliminated) = 0;
  // Has the host factor a front, and sets what that eliminated. False if the factorization failed.
  virtual bool factor_oversize(Index front) = 0;

 protected:
  ~RecordingDevice() = default;
};

// A run of commands that serves only the small fronts of a batch, or only the large, and overlaps
// with no other.
struct Section {
  std::size_t begin;
  std::size_t end;
  std::vector<Index> fronts;
};

class Recorder {
 public:
  // Given `sections`, it divides the program into them.
  Recorder(FrontLayout& layout, const Batches& batches, Program& program, RecordingDevice& device,
           bool exploring, std::vector<Section>* sections = nullptr);

  // From now on it pays for delays from `budget`, which must outlive it.
  void pay_from(DelayBudget& budget) { budget_ = &budget; }
  // Whether it gave up because that was spent, and not on a failed elimination.
  [[nodiscard]] bool too_costly() const { return too_costly_; }

  // Each records its batches and starts them, and returns false if it gave up.
  // Between the two, the imported fronts must be placed.
  bool record_early() { return record(batches_.early()); }
  bool record_late();
  // The same for some fronts of one batch, ascending, whose children are done.
  bool record_alone(std::span<const Index> fronts);

  // A hash of the pivots that failed, which is zero if none did.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  bool record(std::span<const Range> batches);
  bool record(Range batch);
  bool eliminate_batch(Range batch, const PlacedBatch& placed);
  bool eliminate_oversize(Range batch);
  bool pay_for(Range batch);
  void eliminate(LargeFronts& large);
  bool pair_in_roots(LargeFronts& large);
  bool read_small(Range batch, const PlacedBatch& placed);
  void add_crowds(const PlacedBatch& placed);
  void end_section(const PlacedBatch& placed, bool large);
  void move(std::span<const Move> steps);
  void change(Range fronts);
  void run();
  void note(std::uint64_t value);

  FrontLayout& layout_;
  FrontTable& table_;
  const Batches& batches_;
  Program& program_;
  RecordingDevice& device_;
  bool exploring_;
  std::vector<Section>* sections_;
  DelayBudget* budget_ = nullptr;
  bool too_costly_ = false;
  double total_work_ = 0;
  Range changed_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace frond::detail::gpu
