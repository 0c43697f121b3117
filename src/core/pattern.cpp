// Transposes a pattern in parallel, or finds that it is its own transpose.
#include "core/pattern.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "core/one_pass.hpp"
#include "core/scan.hpp"
#include "core/tasks.hpp"

namespace frond::detail {
namespace {

// The general transposition cuts the columns into at most so many bands, which keeps the
// streams that one thread writes within its cache.
constexpr Index most_bands = 256;
// Fewer entries fit in the cache, and one thread sorts them in under a millisecond.
constexpr Index least_nnz_for_bands = 200'000;

// Under a stencil, the entry opposite entry k of row i lies as far from the end of its row as k
// does from the start. Returns that entry if it is the one, and else `none`.
Index guess_opposite(const Pattern& a, Index i, Index k) {
  const Index j = a.columns[k];
  const Index guess = a.offsets[j + 1] - 1 - (k - a.offsets[i]);
  return guess >= a.offsets[j] && a.columns[guess] == i ? guess : none;
}

// Whether the guess is right for most of a few rows, spread over the range.
bool looks_like_a_stencil(const Pattern& a, Range rows) {
  constexpr Index samples = 5;
  Index hits = 0;
  for (Index s = 0; s < samples; ++s) {
    const Index i = rows.begin + rows.size() * (2 * s + 1) / (2 * samples);
    hits += !a.row(i).empty() && guess_opposite(a, i, a.offsets[i]) != none ? 1 : 0;
  }
  return 2 * hits > samples;
}

// Finds the entries opposite those that it is given. Each search would wait for memory at every
// step, so a batch of them takes each step together.
class MirrorSearch {
 public:
  MirrorSearch(const Pattern& a, Array<Index>& mirror) : a_(a), mirror_(mirror) {}

  // Entry k of row i, and the same of the rows that follow it, `rows` in all, which have the same
  // columns. Both calls return false once an entry has none opposite.
  bool add(Index i, Index k, Index rows) {
    __builtin_prefetch(&a_.offsets[a_.columns[k]]);
    searches_[count_++] = {i, k, rows, 0, 0};
    return count_ < batch || finish();
  }

  bool finish() {
    const std::span searches = std::span(searches_).first(std::exchange(count_, 0));
    const Index* const offsets = a_.offsets.data();
    const Index* const columns = a_.columns.data();
    Index longest = 0;
    for (Search& s : searches) {
      const Index j = columns[s.entry];
      s.first = offsets[j];
      s.length = offsets[j + 1] - offsets[j] - (s.rows - 1);  // room for all its rows' opposites
      if (s.length <= 0) return false;
      longest = std::max(longest, s.length);
      __builtin_prefetch(columns + s.first + s.length / 2);
    }
    for (; longest > 1; longest -= longest / 2) {
      for (Search& s : searches) {
        const Index half = s.length / 2;
        s.first += half & -static_cast<Index>(columns[s.first + half] <= s.row);
        s.length -= half;
        __builtin_prefetch(columns + s.first + s.length / 2);
      }
    }
    bool found = true;
    for (const Search& s : searches) {
      __builtin_prefetch(&mirror_[s.first], 1);
      found &= (columns[s.first] == s.row) & (columns[s.first + s.rows - 1] == s.row + s.rows - 1);
    }
    if (!found) return false;
    for (const Search& s : searches) {
      for (Index r = 0, step = offsets[s.row + 1] - offsets[s.row]; r < s.rows; ++r) {
        mirror_[s.entry + r * step] = s.first + r;
        mirror_[s.first + r] = s.entry + r * step;
      }
    }
    return true;
  }

 private:
  static constexpr std::size_t batch = 128;
  struct Search {
    Index row;
    Index entry;
    Index rows;
    Index first;  // of the entries that may yet be the opposite one
    Index length;
  };

