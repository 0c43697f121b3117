#include "distributed/block_layout.hpp"

#include <algorithm>

#include "symbolic/lists.hpp"

namespace frond::detail::mpi {
namespace {

// The first rank's arrays for all the steps.
struct AllSteps {
  AllSteps() = default;
  AllSteps(const BlockPlan& plan, const Pattern& by_row)
      : positions(inverse_permutation(plan.column_order)), blocks(plan.n()) {
    for (Index block = 0; block < plan.block_count(); ++block) {
      const Range steps = plan.positions(block);
      std::fill_n(blocks.begin() + steps.begin, steps.size(), steps);
    }
    Array<Index> limits = filled<Index>(plan.n(), plan.n());  // of the columns that are kept
    for (const FrontalBlock& frontal : plan.frontal) {
      const Range steps = plan.positions(frontal.block);
      std::fill_n(limits.begin() + steps.begin, steps.size(), steps.begin);
    }
    entries = collect_lists(plan.n(), [&](Index k, const auto& emit) {
      const Index row = plan.row_order[k];
      for (Index e = by_row.offsets[row]; e < by_row.offsets[row + 1]; ++e) {
        if (positions[by_row.columns[e]] < limits[k]) emit(e);
      }
    });
    columns = tabulate<Index>(entries.offsets.back(),
                              [&](Index e) { return positions[by_row.columns[entries.items[e]]]; });
  }

  Array<Index> positions;
  Array<Range> blocks;
  Lists entries;
  Array<Index> columns;
};

// A step weighs one more than it has entries.
void share_steps(std::span<const Index> offsets, Shares& steps, Shares& entries) {
  const auto n = static_cast<Index>(offsets.size()) - 1;
  const Offset ranks = std::ssize(steps.counts);
  Index end = 0;
  for (Offset r = 0; r < ranks; ++r) {
    const Index begin = end;
    while (end < n && (Offset{offsets[end]} + end) * ranks < (Offset{offsets[n]} + n) * (r + 1))
      ++end;
    steps.counts[r] = end - begin;
    entries.counts[r] = offsets[end] - offsets[begin];
  }
}

Array<Stage> list_stages(const BlockPlan& plan, const Shares& steps) {
  Array<Stage> stages;
  auto frontal = plan.frontal.begin();
  for (Index block = 0; block < plan.block_count(); ++block) {
    const Range own = plan.positions(block);
    if (own.size() == 0) continue;
    const Range share = steps.of(steps.owner(own.begin));
    if (frontal != plan.frontal.end() && frontal->block == block) {
      stages.push_back({Stage::Kind::frontal_block, own});
      ++frontal;
    } else if (own.end > share.end) {
      stages.push_back({Stage::Kind::cut_block, own});
    } else if (own.begin > share.begin && stages.back().kind == Stage::Kind::whole_blocks) {
      stages.back().steps.end = own.end;
    } else {
      stages.push_back({Stage::Kind::whole_blocks, own});
    }
  }
  return stages;
}

}  // namespace

void BlockLayout::deal(Ranks& ranks, const BlockPlan* plan, const Pattern* by_row,
                       const Shares& rows) {
  AllSteps all;
  Shares entry_shares;
  ranks.together([&] {
    steps.resize(ranks.size());
    entry_shares.resize(ranks.size());
    if (!ranks.is_first()) return;
    all = AllSteps(*plan, *by_row);
    share_steps(all.entries.offsets, steps, entry_shares);
    steps.add_up("rows");
    stages = list_stages(*plan, steps);
    orders = {plan->row_order, plan->column_order};
    planned = plan->scalar;
  });
  for (Shares* shares : {&steps, &entry_shares}) {
    ranks.broadcast_list(shares->counts);
    shares->add_up("entries");
  }
  ranks.broadcast_list(stages);
  for (Array<Index>& order : orders) ranks.broadcast_list(order);
  ranks.broadcast(planned);

  own = steps.of(ranks.rank());
  const Range own_entries = entry_shares.of(ranks.rank());
  ranks.together([&] {
    blocks.resize(own.size());
    pattern.offsets.resize(own.size() + 1);
    pattern.columns.resize(own_entries.size());
    entries.resize(own_entries.size());
    positions.resize(rows.counts[ranks.rank()]);
  });
  ranks.scatter(steps, all.blocks.data(), blocks.data());
  ranks.scatter(steps, all.entries.offsets.data(), pattern.offsets.data());
  ranks.scatter(entry_shares, all.columns.data(), pattern.columns.data());
  ranks.scatter(entry_shares, all.entries.items.data(), entries.data());
  ranks.scatter(rows, all.positions.data(), positions.data());
  pattern.offsets.back() = own_entries.end;
  for (Index& offset : pattern.offsets) offset -= own_entries.begin;
}

}  // namespace frond::detail::mpi
