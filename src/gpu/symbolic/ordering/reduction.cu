// Each step here orders a graph through a smaller one, as symbolic/ordering/reduction.hpp does.
#include <cmath>

#include "core/tasks.hpp"
#include "gpu/symbolic/ordering/ordering.cuh"
#include "symbolic/ordering/reduction.hpp"

namespace frond::detail::gpu {
namespace {

// A GPU needs a millisecond or two for each level of a dissection, however small. The host orders a
// graph of this size as quickly, and chooses between dissection and minimum degree.
constexpr Index least_dissected = 8192;
// More dense vertices may not fill their block, which the host's choice heeds.
constexpr Index most_dense = 1024;

using Orderer = Buffer<Index> (*)(OrderingJob&, const DeviceGraph&);

Buffer<Index> order_on_host(OrderingJob& job, const DeviceGraph& graph) {
  if (job.is_abandoned()) return {};
  OrderingResult result;
  with_threads(thread_count(), [&] {
    result = order_graph(download(job.machine, graph), job.request, job.progress, job.share);
  });
  job.method = result.method;
  return uploaded(job.machine, result.order);
}

void append(const DeviceMachine& machine, const Buffer<Index>& part, Index*& end) {
  machine.executor->copy(end, part.data(), part.size());
  end += part.size();
}

Buffer<Index> dissect(OrderingJob& job, const DeviceGraph& graph) {
  Buffer<Index> order;
  if (graph.n() >= least_dissected) order = order_by_dissection(job, graph);
  return order.size() > 0 ? std::move(order) : order_on_host(job, graph);
}

Buffer<Index> with_dense_last(OrderingJob& job, const DeviceGraph& graph) {
  const DeviceMachine& machine = job.machine;
  const GraphView g = graph.view();
  const auto limit = static_cast<Index>(std::min<double>(dense_degree(g.n, g.edges), g.n));
  const Buffer<Index> dense =
      machine.select(g.n, [=] FROND_STEP(Index v) { return g.degree(v) > limit; });
  if (dense.size() == 0) return dissect(job, graph);
  if (length(dense) > most_dense) return order_on_host(job, graph);
  const Buffer<Index> kept =
      machine.select(g.n, [=] FROND_STEP(Index v) { return g.degree(v) <= limit; });
  const Buffer<Index> inner = dissect(job, induced(machine, g, kept));
  if (job.is_abandoned()) return {};
  Buffer<Index> order = machine.array<Index>(g.n);
  Index* end = order.data();
  append(machine, gathered(machine, kept.data(), inner), end);
  append(machine, dense, end);
  return order;
}

// The first of each vertex's class. Indistinguishable vertices are adjacent, and have the same hash
// of their closed neighbourhoods. A collision can cost fill, but never validity.
Buffer<Index> find_leaders(const DeviceMachine& machine, const DeviceGraph& graph) {
  const GraphView g = graph.view();
  const Buffer<Sum> sums = sums_by_group<1>(
      machine, graph.from, g.n, [g] FROND_STEP(Index e, int) { return scrambled(g.to[e]); });
  const Buffer<Sum> hashes = table<Sum>(
      machine, g.n, [sum = sums.data()] FROND_STEP(Index v) { return sum[v] + scrambled(v); });
  const Buffer<Index> twins = identity(machine, g.n);
  Index* least = twins.data();
  machine.each(g.edges, [=, hash = hashes.data()] FROND_STEP(Index e) {
    if (g.to[e] < g.from[e] && hash[g.to[e]] == hash[g.from[e]])
      lower_to(least + g.from[e], g.to[e]);
  });
  return table<Index>(
      machine, g.n, [=] FROND_STEP(Index v) { return least[least[v]] == least[v] ? least[v] : v; });
}

Buffer<Index> with_twins_merged(OrderingJob& job, const DeviceGraph& graph, Orderer orderer) {
  const DeviceMachine& machine = job.machine;
  const GraphView g = graph.view();
  const Buffer<Index> leaders = find_leaders(machine, graph);
  const Index* leader = leaders.data();
  const Buffer<Index> kept =
      machine.select(g.n, [=] FROND_STEP(Index v) { return leader[v] == v; });
  if (length(kept) == g.n) return orderer(job, graph);

  const Buffer<Index> weights = machine.zeros<Index>(g.n);
  machine.each(g.n, [=, to = weights.data()] FROND_STEP(Index v) {
    atomicAdd(to + leader[v], g.weights[v]);
  });
  GraphView classes = g;
  classes.weights = weights.data();
  const Buffer<Index> inner = orderer(job, induced(machine, classes, kept));
  if (job.is_abandoned()) return {};
  const Buffer<Index> step = places_in(machine, gathered(machine, kept.data(), inner), g.n);
  return sorted_by(machine, gathered(machine, step.data(), leaders), bits_for(length(kept)));
}

Buffer<Index> through_core(OrderingJob& job, const DeviceGraph& graph) {
  const DeviceMachine& machine = job.machine;
  const Core core = find_core(machine, graph);
  if (core.rounds.empty()) return with_dense_last(job, graph);
  Buffer<Index> inner;
  if (core.graph.n() > 0) {
    inner = with_twins_merged(job, core.graph, with_dense_last);
  } else {
    job.progress.advance(job.share);
  }
  if (job.is_abandoned()) return {};
  Buffer<Index> order = machine.array<Index>(graph.n());
  Index* end = order.data();
  for (const Buffer<Index>& round : core.rounds) append(machine, round, end);
  append(machine, gathered(machine, core.names.data(), inner), end);
  return order;
}

}  // namespace

Buffer<Index> order_graph(OrderingJob& job, const DeviceGraph& graph) {
  return with_twins_merged(job, graph, through_core);
}

}  // namespace frond::detail::gpu