  const Pattern& a_;
  Array<Index>& mirror_;
  std::array<Search, batch> searches_{};
  std::size_t count_ = 0;
};

// Pairs each entry with the opposite one, and returns whether all have one.
bool find_mirrors(const Pattern& a, Array<Index>& mirror) {
  std::atomic<Offset> total = 0;
  std::atomic<bool> symmetric = true;
  parallel_for(a.n(), row_grain, [&](Index begin, Index end) {
    if (!symmetric.load(std::memory_order_relaxed)) return;
    MirrorSearch search(a, mirror);
    Offset paired = 0;
    bool found = true;
    const bool stencil = looks_like_a_stencil(a, {begin, end});
    for (Index i = begin, next = begin; i < end && found; i = next) {
      const std::span<const Index> row = a.row(i);
      const auto length = static_cast<Index>(row.size());
      const auto is_alike = [&](std::span<const Index> other) {
        return length > 0 && other.size() == row.size() && other[0] == row[0] &&
               std::equal(row.begin(), row.end(), other.begin());
      };
      for (next = i + 1; !stencil && next < end && is_alike(a.row(next));) ++next;
      Index k = 0;
      for (; k < length && row[k] < i; ++k) {
        const Index entry = a.offsets[i] + k;
        if (const Index opposite = stencil ? guess_opposite(a, i, entry) : none; opposite != none) {
          mirror[entry] = opposite;
          mirror[opposite] = entry;
        } else {
          found &= search.add(i, entry, next - i);
        }
      }
      paired += Offset{2} * k * (next - i);
      // The block on the diagonal.
      for (; k < length && row[k] < next; ++k) {
        const Index j = row[k];
        mirror[a.offsets[j] + k] = a.offsets[j] + k;
        if (j + 1 < next) found &= search.add(j + 1, a.offsets[j + 1] + k, next - j - 1);
        paired += 2 * (next - j) - 1;
      }
    }
    if (found && search.finish()) {
      total += paired;
    } else {
      symmetric.store(false, std::memory_order_relaxed);
    }
  });
  return total == a.nnz();
}

// The same without searches: the rows ask for the entries of each other row in their order.
bool find_mirrors_in_one_pass(const Pattern& a, Array<Index>& mirror) {
  Array<Index> next = a.offsets;
  for (Index i = 0; i < a.n(); ++i) {
    for (Index k = a.offsets[i], end = a.offsets[i + 1]; k < end; ++k) {
      const Index j = a.columns[k];
      const Index opposite = mirror[k] = next[j]++;
      if (opposite == a.offsets[j + 1] || a.columns[opposite] != i) return false;
    }
  }
  return true;
}

// A counting sort by column.
Pattern transpose_at_once(const Pattern& a, Array<Index>& row_entry) {
  Pattern t{Array<Index>(std::size_t(a.n()) + 1, 0), Array<Index>(a.nnz())};
  Index* next = t.offsets.data() + 1;  // each cursor ends as the next column's offset
  for (const Index j : a.columns) ++next[j];
  for (Index j = 0, total = 0; j < a.n(); ++j) total += std::exchange(next[j], total);
  for (Index i = 0; i < a.n(); ++i) {
    for (Index entry = a.offsets[i], end = a.offsets[i + 1]; entry < end; ++entry) {
      const Index k = next[a.columns[entry]]++;
      t.columns[k] = i;
      row_entry[k] = entry;
    }
  }
  return t;
}

// Bands of columns. None holds many more entries than its share, even where a few long columns hold
// half of them, and none is wider than twice the mean.
class ColumnBands {
 public:
  explicit ColumnBands(const Pattern& a)
      : shift_(std::bit_width(static_cast<unsigned>(a.n() / most_bins))),
        band_of_bin_((a.n() >> shift_) + 1) {
    Array<Index> weights(band_of_bin_.size(), 0);
    const Index step = a.nnz() / samples;
    for (Index s = 0; s < samples; ++s) {
      ++weights[a.columns[s * step + Offset{s} * s % step] >> shift_];
    }
    Offset before = 0;  // of the samples, in such units that the bins weigh as much
    const auto bins = static_cast<Index>(weights.size());
    for (Index bin = 0, last = none; bin < bins; ++bin) {
      const auto share = static_cast<Index>(before * most_bands / (Offset{2} * samples * bins));
      if (std::exchange(last, share) != share) first_.push_back(bin << shift_);
      band_of_bin_[bin] = static_cast<std::uint8_t>(first_.size() - 1);
      before += Offset{weights[bin]} * bins + samples;
    }
    first_.push_back(a.n());
  }

