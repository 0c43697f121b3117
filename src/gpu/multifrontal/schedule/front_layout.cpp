#include "gpu/multifrontal/schedule/front_layout.hpp"

#include <algorithm>

#include "core/tasks.hpp"

namespace frond::detail::gpu {
namespace {

// The small kernel eliminates one column at a time, which loses to blocked steps beyond this.
constexpr Index max_small_columns = 64;

void place_contribution(Front& front, const Arithmetic& arithmetic, Cursor& cursor) {
  const Offset entries = ContributionLayout(front.boundary).size() * arithmetic.halves();
  front.contribution = cursor.take(entries * arithmetic.scalar_bytes,
                                   front.boundary >= aligned_rows ? cache_line : 16);
}

Offset step_scratch_bytes(const Front& front, const Arithmetic& arithmetic) {
  const Offset copy = Offset{front.size()} * std::min(block_width, front.summed) *
                      arithmetic.halves() * arithmetic.scalar_bytes;
  return Offset{sizeof(StepScratch)} + (arithmetic.method == Method::cholesky ? 0 : copy);
}

// The front's class, or the number of classes if it is large.
std::size_t small_class(const Front& front, const Arithmetic& arithmetic) {
  if (front.summed > max_small_columns || front.crowded()) return small_classes.size();
  const Offset bytes = SmallLayout(front, arithmetic.lu()).bytes(front, arithmetic.scalar_bytes);
  std::size_t k = 0;
  while (k < small_classes.size() && bytes > small_classes[k].shared_bytes) ++k;
  return k;
}

// Two fronts can look ahead at once in this. More fill the device without doing so.
Offset split_room_bytes(const FrontTable& table, std::span<const LargeFront> fronts,
                        const Arithmetic& arithmetic) {
  const LibraryUse& library = arithmetic.library;
  Offset sum = 0;
  Offset most = 0;
  for (const LargeFront& each : library.split ? fronts : fronts.first(0)) {
    const Front& front = table.fronts[each.front];
    if (front.size() < library.rows ||
        front.summed < std::min(library.pivots, library.contribution_pivots))
      continue;
    const Range pivots{0, std::min(front.summed, split_pivots)};
    const Offset bytes = arithmetic.split_of(front, {0, front.size()}, pivots).bytes();
    sum += bytes;
    most = std::max(most, bytes);
  }
  return std::min(sum, 2 * most);
}

// Consecutive fronts of a batch, which one thread places.
struct Run {
  Cursor factors, contributions, scratch;
  PlacedBatch placed = {};

  void place(FrontTable& table, Index f, const Arithmetic& arithmetic, bool final) {
    Front& front = table.fronts[f];
    if (!final) {
      front.summed = front.own;
      for (Index c = front.child_begin; c < front.child_end; ++c) {
        front.summed += table.fronts[c].delayed();
      }
      front.eliminated = front.summed;
    }
    arithmetic.factor_layout().place(front, factors);
    place_contribution(front, arithmetic, contributions);

    const std::size_t size_class = small_class(front, arithmetic);
    const bool large = size_class == small_classes.size();
    if (arithmetic.has_d() && (large || !SmallLayout(front, false).contributes)) {
      front.upper = arithmetic.factor_layout().take_panel(front, scratch);
    }
    if (large) {
      const Address step = scratch.take(step_scratch_bytes(front, arithmetic), cache_line);
      if (final) placed.large.push_back({f, step});
    } else if (final) {
      placed.small[size_class].push_back(f);
      if (!SmallLayout(front, false).contributes) placed.unfinished.push_back(f);
    }
  }
};

// Obtains one block for all that the runs have measured with a cursor, and points each at its part.
template <class Obtain>
Address share_block(std::span<Run> runs, Cursor Run::*cursor, const Obtain& obtain) {
  Cursor whole;
  for (Run& run : runs) run.*cursor = {whole.take((run.*cursor).measured(), cache_line)};
  const Address block = obtain(whole.measured());
  for (Run& run : runs) (run.*cursor).next += block;
  return block;
}

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

FrontLayout::FrontLayout(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                         Spiller spiller)
    : table_(table), imported_(imported), arithmetic_(arithmetic), spiller_(std::move(spiller)) {
  spiller_.reset();
}

PlacedBatch FrontLayout::open(Range batch, std::span<const Index> chosen) {
  const Index count = chosen.empty() ? batch.size() : static_cast<Index>(chosen.size());
  std::vector<Run> runs(divide_up(count, front_grain));
  const auto place_all = [&](bool final) {
    parallel_for(count, front_grain, [&](Index begin, Index end) {
      Run run = runs[begin / front_grain];  // a copy, which shares no cache line with another
      for (Index k = begin; k < end; ++k) {
        const Index f = chosen.empty() ? batch.begin + k : chosen[k];
        if (!imported_.has(f)) run.place(table_, f, arithmetic_, final);
      }
      runs[begin / front_grain] = std::move(run);
    });
  };

  place_all(false);
  const Run& first = runs.front();
  const bool oversize = spiller_.is_oversize(
      batch, first.factors.measured() + first.contributions.measured() + first.scratch.measured());
  const auto contributions = [&](Offset bytes) {
    return spiller_.place_contributions(batch, bytes, oversize);
  };
  share_block(runs, &Run::factors,
              [&](Offset bytes) { return spiller_.place_factors(batch, bytes, oversize); });
  pending_.push_back({batch, share_block(runs, &Run::contributions, contributions)});
  scratch_ = share_block(runs, &Run::scratch,
                         [&](Offset bytes) { return arena().borrow(oversize ? 0 : bytes); });
  place_all(true);

  PlacedBatch placed;
  placed.oversize = oversize;
  oversize_count_ += oversize ? 1 : 0;
  if (oversize) return placed;
  for (const Run& run : runs) {
    for (std::size_t k = 0; k < small_classes.size(); ++k)
      append(placed.small[k], run.placed.small[k]);
    append(placed.unfinished, run.placed.unfinished);
    append(placed.large, run.placed.large);
  }
  placed.split_room.bytes = split_room_bytes(table_, placed.large, arithmetic_);
  placed.split_room.base = copies_ = arena().borrow(placed.split_room.bytes);
  return placed;
}

std::vector<Move> FrontLayout::close(Range batch) {
  arena().give_back(scratch_);
  arena().give_back(std::exchange(copies_, 0));
  const Range children = table_.children(batch);
  std::erase_if(pending_, [&](const Pending& block) {
    const bool used_up = block.batch.begin >= children.begin && block.batch.end <= children.end;
    if (used_up) spiller_.give_back(block.batch, block.contributions);
    return used_up;
  });
  return spiller_.close();
}

Offset place_imported(FrontTable& table, const ImportedFronts& imported, Arithmetic arithmetic,
                      Address base) {
  Cursor cursor{base};
  for (const Index f : imported.fronts) arithmetic.factor_layout().place(table.fronts[f], cursor);
  for (const Index f : imported.roots) place_contribution(table.fronts[f], arithmetic, cursor);
  return static_cast<Offset>(cursor.next - base);
}

}  // namespace frond::detail::gpu
