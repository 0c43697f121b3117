#include "numeric/incomplete/planner.hpp"

#include "core/scan.hpp"
#include "symbolic/ordering/coloring.hpp"
#include "symbolic/ordering/strips.hpp"
#include "symbolic/pattern_graph.hpp"
#include "symbolic/tree/elimination_tree.hpp"

namespace frond::detail {
namespace {

// A thread of the host is worth a strip of so many entries.
constexpr Index entries_in_a_strip = 65536;

// A hub has so many times the mean number of entries in its row or column.
constexpr double hub_ratio = 4;

double hub_fill(const TwoWayPattern& pattern, double least) {
  const Pattern& by_column = pattern.by_column();
  const auto fill_of = [&](Index i) {
    const auto in_row = static_cast<double>(pattern.by_row.row(i).size());
    const auto in_column = static_cast<double>(by_column.row(i).size());
    return std::max(in_row, in_column) > least ? in_row * in_column : 0;
  };
  return sum_over<double>(pattern.n(), fill_of, item_grain);
}

// Above level 1, a path through two hubs joins the rows in the column of one to the columns in the
// row of the other. This is the fill if all meet the largest.
double joint_hub_fill(const TwoWayPattern& pattern, double least) {
  struct Hubs {
    double entries = 0;
    double longest = 0;
  };
  const auto hubs_of = [&](const Pattern& lines) {
    Hubs hubs;
    for (Index i = 0; i < lines.n(); ++i) {
      const auto length = static_cast<double>(lines.row(i).size());
      if (length > least) hubs = {hubs.entries + length, std::max(hubs.longest, length)};
    }
    return hubs;
  };
  const Hubs rows = hubs_of(pattern.by_row);
  const Hubs columns = hubs_of(pattern.by_column());
  return std::max(rows.entries * columns.longest, columns.entries * rows.longest);
}

Array<Index> order_of(const TwoWayPattern& pattern, const IncompleteRequest& request,
                      Ordering method, Progress& progress) {
  if (!request.given_order.empty()) return {request.given_order.begin(), request.given_order.end()};
  if (method == Ordering::natural || pattern.n() == 0) {
    return tabulate<Index>(pattern.n(), [](Index k) { return k; });
  }
  if (method == Ordering::colamd) return order_columns(pattern.by_column());
  OrderingRequest ordering = request.ordering;
  ordering.method = method;
  ordering.threads = std::min(ordering.threads, pattern.by_row.nnz() / entries_in_a_strip);
  if (pattern.symmetric && request.row_of_column.empty()) {  // the pattern serves as the graph
    if (method == Ordering::color) return order_by_colors(pattern.by_row);
    if (method == Ordering::strips) return order_in_strips(pattern, ordering.threads);
  }
  const Graph graph = pattern_graph(pattern, request.row_of_column);
  Array<Index> order = order_graph(graph, ordering, progress, 0).order;
  // A post-order gives the same factors, and has each subtree in one piece, as dissection does.
  return method == Ordering::amd ? elimination_tree(graph, order).order : order;
}

}  // namespace

// docs/preconditioners.md has the measurements.
Ordering ordering_for(const IncompleteRequest& request, Index n, Index nnz,
                      const std::function<double(double)>& hub_fill,
                      const std::function<const TwoWayPattern&()>& pattern) {
  if (request.ordering.method != Ordering::automatic) return request.ordering.method;
  // Hubs that came early could add more entries than the matrix has.
  const double least = hub_ratio * nnz / std::max(n, 1);
  const double fill = request.level > 0 ? hub_fill(least) : 0;
  if (fill > nnz || (fill > 0 && request.level > 1 && joint_hub_fill(pattern(), least) > nnz))
    return Ordering::amd;
  if (!request.ordering.for_gpu)
    return nnz < 2 * entries_in_a_strip ? Ordering::natural : Ordering::strips;
  const bool colored = request.level == 1 || (request.level == 0 && request.symmetric);
  return colored && request.method != TriangularMethod::neumann ? Ordering::color
                                                                : Ordering::natural;
}

IncompleteOrders order_incomplete(const TwoWayPattern& pattern, const IncompleteRequest& request,
                                  Progress& progress) {
  const Ordering method = ordering_for(
      request, pattern.n(), pattern.by_row.nnz(),
      [&](double least) { return hub_fill(pattern, least); },
      [&]() -> const TwoWayPattern& { return pattern; });
  Array<Index> columns = order_of(pattern, request, method, progress);
  const std::span<const Index> matching = request.row_of_column;
  Array<Index> rows = tabulate<Index>(
      pattern.n(), [&](Index k) { return matching.empty() ? columns[k] : matching[columns[k]]; });
  return {std::move(rows), std::move(columns), method};
}

IncompletePlan plan_incomplete(const TwoWayPattern& pattern, const IncompleteRequest& request,
                               Progress& progress) {
  IncompleteOrders orders = order_incomplete(pattern, request, progress);
  progress.advance(ordering_share);
  IncompletePlan plan = split_triangles(pattern, std::move(orders.rows), std::move(orders.columns));
  plan.ordering = orders.method;
  if (request.sides != Sides::both) {
    Pattern& unused = request.sides == Sides::lower ? plan.upper : plan.lower;
    unused.offsets = filled<Index>(plan.n() + 1, 0);
    unused.columns = Array<Index>();
    plan.symmetric = false;
  }
  add_fill(plan, request.level, progress, 1 - ordering_share);
  return plan;
}

}  // namespace frond::detail
