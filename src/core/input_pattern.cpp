// Checks the caller's index arrays and sorts their entries into rows, by a parallel counting sort.
// Sorted rows are taken as they are, and a sorted triangle is joined to its transpose.
#include "core/input_pattern.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "core/message.hpp"
#include "core/one_pass.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

constexpr Offset max_count = std::numeric_limits<Index>::max() - 1;

struct Indices {
  Array<Index> values;
  Offset stalls;  // how many are no greater than the one before
};

// A zero-based copy of indices that must lie in [0, limit) once the base is taken off. The loops
// have no branches, so that they are vectorized.
template <class I>
Indices narrow(const I* given, Offset count, int base, Offset limit, std::string_view name) {
  using Unsigned = std::make_unsigned_t<I>;
  const auto outside = [base, limit = Unsigned(limit)](I index) {
    return Unsigned(index) - Unsigned(base) >= limit;
  };
  Array<Index> values(count);
  std::atomic<Offset> stalls = 0;
  std::atomic<bool> failed = false;
  parallel_for(count, item_grain, [&, given, base, outside](Offset begin, Offset end) {
    Index* __restrict to = values.data();
    Index faults = 0;
    for (Offset k = begin; k < end; ++k) {
      faults += outside(given[k]) ? 1 : 0;
      to[k] = static_cast<Index>(static_cast<std::uint32_t>(given[k]) - base);
    }
    Index found = begin > 0 && given[begin] <= given[begin - 1] ? 1 : 0;
    for (Offset k = begin + 1; k < end; ++k) found += to[k] <= to[k - 1] ? 1 : 0;
    stalls += found;
    if (faults > 0) failed = true;
  });
  if (failed) {
    const I* bad = std::find_if(given, given + count, outside);
    refuse({name, " ", bad - given + base, " is ", *bad, ", outside the range from ", base, " to ",
            limit - 1 + base});
  }
  return {std::move(values), stalls};
}

Indices narrow(IndexView view, int base, Offset limit, std::string_view name) {
  if (view.width() == 4) {
    return narrow(static_cast<const std::int32_t*>(view.data()), view.size(), base, limit, name);
  }
  return narrow(static_cast<const std::int64_t*>(view.data()), view.size(), base, limit, name);
}

Offset first_or(IndexView view, Offset otherwise) {
  if (view.size() == 0) return otherwise;
  return view.width() == 4 ? *static_cast<const std::int32_t*>(view.data())
                           : *static_cast<const std::int64_t*>(view.data());
}

Array<Index> read_offsets(const PatternView& view) {
  const std::string_view name = view.format() == Format::csr ? "row offset" : "column offset";
  const int base = view.base();
  if (const Offset first = first_or(view.outer(), base); first != base) {
    refuse({"the first ", name, " is ", first, ", but must be ", base,
            first == 1 ? "; arrays that count from 1 must be marked one-based" : ""});
  }
  Indices given = narrow(view.outer(), base, view.nnz() + 1, name);
  Array<Index> offsets = std::move(given.values);
  if (offsets.empty()) offsets.push_back(0);
  const auto rises = [&](Index i) { return offsets[i] <= offsets[i + 1]; };
  if (given.stalls > 0 && !holds_for_all(static_cast<Index>(view.n()), item_grain, rises)) {
    const auto drop = std::is_sorted_until(offsets.begin(), offsets.end());
    refuse({name, " ", drop - offsets.begin() + base, " is ", *drop + base,
            ", less than the one before it"});
  }
  if (offsets.back() != view.nnz()) {
    refuse({"the last ", name, " is ", offsets.back() + base, ", but there are ", view.nnz(),
            " indices"});
  }
  return offsets;
}

// The columns of each row ascend if they stall only where a row begins.
bool strictly_ascending(const Pattern& pattern, Offset stalls) {
  const auto opens_with_stall = [&](Index i) {
    const Index k = pattern.offsets[i];
    return k > 0 && k < pattern.offsets[i + 1] && pattern.columns[k] <= pattern.columns[k - 1];
  };
  return sum_over<Offset>(pattern.n(), opens_with_stall) == stalls;
}

// These two take sorted rows.
bool is_upper(const Pattern& pattern) {
  return holds_for_all(pattern.n(), item_grain, [&](Index i) {
    return pattern.row(i).empty() || pattern.row(i).front() >= i;
  });
}

bool is_lower(const Pattern& pattern) {
  return holds_for_all(pattern.n(), item_grain, [&](Index i) {
    return pattern.row(i).empty() || pattern.row(i).back() <= i;
  });
}