  [[nodiscard]] Index count() const { return static_cast<Index>(first_.size()) - 1; }
  [[nodiscard]] Index of(Index column) const { return band_of_bin_[column >> shift_]; }
  [[nodiscard]] Range columns(Index band) const { return {first_[band], first_[band + 1]}; }

 private:
  static constexpr Index most_bins = 16384;
  static constexpr Index samples = 4096;

  int shift_;
  Array<std::uint8_t> band_of_bin_;
  Array<Index> first_;
};

// A stable sort by column in two passes: into bands of columns, then within each band.
Pattern transpose_by_bands(const Pattern& a, Array<Index>& row_entry) {
  struct Item {
    Index row, column, entry;
  };
  const ColumnBands bands(a);
  const Index run = divide_up(a.nnz(), most_bands);  // of entries, which one thread distributes

  Array<Index> counts(most_bands * most_bands, 0);  // by run, then by band
  parallel_for(a.nnz(), run, [&](Index begin, Index end) {
    Index* count = &counts[begin / run * most_bands];
    for (Index k = begin; k < end; ++k) ++count[bands.of(a.columns[k])];
  });
  Array<Index> band_offsets(bands.count() + 1, 0);
  for (Index band = 0, total = 0; band < bands.count(); band_offsets[++band] = total) {
    for (Index i = 0; i < most_bands; ++i)
      total += std::exchange(counts[i * most_bands + band], total);
  }
  Array<Item> items(a.nnz());
  parallel_for(a.nnz(), run, [&](Index begin, Index end) {
    Index* next = &counts[begin / run * most_bands];
    auto i = static_cast<Index>(std::ranges::upper_bound(a.offsets, begin) - a.offsets.begin()) - 1;
    for (Index k = begin; k < end; ++i) {
      for (const Index stop = std::min(end, a.offsets[i + 1]); k < stop; ++k) {
        items[next[bands.of(a.columns[k])]++] = {i, a.columns[k], k};
      }
    }
  });

  Pattern t;
  t.offsets.resize(std::size_t(a.n()) + 1);
  t.columns.resize(a.nnz());
  parallel_each(bands.count(), [&](Offset band) {
    const auto [begin, end] = bands.columns(static_cast<Index>(band));
    const std::span<const Item> own(items.data() + band_offsets[band],
                                    items.data() + band_offsets[band + 1]);
    Index* next = t.offsets.data() + 1;  // each cursor ends as the next column's offset
    std::fill(next + begin, next + end, 0);
    for (const Item& item : own) ++next[item.column];
    Index total = band_offsets[band];
    for (Index j = begin; j < end; ++j) total += std::exchange(next[j], total);
    for (const Item& item : own) {
      const Index k = next[item.column]++;
      t.columns[k] = item.row;
      row_entry[k] = item.entry;
    }
  });
  return t;
}

}  // namespace

TwoWayPattern with_transpose(Pattern by_row) {
  TwoWayPattern pattern;
  pattern.by_row = std::move(by_row);
  pattern.row_entry.resize(pattern.by_row.nnz());
  const auto pair_entries = prefers_one_pass(pattern.n()) ? find_mirrors_in_one_pass : find_mirrors;
  pattern.symmetric = pair_entries(pattern.by_row, pattern.row_entry);
  if (pattern.symmetric) return pattern;
  const auto transpose =
      pattern.by_row.nnz() < least_nnz_for_bands ? transpose_at_once : transpose_by_bands;
  pattern.transposed = transpose(pattern.by_row, pattern.row_entry);
  return pattern;
}

}  // namespace frond::detail
