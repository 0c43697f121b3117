#include "symbolic/tree/front_maps.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/scan.hpp"

namespace frond::detail {
namespace {

// Fronts that one thread takes at least: a front is about ten rows' work.
constexpr Index front_grain = 64;

// std::popcount is a call into a library where the instruction cannot be assumed.
Index count_bits(std::uint32_t bits) {
  bits -= (bits >> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
  return static_cast<Index>(((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

// A set of positions, as bits, that lists itself in order and ranks its members. Boundaries are
// made of runs, so it has far fewer words to sort than members.
class alignas(64) PositionSet {
 public:
  void clear(Index n) {
    if (words_.empty()) words_.assign(n / word_bits + 1, Word{0, 0});
    for (const Index w : used_) words_[w].bits = 0;
    used_.clear();
  }

  // Adds those of `positions` that are not below `least`.
  void insert(std::span<const Index> positions, Index least) {
    for (const std::uint32_t k : positions) {
      if (k < static_cast<std::uint32_t>(least)) continue;
      Word& word = words_[k / word_bits];
      if (word.bits == 0) used_.push_back(static_cast<Index>(k / word_bits));
      word.bits |= 1U << (k % word_bits);
    }
  }

  void list(Index* members) {
    std::sort(used_.begin(), used_.end());
    Index count = 0;
    for (const Index w : used_) {
      words_[w].rank = count;
      for (std::uint32_t bits = words_[w].bits; bits != 0; bits &= bits - 1) {
        members[count++] = w * word_bits + std::countr_zero(bits);
      }
    }
  }

  // After `list`.
  [[nodiscard]] Index rank(std::uint32_t member) const {
    const Word& word = words_[member / word_bits];
    return word.rank + count_bits(word.bits & ((1U << (member % word_bits)) - 1));
  }

 private:
  static constexpr Index word_bits = 32;
  struct Word {
    std::uint32_t bits;
    Index rank;  // of its first member
  };
  Array<Word> words_;
  Array<Index> used_;
};

// For line i, at position k = `own[i]`, the entries whose other index has a position of at least
// k + `skip`, with those positions for places. `entry_of` is empty if the lines are rows.
EntryMap collect_entries(const Pattern& lines, std::span<const Index> entry_of,
                         const Array<Index>& own, const Array<Index>& position, Index skip) {
  const Index n = lines.n();
  EntryMap map;
  Array<Index> counts(n);
  for_each_index(n, row_grain, [&](Index i) {
    Index count = 0;
    for (const Index other : lines.row(i)) count += position[other] >= own[i] + skip ? 1 : 0;
    counts[own[i]] = count;
  });
  map.offsets = prefix_sums<Index>(n, [&](Index k) { return counts[k]; });
  map.entry.resize(map.offsets.back());
  map.place.resize(map.offsets.back());
  for_each_index(n, row_grain, [&](Index i) {
    // Entries that are not wanted go to a spare place, which saves a branch.
    Index spare = 0;
    const Index least = own[i] + skip;
    Index item = map.offsets[own[i]];
    for (Index e = lines.offsets[i], end = lines.offsets[i + 1]; e < end; ++e) {
      const Index other = position[lines.columns[e]];
      const bool wanted = other >= least;
      Index* const entries[] = {&spare, map.entry.data() + item};
      Index* const places[] = {&spare, map.place.data() + item};
      *entries[wanted] = entry_of.empty() ? e : entry_of[e];
      *places[wanted] = other;
      item += wanted ? 1 : 0;
    }
  });
  return map;
}

std::span<Index> places_of(EntryMap& map, Index first, Index end) {
  if (map.offsets.empty()) return {};
  return {map.place.data() + map.offsets[first], map.place.data() + map.offsets[end]};
}

// Lists the boundary of front f, and turns the positions that go into it into places.
void map_front(Index f, Plan& plan, PositionSet& boundary) {
  AssemblyTree& tree = plan.tree;
  const Index first = tree.first[f];
  const Index end = tree.first[f + 1];
  const std::span<Index> lower = places_of(plan.lower, first, end);
  const std::span<Index> upper = places_of(plan.upper, first, end);

  boundary.clear(tree.n());
  for (const Index child : tree.children(f)) boundary.insert(tree.boundary(child), end);
  boundary.insert(lower, end);
  boundary.insert(upper, end);
  boundary.list(tree.boundary_list.data() + tree.boundary_offsets[f]);

  const auto place = [&](Index k) { return k < end ? k - first : end - first + boundary.rank(k); };
  for (const Index child : tree.children(f)) {
    const std::span<const Index> rows = tree.boundary(child);
    std::transform(rows.begin(), rows.end(),
                   tree.relative_list.data() + tree.boundary_offsets[child], place);
  }
  std::transform(lower.begin(), lower.end(), lower.begin(), place);
  std::transform(upper.begin(), upper.end(), upper.begin(), place);
}

}  // namespace

void map_fronts(const TwoWayPattern& pattern, const Forest& forest, Plan& plan) {
  const Array<Index> columns = inverse_permutation(plan.column_order);
  if (plan.symmetric) {
    plan.lower = collect_entries(pattern.by_column(), pattern.row_entry, columns, columns, 0);
  } else {
    const Array<Index> rows = inverse_permutation(plan.row_order);
    plan.lower = collect_entries(pattern.by_column(), pattern.row_entry, columns, rows, 0);
    plan.upper = collect_entries(pattern.by_row, {}, rows, columns, 1);
  }
  plan.tree.boundary_list.resize(plan.tree.boundary_offsets.back());
  plan.tree.relative_list.resize(plan.tree.boundary_offsets.back());
  std::vector<PositionSet> sets(thread_count());
  forest.climb(front_grain, [&](Index f) { map_front(f, plan, sets[thread_index()]); });
}

}  // namespace frond::detail
