// A greedy start, and then shortest augmenting paths in batches. The searches of a batch all read
// the same state. Each claims the columns that it would change, and those that win all their claims
// are applied (Blelloch, Fineman, Gibbons and Shun, PPoPP 2012). That is safe since a search only
// raises the levels of columns, which adds slack to the entries that any other search has read.
#include "numeric/matching/assignment.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/scan.hpp"
#include "numeric/matching/path_search.hpp"

namespace frond::detail {
namespace {

// Entries that a search may read in the first stage, and the growth of that from stage to stage.
constexpr Offset first_budget = 256;
constexpr Offset budget_growth = 16;
// The first stage offers all free rows at once, so many times.
constexpr int first_stage_rounds = 3;
// The most searches in a later batch, and the chunks that a batch is cut into at least.
constexpr std::size_t largest_batch = 8192;
constexpr Index chunks_per_batch = 128;

constexpr std::uint32_t unclaimed = std::numeric_limits<std::uint32_t>::max();

// A different one for each row, unrelated to the numbering, and never `unclaimed`.
std::uint32_t priority(Index row) {
  std::uint32_t x = (static_cast<std::uint32_t>(row) + 1) * 0x9e3779b1U;
  x = (x ^ (x >> 15)) * 0x85ebca6bU;
  return ~(x ^ (x >> 13));
}

void claim(std::uint32_t& owner, Index row) {
  const std::atomic_ref shared(owner);
  const std::uint32_t mine = priority(row);
  std::uint32_t seen = shared.load(std::memory_order_relaxed);
  while (mine < seen && !shared.compare_exchange_weak(seen, mine, std::memory_order_relaxed)) {
  }
}

// The least level of line i under which none of its entries is too heavy, or 0 if it has none.
template <class Excess>
Level least_level(const Pattern& lines, Index i, const Excess& excess) {
  constexpr Level lowest = std::numeric_limits<Level>::min();
  Level level = lowest;
  for (Index e = lines.offsets[i]; e < lines.offsets[i + 1]; ++e) excess(e, level);
  return level == lowest ? 0 : level;
}

class Matcher {
 public:
  Matcher(const TwoWayPattern& pattern, std::span<const Weight> weights)
      : pattern_(pattern),
        weights_(weights),
        columns_(pattern.n()),
        owner_(filled(pattern.n(), unclaimed)),
        searches_(thread_count(), PathSearch(pattern.by_row, weights, columns_)) {}

  Assignment run() {
    Array<Index> free_rows = match_greedily();
    Array<Index> too_long;
    for (int round = 0; round < first_stage_rounds; ++round) {
      Array<Index> beaten;
      augment(free_rows, first_budget, beaten, too_long);
      free_rows = std::move(beaten);
    }
    free_rows.insert(free_rows.end(), too_long.begin(), too_long.end());
    for (Offset budget = first_budget; !free_rows.empty();) {
      budget *= budget_growth;
      free_rows = run_stage(std::move(free_rows), budget);
    }
    const Index n = pattern_.n();
    Assignment result;
    result.row_of_column = tabulate<Index>(n, [&](Index j) { return columns_[j].row; });
    result.column_level = tabulate<Level>(n, [&](Index j) { return columns_[j].level; });
    result.row_level = row_levels([&](Index j) { return result.column_level[j]; });
    return result;
  }

 private:
  struct Proposal {
    Index row;
    PathSearch::Outcome outcome;
    std::size_t end;  // of its changes
  };
  struct Chunk {
    Array<Proposal> proposals;
    Array<ColumnChange> changes;
    Array<Index> beaten;
    Array<Index> too_long;

    template <class Visit>
    void for_each_proposal(const Visit& visit) const {
      std::size_t begin = 0;
      for (const Proposal& proposal : proposals) {
        visit(proposal, std::span(changes).subspan(begin, proposal.end - begin));
        begin = proposal.end;
      }
    }
  };

  template <class ColumnLevel>
  [[nodiscard]] Array<Level> row_levels(const ColumnLevel& column_level) const {
    const Pattern& a = pattern_.by_row;
    const auto excess = [&](Index e, Level& level) {
      if (weights_[e] == no_weight) return;
      level = std::max(level, weights_[e] - column_level(a.columns[e]));
    };
    return tabulate<Level>(
        a.n(), [&](Index i) { return least_level(a, i, excess); }, row_grain);
  }

