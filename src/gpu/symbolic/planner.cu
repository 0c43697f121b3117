// From a pattern on the device to a plan there. The host gets the orders and the shapes of the
// fronts, and the rest when it asks.
#include "gpu/annotation.hpp"
#include "gpu/gpu.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/symbolic/ordering/ordering.cuh"
#include "gpu/symbolic/symbolic.hpp"
#include "gpu/symbolic/tree/tree.cuh"
#include "symbolic/tree/children.hpp"

namespace frond::detail::gpu {
namespace {

// The parts of the work, by their usual share of its time.
constexpr double ordering_share = 0.7;
constexpr double symbolic_share = 0.25;

struct Ordered {
  DeviceGraph graph;
  Buffer<Index> order;
  Ordering method;
};

// The order is a post-order, since the host chooses supporters in parallel only on runs of steps
// that are subtrees.
Buffer<Index> order_in_subtrees(OrderingJob& job, const DeviceGraph& graph) {
  const Buffer<Index> order = order_graph(job, graph);
  if (job.is_abandoned()) return {};
  return elimination_tree(job.machine, graph.view(), order).order;
}

// Without the second of each pair.
Buffer<Index> order_pairs(OrderingJob& job, const DeviceGraph& graph,
                          const PivotConstraints& constraints) {
  const DeviceMachine& machine = job.machine;
  const Buffer<Role> roles = uploaded(machine, constraints.role);
  const Buffer<Index> mates = uploaded(machine, constraints.mate);
  const Buffer<Index> firsts = table<Index>(
      machine, graph.n(), [role = roles.data(), mate = mates.data()] FROND_STEP(Index v) {
        return role[v] == Role::paired ? min(v, mate[v]) : v;
      });
  const Buffer<Index> leaders = machine.select(
      graph.n(), [first = firsts.data()] FROND_STEP(Index v) { return first[v] == v; });
  const Buffer<Index> group =
      gathered(machine, places_in(machine, leaders, graph.n()).data(), firsts);
  return gathered(
      machine, leaders.data(),
      order_in_subtrees(job, contracted(machine, graph.view(), group, length(leaders))));
}

OnDemand<EntryMap> on_demand(const std::shared_ptr<const DevicePlan>& plan,
                             const DevicePlan::Entries& map) {
  return OnDemand<EntryMap>::from([plan, &map] {
    Executor& device = *plan->device;
    return EntryMap{download(device, map.offsets), download(device, map.entry),
                    download(device, map.place)};
  });
}

OnDemand<Array<Index>> on_demand(const std::shared_ptr<const DevicePlan>& plan,
                                 const Buffer<Index>& list) {
  return OnDemand<Array<Index>>::from([plan, &list] { return download(*plan->device, list); });
}

Plan host_side(const std::shared_ptr<const DevicePlan>& there, bool symmetric) {
  const Annotation range("fetch");
  Executor& device = *there->device;
  Plan plan;
  plan.on_device = there;
  plan.symmetric = symmetric;
  plan.column_order = download(device, there->column_order);
  plan.row_order =
      download(device, there->row_order.size() > 0 ? there->row_order : there->column_order);
  AssemblyTree& tree = plan.tree;
  tree.first = download(device, there->first);
  tree.parent = download(device, there->parent);
  const Array<Index> offsets = download(device, there->boundary_offsets);
  tree.boundary_offsets.assign(offsets.begin(), offsets.end());
  list_children(tree);
  tree.boundary_list = on_demand(there, there->boundary_list);
  tree.relative_list = on_demand(there, there->relative_list);
  plan.lower = on_demand(there, there->lower);
  if (!symmetric) plan.upper = on_demand(there, there->upper);
  return plan;
}

class Planner final : public DevicePlanner {
 public:
  explicit Planner(const DevicePattern& pattern)
      : pattern_(pattern), machine_{{make_executor(pattern.context)}}, hold_(pattern.context) {}

