// Reads the caller's pattern on the device. Sorted rows of a whole matrix are taken as they are.
// Any other form has all its entries sorted at once, with their mirror images if it is a half.
#include <limits>

#include "core/room.hpp"
#include "gpu/gpu.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/symbolic/steps.cuh"
#include "gpu/symbolic/symbolic.hpp"

namespace frond::detail::gpu {
namespace {

struct Arrays {
  DeviceRows rows;
  DeviceRows transposed = {};
  Buffer<Index> sources = {};
  Buffer<Index> row_entry = {};
};

// A zero-based copy, with `none` for what lies outside [0, limit).
template <class I>
Buffer<Index> narrowed(const DeviceMachine& machine, const PatternView& view, IndexView indices,
                       Offset limit) {
  const auto* given = static_cast<const I*>(indices.data());
  const auto count = static_cast<Index>(indices.size());
  Buffer<I> copy;
  if (view.memory() == Memory::host) {
    copy = {machine.executor, std::span(given, count)};
    given = copy.data();
  }
  return table<Index>(machine, count, [=, base = view.base()] FROND_STEP(Index k) {
    const Offset index = given[k];
    return index >= base && index < limit + base ? static_cast<Index>(index - base) : none;
  });
}

Buffer<Index> read_indices(const DeviceMachine& machine, const PatternView& view, IndexView indices,
                           Offset limit) {
  return indices.width() == 4 ? narrowed<std::int32_t>(machine, view, indices, limit)
                              : narrowed<std::int64_t>(machine, view, indices, limit);
}

bool has_good_offsets(const DeviceMachine& machine, RowsView a) {
  return !holds_for_any(machine, a.n, [a] FROND_STEP(Index i) {
    return a.offsets[i] > a.offsets[i + 1] || a.offsets[0] != 0 || a.offsets[a.n] != a.nnz;
  });
}

bool has_sorted_rows(const DeviceMachine& machine, RowsView a) {
  return !holds_for_any(machine, a.nnz, [a] FROND_STEP(Index k) {
    if (a.columns[k] == none) return true;
    return k > 0 && a.columns[k] <= a.columns[k - 1] && k != a.offsets[row_of(a.offsets, a.n, k)];
  });
}

// Without offsets if an index is `none`, an entry comes twice, or there are too many.
Arrays sort_entries(const DeviceMachine& machine, Index n, Buffer<Index> given_rows,
                    Buffer<Index> given_columns, Storage storage) {
  const Index count = length(given_rows);
  const Index* rows = given_rows.data();
  const Index* columns = given_columns.data();
  if (holds_for_any(machine, count, [=] FROND_STEP(Index k) { return (rows[k] | columns[k]) < 0; }))
    return {};
  const Buffer<Index> mirrored =
      machine.select(storage == Storage::full ? 0 : count,
                     [=] FROND_STEP(Index k) { return rows[k] != columns[k]; });
  if (length(mirrored) >= std::numeric_limits<Index>::max() - count) return {};

  const Index total = count + length(mirrored);
  const PairKeys pair{bits_for(n)};
  const Index flip = storage == Storage::hermitian_half ? ~0 : 0;  // which marks a conjugate
  Buffer<Index> sources = machine.array<Index>(total);
  Buffer<Key> keys = table<Key>(
      machine, total, [=, mirror = mirrored.data(), source = sources.data()] FROND_STEP(Index k) {
        const Index given = k < count ? k : mirror[k - count];
        source[k] = k < count ? k : given ^ flip;
        return k < count ? pair(rows[k], columns[k]) : pair(columns[given], rows[given]);
      });
  given_rows = {};
  given_columns = {};
  machine.sort(keys, sources, 2 * pair.low_bits);
  const Key* sorted = keys.data();
  if (holds_for_any(machine, total - 1,
                    [=] FROND_STEP(Index k) { return sorted[k] == sorted[k + 1]; }))
    return {};
  return {
      .rows = {table<Index>(machine, n + 1,
                            [=] FROND_STEP(Index i) { return rank_of(sorted, total, pair(i, 0)); }),
               table<Index>(machine, total,
                            [=] FROND_STEP(Index k) { return pair.low(sorted[k]); })},
      .sources = std::move(sources)};
}

Arrays read_entries(const DeviceMachine& machine, const PatternView& view) {
  const auto n = static_cast<Index>(view.n());
  const bool compressed = view.format() != Format::coo;
  Buffer<Index> outer = read_indices(machine, view, view.outer(), compressed ? view.nnz() + 1 : n);
  Buffer<Index> inner = read_indices(machine, view, view.inner(), n);
  if (compressed) {
    const RowsView given{n, length(inner), outer.data(), inner.data()};
    if (!has_good_offsets(machine, given)) return {};
    if (view.format() == Format::csr && view.storage() == Storage::full &&
        has_sorted_rows(machine, given))
      return {{std::move(outer), std::move(inner)}};
    outer = rows_of_entries(machine, given.offsets, n, given.nnz);
  }
  if (view.format() == Format::csc) std::swap(outer, inner);
  return sort_entries(machine, n, std::move(outer), std::move(inner), view.storage());
}

// The entry (j, i) of `a` or `none`, for entry k = (i, j) of `b`.
FROND_INLINE Index opposite_of(RowsView a, RowsView b, Index k) {
  return find_in(a.offsets, a.columns, b.columns[k], row_of(b.offsets, b.n, k));
}

bool is_symmetric(const DeviceMachine& machine, RowsView a) {
  return !holds_for_any(machine, a.nnz,
                        [a] FROND_STEP(Index k) { return opposite_of(a, a, k) == none; });
}

bool has_full_diagonal(const DeviceMachine& machine, RowsView a) {
  return !holds_for_any(machine, a.n, [a] FROND_STEP(Index i) {
    return find_in(a.offsets, a.columns, i, i) == none;
  });
}

Buffer<Index> list_opposites(const DeviceMachine& machine, RowsView by_row, RowsView by_column) {
  return table<Index>(machine, by_row.nnz,
                      [=] FROND_STEP(Index k) { return opposite_of(by_row, by_column, k); });
}

}  // namespace

std::shared_ptr<const DevicePattern> read_pattern(const PatternView& view, const Context& context) {
  const DeviceMachine machine{{make_executor(context)}};
  const PoolHold hold(context);
  const auto arrays = std::make_shared<Arrays>(read_entries(machine, view));
  if (arrays->rows.offsets.size() == 0) return nullptr;
  const RowsView by_row = arrays->rows.view();
  const bool symmetric = view.storage() != Storage::full || is_symmetric(machine, by_row);
  if (!symmetric) arrays->transposed = transposed(machine, by_row);
  const RowsView by_column = symmetric ? by_row : arrays->transposed.view();

  const auto keep_opposites = [=]() -> const Index* {
    arrays->row_entry = list_opposites(machine, by_row, by_column);
    machine.executor->synchronize();  // they may be read on another stream
    return arrays->row_entry.data();
  };
  const auto fetch_pattern = [=] {
    Executor& device = *machine.executor;
    const Buffer<Index> opposites =
        if_there_is_room([&] { return list_opposites(machine, by_row, by_column); });
    if (opposites.size() == 0) return with_transpose(download(device, arrays->rows));
    return TwoWayPattern{download(device, arrays->rows),
                         symmetric ? Pattern() : download(device, arrays->transposed),
                         download(device, opposites), symmetric};
  };
  const auto fetch_sources = [=] { return download(*machine.executor, arrays->sources); };
  return std::make_shared<const DevicePattern>(DevicePattern{
      context, arrays, by_row, by_column, OnDemand<const Index*>::from(keep_opposites),
      arrays->sources.data(), has_full_diagonal(machine, by_row),
      OnDemand<TwoWayPattern>::from(fetch_pattern), OnDemand<Array<Index>>::from(fetch_sources)});
}

}  // namespace frond::detail::gpu
