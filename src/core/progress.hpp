// Reports the progress of one phase to the caller's callback, from any thread.
#pragma once

#include <frond/choices.hpp>
#include <frond/error.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

namespace frond::detail {

struct FrontTimes;

class Progress {
 public:
  Progress() = default;
  Progress(Phase phase, ProgressCallback callback, FrontTimes* front_times = nullptr)
      : phase_(phase), callback_(std::move(callback)), front_times_(front_times) {}

  [[nodiscard]] bool watched() const { return static_cast<bool>(callback_); }
  // Where a back end is to leave the times of its fronts. Null unless a profile is being made.
  [[nodiscard]] FrontTimes* front_times() const { return front_times_; }

  // Starts work that may have to be done again. It gets most of what remains of the phase, so the
  // fraction keeps rising through any number of attempts, and only `finish` brings it to 1.
  void begin_attempt() {
    constexpr double share = 0.9;
    span_ = share * (1 - done_);
    end_ = done_ + span_;
  }
  void finish() {
    span_ = end_ = 1;
    advance(1);
  }

  // Adds `fraction` of the attempt, or else of the phase, to what is done. Throws `cancelled` once
  // the callback says so.
  void advance(double fraction) {
    if (!callback_) return;
    const std::lock_guard guard(mutex_);
    done_ = std::min(end_, done_ + fraction * span_);
    cancelled_ = cancelled_ || !callback_(phase_, done_);
    if (cancelled_) throw Error(ErrorCode::cancelled, "cancelled by the progress callback");
  }

 private:
  Phase phase_ = Phase::factor;
  ProgressCallback callback_;
  FrontTimes* front_times_ = nullptr;
  std::mutex mutex_;
  double done_ = 0;
  double span_ = 1;  // the share of the phase that the present attempt has
  double end_ = 1;
  bool cancelled_ = false;
};

}  // namespace frond::detail
