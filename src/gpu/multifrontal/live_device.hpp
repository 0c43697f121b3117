// The device, as a recorder sees it.
#pragma once

#include "gpu/multifrontal/oversize_front.hpp"
#include "gpu/multifrontal/resident_tree.hpp"
#include "gpu/multifrontal/runner.hpp"
#include "gpu/multifrontal/schedule/recorder.hpp"

namespace frond::detail::gpu {

template <class T>
class LiveDevice final : public RecordingDevice {
 public:
  LiveDevice(const Runner<T>& runner, const ResidentTree& resident, FrontTable& table,
             Program& program, Progress& progress, OversizeFronts<T>* oversize = nullptr)
      : runner_(runner),
        resident_(resident),
        table_(table),
        program_(program),
        progress_(progress),
        oversize_(oversize),
        stream_(runner.lanes.stream(main_lane)) {}

  void run(Range changed) override {
    upload(resident_.fronts() + changed.begin, table_.fronts.data() + changed.begin, changed.size(),
           stream_);
    const Program::News news = program_.take_news();
    for (const auto [to, bytes] : news.uploads) {
      upload(at<std::byte>(to), bytes.data(), bytes.size(), stream_);
    }
    runner_.run(news.commands, progress_);
  }

  void read_steps(Address from, std::span<StepTask> tasks) override {
    download(tasks.data(), at<StepTask>(from), tasks.size(), stream_);
  }

  void read_partners(Address from, std::span<Partner> partners) override {
    download(partners.data(), at<Partner>(from), partners.size(), stream_);
  }

  bool read_eliminated(Range fronts, std::span<Index> eliminated) override {
    download(eliminated.data(), runner_.job.eliminated + fronts.begin, fronts.size(), stream_);
    return resident_.read_tally(stream_).not_finite == 0;
  }

  // After a failure on the device, the children's contributions mean nothing.
  bool factor_oversize(Index front) override {
    const Tally tally = resident_.read_tally(stream_);
    return !has_failed(tally) && oversize_->factor(table_, front);
  }

 private:
  const Runner<T>& runner_;
  const ResidentTree& resident_;
  FrontTable& table_;
  Program& program_;
  Progress& progress_;
  OversizeFronts<T>* oversize_;
  Stream stream_;
};

}  // namespace frond::detail::gpu
