// Decides whether a factorization replays the last recording or makes a new one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/types.hpp"

namespace frond::detail::gpu {

class ReplayPolicy {
 public:
  // If delays have made the factors this much larger, the program is recorded anew after so many
  // replays, in case the values no longer need them.
  static constexpr double costly_growth = 1.25;
  static constexpr int costly_replays = 8;
  // Replays that keep failing are tried ever more seldom, but after at most so many recordings.
  static constexpr int longest_pause = 8;
  // Watching costs a wait for each stage, so it ends after so many replays with nothing to mend.
  static constexpr int clean_replays = 64;
  // After so many in a row have been mended, the values are likely to have moved for good.
  static constexpr int most_mended_replays = 16;

  // Whether the next factorization is a replay. If so, `lost` must follow if that fails.
  [[nodiscard]] bool begin() {
    if (replays_left_ == 0) return false;
    --replays_left_;
    if (std::exchange(replayed_, true)) pause_ = 0;  // the last one held
    return true;
  }
  void lost() {
    recordings_due_ = pause_;
    pause_ = std::clamp(2 * pause_, 1, +longest_pause);
    replayed_ = false;
  }

  // There is no program, or none for the present pivoting.
  void forget() { replays_left_ = 0; }
  // `fingerprint` is the recorder's, and `growth` the factors' size over the planned one.
  void recorded(std::uint64_t fingerprint, bool same_imports, double growth) {
    clean_ = mended_ = 0;
    // If the same pivots have failed twice, the values have come to rest.
    if (std::exchange(fingerprint_, fingerprint) == fingerprint && same_imports)
      recordings_due_ = 0;
    if (recordings_due_ > 0) {
      --recordings_due_;
    } else {
      replays_left_ = growth > costly_growth ? costly_replays : std::numeric_limits<Offset>::max();
    }
  }
  // Whether pivots failed in the recording, so that others are likely to fail in a replay.
  [[nodiscard]] bool doubtful() const { return fingerprint_ != 0; }

  // Whether the replay is to look for failures after each stage, and so can mend them.
  [[nodiscard]] bool watchful() const { return doubtful() && clean_ < clean_replays; }
  void replayed(bool mended) {
    clean_ = mended ? 0 : std::min(clean_ + 1, +clean_replays);
    mended_ = mended ? mended_ + 1 : 0;
    if (mended_ == most_mended_replays) forget();
  }

 private:
  Offset replays_left_ = 0;
  std::uint64_t fingerprint_ = 0;
  int recordings_due_ = 0;
  int clean_ = 0;  // both count replays in a row
  int mended_ = 0;
  int pause_ = 0;          // after the next loss
  bool replayed_ = false;  // since the last loss
};

}  // namespace frond::detail::gpu
