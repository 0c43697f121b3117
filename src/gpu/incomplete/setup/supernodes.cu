// Finds the rows that share their structure, as the unknowns of one mesh node do. A row continues
// the last that it depends on if the two have the same other entries, in their rows and in their
// columns. Nothing comes between them then, so they can be made neighbours whatever their order.
#include "gpu/incomplete/setup/steps.cuh"
#include "symbolic/incomplete/supernodes.hpp"

namespace frond::detail::gpu {
namespace {

FROND_INLINE bool same(const Index* first, const Index* second, Index count) {
  for (Index k = 0; k < count; ++k) {
    if (first[k] != second[k]) return false;
  }
  return true;
}

// Whether row i has the entries of row p, and then p.
FROND_INLINE bool extends(RowsView rows, Index i, Index p) {
  const Index* row = rows.columns + rows.offsets[i];
  const Index count = rows.length(p);
  return rows.length(i) == count + 1 && row[count] == p &&
         same(row, rows.columns + rows.offsets[p], count);
}

// Whether row p has i, and then the entries of row i.
FROND_INLINE bool precedes(RowsView rows, Index p, Index i) {
  const Index* row = rows.columns + rows.offsets[p];
  const Index count = rows.length(i);
  return rows.length(p) == count + 1 && row[0] == i &&
         same(row + 1, rows.columns + rows.offsets[i], count);
}

// Whether the rows that continue others have enough of the entries. A node's first row is not among
// them, so they have half of its entries or more.
bool are_enough(const DeviceMachine& machine, RowsView rows, const Buffer<Index>& continued) {
  const Offset entries =
      total_of(machine, rows.n, [rows, of = continued.data()] FROND_STEP(Index i) {
        return Offset{of[i] != none ? rows.length(i) : 0};
      });
  return static_cast<double>(entries) > Supernodes::least_share / 2 * rows.nnz;
}

// Cuts each chain of rows into nodes of nearly equal width.
RowNodes cut_chains(const DeviceMachine& machine, const Buffer<Index>& continued) {
  const Index n = length(continued);
  const Buffer<Index> successors = filled_with<Index>(machine, n, none);
  const Index* before = continued.data();
  Index* next = successors.data();
  machine.each(n, [=] FROND_STEP(Index i) {
    if (before[i] != none) next[before[i]] = i;
  });
  RowNodes nodes{machine.array<Index>(n), machine.array<char>(n)};
  machine.each(n, [=, head = nodes.head.data(), widths = nodes.width.data()] FROND_STEP(Index i) {
    if (before[i] != none) return;
    Index left = 0;
    for (Index k = i; k != none; k = next[k]) ++left;
    while (left > 0) {
      const Index width = left / divide_up<Index>(left, Supernodes::widest);
      const Index first = i;
      for (Index k = 0; k < width; ++k, i = next[i]) {
        head[i] = first;
        widths[i] = static_cast<char>(width);
      }
      left -= width;
    }
  });
  return nodes;
}

}  // namespace

RowNodes find_nodes(const DeviceMachine& machine, const Triangles& plan,
                    RowsView upper_transposed) {
  const RowsView lower = plan.lower.view();
  const RowsView earlier = lower.nnz > 0 ? lower : upper_transposed;
  const Offset entries = Offset{lower.nnz} + (plan.symmetric ? lower : upper_transposed).nnz;
  if (entries + lower.n < Offset{Supernodes::least_shared_columns} * lower.n) return {};
  const Buffer<Index> continued = table<Index>(machine, lower.n, [=] FROND_STEP(Index i) {
    const Index p = earlier.length(i) > 0 ? earlier.columns[earlier.offsets[i + 1] - 1] : none;
    return p != none && extends(earlier, i, p) ? p : none;
  });
  if (!are_enough(machine, earlier, continued)) return {};

  const DeviceRows columns = lower.nnz > 0 ? transposed(machine, lower) : DeviceRows();
  const RowsView lower_transposed = lower.nnz > 0 ? columns.view() : RowsView();
  const RowsView upper = upper_transposed.nnz > 0 ? plan.upper.view() : RowsView();
  machine.each(lower.n, [=, of = continued.data()] FROND_STEP(Index i) {
    const Index p = of[i];
    if (p == none) return;
    if ((lower.nnz > 0 && !precedes(lower_transposed, p, i)) ||
        (upper.nnz > 0 && !(precedes(upper, p, i) && extends(upper_transposed, i, p))))
      of[i] = none;
  });
  return are_enough(machine, earlier, continued) ? cut_chains(machine, continued) : RowNodes();
}

}  // namespace frond::detail::gpu
