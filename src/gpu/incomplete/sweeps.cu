// Solves with one sparse triangle on the device, with a warp for each tile of rows.
//
// A waiting sweep is one launch for the whole triangle (Liu, Li, Hogg, Duff and Vinter, 2016). A
// lane loads its entries before it looks at y, so a level costs one trip to the L2 cache and back.
// The rows of a supernode share that trip, and one list of columns.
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

// The rows of a supernode, or one row, counted in the order in which they are solved. The first has
// only the entries that all share. Each other also has one for each row before it: in L these
// follow the shared ones, and in U they come first.
template <class T, int Widest, bool Transposed>
struct Node {
  using S = Native<T>;

  FROND_INLINE Node(const RowSweep<T>& job, Index head, int width)
      : job(job),
        width(width),
        step(job.forward ? 1 : -1),
        first(job.forward ? head : head + width - 1),
        shared(entries_of(job.rows, first)) {}

  [[nodiscard]] FROND_INLINE Index row(int r) const { return first + step * r; }
  // From a shared entry of the first row to that of row r.
  [[nodiscard]] FROND_INLINE Index shift(int r) const {
    return step * (r * (shared.end - shared.begin) + r * (r - 1) / 2);
  }
  // Where the value of that entry lies.
  [[nodiscard]] FROND_INLINE Index place_of(Index entry, Index i, Index j) const {
    return Transposed ? find_entry(job.transposed, j, i) : entry;
  }
  // Of row r in the column of the earlier row s.
  [[nodiscard]] FROND_INLINE S in_block(int r, int s) const {
    const Index entry = shift(r) + (job.forward ? shared.end + s : shared.begin - 1 - s);
    return conjugate_if(job.conjugated, load(job.values + place_of(entry, row(r), row(s))));
  }

  // Adds this lane's part of each row's product: `count` entries, `lanes` apart from `next` on.
  template <bool Waits>
  FROND_INLINE void multiply(Index next, Index count, int lanes, S (&sums)[Widest]) const {
    const S* y = reinterpret_cast<const S*>(job.y) + blockIdx.y * job.stride;
    const S* values = reinterpret_cast<const S*>(job.values);
    for (Index done = 0; done < count; done += entries_per_lane) {
      Index places[entries_per_lane];
      Index columns[entries_per_lane];
      S entries[Widest][entries_per_lane];
      S known[entries_per_lane];
#pragma unroll
      for (int u = 0; u < entries_per_lane; ++u) {
        places[u] = next + min(done + u, count - 1) * lanes;
        columns[u] = job.rows.columns[places[u]];
      }
#pragma unroll
      for (int r = 0; r < Widest; ++r) {
#pragma unroll
        for (int u = 0; u < entries_per_lane; ++u)
          entries[r][u] =
              r < width ? values[place_of(places[u] + shift(r), row(r), columns[u])] : S(0);
      }
      // The first cache may be stale, but then it holds what is unknown.
#pragma unroll
      for (int u = 0; u < entries_per_lane; ++u) known[u] = y[columns[u]];
      if constexpr (Waits) await_entries(y, columns, count - done, known);
#pragma unroll
      for (int u = 0; u < entries_per_lane; ++u) {
#pragma unroll
        for (int r = 0; r < Widest; ++r) {
          if (done + u < count) sums[r] += conjugate_if(job.conjugated, entries[r][u]) * known[u];
        }
      }
    }
  }

  const RowSweep<T>& job;
  int width;
  int step;
  Index first;
  Span shared;
};

template <class T>
FROND_INLINE T* place_of(const NumberedColumns<T>& block, Index i) {
  return block.data + blockIdx.y * block.stride + (block.order ? block.order[i] : i);
}

