// Orders each leaf of a dissection in one thread block, by approximate minimum fill (Rothberg and
// Eisenstat, SIAM J. Matrix Anal. Appl. 19, 1998). A thread holds one row of the leaf's adjacency
// matrix as bits. Neighbours in the separators above share some more bits by a hash, which at worst
// makes a degree seem a little lower.
#include "core/tasks.hpp"
#include "gpu/symbolic/ordering/ordering.cuh"
#include "symbolic/ordering/minimum_degree.hpp"

namespace frond::detail::gpu {
namespace {

constexpr int inner_words = largest_leaf / 32;
constexpr int halo_bits = 384;  // over twice as many changed nothing
constexpr int row_words = inner_words + halo_bits / 32;

struct Leaves {
  const Index* first;  // the first step of each
  const Index* extent;
  const Index* step;  // of each vertex
  Index* order;
};

__global__ void __launch_bounds__(largest_leaf) order_leaf(GraphView g, Leaves leaves) {
  __shared__ unsigned rows[row_words][largest_leaf];
  __shared__ unsigned pivot_row[row_words];
  __shared__ int pivot_degree;
  __shared__ unsigned best[largest_leaf];  // the score and the thread of each step's pivot
  const Index first = leaves.first[blockIdx.x];
  const Index size = leaves.extent[first];
  const int me = thread_id();
  if (size > largest_leaf || me - lane_id() >= size) return;

  const Index v = me < size ? leaves.order[first + me] : none;
  best[me] = ~0U;
  for (int w = 0; w < row_words; ++w) rows[w][me] = w == me / 32 ? 1U << me % 32 : 0;
  for (Index e = v == none ? 0 : g.offsets[v]; v != none && e < g.offsets[v + 1]; ++e) {
    const auto place = static_cast<unsigned>(leaves.step[g.to[e]] - first);
    const unsigned bit = place < size ? place : largest_leaf + scrambled(g.to[e]) % halo_bits;
    rows[bit / 32][me] |= 1U << bit % 32;
  }
  unsigned row[row_words];
  int degree = -1;
#pragma unroll
  for (int w = 0; w < row_words; ++w) degree += __popc(row[w] = rows[w][me]);
  int clique = 0;  // how many of its neighbours the last pivot has joined
  bool waiting = v != none;
  __syncthreads();

  for (Index k = 0; k < size; ++k) {
    const auto score = static_cast<unsigned>(degree * (degree - 1) - clique * (clique - 1));
    const unsigned least = __reduce_min_sync(all_lanes, waiting ? score * largest_leaf + me : ~0U);
    if (lane_id() == 0) atomicMin(best + k, least);
    __syncthreads();
    const int pivot = static_cast<int>(best[k] % largest_leaf);
    if (me == pivot) {
      waiting = false;
      leaves.order[first + k] = v;
      pivot_degree = degree;
#pragma unroll
      for (int w = 0; w < row_words; ++w) pivot_row[w] = row[w];
    }
    __syncthreads();
    if (!waiting || (pivot_row[me / 32] >> me % 32 & 1) == 0) continue;
    clique = pivot_degree - 1;
    degree = -1;
#pragma unroll
    for (int w = 0; w < row_words; ++w) {
      row[w] |= pivot_row[w];
      if (w < inner_words && w == pivot / 32) row[w] &= ~(1U << pivot % 32);
      degree += __popc(row[w]);
    }
  }
}

// These are pieces in which no separator was found.
void order_on_host(const DeviceMachine& machine, const DeviceGraph& graph,
                   const Buffer<Index>& large, const Buffer<Index>& extent,
                   const Buffer<Index>& order) {
  Executor& device = *machine.executor;
  const Array<Index> firsts = download(device, large);
  const Array<Index> sizes = download(device, gathered(machine, extent.data(), large));
  with_threads(thread_count(), [&] {
    Array<Index> steps = download(device, order);
    std::vector<Range> ranges;
    for (std::size_t k = 0; k < firsts.size(); ++k)
      ranges.push_back({firsts[k], firsts[k] + sizes[k]});
    order_ranges_by_minimum_degree(download(machine, graph), ranges, steps);
    device.copy(order.data(), steps.data(), steps.size());
  });
}

}  // namespace

void order_leaves(const DeviceMachine& machine, const DeviceGraph& graph,
                  const Buffer<Index>& extent, const Buffer<Index>& order) {
  const Index* size = extent.data();
  const Buffer<Index> firsts =
      machine.select(graph.n(), [=] FROND_STEP(Index k) { return size[k] > 2; });
  const Buffer<Index> steps = inverse_of(machine, order);
  machine.run(order_leaf, {dim3(length(firsts)), largest_leaf}, graph.view(),
              Leaves{firsts.data(), size, steps.data(), order.data()});
  const Buffer<Index> large =
      machine.select(graph.n(), [=] FROND_STEP(Index k) { return size[k] > largest_leaf; });
  if (large.size() > 0) order_on_host(machine, graph, large, extent, order);
}

}  // namespace frond::detail::gpu
