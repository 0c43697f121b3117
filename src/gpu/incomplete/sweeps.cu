// Solves with one sparse triangle on the device, with a warp for each tile of rows.
//
// A waiting sweep is one launch for the whole triangle (Liu, Li, Hogg, Duff and Vinter, 2016). A
// lane loads its entries before it looks at y, so a level costs one trip to the L2 cache and back.
#include "gpu/incomplete/rows.cuh"
#include "gpu/incomplete/schedule/row_tiles.hpp"
#include "gpu/runtime/polling.cuh"

namespace frond::detail::gpu {
namespace {

// Polls the first `count` entries until they are known.
template <class S>
FROND_INLINE void await_entries(const S* y, const Index (&columns)[entries_per_lane], int count,
                                S (&known)[entries_per_lane]) {
  for (;;) {
    bool missing[entries_per_lane];
    bool waiting = false;
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u)
      waiting |= missing[u] = u < count && !is_known(known[u]);
    if (!waiting) return;
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u) {
      if (missing[u]) poll_entry(y + columns[u], known[u]);
    }
  }
}

// The part of row i's product that this lane has: `count` entries, `lanes` apart from `next` on.
template <bool Waits, class T>
FROND_INLINE Native<T> partial_product(const RowSweep<T>& job, Index i, Index next, Index count,
                                       int lanes) {
  using S = Native<T>;
  const S* y = reinterpret_cast<const S*>(job.y) + blockIdx.y * job.stride;
  const S* values = reinterpret_cast<const S*>(job.values);
  S sum = 0;
  for (Index done = 0; done < count; done += entries_per_lane) {
    Index places[entries_per_lane];
    Index columns[entries_per_lane];
    S entries[entries_per_lane];
    S known[entries_per_lane];
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u) {
      places[u] = next + min(done + u, count - 1) * lanes;
      columns[u] = job.rows.columns[places[u]];
    }
    if (job.transposed.offsets) {
#pragma unroll
      for (int u = 0; u < entries_per_lane; ++u)
        places[u] = find_entry(job.transposed, columns[u], i);
    }
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u) entries[u] = values[places[u]];
      // The first cache may be stale, but then it holds what is unknown.
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u) known[u] = y[columns[u]];
    if constexpr (Waits) await_entries(y, columns, count - done, known);
#pragma unroll
    for (int u = 0; u < entries_per_lane; ++u) {
      if (done + u < count) sum += conjugate_if(job.conjugated, entries[u]) * known[u];
    }
  }
  return sum;
}

template <class T>
FROND_INLINE T* place_of(const NumberedColumns<T>& block, Index i) {
  return block.data + blockIdx.y * block.stride + (block.order ? block.order[i] : i);
}

template <bool Waits, class T>
FROND_INLINE void sweep_tile(const RowSweep<T>& job, Index step) {
  using S = Native<T>;
  const Index tile = job.forward ? step : job.tile_count - 1 - step;
  const Index first = job.tile_first[tile];
  const Index count = job.tile_first[tile + 1] - first;
  const int lane_bits = __clz(count - 1) - __clz(warp_size - 1);
  const int lanes = 1 << lane_bits;
  const int member = lane_id() & (lanes - 1);
  const bool active = lane_id() >> lane_bits < count;
  const Index i = first + min(lane_id() >> lane_bits, count - 1);

  const Span row = entries_of(job.rows, i);
  const Index share = active && job.y ? ((row.end - row.begin - member - 1) >> lane_bits) + 1 : 0;
  const T* given = place_of(job.b, i);
  T* copy = place_of(job.copy, i);
  const S inverse = job.inverse ? reinterpret_cast<const S*>(job.inverse)[i] : S(1);
  if constexpr (!Waits) await_last_kernel();
  const S b = load(given);
  S x = b - sum_lanes(partial_product<Waits>(job, i, row.begin + member, share, lanes), 1, lanes);
  if (!active || member != 0) return;
  if (job.inverse) x = x * conjugate_if(job.conjugated, inverse);
  S* place = reinterpret_cast<S*>(job.x) + blockIdx.y * job.stride + i;
  if constexpr (Waits) {
    publish_entry(place, x);
  } else if (job.x) {
    *place = x;
  }
  if (job.copy.data) store(copy, x);
}

template <class T>
__global__ void __launch_bounds__(row_block_threads) sweep_all(RowSweep<T> job) {
  const Offset step = grid_thread_id() / warp_size;
  if (step < job.tile_count) sweep_tile<false>(job, static_cast<Index>(step));
}

template <class T>
__global__ void __launch_bounds__(row_block_threads)
    sweep_in_order(RowSweep<T> job, unsigned* tickets) {
  for_each_in_order(tickets + blockIdx.y, job.tile_count,
                    [&](Index step) { sweep_tile<true>(job, step); });
}

}  // namespace

template <class T>
void sweep_at_once(const RowSweep<T>& job, Stream stream) {
  Grid grid = cover(Offset{job.tile_count} * warp_size, row_block_threads, job.columns);
  grid.early = true;
  launch(sweep_all<T>, grid, stream, job);
}

template <class T>
void sweep_waiting(const RowSweep<T>& job, unsigned* tickets, Index blocks, Stream stream) {
  launch(sweep_in_order<T>, {dim3(blocks, job.columns), row_block_threads}, stream, job, tickets);
}

#define FROND_INSTANTIATE(T)                               \
  template void sweep_at_once(const RowSweep<T>&, Stream); \
  template void sweep_waiting(const RowSweep<T>&, unsigned*, Index, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
