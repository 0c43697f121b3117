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

PlacedBatch FrontLayout::open(Range batch) {
  std::vector<Run> runs(divide_up(batch.size(), front_grain));
  const auto place_all = [&](bool final) {
    parallel_for(batch.size(), front_grain, [&](Index begin, Index end) {
      Run run = runs[begin / front_grain];  // a copy, which shares no cache line with another
      for (Index f = batch.begin + begin; f < batch.begin + end; ++f) {
        if (!imported_.has(f)) run.place(table_, f, arithmetic_, final);
      }
      runs[begin / front_grain] = std::move(run);
    });
  };
  const auto contributions = [&](Offset bytes) {
    return spiller_.place_contributions(batch, bytes);
  };

  place_all(false);
  share_block(runs, &Run::factors,
              [&](Offset bytes) { return spiller_.place_factors(batch, bytes); });
  pending_.push_back({batch, share_block(runs, &Run::contributions, contributions)});
  scratch_ = share_block(runs, &Run::scratch, [&](Offset bytes) { return arena().borrow(bytes); });
  place_all(true);

  PlacedBatch placed;
  for (const Run& run : runs) {
    for (std::size_t k = 0; k < small_classes.size(); ++k)
      append(placed.small[k], run.placed.small[k]);
    append(placed.unfinished, run.placed.unfinished);
    append(placed.large, run.placed.large);
  }
  return placed;
}

std::vector<Move> FrontLayout::close(Range batch) {
  arena().give_back(scratch_);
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
