#include "gpu/symbolic/steps.cuh"

namespace frond::detail::gpu {

Buffer<Index> starts_of(const DeviceMachine& machine, const Buffer<Index>& values, Index count) {
  return table<Index>(machine, count + 1,
                      [sorted = values.data(), size = length(values)] FROND_STEP(Index value) {
                        return rank_of(sorted, size, value);
                      });
}

Buffer<Index> places_in(const DeviceMachine& machine, const Buffer<Index>& list, Index count) {
  Buffer<Index> places = length(list) == count ? machine.array<Index>(count)
                                               : filled_with<Index>(machine, count, none);
  machine.each(length(list),
               [from = list.data(), to = places.data()] FROND_STEP(Index k) { to[from[k]] = k; });
  return places;
}

Buffer<Index> rows_of_entries(const DeviceMachine& machine, const Index* offsets, Index n,
                              Index count) {
  return table<Index>(machine, count, [=] FROND_STEP(Index k) { return row_of(offsets, n, k); });
}

// The entries are listed by new row, and a stable sort by new column does the rest.
DeviceRows transposed(const DeviceMachine& machine, RowsView rows, const Renumbering& numbers) {
  const Index* order = numbers.order.data();
  const Index* position = numbers.position.data();
  Buffer<Index> moved;
  if (order)
    moved = offsets_of(machine, rows.n, [=] FROND_STEP(Index i) { return rows.length(order[i]); });
  const Index* starts = order ? moved.data() : rows.offsets;
  Buffer<Index> new_rows = machine.array<Index>(rows.nnz);
  Buffer<Index> new_columns =
      table<Index>(machine, rows.nnz, [=, to = new_rows.data()] FROND_STEP(Index k) {
        const Index i = to[k] = row_of(starts, rows.n, k);
        return order ? position[rows.columns[rows.offsets[order[i]] + (k - starts[i])]]
                     : rows.columns[k];
      });
  machine.sort(new_columns, new_rows, bits_for(rows.n));
  return {starts_of(machine, new_columns, rows.n), std::move(new_rows)};
}

}  // namespace frond::detail::gpu
