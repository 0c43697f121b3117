#include "gpu/multifrontal/schedule/elimination.hpp"

#include <algorithm>
#include <numeric>

namespace frond::detail::gpu {
namespace {

// Rounds in a front that can delay. Later ones find few pivots, and each costs a chain of steps.
constexpr int max_rounds = 3;
// One thread block finishes so many columns of a root in a few milliseconds.
constexpr Index most_unpaired = 256;
// Partners are found again only if the last ones brought this part of the columns, so that all the
// rounds together cost no more than so many of the first.
constexpr Index least_paired_share = 16;

// Each column that is still free, from the largest entry down, and its partner if that is too.
// Those left alone come last.
std::vector<Index> paired_order(std::span<const Partner> partners) {
  std::vector<Index> columns(partners.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, std::greater(), [&](Index j) { return partners[j].key; });
  std::vector<Index> order;
  std::vector<bool> taken(partners.size());
  for (const Index j : columns) {
    const Index i = partners[j].row;
    if (i == j || taken[i] || taken[j]) continue;
    taken[i] = taken[j] = true;
    order.insert(order.end(), {j, i});
  }
  std::ranges::copy_if(columns, std::back_inserter(order), [&](Index j) { return !taken[j]; });
  return order;
}

}  // namespace

Elimination::Elimination(Index front, Index summed, bool root, Address step_scratch)
    : front_(front), root_(root), step_scratch_(step_scratch) {
  windows_.back().end = summed;
  open_inside(windows_.size() - 1);
  plan_step();
}

void Elimination::advance(const StepTask& step) {
  actions_.clear();
  const Index accepted = step.accepted();
  if (accepted < step.width) actions_.emplace_back(RestoreTask{step});
  eliminated_ += accepted;
  update(eliminated_, windows_[0]);

  // A few columns that found no pivot in the block stay where they are: their partners in a 2x2
  // pivot may come with the next block.
  const bool stalled = 2 * step.pivots <= step.width;
  std::vector<Index> failed;
  for (Index k = accepted; k < step.width; ++k) {
    if (k < step.pivots ? (step.violations >> k & 1) != 0 : stalled) {
      failed.push_back(step.begin + k);
    }
  }
  park(failed, windows_[0]);
  plan_step();
}

void Elimination::update(Index column_begin, Window& window) {
  if (column_begin < window.end && window.applied < eliminated_) {
    actions_.emplace_back(
        ColumnTask{0, front_, column_begin, window.end, window.applied, eliminated_});
  }
  window.applied = eliminated_;
}

// Moves `columns`, ascending, to the end of the window's active part.
void Elimination::park(std::span<const Index> columns, Window& window) {
  window.parked += static_cast<Index>(columns.size());
  SwapTask swap{0, front_, eliminated_, 0, {}, {}};
  Index target = window.active_end();
  for (const Index column : columns) {
    if (column >= window.active_end()) break;
    while (std::binary_search(columns.begin(), columns.end(), target)) ++target;
    swap.from[swap.count] = column;
    swap.to[swap.count] = target++;
    if (++swap.count == block_width) {
      actions_.emplace_back(swap);
      swap.count = 0;
    }
  }
  if (swap.count > 0) actions_.emplace_back(swap);
}

void Elimination::open_inside(std::size_t level) {
  for (; level > 0; --level) {
    const Index end =
        std::min(eliminated_ + window_widths[level - 1], windows_[level].active_end());
    windows_[level - 1] = {end, 0, eliminated_};
  }
}

bool Elimination::another_round() {
  const Window& whole = windows_.back();
  if (whole.parked == 0 || eliminated_ == round_start_ || (!root_ && rounds_ == max_rounds)) {
    return false;
  }
  if (wants_partners() && whole.parked > eliminated_ - round_start_) return false;
  start_round();
  return true;
}

void Elimination::start_round() {
  ++rounds_;
  round_start_ = eliminated_;
  windows_.back().parked = 0;
}

bool Elimination::wants_partners() const {
  const Index left = windows_.back().parked;
  const bool pays = paired_at_ == none || (eliminated_ - paired_at_) * least_paired_share >= left;
  return root_ && left > most_unpaired && pays;
}

void Elimination::pair(std::span<const Partner> partners) {
  actions_.clear();
  paired_at_ = eliminated_;
  const std::vector<Index> order = paired_order(partners);
  std::vector<Index> held(order.size());  // the column that is now in each place
  std::iota(held.begin(), held.end(), 0);
  std::vector<Index> place = held;
  SwapTask swap{0, front_, eliminated_, 0, {}, {}};
  const auto flush = [&] {
    if (swap.count > 0) actions_.emplace_back(swap);
    swap.count = 0;
  };
  for (Index k = 0; k < std::ssize(order); ++k) {
    const Index other = place[order[k]];
    if (other == k) continue;
    const auto is_in_use = [&](Index j) {
      return j == eliminated_ + k || j == eliminated_ + other;
    };
    if (swap.count == block_width || std::any_of(swap.to, swap.to + swap.count, is_in_use)) flush();
    swap.from[swap.count] = eliminated_ + k;
    swap.to[swap.count++] = eliminated_ + other;
    held[other] = held[k];
    place[held[k]] = other;
  }
  flush();
  start_round();
  open_inside(windows_.size() - 1);
  plan_step();
}

void Elimination::plan_step() {
  std::size_t level = 0;
  while (eliminated_ == windows_[level].active_end()) {
    if (level + 1 == windows_.size()) {
      if (another_round()) break;
      return;
    }
    const Window& inner = windows_[level];
    Window& outer = windows_[++level];
    update(inner.end, outer);
    std::vector<Index> parked(inner.parked);
    std::iota(parked.begin(), parked.end(), eliminated_);
    park(parked, outer);
  }
  open_inside(level);
  const Index width = std::min(block_width, windows_[0].active_end() - eliminated_);
  actions_.emplace_back(StepTask{0, front_, eliminated_, width, step_scratch_, width, 0});
}

}  // namespace frond::detail::gpu