Array<Index> expand(const Array<Index>& offsets) {
  Array<Index> indices(offsets.back());
  parallel_for(Index(offsets.size() - 1), row_grain, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      std::fill(indices.begin() + offsets[i], indices.begin() + offsets[i + 1], i);
    }
  });
  return indices;
}

void check_total(Offset total) {
  if (total > max_count) {
    refuse({"the matrix has ", total, " entries in both triangles; the limit is ", max_count});
  }
}

Array<Index> offsets_from(const Array<Index>& counts) {
  const auto n = static_cast<Index>(counts.size());
  check_total(sum_over<Offset>(n, [&](Index i) { return counts[i]; }));
  return prefix_sums<Index>(n, [&](Index i) { return counts[i]; });
}

// An entry of a row. Sorting these orders duplicates as the caller did, so that an entry and its
// mirror image are summed alike.
struct Item {
  std::uint64_t key;

  static Item of(Index column, Index source, bool conjugated) {
    return {std::uint64_t(column) << 32 | std::uint64_t(source) << 1 | (conjugated ? 1 : 0)};
  }
  [[nodiscard]] Index column() const { return static_cast<Index>(key >> 32); }
  [[nodiscard]] Index source() const {
    const auto source = static_cast<Index>((key & 0xffffffff) >> 1);
    return (key & 1) != 0 ? ~source : source;
  }
  bool operator<(const Item& other) const { return key < other.key; }
};

struct ItemRows {
  Array<Index> offsets;
  Array<Item> items;
};

ItemRows distribute(Index n, const Array<Index>& rows, const Array<Index>& columns,
                    Storage storage) {
  const auto each_item = [&](const auto& visit) {
    parallel_for(Index(rows.size()), item_grain, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) {
        visit(rows[k], Item::of(columns[k], k, false));
        if (storage == Storage::full || rows[k] == columns[k]) continue;
        visit(columns[k], Item::of(rows[k], k, storage == Storage::hermitian_half));
      }
    });
  };
  const bool shared = thread_count() > 1;
  const auto take = [shared](Index& counter) {
    return shared ? std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed) : counter++;
  };
  Array<Index> next = filled(n, 0);
  each_item([&](Index row, Item) { take(next[row]); });
  ItemRows result{offsets_from(next), {}};
  result.items.resize(result.offsets.back());
  for_each_index(n, item_grain, [&](Index i) { next[i] = result.offsets[i]; });
  each_item([&](Index row, Item item) { result.items[take(next[row])] = item; });
  return result;
}

// Sorts the rows, merges duplicates, and notes the sources in `input`.
Pattern merge(ItemRows rows, InputPattern& input) {
  const auto n = static_cast<Index>(rows.offsets.size() - 1);
  const auto opens_entry = [&](Index i, Index k) {
    return k == rows.offsets[i] || rows.items[k].column() != rows.items[k - 1].column();
  };
  const auto sort_and_count = [&](Index i) {
    std::sort(rows.items.begin() + rows.offsets[i], rows.items.begin() + rows.offsets[i + 1]);
    Index count = 0;
    for (Index k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k)
      count += opens_entry(i, k) ? 1 : 0;
    return count;
  };
  Pattern pattern{prefix_sums<Index>(n, sort_and_count, row_grain), {}};
  pattern.columns.resize(pattern.nnz());
  Array<Index>& sources = input.sources.edit();
  sources.resize(rows.items.size());
  const bool duplicates = pattern.nnz() != rows.offsets.back();
  if (duplicates) input.source_offsets = filled(pattern.nnz() + 1, rows.offsets.back());
  parallel_for(n, row_grain, [&](Index begin, Index end) {
    Index entry = pattern.offsets[begin];
    for (Index i = begin; i < end; ++i) {
      for (Index k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
        sources[k] = rows.items[k].source();
        if (!opens_entry(i, k)) continue;
        if (duplicates) input.source_offsets[entry] = k;
        pattern.columns[entry++] = rows.items[k].column();
      }
    }
  });
  return pattern;
}

// Whether each entry off the diagonal, of which there are some, was given in both triangles.
bool is_given_twice(const Pattern& pattern, const InputPattern& input, const Array<Index>& rows) {
  if (input.source_offsets.empty()) return false;
  std::atomic<bool> any = false;
  const auto has_both = [&](Index i, Index entry) {
    const auto own = [&](Index source) { return rows[source < 0 ? ~source : source] == i; };
    const auto first = input.sources->begin() + input.source_offsets[entry];
    const auto last = input.sources->begin() + input.source_offsets[entry + 1];
    return std::any_of(first, last, own) && !std::all_of(first, last, own);
  };
  const auto row_has_both = [&](Index i) {
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      if (pattern.columns[k] == i) continue;
      if (!has_both(i, k)) return false;
      any.store(true, std::memory_order_relaxed);
    }
    return true;
  };
  return holds_for_all(pattern.n(), row_grain, row_has_both) && any;
}

