#include "gpu/multifrontal/schedule/recorder.hpp"

#include <algorithm>
#include <utility>

#include "core/costs.hpp"
#include "core/scan.hpp"
#include "gpu/annotation.hpp"
#include "gpu/multifrontal/schedule/crowds.hpp"

namespace frond::detail::gpu {
namespace {

constexpr double checkpoint_share = 1.0 / 64;

std::uint64_t hash(std::uint64_t value) {
  const std::uint64_t spread = (value + 1) * 0x9e3779b97f4a7c15U;
  return spread ^ spread >> 32;
}

double planned_work(const FrontTable& table, Range fronts) {
  const auto work = [&](Index k) {
    const Front& front = table.fronts[fronts.begin + k];
    const double rows = front.own + front.boundary;
    return front.own * rows * rows + cost::device_flops_per_front;
  };
  return sum_over<double>(fronts.size(), work, front_grain);
}

}  // namespace

Recorder::Recorder(FrontLayout& layout, const Batches& batches, Program& program,
                   RecordingDevice& device, bool exploring, std::vector<Section>* sections)
    : layout_(layout),
      table_(layout.table()),
      batches_(batches),
      program_(program),
      device_(device),
      exploring_(exploring),
      sections_(sections) {
  program_.clear();
  for (const Range batch : batches.all) total_work_ += planned_work(table_, batch);
}

bool Recorder::record_late() {
  if (layout_.imported().fronts.empty()) return true;
  change(layout_.imported().extent());
  run();
  return record(batches_.late());
}

bool Recorder::record_alone(std::span<const Index> fronts) {
  const Range extent{fronts.front(), fronts.back() + 1};
  const PlacedBatch placed = layout_.open(extent, fronts);
  for (const Index f : fronts) device_.run({f, f + 1});
  if (!eliminate_batch(extent, placed)) return false;
  layout_.close(extent);
  run();
  return true;
}

bool Recorder::record(std::span<const Range> batches) {
  if (batches.empty()) return true;
  double unreported = 0;
  for (const Range batch : batches) {
    if (!record(batch)) return false;
    program_.end_stage(batch);
    unreported += planned_work(table_, batch) / total_work_;
    if (unreported < checkpoint_share) continue;
    program_.checkpoint(std::exchange(unreported, 0));
    run();  // so that the device works while the rest is planned
  }
  move(layout_.spiller().land());
  program_.checkpoint(unreported);
  run();
  return true;
}

bool Recorder::record(Range batch) {
  const Annotation range("batch", batch.size());
  if (!pay_for(batch)) return false;
  const PlacedBatch placed = layout_.open(batch);
  change(batch);
  for (const Move& recall : layout_.spiller().recalls()) program_.move(recall);
  if (!(placed.oversize ? eliminate_oversize(batch) : eliminate_batch(batch, placed))) return false;
  move(layout_.close(batch));
  if (sections_) move(layout_.spiller().land());
  return true;
}

bool Recorder::eliminate_oversize(Range batch) {
  run();
  if (!device_.factor_oversize(batch.begin)) return false;
  change(batch);
  return true;
}

bool Recorder::eliminate_batch(Range batch, const PlacedBatch& placed) {
  for (int k = small_classes.size() - 1, used = 0; k >= 0; --k) {
    if (placed.small[k].empty()) continue;
    const bool alone = std::ssize(placed.small[k]) == batch.size();
    const int lane = alone ? main_lane : 1 + used++ % side_lanes;
    program_.launch<Index>({.kernel = Kernel::small, .lane = lane, .small_class = k},
                           placed.small[k]);
  }
  end_section(placed, false);

  TaskBatch<ColumnTask> contributions;
  LargeFronts large(table_, placed, layout_.arithmetic(), program_);
  eliminate(large);
  while (pair_in_roots(large)) eliminate(large);
  if (exploring_ && !read_small(batch, placed)) return false;
  large.finish(layout_.arena(), contributions);
  for (const LargeFront& each : placed.large) {
    if (table_.fronts[each.front].delayed() > 0) change({each.front, each.front + 1});
  }
  if (sections_) {
    contributions.launch(program_, Kernel::contribute);
    program_.join();
    add_crowds(placed);
  }
  end_section(placed, true);

  for (const Index f : placed.unfinished) add_contribution_task(contributions, f, table_.fronts[f]);
  if (!placed.unfinished.empty()) program_.join();
  contributions.launch(program_, Kernel::contribute);
  program_.join();
  end_section(placed, false);
  if (!sections_) add_crowds(placed);
  return true;
}

// To contributions that are otherwise complete.
void Recorder::add_crowds(const PlacedBatch& placed) {
  TaskBatch<CrowdTask> crowds;
  for (const LargeFront& large : placed.large) {
    const Front& front = table_.fronts[large.front];
    add_crowd_task(crowds, table_, large.front, {front.own, front.own + front.boundary});
  }
  crowds.launch(program_, Kernel::add_crowds);
}

// The table follows the device only after its earlier changes have been uploaded.
void Recorder::move(std::span<const Move> steps) {
  if (steps.empty()) return;
  for (const Move& step : steps) program_.move(step);
  run();
  for (const Move& step : steps) {
    if (step.step != Move::Step::land) continue;
    for (Index f = step.fronts.begin; f < step.fronts.end; ++f) step.redirect(table_.fronts[f]);
  }
}

bool Recorder::pay_for(Range batch) {
  if (!exploring_ || budget_ == nullptr) return true;
  too_costly_ = !holds_for_all(batch.size(), front_grain, [&](Index k) {
    const Front& front = table_.fronts[batch.begin + k];
    Index inherited = 0;
    for (Index c = front.child_begin; c < front.child_end; ++c) {
      inherited += table_.fronts[c].delayed();
    }
    return inherited == 0 || layout_.imported().has(batch.begin + k) ||
           budget_->pay(front.own, front.boundary, inherited);
  });
  return !too_costly_;
}

void Recorder::eliminate(LargeFronts& large) {
  for (auto steps = large.launch_steps(); !steps.tasks.empty(); steps = large.launch_steps()) {
    if (exploring_) {
      run();
      device_.read_steps(steps.address, steps.tasks);
    }
    for (const StepTask& step : steps.tasks) {
      if (step.accepted() == step.width) continue;
      for (const Index part : {step.front, step.begin, step.pivots, Index(step.violations)}) {
        note(part);
      }
    }
    large.advance();
  }
}

// Returns whether any goes on.
bool Recorder::pair_in_roots(LargeFronts& large) {
  const std::vector<Elimination*> stalled = large.launch_partners();
  for (Elimination* root : stalled) {
    run();
    std::vector<Partner> partners(table_.fronts[root->front()].summed - root->eliminated());
    device_.read_partners(root->step_scratch(), partners);
    root->pair(partners);
  }
  return !stalled.empty();
}

bool Recorder::read_small(Range batch, const PlacedBatch& placed) {
  const auto listed = [](const std::vector<Index>& fronts) { return !fronts.empty(); };
  if (std::any_of(placed.small.begin(), placed.small.end(), listed)) program_.join();
  run();
  std::vector<Index> eliminated(batch.size());
  if (!device_.read_eliminated(batch, eliminated)) return false;
  for (const std::vector<Index>& fronts : placed.small) {
    const auto adopt = [&](Index k) {
      Front& front = table_.fronts[fronts[k]];
      front.eliminated = eliminated[fronts[k] - batch.begin];
      return std::uint64_t(front.delayed()) * hash(fronts[k]);
    };
    const auto delays = sum_over<std::uint64_t>(Index(fronts.size()), adopt, front_grain);
    if (delays != 0) note(delays);
  }
  return true;
}

void Recorder::end_section(const PlacedBatch& placed, bool large) {
  if (!sections_) return;
  program_.join();
  Section section{sections_->empty() ? 0 : sections_->back().end, program_.commands().size(), {}};
  if (large) {
    for (const LargeFront& front : placed.large) section.fronts.push_back(front.front);
  } else {
    for (const std::vector<Index>& fronts : placed.small) {
      section.fronts.insert(section.fronts.end(), fronts.begin(), fronts.end());
    }
  }
  if (section.fronts.empty() || section.begin == section.end) return;
  sections_->push_back(std::move(section));
}

void Recorder::change(Range fronts) {
  if (changed_.size() == 0) changed_ = fronts;
  changed_ = {std::min(changed_.begin, fronts.begin), std::max(changed_.end, fronts.end)};
}

void Recorder::run() {
  device_.run(std::exchange(changed_, {}));
}

void Recorder::note(std::uint64_t value) {
  fingerprint_ = hash(fingerprint_ + value);
}

}  // namespace frond::detail::gpu
