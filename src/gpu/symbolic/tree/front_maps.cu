// The boundaries of the fronts, and the place of every row and entry in them.
//
// Row i is in the boundary of the fronts on the paths from its earlier neighbours up to its own.
// With those neighbours in post-order, the path from each ends where it reaches the subtree that
// holds the next (Liu, ACM Trans. Math. Softw. 12, 1986). So each boundary row is met once, by one
// thread.
#include <frond/error.hpp>

#include <limits>

#include "gpu/symbolic/tree/tree.cuh"

namespace frond::detail::gpu {
namespace {

struct Fronts {
  const Index* first;
  const Index* boundary_offsets;
  const Index* boundary;

  // Among the planned rows of front f.
  [[nodiscard]] FROND_INLINE Index place(Index f, Index position) const {
    if (position < first[f + 1]) return position - first[f];
    const Index begin = boundary_offsets[f];
    return first[f + 1] - first[f] +
           rank_of(boundary + begin, boundary_offsets[f + 1] - begin, position);
  }
};

// Keys of a row and of an earlier front with an entry in it, ascending. They may repeat.
Buffer<Key> touched_fronts(const DeviceMachine& machine, GraphView g, const Index* position,
                           const Index* front_of, PairKeys pair) {
  const Buffer<Index> fronts =
      table<Index>(machine, g.n, [=] FROND_STEP(Index v) { return front_of[position[v]]; });
  const Index* front = fronts.data();
  const Buffer<Index> edges = machine.select(g.edges, [=] FROND_STEP(Index e) {
    const Index f = front[g.to[e]];
    const bool repeats = e > 0 && g.from[e - 1] == g.from[e] && front[g.to[e - 1]] == f;
    return f < front[g.from[e]] && !repeats;
  });
  Buffer<Key> keys = table<Key>(machine, length(edges), [=, at = edges.data()] FROND_STEP(Index k) {
    return pair(position[g.from[at[k]]], front[g.to[at[k]]]);
  });
  machine.sort(keys, pair.low_bits + bits_for(g.n));
  return keys;
}

struct Paths {
  const Key* keys;
  Index count;
  PairKeys pair;
  const Index* front_of;
  const Index* parent;

  // Calls `visit(front, row)` along the path of key k.
  template <class Visit>
  FROND_INLINE void walk(Index k, Visit visit) const {
    const Index row = pair.high(keys[k]);
    const bool last = k + 1 == count || pair.high(keys[k + 1]) != row;
    const Index end = last ? front_of[row] : pair.low(keys[k + 1]);
    for (Index f = pair.low(keys[k]); f < end; f = parent[f]) visit(f, row);
  }
};

// Returns the front of each item of the boundary list.
Buffer<Index> list_boundaries(const DeviceMachine& machine, const Paths& paths, DevicePlan& plan) {
  const Buffer<Index> starts = table<Index>(machine, paths.count + 1, [=] FROND_STEP(Index k) {
    Index steps = 0;
    if (k < paths.count) paths.walk(k, [&](Index, Index) { ++steps; });
    return steps;
  });
  Index* start = starts.data();
  const Offset total = total_of(machine, paths.count, [=] FROND_STEP(Index k) { return start[k]; });
  if (total + length(plan.column_order) >= std::numeric_limits<Index>::max())
    throw Error(ErrorCode::out_of_memory, "the fronts have more than 2^31 rows in all");
  machine.scan(start, paths.count + 1);
  Buffer<Index> fronts = machine.array<Index>(total);
  plan.boundary_list = machine.array<Index>(total);
  machine.each(paths.count,
               [=, front = fronts.data(), rows = plan.boundary_list.data()] FROND_STEP(Index k) {
                 Index item = start[k];
                 paths.walk(k, [&](Index f, Index row) {
                   front[item] = f;
                   rows[item++] = row;
                 });
               });
  machine.sort(fronts, plan.boundary_list, paths.pair.low_bits);
  plan.boundary_offsets = starts_of(machine, fronts, length(plan.parent));
  return fronts;
}

// The positions of the entries of a pattern.
struct Placed {
  RowsView pattern;
  const Index* row;  // of each entry
  const Index* row_position;
  const Index* column_position;

  // Its position in the triangle's own direction, and in the other.
  [[nodiscard]] FROND_INLINE Index along(bool lower, Index e) const {
    return lower ? column_position[pattern.columns[e]] : row_position[row[e]];
  }
  [[nodiscard]] FROND_INLINE Index across(bool lower, Index e) const { return along(!lower, e); }
};

DevicePlan::Entries map_entries(const DeviceMachine& machine, const Placed& placed, Fronts fronts,
                                const Index* front_of, bool lower) {
  DevicePlan::Entries map;
  map.entry = machine.select(placed.pattern.nnz, [=] FROND_STEP(Index e) {
    return placed.across(lower, e) >= placed.along(lower, e) + (lower ? 0 : 1);
  });
  Buffer<Index> lines = table<Index>(
      machine, length(map.entry),
      [=, entry = map.entry.data()] FROND_STEP(Index k) { return placed.along(lower, entry[k]); });
  machine.sort(lines, map.entry, bits_for(placed.pattern.n));
  map.offsets = starts_of(machine, lines, placed.pattern.n);
  map.place = table<Index>(machine, length(lines),
                           [=, line = lines.data(), entry = map.entry.data()] FROND_STEP(Index k) {
                             return fronts.place(front_of[line[k]], placed.across(lower, entry[k]));
                           });
  return map;
}

}  // namespace

void map_fronts(const DeviceMachine& machine, RowsView pattern, DeviceGraph graph, bool symmetric,
                DevicePlan& plan) {
  const Index count = length(plan.parent);
  const Buffer<Index> columns = inverse_of(machine, plan.column_order);
  const Buffer<Index> front_of = rows_of_entries(machine, plan.first.data(), count, pattern.n);
  const PairKeys pair{bits_for(count)};
  Buffer<Key> keys = touched_fronts(machine, graph.view(), columns.data(), front_of.data(), pair);
  graph = {};
  const Buffer<Index> owners = list_boundaries(
      machine, {keys.data(), length(keys), pair, front_of.data(), plan.parent.data()}, plan);
  keys = {};
  const Fronts fronts{plan.first.data(), plan.boundary_offsets.data(), plan.boundary_list.data()};
  plan.relative_list =
      table<Index>(machine, length(owners),
                   [=, owner = owners.data(), parent = plan.parent.data()] FROND_STEP(Index k) {
                     return fronts.place(parent[owner[k]], fronts.boundary[k]);
                   });

  const Buffer<Index> own_rows = inverse_of(machine, plan.row_order);
  const Buffer<Index> rows = rows_of_entries(machine, pattern.offsets, pattern.n, pattern.nnz);
  const Placed placed{pattern, rows.data(), own_rows.size() > 0 ? own_rows.data() : columns.data(),
                      columns.data()};
  plan.lower = map_entries(machine, placed, fronts, front_of.data(), true);
  if (!symmetric) plan.upper = map_entries(machine, placed, fronts, front_of.data(), false);
}

}  // namespace frond::detail::gpu
