// The column counts by the marks of symbolic/tree/column_counts.cpp, with a thread for each entry.
#include "gpu/symbolic/tree/tree.cuh"

namespace frond::detail::gpu {
namespace {

// The entries under the diagonal as keys of their row and column, ascending.
Buffer<Key> lower_entries(const DeviceMachine& machine, GraphView g, const Index* node,
                          PairKeys pair) {
  const Buffer<Index> once =
      machine.select(g.edges, [g] FROND_STEP(Index e) { return g.from[e] < g.to[e]; });
  Buffer<Key> keys = table<Key>(machine, length(once), [=, at = once.data()] FROND_STEP(Index k) {
    const Index a = node[g.from[at[k]]];
    const Index b = node[g.to[at[k]]];
    return pair(max(a, b), min(a, b));
  });
  machine.sort(keys, 2 * pair.low_bits);
  return keys;
}

// For each node, the top of its heavy path.
Buffer<Index> path_tops(const DeviceMachine& machine, const Buffer<Index>& parents) {
  const Index* parent = parents.data();
  const Buffer<Index> tops =
      machine.select(length(parents), [=] FROND_STEP(Index k) { return parent[k] != k + 1; });
  return table<Index>(machine, length(parents),
                      [top = tops.data(), count = length(tops)] FROND_STEP(Index k) {
                        return top[rank_of(top, count, k)];
                      });
}

// The sum of the squares is taken in two parts, so that neither overflows.
FactorCost cost_of(const DeviceMachine& machine, const Buffer<Index>& counts) {
  constexpr int low_bits = 27;
  const Index n = length(counts);
  const Index* below = counts.data();
  const Offset nnz = total_of(machine, n, [=] FROND_STEP(Index k) { return below[k] + 1; });
  const Offset high = total_of(machine, n, [=] FROND_STEP(Index k) {
    return (Offset{below[k]} + 1) * (below[k] + 1) >> low_bits;
  });
  const Offset low = total_of(machine, n, [=] FROND_STEP(Index k) {
    return (Offset{below[k]} + 1) * (below[k] + 1) % (1 << low_bits);
  });
  return {nnz, static_cast<double>(high) * (1 << low_bits) + static_cast<double>(low)};
}

}  // namespace

NodeCounts column_counts(const DeviceMachine& machine, GraphView g, const NodeTree& tree) {
  const PairKeys pair{bits_for(g.n)};
  const Buffer<Key> entries = lower_entries(machine, g, tree.node.data(), pair);
  const Buffer<Index> tops = path_tops(machine, tree.parent);
  const Index* first_descendant = tree.first_descendant.data();
  NodeCounts counts;
  counts.first_in_row = identity(machine, g.n);
  const Buffer<Index> marks = machine.zeros<Index>(Offset{g.n} + 1);
  Index* mark = marks.data();
  machine.each(length(entries),
               [=, entry = entries.data(), top = tops.data(), parent = tree.parent.data(),
                first_in_row = counts.first_in_row.data()] FROND_STEP(Index k) {
                 const Index row = pair.high(entry[k]);
                 const Index column = pair.low(entry[k]);
                 Index joint = row;
                 if (k > 0 && pair.high(entry[k - 1]) == row) {
                   joint = pair.low(entry[k - 1]);
                   if (first_descendant[column] <= joint) return;
                   while (top[joint] < column) joint = parent[top[joint]];
                   joint = max(joint, column);
                 } else {
                   first_in_row[row] = column;
                 }
                 atomicAdd(mark + column, 1);
                 atomicAdd(mark + joint, -1);
               });
  machine.scan(mark, g.n + 1);
  counts.below = table<Index>(machine, g.n, [=] FROND_STEP(Index k) {
    return Index(unsigned(mark[k + 1]) - unsigned(mark[first_descendant[k]]));
  });
  counts.cholesky = cost_of(machine, counts.below);
  return counts;
}

}  // namespace frond::detail::gpu
