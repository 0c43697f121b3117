#include "symbolic/tree/front_maps.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/one_pass.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

// Fronts that one thread takes at least: a front is about ten rows' work.
constexpr Index front_grain = 64;

// With so many entries for each of a front's rows, few of them bring a new row.
constexpr Offset repeats_per_row = 4;

// The planned rows of one front, as a set of bits that lists itself in order and knows the place of
// each member. Boundaries are made of runs, so it has far fewer words to sort than members.
class alignas(64) PositionSet {
 public:
  // Leaves only the front's own positions.
  void reset(Index n, Range own) {
    if (words_.empty()) {
      words_.assign(n / word_bits + 1, Word{0, 0});
      used_.resize(words_.size() + 1);
    }
    for (const Index w : std::span(used_).first(used_count_)) words_[w].bits = 0;
    used_count_ = 0;
    own_ = own;
    // These words are listed here, and stay marked as used.
    for (Index w = own.begin / word_bits; w <= (own.end - 1) / word_bits; ++w) {
      words_[used_[used_count_++] = w].bits = 1;
    }
    own_words_ = used_count_;
  }

  // None of them comes before the front's own.
  void insert(std::span<const Index> positions) {
    Index count = used_count_;
    for (const std::uint32_t k : positions) {
      Word& word = words_[k / word_bits];
      used_[count] = static_cast<Index>(k / word_bits);
      count += word.bits == 0 ? 1 : 0;
      word.bits |= 1U << (k % word_bits);
    }
    used_count_ = count;
  }

  // The same where most are members already, so that a branch is well predicted.
  void insert_repeats(std::span<const Index> positions) {
    Word* const words = words_.data();
    for (const std::uint32_t k : positions) {
      Word& word = words[k / word_bits];
      const std::uint32_t bit = 1U << (k % word_bits);
      if ((word.bits & bit) != 0) continue;
      if (word.bits == 0) used_[used_count_++] = static_cast<Index>(k / word_bits);
      word.bits |= bit;
    }
  }

  void list_boundary(Index* boundary) {
    std::sort(used_.begin() + own_words_, used_.begin() + used_count_);
    if (std::ssize(places_) < used_count_ * word_bits) places_.resize(used_count_ * word_bits);
    const Index skipped = own_.begin % word_bits;
    std::iota(places_.begin() + skipped, places_.begin() + skipped + own_.size(), 0);
    for (Index u = 0; u < used_count_; ++u) words_[used_[u]].shift = (u - used_[u]) * word_bits;
    Index place = own_.size();
    // The bits of the last own word that lie past the own positions.
    std::uint32_t wanted = ~1U << (own_.end - 1) % word_bits;
    for (Index u = own_words_ - 1; u < used_count_; ++u, wanted = ~0U) {
      for (std::uint32_t bits = words_[used_[u]].bits & wanted; bits != 0; bits &= bits - 1) {
        *boundary++ = used_[u] * word_bits + std::countr_zero(bits);
        places_[u * word_bits + std::countr_zero(bits)] = place++;
      }
    }
  }

  // After `list_boundary`.
  [[nodiscard]] Index place(Index member) const {
    return places_[member + words_[static_cast<std::uint32_t>(member) / word_bits].shift];
  }

 private:
  static constexpr Index word_bits = 32;
  struct Word {
    std::uint32_t bits;
    Index shift;  // from its positions to their slots in `places_`
  };
  Array<Word> words_;
  Array<Index> used_;
  Index used_count_ = 0;
  Index own_words_ = 0;
  Range own_;
  Array<Index> places_;
};

// Calls `take(entry, position)` for the entries of a line whose other index has a position of at
// least `least`. Which those are is unpredictable, so they are first noted in a mask.
template <class Take>
void for_each_wanted(const Pattern& lines, Index line, const Index* position, Index least,
                     const Take& take) {
  constexpr Index width = 64;
  const Index* const columns = lines.columns.data();
  for (Offset first = lines.offsets[line], end = lines.offsets[line + 1]; first < end;
       first += width) {
    std::uint64_t mask = 0;
    for (Offset e = std::min(first + width, end) - 1; e >= first; --e)
      mask = 2 * mask + (position[columns[e]] >= least ? 1 : 0);
    for (; mask != 0; mask &= mask - 1) {
      const auto e = static_cast<Index>(first + std::countr_zero(mask));
      take(e, position[columns[e]]);
    }
  }
}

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
    constexpr Index lead = 8;
    __builtin_prefetch(&map.offsets[own[std::min(i + 2 * lead, n - 1)]]);
    const Index soon = map.offsets[own[std::min(i + lead, n - 1)]];
    __builtin_prefetch(map.entry.data() + soon, 1);
    __builtin_prefetch(map.place.data() + soon, 1);
    Index item = map.offsets[own[i]];
    for_each_wanted(lines, i, position.data(), own[i] + skip, [&](Index e, Index other) {
      map.entry[item] = entry_of.empty() ? e : entry_of[e];
      map.place[item++] = other;
    });
  });
  return map;
}