  void order_ahead(const OrderingRequest& request, const std::atomic<bool>& abandoned) override {
    const Annotation range("order ahead");
    Progress unwatched;
    OrderingJob job{machine_, request, unwatched, 0, &abandoned};
    DeviceGraph graph = pattern_graph(machine_, pattern_, nullptr);
    Buffer<Index> order = order_in_subtrees(job, graph);
    if (order.size() > 0) ahead_ = {std::move(graph), std::move(order), job.method};
  }

  Plan plan(std::span<const Index> row_of_column, const PivotConstraints& constraints,
            bool symmetric, const OrderingRequest& request, Progress& progress) override {
    const Buffer<Index> rows(machine_.executor, row_of_column);
    Ordered ordered = order(rows, constraints, request, progress);
    Buffer<Tie> ties;
    if (!constraints.empty()) {
      const Annotation range("constrain");
      with_threads(thread_count(), [&] {
        const ConstrainedOrder steps =
            constrain_order(download(*machine_.executor, ordered.order), constraints);
        ordered.order = uploaded(machine_, steps.order);
        ties = uploaded(machine_, steps.ties);
      });
    }

    const auto there = std::make_shared<DevicePlan>();
    there->device = machine_.executor;
    const FactorCost cholesky = plan_fronts(ordered, ties, symmetric, *there);
    if (rows.size() > 0) there->row_order = gathered(machine_, rows.data(), there->column_order);
    {
      const Annotation range("maps");
      map_fronts(machine_, pattern_.by_row, std::move(ordered.graph), symmetric, *there);
    }
    Plan plan;
    with_threads(thread_count(), [&] { plan = host_side(there, symmetric); });
    const FactorCost cost = symmetric ? cholesky : lu_cost_of_cholesky(cholesky, plan.tree.n());
    plan.factor_nnz = cost.nnz;
    plan.factor_flops = cost.flops;
    plan.ordering = ordered.method;
    progress.advance(symbolic_share);
    return plan;
  }

 private:
  Ordered order(const Buffer<Index>& row_of_column, const PivotConstraints& constraints,
                const OrderingRequest& request, Progress& progress) {
    const Annotation range("order");
    const bool pairs = has_pairs(constraints);
    Ordered result = std::exchange(ahead_, {});
    if (result.order.size() > 0 && !pairs && row_of_column.size() == 0) {
      progress.advance(ordering_share);
      return result;
    }
    result = {};
    result.graph = pattern_graph(machine_, pattern_, inverse_of(machine_, row_of_column).data());
    OrderingJob job{machine_, request, progress, ordering_share, nullptr};
    result.order = pairs                  ? order_pairs(job, result.graph, constraints)
                   : !constraints.empty() ? order_in_subtrees(job, result.graph)
                                          : order_graph(job, result.graph);
    result.method = job.method;
    return result;
  }

  // Returns the cost of a Cholesky factor.
  FactorCost plan_fronts(const Ordered& ordered, const Buffer<Tie>& ties, bool symmetric,
                         DevicePlan& plan) const {
    const Annotation range("tree");
    const GraphView graph = ordered.graph.view();
    const NodeTree tree = elimination_tree(machine_, graph, ordered.order);
    const NodeCounts counts = column_counts(machine_, graph, tree);
    const FrontCostModel cost = gpu_front_cost(static_cast<double>(counts.cholesky.nnz - graph.n));
    find_fronts(machine_, tree, counts, ordered.order, ties, symmetric ? cost : cost.for_lu(),
                widest_gpu_front, plan);
    return counts.cholesky;
  }

  const DevicePattern& pattern_;
  DeviceMachine machine_;
  PoolHold hold_;
  Ordered ahead_{};
};

}  // namespace

std::unique_ptr<DevicePlanner> make_planner(const DevicePattern& pattern) {
  return std::make_unique<Planner>(pattern);
}

}  // namespace frond::detail::gpu