// Some lanes share the product of a node. Then the first of them each finish one of its rows.
template <bool Waits, int Widest, bool Transposed, class T>
FROND_INLINE void sweep_tile(const RowSweep<T>& job, Index step) {
  using S = Native<T>;
  const Index tile = job.forward ? step : job.tile_count - 1 - step;
  const Index first = job.tile_first[tile];
  const int width = Widest > 1 ? job.node_width[first] : 1;
  const Index count = (job.tile_first[tile + 1] - first) / width;
  const int lane_bits = __clz(count - 1) - __clz(warp_size - 1);
  const int lanes = 1 << lane_bits;
  const int member = lane_id() & (lanes - 1);
  const bool active = lane_id() >> lane_bits < count;
  const Node<T, Widest, Transposed> node(
      job, first + min(lane_id() >> lane_bits, count - 1) * width, width);
  const int own = min(member, width - 1);
  const Index i = node.row(own);

  const Index length = node.shared.end - node.shared.begin;
  const Index share = active && job.y ? ((length - member - 1) >> lane_bits) + 1 : 0;
  const T* given = place_of(job.b, i);
  T* copy = place_of(job.copy, i);
  const S inverse = job.inverse ? reinterpret_cast<const S*>(job.inverse)[i] : S(1);
  if constexpr (!Waits) await_last_kernel();
  S x = load(given);
  S block[Widest];
  S sums[Widest];
#pragma unroll
  for (int r = 0; r < Widest; ++r) {
    block[r] = r < own ? node.in_block(own, r) : S(0);
    sums[r] = 0;
  }
  node.template multiply<Waits>(node.shared.begin + member, share, lanes, sums);
#pragma unroll
  for (int r = 0; r < Widest; ++r) {
    if (r >= width) break;
    const S sum = sum_lanes(sums[r], 1, lanes);
    if (r == own) x = x - sum;
  }
#pragma unroll
  for (int r = 0; r < Widest; ++r) {
    if (r == own && job.inverse) x = x * conjugate_if(job.conjugated, inverse);
    if (r + 1 >= width) break;
    const S earlier = job.substitutes ? from_lane(x, lane_id() - member + r)
                      : job.y         ? load(job.y + blockIdx.y * job.stride + node.row(r))
                                      : S(0);
    if (r < own) x = x - block[r] * earlier;
  }
  if (!active || member >= width) return;
  S* place = reinterpret_cast<S*>(job.x) + blockIdx.y * job.stride + i;
  if constexpr (Waits) {
    publish_entry(place, x);
  } else if (job.x) {
    *place = x;
  }
  if (job.copy.data) store(copy, x);
}

// Supernodes would otherwise take too many registers to fill the memory's bandwidth. 0 is no bound.
template <class T, int Widest>
constexpr int resident_blocks = Widest > 1 && !is_complex<T> ? 3 : 0;

template <class T, int Widest, bool Transposed>
__global__ void __launch_bounds__(row_block_threads, resident_blocks<T, Widest>)
    sweep_all(RowSweep<T> job) {
  const Offset step = grid_thread_id() / warp_size;
  if (step < job.tile_count) sweep_tile<false, Widest, Transposed>(job, static_cast<Index>(step));
}

template <class T, int Widest, bool Transposed>
__global__ void __launch_bounds__(row_block_threads)
    sweep_in_order(RowSweep<T> job, unsigned* tickets) {
  for_each_in_order(tickets + blockIdx.y, job.tile_count,
                    [&](Index step) { sweep_tile<true, Widest, Transposed>(job, step); });
}

// Calls `body<Widest, Transposed>()`.
template <class T, class Body>
void with_form_of(const RowSweep<T>& job, const Body& body) {
  constexpr int widest = Supernodes::widest;
  if (job.transposed.offsets) {
    job.node_width ? body.template operator()<widest, true>() : body.template operator()<1, true>();
  } else {
    job.node_width ? body.template operator()<widest, false>()
                   : body.template operator()<1, false>();
  }
}

}  // namespace

template <class T>
void sweep_at_once(const RowSweep<T>& job, Stream stream) {
  Grid grid = cover(Offset{job.tile_count} * warp_size, row_block_threads, job.columns);
  grid.early = true;
  with_form_of(job, [&]<int Widest, bool Transposed>() {
    launch(sweep_all<T, Widest, Transposed>, grid, stream, job);
  });
}

template <class T>
void sweep_waiting(const RowSweep<T>& job, unsigned* tickets, Index blocks, Stream stream) {
  with_form_of(job, [&]<int Widest, bool Transposed>() {
    launch(sweep_in_order<T, Widest, Transposed>, {dim3(blocks, job.columns), row_block_threads},
           stream, job, tickets);
  });
}

#define FROND_INSTANTIATE(T)                               \
  template void sweep_at_once(const RowSweep<T>&, Stream); \
  template void sweep_waiting(const RowSweep<T>&, unsigned*, Index, Stream);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