// The same by position, which needs no counts. `order` is the inverse of `own`, and at most `room`
// entries are wanted.
EntryMap collect_in_one_pass(const Pattern& lines, std::span<const Index> entry_of,
                             const Array<Index>& order, const Array<Index>& position, Index skip,
                             Index room) {
  const Index n = lines.n();
  EntryMap map{Array<Index>(std::size_t(n) + 1), Array<Index>(room + 1), {}};
  Index* const entries = map.entry.data();
  Index count = map.offsets[0] = 0;
  for (Index k = 0; k < n; map.offsets[++k] = count) {
    __builtin_prefetch(&lines.offsets[order[std::min(k + 4, n - 1)]]);
    __builtin_prefetch(lines.row(order[std::min(k + 2, n - 1)]).data());
    for (Index e = lines.offsets[order[k]], end = lines.offsets[order[k] + 1]; e < end; ++e) {
      entries[count] = e;
      count += position[lines.columns[e]] >= k + skip ? 1 : 0;
    }
  }
  map.entry.resize(count);
  if (count < room - room / 8) map.entry.shrink_to_fit();
  map.place.resize(count);
  for (Index item = 0; item < count; ++item) {
    const Index e = map.entry[item];
    map.place[item] = position[lines.columns[e]];
    map.entry[item] = entry_of.empty() ? e : entry_of[e];
  }
  return map;
}

void collect_all_entries(const TwoWayPattern& pattern, Plan& plan) {
  const Array<Index> columns = inverse_permutation(plan.column_order);
  const Array<Index> own_rows =
      plan.symmetric ? Array<Index>() : inverse_permutation(plan.row_order);
  const Array<Index>& rows = plan.symmetric ? columns : own_rows;
  if (!prefers_one_pass(pattern.n())) {
    plan.lower = collect_entries(pattern.by_column(), pattern.row_entry, columns, rows, 0);
    if (!plan.symmetric) plan.upper = collect_entries(pattern.by_row, {}, rows, columns, 1);
    return;
  }
  Index room = pattern.by_row.nnz();
  if (plan.symmetric) {
    room = static_cast<Index>((Offset{room} + pattern.n()) / 2);
  } else {
    plan.upper = collect_in_one_pass(pattern.by_row, {}, plan.row_order, columns, 1, room);
    room -= plan.upper->offsets.back();
  }
  plan.lower =
      collect_in_one_pass(pattern.by_column(), pattern.row_entry, plan.column_order, rows, 0, room);
}

std::span<Index> places_of(EntryMap& map, Index first, Index end) {
  if (map.offsets.empty()) return {};
  return {map.place.data() + map.offsets[first], map.place.data() + map.offsets[end]};
}

// Lists the boundary of front f, and turns the positions that go into it into places.
void map_front(Index f, Plan& plan, PositionSet& planned) {
  AssemblyTree& tree = plan.tree;
  const Index first = tree.first[f];
  const Index end = tree.first[f + 1];
  const std::span<Index> lower = places_of(plan.lower.edit(), first, end);
  const std::span<Index> upper = places_of(plan.upper.edit(), first, end);

  planned.reset(tree.n(), {first, end});
  for (const Index child : tree.children(f)) planned.insert(tree.boundary(child));
  const Index rows = end - first + tree.boundary_count(f);
  for (const std::span<const Index> entries : {lower, upper})
    std::ssize(entries) > repeats_per_row* rows ? planned.insert_repeats(entries)
                                                : planned.insert(entries);
  planned.list_boundary(tree.boundary_list.edit().data() + tree.boundary_offsets[f]);

  const auto place = [&](Index k) { return planned.place(k); };
  for (const Index child : tree.children(f)) {
    const std::span<const Index> rows = tree.boundary(child);
    std::transform(rows.begin(), rows.end(),
                   tree.relative_list.edit().data() + tree.boundary_offsets[child], place);
  }
  std::transform(lower.begin(), lower.end(), lower.begin(), place);
  std::transform(upper.begin(), upper.end(), upper.begin(), place);
}

}  // namespace

void map_fronts(const TwoWayPattern& pattern, const Forest& forest, Plan& plan) {
  collect_all_entries(pattern, plan);
  plan.tree.boundary_list.edit().resize(plan.tree.boundary_offsets.back());
  plan.tree.relative_list.edit().resize(plan.tree.boundary_offsets.back());
  std::vector<PositionSet> sets(thread_count());
  forest.climb(front_grain, [&](Index f) { map_front(f, plan, sets[thread_index()]); });
}

}  // namespace frond::detail
