#include "gpu/multifrontal/schedule/spiller.hpp"

#include <algorithm>

namespace frond::detail::gpu {

void Spiller::reset() {
  device_->reset();
  if (host_ != nullptr) host_->reset();
  batch_count_ = 0;
  spilled_ = 0;
  open_ = under_way_ = contributions_ = {};
}

Address Spiller::place_factors(Range batch, Offset bytes, bool oversize) {
  if ((batch_count_++ >= rule_.batches && !oversize) || bytes == 0) return device_->keep(bytes);
  spilled_ += bytes;
  if (oversize) return host_->keep(bytes);
  open_.push_back({Move::Step::recall, batch, device_->borrow(bytes), host_->keep(bytes), bytes});
  return open_.back().device;
}

Address Spiller::place_contributions(Range batch, Offset bytes, bool oversize) {
  if (oversize) {
    return contributions_
        .emplace_back(Move{Move::Step::land, batch, 0, host_->borrow(bytes), bytes})
        .host;
  }
  const Address block = device_->borrow(bytes);
  if (bytes <= rule_.largest_waiting) return block;
  open_.push_back({Move::Step::recall, batch, block, host_->borrow(bytes), bytes});
  contributions_.push_back(open_.back());
  return block;
}

// A landing waits for all copies that have started, so the block that may wait starts last.
std::vector<Move> Spiller::close() {
  std::vector<Move> steps = land();
  std::ranges::sort(open_, std::greater(), &Move::bytes);
  for (Move move : std::exchange(open_, {})) {
    move.step = Move::Step::start;
    steps.push_back(move);
    if (move.bytes > rule_.largest_waiting) {
      land(move, steps);
    } else {
      under_way_.push_back(move);
    }
  }
  return steps;
}

std::vector<Move> Spiller::land() {
  std::vector<Move> steps;
  for (const Move& move : std::exchange(under_way_, {})) land(move, steps);
  return steps;
}

void Spiller::land(Move move, std::vector<Move>& steps) {
  move.step = Move::Step::land;
  steps.push_back(move);
  device_->give_back(move.device);
}

void Spiller::give_back(Range batch, Address block) {
  const auto moved = std::ranges::find(contributions_, batch.begin,
                                       [](const Move& move) { return move.fronts.begin; });
  if (moved == contributions_.end()) return device_->give_back(block);
  host_->give_back(moved->host);
  contributions_.erase(moved);
}

}  // namespace frond::detail::gpu
