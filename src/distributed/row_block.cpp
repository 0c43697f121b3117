#include "distributed/row_block.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/message.hpp"

namespace frond::detail::mpi {
namespace {

// Zero-based. Each must then lie below `limit`.
Array<Index> read_indices(IndexView view, int base, Offset limit, std::string_view name) {
  Array<Index> indices(view.size());
  const auto read = [&](const auto* given) {
    for (Offset k = 0; k < view.size(); ++k) {
      if (given[k] < base || given[k] - base >= limit) {
        refuse({name, " ", k + base, " is ", given[k], ", outside the range from ", base, " to ",
                limit - 1 + base});
      }
      indices[k] = static_cast<Index>(given[k] - base);
    }
  };
  view.width() == 4 ? read(static_cast<const std::int32_t*>(view.data()))
                    : read(static_cast<const std::int64_t*>(view.data()));
  return indices;
}

Array<Index> read_offsets(const PatternView& view) {
  if (view.format() != Format::csr || view.memory() != Memory::host)
    refuse({"a distributed matrix must be given as CSR, in host memory"});
  check_sizes(view);
  Array<Index> offsets = read_indices(view.outer(), view.base(), view.nnz() + 1, "row offset");
  if (offsets.empty()) offsets.push_back(0);
  if (offsets.front() != 0 || offsets.back() != view.nnz() || !std::ranges::is_sorted(offsets)) {
    refuse({"the row offsets must rise from ", view.base(), " to ", view.nnz() + view.base(),
            ", since there are ", view.nnz(), " indices"});
  }
  return offsets;
}

// A set of the whole matrix's indices, at 1.5 bits for each of those.
class IndexSet {
 public:
  void reset(Index n) { words_.assign(n / 64 + 1, 0); }
  void add(Index i) { words_[i / 64] |= std::uint64_t{1} << i % 64; }
  // Ascending. After this, `place` finds each among them.
  Array<Index> list() {
    Array<Index> members;
    before_.resize(words_.size());
    for (Index w = 0; w < std::ssize(words_); ++w) {
      before_[w] = static_cast<Index>(members.size());
      for (std::uint64_t rest = words_[w]; rest != 0; rest &= rest - 1)
        members.push_back(64 * w + std::countr_zero(rest));
    }
    return members;
  }
  [[nodiscard]] Index place(Index i) const {
    return before_[i / 64] + std::popcount(words_[i / 64] & ((std::uint64_t{1} << i % 64) - 1));
  }

