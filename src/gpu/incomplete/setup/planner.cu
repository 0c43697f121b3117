// From a pattern on the device, or from a plan on the host, to the schedule of its rows.
#include "gpu/gpu.hpp"
#include "gpu/incomplete/schedule/row_tiles.hpp"
#include "gpu/incomplete/setup/steps.cuh"
#include "gpu/runtime/pool.hpp"

namespace frond::detail::gpu {
namespace {

// One thread goes from tile to tile through the nodes that begin among so many rows.
constexpr Index rows_tiled_together = 1024;

// The rows in their new order, in groups: a level has one for each width of its nodes.
struct Groups {
  Labels of_rows;
  Index widest = 1;
  Buffer<Index> starts = {};
};

TiledRows tiled(const DeviceMachine& machine, DeviceRows rows, const Groups& groups) {
  const RowsView view = rows.view();
  const Index* group = groups.of_rows.of_row.data();
  const Index* first_row = groups.starts.data();
  const Index widest = groups.widest;
  // An empty triangle has no blocks on its diagonal, so its rows go one by one.
  const auto width_at = [=] FROND_STEP(Index i) {
    return view.nnz > 0 ? group[i] % widest + 1 : 1;
  };
  const Buffer<char> reaches = table<char>(machine, view.n, [=] FROND_STEP(Index i) {
    const Index end =
        i + min(first_row[group[i] + 1] - i, rows_tiled_together - i % rows_tiled_together);
    return static_cast<char>(nodes_in_tile(view.offsets, i, end, width_at(i)) * width_at(i));
  });
  const Buffer<char> marks = machine.zeros<char>(view.n);
  char* opens_tile = marks.data();
  const auto parts = static_cast<Index>(divide_up<Offset>(view.n, rows_tiled_together));
  machine.each(parts, [=, reach = reaches.data()] FROND_STEP(Index part) {
    const Index begin = part * rows_tiled_together;
    const Index first = first_row[group[begin]];
    for (Index i = first + round_up(begin - first, width_at(begin));
         i < view.n && i - begin < rows_tiled_together; i += __ldg(reach + i))
      opens_tile[i] = 1;
  });
  Buffer<Index> tile_first = machine.select(
      view.n + 1, [=] FROND_STEP(Index i) { return i == view.n || opens_tile[i] != 0; });
  const Index* tiles = tile_first.data();
  const Index count = triplets::length(tile_first);
  const Buffer<Index> level_first = table<Index>(
      machine, groups.of_rows.count / widest + 1,
      [=] FROND_STEP(Index l) { return rank_of(tiles, count, first_row[l * widest]); });
  return {std::move(rows), std::move(tile_first), download(*machine.executor, level_first)};
}

// `first[second[k]]`, where an empty order is the identity.
Buffer<Index> composed(const DeviceMachine& machine, Index n, const Buffer<Index>& first,
                       const Buffer<Index>& second) {
  return table<Index>(machine, n,
                      [outer = first.data(), inner = second.data()] FROND_STEP(Index k) {
                        const Index middle = inner ? inner[k] : k;
                        return outer ? outer[middle] : middle;
                      });
}

// Renumbers a triangle, and returns its transpose.
DeviceRows renumber(const DeviceMachine& machine, DeviceRows& rows, const Renumbering& numbers) {
  DeviceRows turned = transposed(machine, rows.view(), numbers);
  if (numbers.order.size() == 0) return turned;
  rows = {};
  rows = transposed(machine, turned.view());
  return turned;
}

double count_updates(const DeviceMachine& machine, RowsView lower_transposed, RowsView upper) {
  return static_cast<double>(total_of(machine, upper.n, [=] FROND_STEP(Index k) {
    return Offset{lower_transposed.length(k)} * upper.length(k);
  }));
}

// Sorts the rows by group, and keeps those of a node together. Returns how that moves them.
Renumbering sort_nodes(const DeviceMachine& machine, RowNodes nodes, const Labels& levels,
                       Groups& groups, RowSchedule& schedule) {
  const Index n = length(nodes.head);
  constexpr Index widest = Supernodes::widest;
  const Buffer<Index> heads = composed(machine, n, nodes.head, {});
  Buffer<Index> order = sorted_by(machine, std::move(nodes.head), bits_for(n));
  Buffer<Index> keys = table<Index>(
      machine, n,
      [row = order.data(), level = levels.of_row.data(), width = nodes.width.data()] FROND_STEP(
          Index k) { return level[row[k]] * widest + width[row[k]] - 1; });
  machine.sort(keys, order, bits_for(levels.count * widest));
  groups = {{std::move(keys), levels.count * widest}, widest};
  schedule.node_width = gathered(machine, nodes.width.data(), order);
  schedule.node_first =
      machine.select(n + 1, [n, row = order.data(), head = heads.data()] FROND_STEP(Index k) {
        return k == n || head[row[k]] == row[k];
      });
  Buffer<Index> position = inverse_of(machine, order);
  return {std::move(order), std::move(position)};
}

// Returns how that moves the rows, and notes their levels and nodes in the schedule.
Renumbering group_rows(const DeviceMachine& machine, const Triangles& plan, Groups& groups,
                       RowSchedule& schedule) {
  const DeviceRows columns = plan.symmetric ? DeviceRows() : transposed(machine, plan.upper.view());
  const RowsView above = plan.symmetric ? RowsView() : columns.view();
  groups.of_rows = find_levels(machine, plan.lower.view(), above);
  schedule.level_count = groups.of_rows.count;
  RowNodes nodes = find_nodes(machine, plan, above);
  if (nodes.head.size() == 0) return sort_labels(machine, groups.of_rows);
  const Labels levels = find_levels(machine, plan.lower.view(), above, nodes.head.data());
  return sort_nodes(machine, std::move(nodes), levels, groups, schedule);
}

// An empty order of the rows is the identity, and an empty one of the columns is that of the rows.
RowSchedule schedule_of(const DeviceMachine& machine, Triangles plan,
                        const Buffer<Index>& row_order, const Buffer<Index>& column_order) {
  const Index n = plan.lower.view().n;
  RowSchedule schedule;
  schedule.device = machine.executor;
  schedule.symmetric = plan.symmetric;
  Groups groups;
  Renumbering numbers = group_rows(machine, plan, groups, schedule);
  groups.starts = starts_of(machine, groups.of_rows.of_row, groups.of_rows.count);
  const auto tile = [&](DeviceRows rows) { return tiled(machine, std::move(rows), groups); };
  if (!plan.symmetric) {
    schedule.lower_transposed = tile(renumber(machine, plan.lower, numbers));
    schedule.upper_transposed = tile(renumber(machine, plan.upper, numbers));
  } else if (numbers.order.size() > 0 || plan.upper.offsets.size() == 0) {
    plan.upper = {};
    plan.upper = renumber(machine, plan.lower, numbers);
  }
  schedule.update_count =
      count_updates(machine, (plan.symmetric ? plan.upper : schedule.lower_transposed.rows).view(),
                    plan.upper.view());
  schedule.lower = tile(std::move(plan.lower));
  schedule.upper = tile(std::move(plan.upper));
  schedule.row_order = composed(machine, n, row_order, numbers.order);
  const bool matched = column_order.size() > 0;
  if (matched) schedule.column_order = composed(machine, n, column_order, numbers.order);
  schedule.position = inverse_of(machine, matched ? schedule.column_order : schedule.row_order);
  schedule.place = std::move(numbers.position);
  return schedule;
}

// The entries of sorted rows that lie on one side of the diagonal.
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

double hub_fill(const DeviceMachine& machine, RowsView rows, RowsView columns, double least) {
  return static_cast<double>(total_of(machine, rows.n, [=] FROND_STEP(Index i) {
    const bool hub = max(rows.length(i), columns.length(i)) > least;
    return hub ? Offset{rows.length(i)} * columns.length(i) : 0;
  }));
}

// Whether the rows form a chain that the host colours sooner, as those of a narrow band do. A link
// takes an H100 0.5 microseconds, in which the host fetches and colours about 64 entries.
bool has_long_chain(const DeviceMachine& machine, RowsView rows, RowsView columns) {
  constexpr Index entries_for_a_link = 64;
  constexpr Index shortest_chain = 10'000;
  constexpr Index longest_link = 4;
  const Buffer<Index> breaks = machine.select(rows.n + 1, [=] FROND_STEP(Index i) {
    const auto is_linked = [i](RowsView side) {
      const Index* row = side.columns + side.offsets[i];
      const Index earlier = rank_of(row, side.length(i), i);
      return earlier > 0 && row[earlier - 1] >= i - longest_link;
    };
    return i == rows.n || !(is_linked(rows) || is_linked(columns));
  });
  const Index least = std::max(shortest_chain, rows.nnz / entries_for_a_link);
  return holds_for_any(
      machine, triplets::length(breaks) - 1,
      [least, at = breaks.data()] FROND_STEP(Index k) { return at[k + 1] - at[k] > least; });
}

Renumbering order_of(const DeviceMachine& machine, const DevicePattern& pattern,
                     const IncompleteRequest& request, Progress& progress) {
  if (request.ordering.method == Ordering::natural) return {};
  if (request.ordering.method == Ordering::color &&
      !has_long_chain(machine, pattern.by_row, pattern.by_column)) {
    Labels colors =
        find_colors(machine, pattern.by_row, pattern.symmetric() ? RowsView() : pattern.by_column);
    return sort_labels(machine, colors);
  }
  Buffer<Index> order =
      request.given_order.empty()
          ? uploaded(machine, order_incomplete(*pattern.on_host, request, progress).columns)
          : Buffer<Index>(machine.executor, request.given_order);
  Buffer<Index> position = inverse_of(machine, order);
  return {std::move(order), std::move(position)};
}

Triangles split(const DeviceMachine& machine, const DevicePattern& pattern,
                const Renumbering& numbers, Sides sides) {
  const bool moves = numbers.order.size() > 0;
  const DeviceRows moved = moves ? transposed(machine, pattern.by_column, numbers) : DeviceRows();
  const RowsView rows = moves ? moved.view() : pattern.by_row;
  const auto side = [&](bool lower) {
    if (sides != (lower ? Sides::upper : Sides::lower)) return triangle_of(machine, rows, lower);
    return DeviceRows{machine.zeros<Index>(Offset{rows.n} + 1), {}};
  };
  return {side(true), side(false), pattern.symmetric() && sides == Sides::both};
}

}  // namespace

PlannedRows plan_rows(const DevicePattern& pattern, const IncompleteRequest& request,
                      Progress& progress) {
  const DeviceMachine machine{{make_executor(pattern.context)}};
  const PoolHold hold(pattern.context);
  IncompleteRequest settled = request;
  settled.ordering.method = ordering_for(
      request, pattern.by_row.n, pattern.by_row.nnz,
      [&](double least) { return hub_fill(machine, pattern.by_row, pattern.by_column, least); },
      [&]() -> const TwoWayPattern& { return *pattern.on_host; });
  const Renumbering numbers = order_of(machine, pattern, settled, progress);
  progress.advance(ordering_share);
  Triangles plan = with_fill(machine, split(machine, pattern, numbers, request.sides),
                             request.level, progress, (1 - ordering_share) / 2);
  return {
      std::make_shared<const RowSchedule>(schedule_of(machine, std::move(plan), numbers.order, {})),
      settled.ordering.method};
}

std::shared_ptr<const RowSchedule> schedule_rows(const std::shared_ptr<Executor>& device,
                                                 const IncompletePlan& plan) {
  const DeviceMachine machine{{device}};
  const PoolHold hold(device->context());
  const auto rows_of = [&](const Pattern& pattern) {
    return DeviceRows{uploaded(machine, pattern.offsets), uploaded(machine, pattern.columns)};
  };
  const bool matched = !plan.symmetric && plan.row_order != plan.column_order;
  RowSchedule schedule = schedule_of(
      machine,
      {rows_of(plan.lower), plan.symmetric ? DeviceRows() : rows_of(plan.upper), plan.symmetric},
      uploaded(machine, plan.row_order),
      matched ? uploaded(machine, plan.column_order) : Buffer<Index>());
  schedule.place = {};
  return std::make_shared<const RowSchedule>(std::move(schedule));
}

}  // namespace frond::detail::gpu