// Row i of the whole is row i of the triangle and its column i, which share at most the diagonal.
TwoWayPattern unfold(Pattern triangle, bool upper, bool by_column, InputPattern& input) {
  const TwoWayPattern half = with_transpose(std::move(triangle));
  const Pattern& own = half.by_row;
  const Pattern& other = half.by_column();
  const auto length = [&](Index i) {
    const auto row = own.row(i);
    const bool diagonal = !row.empty() && (upper ? row.front() : row.back()) == i;
    return static_cast<Index>(row.size() + other.row(i).size()) - (diagonal ? 1 : 0);
  };
  TwoWayPattern whole{.by_row = {offsets_from(tabulate<Index>(own.n(), length)), {}},
                      .transposed = {},
                      .row_entry = {},
                      .symmetric = true};
  const Array<Index>& offsets = whole.by_row.offsets;
  Array<Index>& sources = input.sources.edit();
  for (Array<Index>* array : {&whole.by_row.columns, &whole.row_entry, &sources}) {
    array->resize(offsets.back());
  }
  const auto place = [&](const Pattern& part, bool last, Index i, Index k) {
    return k + (last ? offsets[i + 1] - part.offsets[i + 1] : offsets[i] - part.offsets[i]);
  };
  const bool hermitian = input.storage == Storage::hermitian_half;
  for_each_index(own.n(), row_grain, [&](Index i) {
    for (Index k = other.offsets[i]; k < other.offsets[i + 1]; ++k) {
      const Index j = other.columns[k];
      const Index source = half.row_entry[k];
      const Index at = place(other, !upper, i, k);
      whole.by_row.columns[at] = j;
      sources[at] = hermitian && !by_column ? ~source : source;
      whole.row_entry[at] = place(own, upper, j, source);
      whole.row_entry[whole.row_entry[at]] = at;
    }
    for (Index k = own.offsets[i]; k < own.offsets[i + 1]; ++k) {
      const Index at = place(own, upper, i, k);
      whole.by_row.columns[at] = own.columns[k];
      sources[at] = hermitian && by_column && own.columns[k] != i ? ~k : k;
    }
  });
  return whole;
}

// The same without a transpose. The rows are read in order, and each entry goes at once to its own
// row and to the next free place in the row of its mirror image.
TwoWayPattern unfold_in_one_pass(const Pattern& half, bool upper, bool by_column,
                                 InputPattern& input) {
  const Index n = half.n();
  Array<Index> next(n, 0);
  for (const Index j : half.columns) ++next[j];
  TwoWayPattern whole;
  whole.symmetric = true;
  Array<Index>& offsets = whole.by_row.offsets;
  offsets.resize(std::size_t(n) + 1);
  Offset total = 0;
  for (Index i = 0; i < n; ++i) {
    const auto row = half.row(i);
    const Index diagonal = !row.empty() && (upper ? row.front() : row.back()) == i ? 1 : 0;
    const Index mirrored = next[i];
    const Offset end = total + std::ssize(row) + mirrored - diagonal;
    next[i] = static_cast<Index>(upper ? total : end - mirrored);
    offsets[i + 1] = static_cast<Index>(total = end);
  }
  check_total(total);
  for (Array<Index>* array : {&whole.by_row.columns, &whole.row_entry, &input.sources.edit()}) {
    array->resize(total);
  }
  // A source is complemented to mark it as conjugated.
  const bool hermitian = input.storage == Storage::hermitian_half;
  const Index own_flip = hermitian && by_column ? ~0 : 0;
  const Index mirror_flip = hermitian && !by_column ? ~0 : 0;
  Index* const columns = whole.by_row.columns.data();
  Index* const opposite = whole.row_entry.data();
  Index* const sources = input.sources.edit().data();
  for (Index i = 0; i < n; ++i) {
    const Index end = half.offsets[i + 1];
    const Index shift = upper ? offsets[i + 1] - end : offsets[i] - half.offsets[i];
    for (Index k = half.offsets[i]; k < end; ++k) {
      const Index j = half.columns[k];
      const Index own = k + shift;
      const Index mirror = next[j]++;  // `own` itself on the diagonal
      columns[mirror] = i;
      opposite[mirror] = own;
      sources[mirror] = k ^ mirror_flip;
      columns[own] = j;
      opposite[own] = mirror;
      sources[own] = j == i ? k : k ^ own_flip;
    }
  }
  return whole;
}