 private:
  Array<std::uint64_t> words_;
  Array<Index> before_;
};

// For each other rank, the entries that make up its ghost rows, of those that are here.
std::vector<Array<Index>> list_ghost_entries(const Shares& rows, Range mine,
                                             std::span<const Index> offsets,
                                             std::span<const Index> columns, const Route& asked) {
  std::vector<Array<Index>> lists(rows.counts.size());
  for (Index i = 0; i < mine.size(); ++i) {
    Range known = mine;
    for (Index k = offsets[i]; k < offsets[i + 1]; ++k) {
      const Index j = columns[k];
      if ((known.begin <= j && j < known.end) || (mine.begin <= j && j < mine.end)) continue;
      const int owner = rows.owner(j);
      known = rows.of(owner);
      if (lists[owner].empty() || lists[owner].back() != i) lists[owner].push_back(i);
    }
  }
  for (int r = 0; r < std::ssize(lists); ++r) {
    Array<Index> ghosts;
    std::ranges::set_union(lists[r], asked.sent_to(r), std::back_inserter(ghosts));
    lists[r].clear();
    const Range theirs = rows.of(r);
    for (const Index i : ghosts) {
      for (Index k = offsets[i]; k < offsets[i + 1]; ++k) {
        if (const Index j = columns[k];
            j == mine.begin + i || (theirs.begin <= j && j < theirs.end))
          lists[r].push_back(k);
      }
    }
  }
  return lists;
}

}  // namespace

void RowBlock::read(Ranks& ranks, const PatternView& view) {
  Array<Index> offsets;
  std::array form{view.base(), static_cast<int>(view.storage())};
  ranks.broadcast(form);
  ranks.together([&] {
    offsets = read_offsets(view);
    if (form != std::array{view.base(), static_cast<int>(view.storage())})
      refuse({"every rank must give the same base and the same storage"});
  });
  base = view.base();
  given = offsets.back();
  rows = ranks.shares(view.n(), "rows");
  const Range mine = rows.of(ranks.rank());
  const auto is_ghost = [&](Index i) { return i < mine.begin || i >= mine.end; };

  Array<Index> columns;
  IndexSet met;
  Array<Index> ghosts;
  ranks.together([&] {
    columns = read_indices(view.inner(), base, rows.total(), "the column of entry");
    met.reset(rows.total());
    for (const Index j : columns) {
      if (is_ghost(j)) met.add(j);
    }
    ghosts = met.list();
  });
  const Route asked = Route::in_order(ranks, rows, std::array{std::span(ghosts)});
  std::vector<Array<Index>> lists;
  ranks.together([&] { lists = list_ghost_entries(rows, mine, offsets, columns, asked); });
  ghost_rows = Route::from_lists(ranks, lists);
  lists.clear();

  const Index count = ghost_rows.arrivals().total();
  std::array<Array<Index>, 2> arrived;  // the rows and the columns
  Array<Index> row_of_entry;
  ranks.together([&] {
    if (Offset{count} + given >= std::numeric_limits<Index>::max())
      refuse({"one rank's rows and columns have 2^31 entries or more"});
    for (Array<Index>& list : arrived) list.resize(count);
    row_of_entry.resize(given);
    for (Index i = 0; i < mine.size(); ++i)
      std::fill_n(row_of_entry.begin() + offsets[i], offsets[i + 1] - offsets[i], mine.begin + i);
  });
  ghost_rows.fetch_in_order(ranks, row_of_entry.data(), arrived[0].data());
  ghost_rows.fetch_in_order(ranks, columns.data(), arrived[1].data());

  Array<Index> places;
  ranks.together([&] {
    row_of_entry = Array<Index>();
    for (const Index i : arrived[0]) met.add(i);
    for (Index i = mine.begin; i < mine.end; ++i) met.add(i);
    labels = met.list();
    own = {met.place(mine.begin), met.place(mine.begin) + mine.size()};
    ghosts = filter(labels, is_ghost);
    places = indices_where(static_cast<Index>(labels.size()),
                           [&](Index k) { return is_ghost(labels[k]); });

    Array<Index> local_offsets(labels.size() + 1, 0);
    for (const Index i : arrived[0]) ++local_offsets[met.place(i) + 1];
    for (Index i = 0; i < mine.size(); ++i)
      local_offsets[own.begin + i + 1] = offsets[i + 1] - offsets[i];
    std::partial_sum(local_offsets.begin(), local_offsets.end(), local_offsets.begin());
    const Index lower = local_offsets[own.begin];
    const Array<Index> local_columns = tabulate<Index>(count + given, [&](Index k) {
      const Index j = k < lower           ? arrived[1][k]
                      : k < lower + given ? columns[k - lower]
                                          : arrived[1][k - given];
      return is_ghost(j) ? met.place(j) : j - mine.begin + own.begin;
    });
    columns = Array<Index>();
    arrived = {};
    input = read_pattern(
        csr(std::ssize(labels), local_offsets, local_columns).stored_as(view.storage()));
  });
  halo = Route::to_places(ranks, rows, ghosts, places);
  nnz = ranks.shares(own_entries().size(), "entries in both triangles").total();
}

void RowBlock::gather(Ranks& ranks, TwoWayPattern* whole) {
  const Pattern& local = input.pattern->by_row;
  const Range mine = own_entries();
  entries = ranks.shares(mine.size(), "entries in both triangles");
  Array<Index> ends;
  Array<Index> columns;
  Array<Index> all_offsets;
  Array<Index> all_columns;
  ranks.together([&] {
    const Index shift = entries.starts[ranks.rank()] - mine.begin;
    ends = tabulate<Index>(own.size(),
                           [&](Index i) { return local.offsets[own.begin + i + 1] + shift; });
    columns = tabulate<Index>(mine.size(),
                              [&](Index k) { return labels[local.columns[mine.begin + k]]; });
    all_offsets.assign(ranks.is_first() ? std::size_t(rows.total()) + 1 : 1, 0);
    all_columns.resize(ranks.is_first() ? entries.total() : 0);
  });
  ranks.gather(rows, ends.data(), all_offsets.data() + 1);
  ranks.gather(entries, columns.data(), all_columns.data());
  columns = Array<Index>();
  ranks.together([&] {
    if (ranks.is_first()) *whole = with_transpose({std::move(all_offsets), std::move(all_columns)});
  });
}

}  // namespace frond::detail::mpi
