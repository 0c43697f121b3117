// Reading, transposing and splitting patterns on the device.
#include <mutex>

#include "gpu/gpu.hpp"
#include "gpu/incomplete/setup/steps.cuh"
#include "gpu/runtime/pool.hpp"

namespace frond::detail::gpu {
namespace {

// A zero-based copy, with `none` for what lies outside [0, limit).
template <class I>
Buffer<Index> narrowed(const DeviceMachine& machine, const I* given, Index count, int base,
                       Offset limit) {
  return table<Index>(machine, count, [=] FROND_STEP(Index k) {
    const Offset index = given[k];
    return index >= base && index < limit + base ? static_cast<Index>(index - base) : none;
  });
}

Buffer<Index> narrowed(const DeviceMachine& machine, IndexView view, int base, Offset limit) {
  const auto count = static_cast<Index>(view.size());
  return view.width() == 4
             ? narrowed(machine, static_cast<const std::int32_t*>(view.data()), count, base, limit)
             : narrowed(machine, static_cast<const std::int64_t*>(view.data()), count, base, limit);
}

bool has_sorted_rows(const DeviceMachine& machine, RowsView a) {
  return !holds_for_any(machine, std::max(a.n, a.nnz), [a] FROND_STEP(Index k) {
    if (k == 0 && (a.offsets[0] != 0 || a.offsets[a.n] != a.nnz)) return true;
    if (k < a.n && a.offsets[k] > a.offsets[k + 1]) return true;
    if (k >= a.nnz) return false;
    if (a.columns[k] == none) return true;
    return k > 0 && a.columns[k] <= a.columns[k - 1] && k != a.offsets[row_of(a.offsets, a.n, k)];
  });
}

// Sets `opposite[k]` to the entry (j, i) of `a`, for each entry k = (i, j) of `b`. Returns whether
// all are there.
bool find_opposites(const DeviceMachine& machine, RowsView a, RowsView b, Index* opposite) {
  return !holds_for_any(machine, b.nnz, [=] FROND_STEP(Index k) {
    opposite[k] = find_in(a.offsets, a.columns, b.columns[k], row_of(b.offsets, b.n, k));
    return opposite[k] == none;
  });
}

class OwnPattern final : public DevicePattern {
 public:
  OwnPattern(const DeviceMachine& machine, DeviceRows rows)
      : device_(machine.executor),
        rows_(std::move(rows)),
        opposite_(machine.array<Index>(rows_.nnz())) {
    by_row = by_column = rows_.view();
    row_entry = opposite_.data();
    if (find_opposites(machine, by_row, by_row, opposite_.data())) return;
    transposed_ = transposed(machine, by_row);
    by_column = transposed_.view();
    find_opposites(machine, by_row, by_column, opposite_.data());
  }

  [[nodiscard]] const TwoWayPattern& on_host() const override {
    std::call_once(fetched_, [&] {
      copy_ = {download(*device_, rows_), symmetric() ? Pattern() : download(*device_, transposed_),
               download(*device_, opposite_), symmetric()};
    });
    return copy_;
  }
  [[nodiscard]] const Context& context() const override { return device_->context(); }

 private:
  std::shared_ptr<Executor> device_;
  DeviceRows rows_;
  DeviceRows transposed_;
  Buffer<Index> opposite_;
  mutable std::once_flag fetched_;
  mutable TwoWayPattern copy_;
};

}  // namespace

std::shared_ptr<const DevicePattern> read_rows(const PatternView& view, const Context& context) {
  const DeviceMachine machine{{make_executor(context)}};
  const PoolHold hold(context);
  DeviceRows rows{narrowed(machine, view.outer(), view.base(), view.nnz() + 1),
                  narrowed(machine, view.inner(), view.base(), view.n())};
  if (!has_sorted_rows(machine, rows.view())) return nullptr;
  return std::make_shared<const OwnPattern>(machine, std::move(rows));
}

Buffer<Index> inverse_of(const DeviceMachine& machine, const Buffer<Index>& order) {
  Buffer<Index> position = machine.array<Index>(order.size());
  machine.each(triplets::length(order), [from = order.data(), to = position.data()] FROND_STEP(
                                            Index k) { to[from[k]] = k; });
  return position;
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
  machine.sort(new_columns, new_rows, std::bit_width(static_cast<unsigned>(rows.n)));
  const Index* sorted = new_columns.data();
  return {table<Index>(machine, rows.n + 1,
                       [=] FROND_STEP(Index j) { return rank_of(sorted, rows.nnz, j); }),
          std::move(new_rows)};
}

DeviceRows triangle_of(const DeviceMachine& machine, RowsView rows, bool lower) {
  Buffer<Index> offsets = offsets_of(machine, rows.n, [=] FROND_STEP(Index i) {
    const Index before = rank_of(rows.columns + rows.offsets[i], rows.length(i), lower ? i : i + 1);
    return lower ? before : rows.length(i) - before;
  });
  const Index* starts = offsets.data();
  Buffer<Index> columns =
      table<Index>(machine, machine.read(offsets, rows.n), [=] FROND_STEP(Index k) {
        const Index edge = row_of(starts, rows.n, k) + (lower ? 0 : 1);
        return rows.columns[rows.offsets[edge] + (k - starts[edge])];
      });
  return {std::move(offsets), std::move(columns)};
}

}  // namespace frond::detail::gpu