TwoWayPattern read_entries(const PatternView& view, InputPattern& input) {
  const auto n = static_cast<Index>(view.n());
  const bool by_column = view.format() == Format::csc;
  const bool compressed = view.format() != Format::coo;
  Array<Index> outer = compressed ? read_offsets(view)
                                  : narrow(view.outer(), view.base(), n, "the row of entry").values;
  auto [inner, stalls] =
      narrow(view.inner(), view.base(), n, by_column ? "the row of entry" : "the column of entry");
  if (compressed) {
    Pattern given{std::move(outer), std::move(inner)};
    const bool full = view.storage() == Storage::full;
    if (!(full && by_column) && strictly_ascending(given, stalls)) {
      if (full) return with_transpose(std::move(given));
      if (const bool upper = is_upper(given); upper || is_lower(given)) {
        return prefers_one_pass(n) ? unfold_in_one_pass(given, upper, by_column, input)
                                   : unfold(std::move(given), upper, by_column, input);
      }
    }
    outer = expand(given.offsets);
    inner = std::move(given.columns);
  }
  if (by_column) std::swap(outer, inner);
  Pattern merged = merge(distribute(n, outer, inner, view.storage()), input);
  if (view.storage() != Storage::full && is_given_twice(merged, input, outer)) {
    refuse(
        {"the matrix is declared to be stored as a half, but holds both triangles in full, which "
         "would be added together: pass one triangle, or declare the storage to be full"});
  }
  return with_transpose(std::move(merged));
}

}  // namespace

void check_sizes(const PatternView& view) {
  const Offset n = view.n();
  const Offset outer = view.outer().size();
  if (n < 0 || n > max_count) {
    refuse({"the order of the matrix is ", n, ", but must be from 0 to ", max_count});
  }
  if (view.nnz() > max_count) {
    refuse({"the matrix has ", view.nnz(), " entries; the limit is ", max_count});
  }
  if (view.format() == Format::coo) {
    if (outer != view.nnz()) {
      refuse({"there are ", outer, " row indices but ", view.nnz(), " column indices"});
    }
  } else if (outer != n + 1 && (n != 0 || outer != 0)) {
    refuse({"there are ", outer, " offsets, but a square matrix of order ", n, " has ", n + 1});
  }
  if ((outer > 0 && view.outer().data() == nullptr) ||
      (view.nnz() > 0 && view.inner().data() == nullptr)) {
    refuse({"an index array is null"});
  }
}

InputPattern read_pattern(const PatternView& view) {
  InputPattern input;
  input.value_count = static_cast<Index>(view.nnz());
  input.base = view.base();
  input.storage = view.storage();
  input.pattern = read_entries(view, input);
  input.nnz = input.pattern->by_row.nnz();
  return input;
}

InputPattern read_on_device(const PatternView& view, std::shared_ptr<const DevicePattern> pattern) {
  const DevicePattern& there = *pattern;
  return {.pattern = there.on_host,
          .source_offsets = {},
          .sources = there.sources_on_host,
          .value_count = static_cast<Index>(view.nnz()),
          .nnz = there.by_row.nnz,
          .base = view.base(),
          .storage = view.storage(),
          .on_device = std::move(pattern)};
}

void pad_to_symmetric(InputPattern& input) {
  if (input.symmetric()) return;
  Array<Index>& sources = input.sources.edit();
  input.on_device.reset();
  const Pattern& old = input.pattern->by_row;
  input.lone_triangle = is_upper(old) || is_lower(old);
  if (input.in_order()) {
    sources.resize(old.nnz());
    std::iota(sources.begin(), sources.end(), 0);
  }
  Pattern padded;
  Array<Index> source_offsets;
  Index entry = 0;  // the first of `old` that is not yet placed
  for (Index i = 0; i < old.n(); ++i) {
    const auto column = input.pattern->transposed.row(i);
    std::set_union(old.row(i).begin(), old.row(i).end(), column.begin(), column.end(),
                   std::back_inserter(padded.columns));
    if (std::ssize(padded.columns) > max_count) {
      refuse({"the matrix has over ", max_count, " entries in both triangles"});
    }
    padded.offsets.push_back(static_cast<Index>(padded.columns.size()));
    for (const Index j : padded.row(i)) {
      source_offsets.push_back(input.source_offsets.empty() ? entry : input.source_offsets[entry]);
      if (entry < old.offsets[i + 1] && old.columns[entry] == j) ++entry;
    }
  }
  source_offsets.push_back(static_cast<Index>(sources.size()));
  input.source_offsets = std::move(source_offsets);
  input.pattern = with_transpose(std::move(padded));
}

Index row_of_entry(const Pattern& pattern, Index entry) {
  const auto after = std::upper_bound(pattern.offsets.begin(), pattern.offsets.end(), entry);
  return static_cast<Index>(after - pattern.offsets.begin()) - 1;
}

}  // namespace frond::detail