  // Sets the first levels, and matches entries without slack: those on the diagonal, and then one
  // more for each row that gets its first choice. Returns the rows left.
  Array<Index> match_greedily() {
    const Pattern& a = pattern_.by_row;
    const Pattern& transposed = pattern_.by_column();
    const Index n = a.n();
    const Array<Level> row_level = row_levels([](Index /*j*/) { return Level{0}; });
    const auto tight = [&](Index i, Index e) {
      return weights_[e] != no_weight && weights_[e] == row_level[i] + columns_[a.columns[e]].level;
    };
    const auto excess = [&](Index e, Level& level) {
      const Weight weight = weights_[pattern_.row_entry[e]];
      if (weight != no_weight) level = std::max(level, weight - row_level[transposed.columns[e]]);
    };
    for_each_index(n, row_grain, [&](Index j) {
      columns_[j] = {least_level(transposed, j, excess), none, 0, false};
      const Index e = a.find(j, j);
      if (e != none && tight(j, e)) columns_[j] = {columns_[j].level, j, weights_[e], false};
    });

    const Array<Index> rows =
        select_indices(n, [&](Index i) { return columns_[i].row == none; }).chosen;
    const auto count = static_cast<Index>(rows.size());
    const auto choose = [&](Index k) {
      for (Index e = a.offsets[rows[k]]; e < a.offsets[rows[k] + 1]; ++e) {
        if (columns_[a.columns[e]].row != none || !tight(rows[k], e)) continue;
        claim(owner_[a.columns[e]], rows[k]);
        return e;
      }
      return none;
    };
    const Array<Index> choice = tabulate<Index>(count, choose, row_grain);
    const auto won = [&](Index k) {
      return choice[k] != none && owner_[a.columns[choice[k]]] == priority(rows[k]);
    };
    Array<Index> left = select_indices(count, [&](Index k) { return !won(k); }).chosen;
    for_each_index(static_cast<Index>(left.size()), item_grain,
                   [&](Index k) { left[k] = rows[left[k]]; });
    for_each_index(count, item_grain, [&](Index k) {
      if (!won(k)) return;
      ColumnState& column = columns_[a.columns[choice[k]]];
      column = {column.level, rows[k], weights_[choice[k]], false};
    });
    for_each_index(n, item_grain, [&](Index j) { owner_[j] = unclaimed; });
    return left;
  }

  // Matches the rows whose searches fit the budget, and returns the others. Batches shrink while
  // their searches collide, down to one search, which cannot.
  Array<Index> run_stage(Array<Index> queue, Offset budget) {
    std::sort(queue.begin(), queue.end(),
              [](Index a, Index b) { return priority(a) < priority(b); });
    Array<Index> too_long;
    Array<Index> beaten;
    std::size_t batch = std::clamp<std::size_t>(pattern_.by_row.nnz() / budget, 1, largest_batch);
    for (std::size_t next = 0; next < queue.size();) {
      const std::size_t size = std::min(batch, queue.size() - next);
      beaten.clear();
      augment(std::span(queue).subspan(next, size), budget, beaten, too_long);
      next += size - beaten.size();
      std::copy(beaten.begin(), beaten.end(), queue.begin() + next);
      if (4 * beaten.size() > size) batch = divide_up(size, 2);
      if (16 * beaten.size() < size) batch = std::min(largest_batch, size + divide_up(size, 4));
    }
    return too_long;
  }

  // One batch. Appends the rows that lost a claim, and those that ran out of budget.
  void augment(std::span<const Index> rows, Offset budget, Array<Index>& beaten,
               Array<Index>& too_long) {
    const auto count = static_cast<Index>(rows.size());
    const Index grain = std::clamp(count / chunks_per_batch, budget > first_budget ? 1 : 64, 1024);
    const Index chunk_count = divide_up(count, grain);
    if (chunks_.size() < chunk_count) chunks_.resize(chunk_count);
    parallel_for(count, grain, [&](Index begin, Index end) {
      propose(rows.subspan(begin, end - begin), budget, chunks_[begin / grain]);
    });
    parallel_each(chunk_count, [&](Offset c) { commit(chunks_[c]); });
    parallel_each(chunk_count, [&](Offset c) {
      for (const ColumnChange& change : chunks_[c].changes) {
        std::atomic_ref(owner_[change.column]).store(unclaimed, std::memory_order_relaxed);
      }
    });
    for (const Chunk& chunk : std::span(chunks_).first(chunk_count)) {
      beaten.insert(beaten.end(), chunk.beaten.begin(), chunk.beaten.end());
      too_long.insert(too_long.end(), chunk.too_long.begin(), chunk.too_long.end());
    }
  }

  void propose(std::span<const Index> rows, Offset budget, Chunk& chunk) {
    PathSearch& search = searches_[thread_index()];
    chunk.proposals.clear();
    chunk.changes.clear();
    for (const Index row : rows) {
      const PathSearch::Outcome outcome = search.run(row, budget, chunk.changes);
      chunk.proposals.push_back({row, outcome, chunk.changes.size()});
    }
    chunk.for_each_proposal([&](const Proposal& proposal, std::span<const ColumnChange> changes) {
      for (const ColumnChange& change : changes) claim(owner_[change.column], proposal.row);
    });
  }

  // A row without a path needs to win nothing, and marks those columns dead that it does win.
  void commit(Chunk& chunk) {
    chunk.beaten.clear();
    chunk.too_long.clear();
    chunk.for_each_proposal([&](const Proposal& proposal, std::span<const ColumnChange> changes) {
      if (proposal.outcome == PathSearch::Outcome::too_long) {
        return chunk.too_long.push_back(proposal.row);
      }
      const auto won = [&, mine = priority(proposal.row)](const ColumnChange& change) {
        return owner_[change.column] == mine;
      };
      if (proposal.outcome == PathSearch::Outcome::found && !std::ranges::all_of(changes, won)) {
        return chunk.beaten.push_back(proposal.row);
      }
      for (const ColumnChange& change : changes) {
        if (won(change)) columns_[change.column] = change.state;
      }
    });
  }

  const TwoWayPattern& pattern_;
  std::span<const Weight> weights_;
  Array<ColumnState> columns_;
  Array<std::uint32_t> owner_;  // the least priority that claims each column
  std::vector<PathSearch> searches_;
  std::vector<Chunk> chunks_;
};

}  // namespace

Assignment solve_assignment(const TwoWayPattern& pattern, std::span<const Weight> weights) {
  return Matcher(pattern, weights).run();
}

}  // namespace frond::detail
